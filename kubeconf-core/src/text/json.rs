//! Writing JSON that is also YAML, and reading JSON from others.

use std::fmt::Write;

use serde::Serialize;

use super::is_unprintable;
use crate::{Error, Fault, Result};

/// A value of a few bytes takes hundreds in memory. No answer that is read whole has nearly so many.
const MOST_VALUES: usize = 20_000;

/// A small document from a server or program; `None` if it is not JSON, or has too many values.
pub(crate) fn small_json(bytes: &[u8]) -> Option<serde_json::Value> {
    // A bracket or a comma comes before every value but the first, so those count the values.
    let is_small = memchr::memchr3_iter(b'[', b'{', b',', bytes).nth(MOST_VALUES).is_none();
    is_small.then(|| serde_json::from_slice(bytes).ok())?
}

/// Indented JSON with a final newline, which terminals show and kubectl reads whatever its strings hold.
///
/// ```
/// assert_eq!(kubeconf_core::text::to_json(&["\u{7f}"])?, "[\n    \"\\u007f\"\n]\n");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
///
/// # Errors
/// If `value` has a map whose keys are not text, or fails to serialize.
pub fn to_json(value: &impl Serialize) -> Result<String> {
    let mut bytes = Vec::new();
    let formatter = serde_json::ser::PrettyFormatter::with_indent(b"    ");
    value
        .serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))
        .map_err(unwritable)?;
    bytes.push(b'\n');
    Ok(json_as_yaml(String::from_utf8(bytes).map_err(unwritable)?))
}

/// The same JSON, with escapes for the characters that JSON's strings may hold and YAML's may not.
pub(crate) fn json_as_yaml(json: String) -> String {
    if json.is_ascii() && !json.contains('\x7f') {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if c > ' ' && is_unprintable(c) {
            let _ = write!(escaped, "\\u{:04x}", c as u32);
        } else {
            escaped.push(c);
        }
    }
    escaped
}

pub(crate) fn unwritable(cause: impl std::fmt::Display) -> Error {
    Fault::invalid(format!("cannot write the result as text: {cause}")).into()
}
