//! What an unquoted scalar means in YAML 1.1, as kubectl's parser reads it.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Meaning {
    Null,
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Text,
}

pub(super) fn meaning(plain: &str) -> Meaning {
    match plain {
        "" | "~" | "null" | "Null" | "NULL" => Meaning::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Meaning::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Meaning::Bool(false)
        }
        ".nan" | ".NaN" | ".NAN" => Meaning::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" | "-.inf" | "-.Inf" | "-.INF" => {
            Meaning::Float(f64::INFINITY)
        }
        _ if plain.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => {
            let number = plain.replace('_', "");
            integer(&number).or_else(|| float(&number)).unwrap_or(Meaning::Text)
        }
        _ => Meaning::Text,
    }
}

fn integer(number: &str) -> Option<Meaning> {
    let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let size = u64::from_str_radix(digits, radix).ok()?;
    if number.starts_with('-') {
        0i64.checked_sub_unsigned(size).map(Meaning::Signed)
    } else {
        Some(Meaning::Unsigned(size))
    }
}

fn float(number: &str) -> Option<Meaning> {
    let value = number.parse::<f64>().ok().filter(|value| value.is_finite())?;
    // kubectl passes every value through JSON, where 1.0 is 1.
    let whole = value as i64;
    Some(if whole as f64 == value && whole != i64::MAX {
        Meaning::Signed(whole)
    } else {
        Meaning::Float(value)
    })
}
