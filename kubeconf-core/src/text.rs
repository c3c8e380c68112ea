//! Text on its way in from files and out to terminals and programs.

use std::borrow::Cow;
use std::fmt::Write;

use encoding_rs::UTF_8;
use serde::Serialize;

use crate::{Error, ErrorKind, Fault, Result, limits};

/// What stands for a token or password.
pub(crate) const REDACTED: &str = "REDACTED";

/// Turns a file's bytes into text: UTF-8, or UTF-16 with a byte order mark.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    if bytes.len() > limits::INPUT_BYTES {
        return Err(limits::too_large().into());
    }
    let (text, _, malformed) = UTF_8.decode(bytes);
    if malformed || memchr::memchr(0, text.as_bytes()).is_some() {
        let before = text.split(['\u{fffd}', '\0']).next().unwrap_or_default();
        return Err(Fault::new(
            ErrorKind::Parse,
            "the text is neither UTF-8 nor UTF-16 with a byte order mark",
        )
        .at(before.split('\n').count() as u32)
        .remedy("save the file as UTF-8")
        .into());
    }
    Ok(text)
}

/// Whether a terminal or a YAML reader could take `c` for something other than text.
pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Escapes the characters that could move a terminal's cursor or forge a line.
///
/// ```
/// assert_eq!(kubeconf_core::text::printable("a\x1b[2J\n"), "a\\u{1b}[2J\\n");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_unprintable(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

/// `path`, unless it is a key or token that was pasted where the path to it belongs.
pub(crate) fn shown_path(path: &str) -> &str {
    // PEM, PEM in base64, and a JWT.
    let is_content = path.contains("-----BEGIN")
        || path.contains("LS0tLS1CRUdJT")
        || (path.contains("eyJ") && path.contains(".eyJ"));
    if is_content { REDACTED } else { path }
}

/// Indented JSON with a final newline, which terminals show and kubectl reads whatever its strings hold.
///
/// ```
/// assert_eq!(kubeconf_core::text::to_json(&["\u{7f}"])?, "[\n    \"\\u007f\"\n]\n");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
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

/// YAML in kubectl's layout, with sorted keys.
///
/// ```
/// assert_eq!(kubeconf_core::text::to_yaml(&["no", "web"])?, "- \"no\"\n- web\n");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
pub fn to_yaml(value: &impl Serialize) -> Result<String> {
    Ok(crate::yaml::emit(&serde_json::to_value(value).map_err(unwritable)?))
}

fn unwritable(cause: impl std::fmt::Display) -> Error {
    Fault::invalid(format!("cannot write the result as text: {cause}")).into()
}

/// The candidate most like `name`, if any is alike enough to be what was meant.
pub(crate) fn nearest<T: AsRef<str>>(
    name: &str,
    candidates: impl IntoIterator<Item = T>,
) -> Option<T> {
    // Comparing is quadratic in the length, and the first 64 letters tell enough.
    let letters = |text: &str| -> String {
        text.chars().filter(|c| c.is_alphanumeric()).take(64).flat_map(char::to_lowercase).collect()
    };
    let name = letters(name);
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&name, &letters(candidate.as_ref())), candidate))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}
