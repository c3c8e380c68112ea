//! What another program said. It is only ever read by a person, so a guess that masks too much does no harm.

use super::fields;
use crate::text::{REDACTED, has_secret, is_secret_field};

/// Shorter values, such as `1`, are no secrets, and masking them would garble a message.
const SHORTEST_SECRET: usize = 4;
/// A run of this many letters and digits is taken for a key.
const SHORTEST_KEY: usize = 20;
const LINES: usize = 3;
const CHARACTERS: usize = 400;

/// The last lines of `said` as one, without the `known` secrets or anything that looks like one.
pub(crate) fn last_words<'a>(said: &[u8], known: impl IntoIterator<Item = &'a str>) -> String {
    let mut known = Vec::from_iter(known.into_iter().flat_map(str::lines).map(str::trim));
    known.retain(|secret| secret.len() >= SHORTEST_SECRET);
    known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let text = without_pem(&String::from_utf8_lossy(said));
    let text = known.into_iter().fold(text, |text, secret| text.replace(secret, REDACTED));
    let text = without_secret_words(&text);
    let lines = Vec::from_iter(text.lines().map(str::trim).filter(|line| !line.is_empty()));
    let end = lines[lines.len().saturating_sub(LINES)..].join(" / ");
    match end.char_indices().nth_back(CHARACTERS) {
        Some((start, _)) => format!("...{}", &end[start..]),
        None => end,
    }
}

/// Either end of a block may have been cut off.
fn without_pem(text: &str) -> String {
    let (begin, end) = (text.find("-----BEGIN"), text.rfind("-----END"));
    if begin.is_none() && end.is_none() {
        return text.into();
    }
    let before = begin.filter(|it| text.find("-----END").is_none_or(|end| *it < end));
    let after = end.filter(|it| text.rfind("-----BEGIN") < Some(*it));
    let after = after.and_then(|end| text[end..].splitn(3, "-----").nth(2));
    [&text[..before.unwrap_or(0)], REDACTED, after.unwrap_or_default()].concat()
}

fn without_secret_words(text: &str) -> String {
    let is_separator = |c: char| c.is_whitespace() || "\"'`\\,;&{}[]<>()".contains(c);
    let mut masked = String::new();
    // Whether the last word was the name of a secret, and whether its value comes next.
    let (mut after_name, mut is_value) = (false, false);
    for piece in text.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        let is_scheme = ["bearer", "basic"].iter().any(|it| word.eq_ignore_ascii_case(it));
        let mut marks = word.match_indices([':', '=']).map(|(at, _)| at + 1);
        let mut start = 0;
        let value_at = marks.find(|&at| is_name(&word[std::mem::replace(&mut start, at)..at - 1]));
        let is_mark = matches!(word, ":" | "=" | "=>");
        match value_at {
            _ if word.is_empty() || is_mark || is_scheme => masked += word,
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
        }
    }
    masked
}

fn is_name(word: &str) -> bool {
    is_secret_field(word) || word.eq_ignore_ascii_case("authorization")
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
        ] {
            assert_eq!(last_words(said.as_bytes(), []), said);
        }
        assert_eq!(last_words(b"1\n2\r\n\n3\n4\n", []), "2 / 3 / 4");
        assert!(last_words(("é".repeat(999) + "end").as_bytes(), []).ends_with("éend"));
    }
}
