//! The strings, numbers and switches in a template, as Go reads them.

use serde_json::Value;

/// The literal at the start of `text`, and what follows it.
pub(super) fn split(text: &str) -> Option<(Value, &str)> {
    if let Some(quote @ ('"' | '\'')) = text.chars().next() {
        return string(&text[1..], quote).map(|(string, rest)| (string.into(), rest));
    }
    let is_part = |c: char| c.is_alphanumeric() || "+-.".contains(c);
    let (word, rest) = text.split_at(text.find(|c| !is_part(c)).unwrap_or(text.len()));
    let value = match word {
        "true" | "false" => (word == "true").into(),
        _ if word.starts_with('.') || word.contains(char::is_alphabetic) => return None,
        _ => word.parse::<i64>().map(Value::from).or(word.parse::<f64>().map(Value::from)).ok()?,
    };
    Some((value, rest))
}

fn string(mut text: &str, quote: char) -> Option<(String, &str)> {
    let mut bytes = Vec::new();
    loop {
        let (plain, rest) = text.split_at(text.find([quote, '\\', '\n'])?);
        bytes.extend(plain.bytes());
        if let Some(rest) = rest.strip_prefix(quote) {
            return Some((String::from_utf8(bytes).ok()?, rest));
        }
        text = escape(rest.strip_prefix('\\')?, &mut bytes)?;
    }
}

/// Adds the escape that follows a backslash to `bytes`, and gives the text after it.
fn escape<'a>(text: &'a str, bytes: &mut Vec<u8>) -> Option<&'a str> {
    const LETTERS: &str = "abfnrtv\\'\"";
    const MEANINGS: &[u8] = b"\x07\x08\x0c\n\r\t\x0b\\'\"";
    let letter = text.chars().next()?;
    let (digits, radix) = match letter {
        'x' => (1..3, 16),
        'u' => (1..5, 16),
        'U' => (1..9, 16),
        '0'..='7' => (0..3, 8),
        _ => {
            bytes.push(MEANINGS[LETTERS.find(letter)?]);
            return Some(&text[1..]);
        }
    };
    let written = text.get(digits.clone()).filter(|written| !written.starts_with('+'))?;
    let number = u32::from_str_radix(written, radix).ok()?;
    match letter {
        'u' | 'U' => bytes.extend(char::from_u32(number)?.to_string().bytes()),
        _ => bytes.push(number.try_into().ok()?),
    }
    Some(&text[digits.end..])
}
