//! The `?` and `:` between brackets that kubectl's YAML 1.1 parser reads in another way than ours.

use super::syntax::fault;
use crate::Fault;

/// What kubectl makes of the unquoted key `value` in braces, if not the same. `rest` follows it.
///
/// To kubectl a `?` always starts a key, and a colon before a comma or bracket is part of a word.
pub(super) fn key_in_braces(value: &str, rest: &str) -> Option<String> {
    let word = value.strip_prefix('?').filter(|word| word.starts_with(char::is_alphabetic));
    let colon = final_colon(rest);
    (word.is_some() || !colon.is_empty()).then(|| [word.unwrap_or(value), colon].concat())
}

/// Refuses any other unquoted `value` that the two parsers would give different shapes.
pub(super) fn check(value: &str, rest: &str, line: u32) -> Result<(), Fault> {
    let message = if value.starts_with('?') {
        "between brackets, kubectl takes a leading ? for the start of a key"
    } else if !final_colon(rest).is_empty() {
        "between brackets, kubectl takes a final : for part of the word, and others for a key's"
    } else {
        return Ok(());
    };
    Err(fault(line, message, "put the value in quotes"))
}

/// The start of `rest` up to a colon that a comma or closing bracket follows, if there is one.
fn final_colon(rest: &str) -> &str {
    match rest.trim_start_matches(' ').strip_prefix(':') {
        Some(after) if after.starts_with([',', '}', ']']) => &rest[..rest.len() - after.len()],
        _ => "",
    }
}
