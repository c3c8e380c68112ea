//! Secrets that have strayed into text which is normally shown.

use std::borrow::Cow;

use crate::text::{REDACTED, shown_path};

const SECRET_WORDS: &[&str] =
    &["secret", "token", "pass", "pwd", "key", "cred", "bearer", "authorization", "jwt", "otp"];

pub(super) fn names_a_secret(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| text.contains(word))
}

/// Whether `text` has a run of letters and digits that no person would have typed.
pub(super) fn has_random_run(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
        let count = |class: fn(&u8) -> bool| run.bytes().filter(class).count();
        run.len() >= 16
            && (count(u8::is_ascii_digit) > 1
                || count(u8::is_ascii_uppercase).min(count(u8::is_ascii_lowercase)) > 4)
    })
}

/// Whether `text` has something like `token:…` or `PASSWORD=…`.
pub(super) fn assigns_a_secret(text: &str) -> bool {
    text.split_whitespace().any(|word| {
        word.split_once([':', '=']).is_some_and(|(key, _)| key == "value" || names_a_secret(key))
    })
}

/// A name or other free text, unless it seems to hold a secret.
///
/// YAML folds a wrongly indented line into the value above it, after a space.
pub(crate) fn text(text: &str) -> &str {
    let has_stray_line = text
        .split_once(char::is_whitespace)
        .is_some_and(|(_, rest)| assigns_a_secret(rest) || has_random_run(rest));
    let has_login = text.contains("://") && text.split_whitespace().any(has_password);
    if has_stray_line || has_login { REDACTED } else { shown_path(text) }
}

fn has_password(url: &str) -> bool {
    let login = url.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.split_once('@'));
    login.is_some_and(|(login, _)| login.contains(':'))
}

/// A value that has no spaces when it is sound, without whatever follows one.
pub(crate) fn word(value: &str) -> Cow<'_, str> {
    match value.trim_end().split_once(char::is_whitespace) {
        Some((first, _)) => format!("{} {REDACTED}", shown_path(first)).into(),
        None => shown_path(value).into(),
    }
}

/// The path of a key or token, unless it seems to be the key or token itself.
pub(crate) fn path(written: &str) -> &str {
    let is_content = (!written.starts_with('/') || written.len() > 255)
        && written.rsplit('.').next().is_some_and(has_random_run);
    if is_content { REDACTED } else { text(written) }
}

/// A URL without its login's secret, its query and its fragment.
pub(crate) fn url(url: &str) -> Cow<'_, str> {
    let is_scheme = |end: &usize| url[..*end].bytes().all(|byte| byte.is_ascii_alphanumeric());
    let (scheme, rest) = url.split_at(url.find("://").filter(is_scheme).map_or(0, |end| end + 3));
    // The last `@`, since people leave `/`, `#` and `@` in passwords unescaped.
    let (login, address) = match rest.rsplit_once('@') {
        Some((login, _)) if login.contains(|c: char| "?#".contains(c) || c.is_whitespace()) => {
            return format!("{scheme}{REDACTED}").into();
        }
        Some((login, address)) => match login.split_once(':') {
            Some((name, password)) if !password.is_empty() && !has_random_run(name) => {
                (format!("{name}:{REDACTED}@"), address)
            }
            None if scheme.is_empty() || login.contains('/') => (String::new(), rest),
            _ => (format!("{REDACTED}@"), address),
        },
        None => (String::new(), rest),
    };
    match address.find(['?', '#']) {
        Some(end) => format!("{scheme}{login}{}{REDACTED}", word(&address[..=end])).into(),
        None => format!("{scheme}{login}{}", word(address)).into(),
    }
}
