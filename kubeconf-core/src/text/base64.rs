//! Base64 as Go reads it: padded, standard alphabet, line breaks skipped, stray low bits allowed.

use std::sync::LazyLock;

use base64::engine::GeneralPurposeConfig;
use base64::{DecodeError, Engine as _};

const CONFIG: GeneralPurposeConfig =
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
static ENGINE: LazyLock<base64::engine::Simd> =
    LazyLock::new(|| base64::engine::Simd::standard(CONFIG));
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
static ENGINE: LazyLock<base64::engine::GeneralPurpose> =
    LazyLock::new(|| base64::engine::GeneralPurpose::new(&base64::alphabet::STANDARD, CONFIG));

pub(crate) fn encode(bytes: impl AsRef<[u8]>) -> String {
    ENGINE.encode(bytes)
}

/// The error is the end of a sentence about the value, and a remedy. It quotes none of the value.
pub(crate) fn decode(text: &str) -> Result<Vec<u8>, (&'static str, &'static str)> {
    let unwrapped = || ENGINE.decode(text.replace(['\r', '\n'], ""));
    ENGINE.decode(text).or_else(|_| unwrapped()).map_err(|error| diagnose(text.trim(), &error))
}

/// The first few thousand bytes that `text` stands for, if it starts with enough base64 to tell.
///
/// Wrapping, the URL alphabet and whatever follows are passed over, so this serves only to diagnose.
pub(super) fn decode_start(text: &str) -> Option<Vec<u8>> {
    let standard = |byte| match byte {
        b'-' => Some(b'+'),
        b'_' => Some(b'/'),
        _ => (byte.is_ascii_alphanumeric() || b"+/".contains(&byte)).then_some(byte),
    };
    let symbols =
        || text.bytes().filter(|byte| !byte.is_ascii_whitespace()).map_while(standard).take(4096);
    let length = Some(symbols().count() / 4 * 4).filter(|length| *length >= 24)?;
    ENGINE.decode(symbols().take(length).collect::<Vec<_>>()).ok()
}

fn diagnose(text: &str, error: &DecodeError) -> (&'static str, &'static str) {
    const AGAIN: &str = "copy it again, whole";
    if text.contains("-----BEGIN") {
        ("is PEM, not base64", "encode it with `base64`")
    } else if text.starts_with("ENC[") {
        ("is still encrypted by sops", "decrypt the file with `sops --decrypt`")
    } else if text.starts_with(['$', '<', '%', '*']) || text.starts_with("{{") {
        ("is a placeholder that nothing filled in", "put the data itself there, in base64")
    } else if text.ends_with('%') {
        ("ends with the % that zsh shows after output with no final line break", "remove the %")
    } else if text.ends_with(['$', '>']) || text.contains('…') || text.contains("...") {
        ("was cut short by the screen or page that it was copied from", AGAIN)
    } else if text.starts_with("b'") || text.starts_with(['"', '\'', '“', '‘']) {
        ("has quotes inside its value", "remove them, with any b before them")
    } else if text.contains("\\n") {
        ("has \\n written out in place of line breaks", "write it on one line, without them")
    } else if text.contains(['.', '\\']) && text.len() < 256 {
        ("looks like a path, not base64", "name a file with the same key less its -data")
    } else if text.contains([' ', '\t']) {
        (
            "is not base64, as it has spaces (YAML folds wrapped lines into them)",
            "write it on one line, or after `|`",
        )
    } else if matches!(error, DecodeError::InvalidPadding | DecodeError::InvalidLength(_)) {
        ("is not base64, as it is cut short or lacks its = padding", AGAIN)
    } else if text.trim_end_matches('=').contains('=') {
        ("is several pieces of base64 in a row", "join the files first, then encode them once")
    } else {
        ("is not standard base64", "encode it with `base64`")
    }
}
