//! What is shown of each kind of field that is not itself a secret.

use std::borrow::Cow;

use crate::text::{REDACTED, Url, has_secret, path_unless_secret, sets_secret_field};

/// A name. It stays as it is, unless it has a second line, a key, a JWT or a URL's password.
pub(crate) fn text(text: &str) -> &str {
    if text.trim_end().contains('\n') || has_secret(text) { REDACTED } else { text }
}

/// A path. It stays as it is, unless it is a file's contents or fails as [`text`].
pub(crate) fn path(written: &str) -> &str {
    path_unless_secret(text(written))
}

/// Text of several lines, unless a wrongly indented `token: …` or argument has become one of them.
pub(crate) fn prose(text: &str) -> &str {
    let is_argument = |line: &str| {
        let item = line.split_once(" - ").filter(|(indent, _)| indent.trim().is_empty());
        item.is_some_and(|(_, item)| !item.contains(' ') && !item.starts_with("https://"))
    };
    let is_hidden = has_secret(text)
        || text.lines().any(is_argument)
        || text.split_whitespace().any(sets_secret_field);
    if is_hidden { REDACTED } else { text }
}

/// A value that has no spaces when it is sound, without whatever follows one.
pub(crate) fn word(value: &str) -> Cow<'_, str> {
    match value.trim_end().split_once(char::is_whitespace) {
        Some((first, _)) => format!("{} {REDACTED}", text(first)).into(),
        None => text(value).into(),
    }
}

/// The path in `tokenFile`, unless it seems to be the token itself.
///
/// Tokens have no definite form and the two keys are often confused, so this is the one guess.
pub(crate) fn token_file(written: &str) -> &str {
    let is_run = |run: &str| run.len() >= 16 && !run.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_token = match written.rsplit_once('.') {
        _ if written.contains(char::is_whitespace) => false,
        // Only plain base64 has slashes, and it nearly always has padding or a plus as well.
        Some(_) if written.contains(['/', '\\']) => false,
        None if written.contains(['/', '\\']) => {
            written.contains(['+', '=']) && crate::text::base64::decode(written).is_ok()
        }
        // No file's extension is this long, but the last part of a token is.
        Some((_, last)) => last.len() >= 16,
        None => written.len() >= 32 || written.split(['-', '_']).any(is_run),
    };
    if is_token { REDACTED } else { path(written) }
}

/// [`path`] or [`token_file`], for the kubeconfig's `key`.
pub(crate) fn path_in<'a>(key: &str, written: &'a str) -> &'a str {
    if key == "tokenFile" { token_file(written) } else { path(written) }
}

/// The name in a login. Some servers take a token there, with no password or a fixed one.
pub(crate) fn login_name<'a>(name: &'a str, password: &str) -> &'a str {
    if matches!(password, "" | "x-oauth-basic") && !name.is_empty() { REDACTED } else { text(name) }
}

/// A URL without its login's secret, its query and its fragment.
pub(crate) fn url(url: &str) -> Cow<'_, str> {
    let Url { scheme, login, host, path, query } = Url::split(url);
    let scheme = scheme.map(|scheme| format!("{}://", word(scheme))).unwrap_or_default();
    let login = match login.map(|login| (login, login.split_once(':'))) {
        None => String::new(),
        // Where such a password ends cannot be told.
        Some((login, _)) if login.contains(|c: char| "?#".contains(c) || c.is_whitespace()) => {
            return format!("{scheme}{REDACTED}").into();
        }
        Some((_, Some((name, password)))) if login_name(name, password) != REDACTED => {
            format!("{name}:{REDACTED}@")
        }
        Some((name, None)) if scheme.is_empty() => format!("{name}@"),
        Some(_) => format!("{REDACTED}@"),
    };
    let query = query.get(..1).map(|mark| format!("{mark}{REDACTED}")).unwrap_or_default();
    format!("{scheme}{login}{}{query}", word(&[host, path].concat())).into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::text::base64;

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn a_token_in_place_of_its_path_is_hidden(
            bytes in any::<[u8; 32]>(),
            bootstrap in "[a-z0-9]{6}[.][a-z0-9]{16}",
            uuid in "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        ) {
            let plain = base64::encode(bytes);
            let for_urls = plain.replace('+', "-").replace('/', "_").replace('=', "");
            let (openshift, google) = (format!("sha256~{for_urls}"), format!("ya29.{for_urls}"));
            for token in [plain, for_urls, openshift, google, bootstrap, uuid] {
                prop_assert_eq!(token_file(&token), REDACTED);
            }
        }
    }

    #[test]
    fn paths_are_shown() {
        for written in [
            "token",
            "PROD-EU1-2024-01-15.pem",
            "token-2024-01-15-EU1",
            "/var/run/secrets/kubernetes.io/serviceaccount/token",
            "/Users/JoDoe/K8S/PROD1/sa",
            "/data/K8S/PROD-EU1/2024/sa",
            "production/europe/deployer",
            "/Users/me/Library/Application Support/0123456789abcdef0123456789abcdef/token",
            "tokens/0123456789abcdef0123456789abcdef",
            "ProductionDeployerToken",
        ] {
            assert_eq!(token_file(written), written);
        }
    }
}
