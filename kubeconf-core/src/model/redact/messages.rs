//! What another program or a server said. It is only ever read by a person, so a guess that masks too much does no harm.

use super::{arguments, fields};
use crate::text::{REDACTED, has_secret, is_secret_field};

/// Shorter values, such as `1`, are no secrets, and masking them would garble a message.
const SHORTEST_SECRET: usize = 4;
/// A run of this many letters and digits is taken for a key.
const SHORTEST_KEY: usize = 20;
/// A longer run of letters is not taken for a word of a sentence.
const LONGEST_WORD: usize = 15;
/// No more than this is searched, since far less is shown.
const MOST_BYTES: usize = 1 << 17;
/// Arguments that a signer's message would be of little use without: its verbs, and its files.
const VERBS: [&str; 6] = ["certificate", "issue", "pkcs11", "sign", "write", "x509"];
const FILE_ENDINGS: [&str; 9] =
    [".cnf", ".conf", ".crt", ".json", ".key", ".pem", ".py", ".sh", ".yaml"];
const LINES: usize = 3;
const CHARACTERS: usize = 400;

/// The start of `said` as one line, without the `known` secrets or anything that looks like one.
pub(crate) fn first_words<'a>(said: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let text = Vec::from_iter(masked(said, known).split_whitespace()).join(" ");
    text.chars().take(CHARACTERS).collect()
}

/// Like [`first_words`], for the last lines of a program's messages.
pub(crate) fn last_words<'a>(said: &[u8], known: impl IntoIterator<Item = &'a str>) -> String {
    let text = masked(&String::from_utf8_lossy(said), known);
    let lines = Vec::from_iter(text.lines().map(str::trim).filter(|line| !line.is_empty()));
    let end = lines[lines.len().saturating_sub(LINES)..].join(" / ");
    match end.char_indices().nth_back(CHARACTERS) {
        Some((start, _)) => format!("...{}", &end[start..]),
        None => end,
    }
}

/// The values in `given` that `view` masks, and that may be secret.
pub(crate) fn secret_arguments(given: &[String]) -> Vec<String> {
    let mut shown = given.to_vec();
    arguments::redact(&mut shown);
    let hidden = given.iter().zip(shown).filter(|(given, shown)| *given != shown);
    let values = hidden.map(|(given, shown)| match given.split_once('=') {
        Some((name, value)) if shown.starts_with(name) => value.into(),
        _ => given.clone(),
    });
    let is_file = |value: &str| FILE_ENDINGS.iter().any(|ending| value.ends_with(ending));
    values.filter(|value: &String| !VERBS.contains(&&**value) && !is_file(value)).collect()
}

/// Whether a variable that a program inherits is meant for a secret.
pub(crate) fn is_secret_variable(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_secret = is_name(&name) || ["_KEY", "SECRET_ID"].iter().any(|end| name.ends_with(end));
    is_secret && name != "PWD"
}

fn masked<'a>(said: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let mut known = Vec::from_iter(known.into_iter().flat_map(str::lines).map(str::trim));
    known.retain(|secret| secret.len() >= SHORTEST_SECRET);
    known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let text = without_pem(said);
    let text = known.into_iter().fold(text, |text, secret| text.replace(secret, REDACTED));
    without_secret_words(&text[..text.floor_char_boundary(MOST_BYTES)])
}

/// Either end of a block may have been cut off.
fn without_pem(text: &str) -> String {
    let (begin, end) = (text.find("-----BEGIN"), text.rfind("-----END"));
    if begin.is_none() && end.is_none() {
        return text.into();
    }
    let before = begin.filter(|begin| text.find("-----END").is_none_or(|end| *begin < end));
    let after = end.filter(|end| text.rfind("-----BEGIN") < Some(*end));
    let after = after.and_then(|end| text[end..].splitn(3, "-----").nth(2));
    [&text[..before.unwrap_or(0)], REDACTED, after.unwrap_or_default()].concat()
}

fn without_secret_words(text: &str) -> String {
    let is_separator = |c: char| c.is_whitespace() || "\"'`\\,;&{}[]<>()".contains(c);
    let mut masked = String::new();
    // Whether the last word was the name of a secret, and whether its value comes next.
    let (mut after_name, mut is_value) = (false, false);
    // The last word that may name a secret, and the text that is yet to come.
    let (mut name, mut rest) = ("", text);
    for piece in text.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        let follows_name = masked.strip_suffix(' ').is_some_and(|before| before.ends_with(name));
        let is_prose = is_value && follows_name && is_prose(name, word, &rest[word.len()..]);
        rest = &rest[piece.len()..];
        let is_scheme = ["bearer", "basic"].iter().any(|scheme| word.eq_ignore_ascii_case(scheme));
        let mut marks = word.match_indices([':', '=']).map(|(at, _)| at + 1);
        let mut start = 0;
        let value_at = marks.find(|&at| is_name(&word[std::mem::replace(&mut start, at)..at - 1]));
        let is_mark = matches!(word, ":" | "=" | "=>");
        match value_at {
            _ if word.is_empty() || is_mark || is_scheme || is_prose => masked += word,
            _ if is_value => masked += REDACTED,
            _ if word.contains("://") => masked += &fields::url(word),
            _ if has_secret(word) || is_key(word) => masked += REDACTED,
            Some(at) if at < word.len() => masked.extend([&word[..at], REDACTED]),
            _ => masked += word,
        }
        masked += &piece[word.len()..];
        if !word.is_empty() {
            is_value = (is_mark && (after_name || is_value))
                || (is_scheme && (is_value || word.eq_ignore_ascii_case("bearer")))
                || value_at == Some(word.len())
                || (word.starts_with('-') && is_name(word));
            after_name = is_name(word);
            name = word;
        }
    }
    masked
}

/// Whether `word`, which stands between `name` and `rest`, goes on with a sentence, as in
/// "Token: session expired". A password may be a plain word, so there the sentence must go on further.
fn is_prose(name: &str, word: &str, rest: &str) -> bool {
    let letters = word.trim_end_matches(['.', ':', '!']).as_bytes();
    let is_plain = letters.len() <= LONGEST_WORD
        && letters.first().is_some_and(u8::is_ascii_alphabetic)
        && letters[1..].iter().all(u8::is_ascii_lowercase)
        && letters.iter().any(|letter| b"aeiouy".contains(&letter.to_ascii_lowercase()));
    let goes_on = rest
        .strip_prefix(' ')
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_lowercase()));
    let name = name.to_ascii_lowercase();
    is_plain && (name.ends_with("token:") || name == "bearer" || (name.ends_with(':') && goes_on))
}

fn is_name(word: &str) -> bool {
    let last = word.rsplit(['-', '_']).next().unwrap_or_default();
    is_secret_field(word)
        || word.eq_ignore_ascii_case("authorization")
        || last.eq_ignore_ascii_case("pin")
}

fn is_key(word: &str) -> bool {
    word.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
        run.len() >= SHORTEST_KEY && run.trim_matches(|c: char| c.is_ascii_alphabetic()).len() > 1
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_and_the_rest_stays() {
        for said in [
            "token=zqxj",
            "error:password:zqxj",
            "client_secret = zqxj",
            r#"{"access_token":"zqxj","b":1}"#,
            r#"body "{\"refreshToken\": \"zqxj\"}""#,
            "+ login --password zqxj",
            "Authorization: Basic zqxj",
            "sent Bearer zqxj",
            "https://me:zqxj@id.test/a?code=zqxj",
            "grant=a&refresh_token=zqxj&b=c",
            "eyJzqxj.eyJzqxj.zqxj",
            "a1b2c3d4e5f6g7h8i9j0zqxj",
            "-----BEGIN KEY-----\nzqxj\n-----END KEY-----",
            "zqxj\n-----END KEY-----",
            "known-zqxj",
            "Token: zqxj",
            "password: zqxjhunter",
            "+ sign --pin zqxjhunter now",
            "token: \"zqxjhunter\"",
        ] {
            let shown = last_words(format!("{said} Log in.").as_bytes(), ["known-zqxj", "in"]);
            assert!(!shown.contains("zqxj") && shown.ends_with(" Log in."), "{shown}");
        }
    }

    #[test]
    fn ordinary_messages_are_whole() {
        for said in [
            "An error occurred (ExpiredTokenException) when calling GetCallerIdentity: it expired",
            "the token has expired; open https://id.example.org/device to log in",
            "Token: session expired",
            "cannot get a token: unauthorized",
            "reading the secret: permission denied",
            "invalid bearer token, Token has expired",
        ] {
            assert_eq!(last_words(said.as_bytes(), []), said);
        }
        assert_eq!(last_words(b"1\n2\r\n\n3\n4\n", []), "2 / 3 / 4");
        assert!(last_words(("é".repeat(999) + "end").as_bytes(), []).ends_with("éend"));
    }
}
