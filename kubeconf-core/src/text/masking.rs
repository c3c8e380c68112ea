//! The forms that give a secret away wherever it stands. Nothing here guesses from how text looks.

use super::base64;
use super::url::Url;

/// What stands for a token or password.
pub(crate) const REDACTED: &str = "REDACTED";

/// The longest name that Kubernetes or DNS allows.
const LONGEST_KEY: usize = 253;

/// Whether `text` has PEM, PEM in base64, a JWT or a URL's password in it.
pub(crate) fn has_secret(text: &str) -> bool {
    has_pem_or_jwt(text) || (text.contains("://") && text.split_whitespace().any(has_password))
}

fn has_pem_or_jwt(text: &str) -> bool {
    // Nearly every name is too short to need searching.
    text.len() >= 10
        && (text.contains("-----BEGIN")
            || text.contains("LS0tLS1CRUdJT")
            || text.split_once("eyJ").is_some_and(|(_, rest)| rest.contains(".eyJ")))
}

pub(crate) fn has_password(url: &str) -> bool {
    url.split_once("://").is_some_and(|(_, rest)| Url::split(rest).has_password())
}

/// `path`, unless it is a file's contents or has a secret in it.
pub(crate) fn path_unless_secret(path: &str) -> &str {
    if is_contents(path) || has_secret(path) { REDACTED } else { path }
}

/// Whether `text`, given as a path, is what a file would hold, or the base64 of that.
pub(crate) fn is_contents(text: &str) -> bool {
    let text = text.trim_matches(|c: char| c.is_whitespace() || "\"'\u{feff}".contains(c));
    let is_entry = |line: &&str| line.contains(": ") || line.ends_with(':');
    (text.contains('\n') && text.lines().filter(is_entry).nth(1).is_some())
        || starts_a_document(text)
        || has_pem_or_jwt(text)
        || is_encoded_file(text)
}

/// Whether `text` is a kubeconfig, or the base64 of one.
pub(crate) fn is_kubeconfig(text: &str) -> bool {
    let has_keys = |text: &str| text.contains("apiVersion") && text.contains("cluster");
    has_keys(text)
        || base64::decode_start(text)
            .is_some_and(|bytes| has_keys(&String::from_utf8_lossy(&bytes)))
}

/// Whether `text` is JSON, or one of our documents on a single line.
fn starts_a_document(text: &str) -> bool {
    const FIRST_KEYS: [&str; 9] = [
        "apiVersion",
        "clusters",
        "contexts",
        "current-context",
        "host",
        "kind",
        "token",
        "users",
        "version",
    ];
    let Some((key, rest)) = text.split_once(':') else { return false };
    let key = key.trim_start_matches("\\n").trim_start_matches(['-', ' ']);
    (key.starts_with('{') && !key.contains('}'))
        || (FIRST_KEYS.contains(&key) && rest.starts_with([' ', '\\']))
        || text.contains("apiVersion: ")
}

/// Whether `text` is the base64 of a document, a token, a key or a compressed file.
pub(super) fn is_encoded_file(text: &str) -> bool {
    let Some(bytes) = base64::decode_start(text) else { return false };
    match &bytes[..] {
        // These are gzip, and a byte order mark of UTF-16.
        [0x1f, 0x8b, 8, ..] | [0xff, 0xfe, _, 0, ..] => true,
        // A DER sequence starts with a version or with another sequence.
        [0x30, 0x82, _, _, 2 | 0x30, ..] | [0x30, 0x81, _, 2, 1, ..] | [0x30, _, 2, 1, ..] => true,
        _ => {
            let is_text = |byte: &u8| !byte.is_ascii_control() || byte.is_ascii_whitespace();
            let start = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
            // The last character may have been cut in two.
            start.len() + 3 >= bytes.len() && bytes.iter().all(is_text) && is_contents(start)
        }
    }
}

/// Whether a field of this name, such as `id-token` or `DB_PASSWORD`, is meant for a secret.
pub(crate) fn is_secret_field(name: &str) -> bool {
    const ENDINGS: [&str; 10] = [
        "accesskey",
        "apikey",
        "keydata",
        "passphrase",
        "passwd",
        "password",
        "privatekey",
        "secret",
        "secretkey",
        "token",
    ];
    let name = name.to_ascii_lowercase();
    let joined = name.replace(['-', '_'], "");
    ENDINGS.iter().any(|ending| joined.ends_with(ending))
        || matches!(name.rsplit(['-', '_']).next(), Some("pass" | "pwd"))
}

/// Whether `text` starts with such a field and its value, as in `token:abc` or `PASSWORD=abc`.
pub(crate) fn sets_secret_field(text: &str) -> bool {
    let field = text.split_once([':', '=']).map(|(field, _)| field);
    field.is_some_and(|field| !field.contains(' ') && is_secret_field(field))
}

/// The key of a mapping, unless a secret has become part of it, as in `{token:abc}`.
pub(crate) fn key_unless_secret(key: &str) -> &str {
    let is_hidden =
        key.len() > LONGEST_KEY || key.contains('\n') || sets_secret_field(key) || has_secret(key);
    if is_hidden { REDACTED } else { key }
}
