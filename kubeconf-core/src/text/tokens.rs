//! Why a server refuses a token, where the token's own form says so.

use super::base64;
use super::mangled::{Diagnosis, is_placeholder};

/// The end of a sentence about `token`, and a remedy. It quotes none of the token.
pub(crate) fn token_mistake(token: &str) -> Option<Diagnosis> {
    const AGAIN: &str = "copy it again, whole and alone";
    let token = token.trim();
    let is_jwt = token.starts_with("eyJ") && token.contains(".eyJ");
    let decoded = base64::decode_start(token).unwrap_or_default();
    let is_encoded = |start: &str| decoded.starts_with(start.as_bytes());
    let scheme = token.split_once([' ', ':']).map(|(word, _)| word.to_ascii_lowercase());
    Some(if matches!(scheme.as_deref(), Some("bearer" | "authorization")) {
        ("has the word Bearer before it, which the client adds itself", "remove that word")
    } else if is_encoded("eyJ") || is_encoded("sha256~") {
        ("is still in base64, as a Secret holds it", "decode it with `base64 --decode`")
    } else if token.starts_with("b'") || token.starts_with(['"', '\'', '“', '‘']) {
        ("has quotes inside its value", "remove them, or take it with `jq -r`")
    } else if token.starts_with("ENC[") {
        ("is still encrypted by sops", "decrypt the file with `sops --decrypt`")
    } else if is_placeholder(token) {
        ("is a variable or placeholder, which nothing fills in", "put the token itself there")
    } else if token.starts_with("{\"") || token.starts_with("{ \"") {
        ("is JSON, such as a plugin's whole reply", "take the token out of it, as `jq -r` does")
    } else if token.starts_with("-----BEGIN") || is_encoded("-----BEGIN") {
        ("is a certificate or key", "set client-certificate-data and client-key-data")
    } else if ["/var/run/", "/run/", "/etc/", "/home/", "~/", "./"]
        .iter()
        .any(|start| token.starts_with(start))
    {
        ("is a path", "name a file with tokenFile")
    } else if token.contains(' ') {
        ("has a space in it, as when it was wrapped over several lines", "write it on one line")
    } else if !is_jwt {
        return None;
    } else if token.ends_with('%') {
        ("ends with the % that zsh shows after output with no final line break", "remove the %")
    } else if !token.chars().all(|c| c.is_ascii_alphanumeric() || "-_.=".contains(c)) {
        ("has characters that no JWT has", AGAIN)
    } else if token.contains("...") || token.matches('.').count() < 2 {
        ("is a JWT that is cut short", AGAIN)
    } else {
        return None;
    })
}
