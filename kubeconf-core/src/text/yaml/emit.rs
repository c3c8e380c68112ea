//! Writes values in kubectl's layout, quoting every string that is not known to be safe.

use std::cmp::Ordering;
use std::fmt::Write;

use serde::Serialize;
use serde_json::Value;

use super::scalar::{Meaning, meaning};
use crate::Result;
use crate::text::{is_unprintable, unwritable};

/// YAML allows 1024 characters before a key's colon; a longer key needs `? `.
const LONGEST_SIMPLE_KEY: usize = 1000;

/// YAML in kubectl's layout, with sorted keys.
///
/// ```
/// assert_eq!(kubeconf_core::bindings::to_yaml(&["no", "web"])?, "- \"no\"\n- web\n");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
///
/// # Errors
/// If `value` has a map whose keys are not text, or fails to serialize.
pub fn to_yaml(value: &impl Serialize) -> Result<String> {
    Ok(emit(&serde_json::to_value(value).map_err(unwritable)?))
}

pub(crate) fn emit(value: &Value) -> String {
    emit_at(value, 0)
}

/// `value` as whole lines that start at `column`.
pub(super) fn emit_at(value: &Value, column: usize) -> String {
    let mut out = " ".repeat(column);
    emit_value(&mut out, value, column);
    out
}

/// Writes `value` from the current column, which is `indent`, to the end of its last line.
fn emit_value(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Object(entries) if !entries.is_empty() => {
            let mut entries: Vec<_> = entries.iter().collect();
            entries.sort_by(|a, b| natural_order(a.0, b.0));
            for (index, (key, value)) in entries.into_iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                emit_entry(out, key, value, indent);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                out.push_str("- ");
                emit_value(out, item, indent + 2);
            }
        }
        Value::String(text) => {
            emit_string(out, text);
            out.push('\n');
        }
        same_as_json => {
            let _ = writeln!(out, "{same_as_json}");
        }
    }
}

fn emit_entry(out: &mut String, key: &str, value: &Value, indent: usize) {
    let start = out.len();
    emit_string(out, key);
    if out.len() - start > LONGEST_SIMPLE_KEY {
        out.insert_str(start, "? ");
        out.push('\n');
        pad(out, indent);
    }
    let inner = match value {
        Value::Object(entries) if !entries.is_empty() => indent + 2,
        Value::Array(items) if !items.is_empty() => indent,
        _ => {
            out.push_str(": ");
            return emit_value(out, value, indent);
        }
    };
    out.push_str(":\n");
    pad(out, inner);
    emit_value(out, value, inner);
}

fn pad(out: &mut String, width: usize) {
    out.extend(std::iter::repeat_n(' ', width));
}

/// Writes `text` as a one-line scalar that is the same text in block and flow style.
pub(crate) fn emit_string(out: &mut String, text: &str) {
    if is_safe_unquoted(text) {
        return out.push_str(text);
    }
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            _ if is_unprintable(c) => {
                let _ = write!(out, "\\u{:04x}", c as u32);
            }
            _ => out.push(c),
        }
    }
    out.push('"');
}

/// Whether readers of YAML 1.1 and 1.2 all take `text`, unquoted, for that text.
fn is_safe_unquoted(text: &str) -> bool {
    // Without an early exit, this loop over kilobytes of base64 is vectorised.
    let has_plain_alphabet = text.bytes().fold(true, |plain, byte| {
        plain
            & (byte.is_ascii_alphanumeric()
                | matches!(byte, b'+' | b'-'..=b'/' | b':' | b'=' | b'@' | b'_'))
    });
    let word = text.trim_start_matches(['+', '-', '.', '_']);
    let could_be_number_or_date = word.starts_with(|c: char| c.is_ascii_digit())
        && word.bytes().all(|byte| byte.is_ascii_hexdigit() || b"+-.:_oOxXtTzZ".contains(&byte));
    has_plain_alphabet
        && word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '/')
        && !text.ends_with(':')
        && !could_be_number_or_date
        && meaning(text) == Meaning::Text
}

/// kubectl's order of keys: other characters before letters, and `a2` before `a10`.
fn natural_order(a: &str, b: &str) -> Ordering {
    fn pieces(key: &str) -> impl Iterator<Item = (bool, usize, &[u8])> {
        key.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|piece| {
            (
                piece[0].is_ascii_alphabetic(),
                if piece[0].is_ascii_digit() { piece.len() } else { 0 },
                piece,
            )
        })
    }
    pieces(a).cmp(pieces(b))
}
