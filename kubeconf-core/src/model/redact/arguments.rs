//! A plugin's command line. A secret can look like anything, so only what is known to be public stays.

use super::looks::{self, has_random_run, names_a_secret};
use crate::text::REDACTED;

/// What the subcommands of the common plugins are made of, as in `get-token`.
const COMMAND_WORDS: &str = "access api auth authenticate ce cli cloud cluster clusters config \
    container create credential credentials eks exec fetch generate get helper id json k8s kube \
    kubeconfig kubectl kubelogin kubernetes login managed oidc pinniped plugin print run sso token \
    whoami yaml true false";
/// The last word of a flag that says where a secret is or what kind it is, as in `--token-cache-dir`.
const PLACE_WORDS: &str = "dir endpoint file path storage type url";
/// The last word of any other flag whose value is public.
const PUBLIC_WORDS: &str = "address arn audience authority cluster config context email \
    environment format hostname i id issuer location login method mode n name namespace o output \
    port profile project provider proxy r region role scope scopes server subscription tenant \
    timeout username version zone";

/// The program, without any arguments that were written after it.
pub(crate) fn command(command: &str) -> String {
    let is_path_with_spaces = command.starts_with(['/', '.'])
        && command.rsplit('/').next().is_some_and(|name| !name.contains(' '))
        && command.split(' ').skip(1).all(|rest| {
            rest.starts_with(char::is_alphanumeric)
                && rest.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c))
        })
        && looks::text(command) == command;
    match command.split_whitespace().next() {
        _ if is_path_with_spaces => command.into(),
        Some(first) if first.contains('=') => REDACTED.into(),
        _ => looks::word(command).into(),
    }
}

pub(super) fn redact(arguments: &mut [String]) {
    // The flag whose value the next argument may be.
    let mut open_flag = String::new();
    for argument in arguments {
        let previous = std::mem::take(&mut open_flag);
        let (name, value) =
            argument.split_once('=').map_or((&**argument, None), |(name, it)| (name, Some(it)));
        let may_be_secret = names_a_secret(&previous) || previous == "-p";
        *argument = if is_flag(name) && (!may_be_secret || is_known_flag(name)) {
            match value {
                Some(value) => format!("{name}={}", shown_value(name, value)),
                None => {
                    open_flag = name.into();
                    continue;
                }
            }
        } else if !may_be_secret && argument.split(['-', '_']).all(is_command_word) {
            continue;
        } else {
            shown_value(&previous, argument)
        };
    }
}

fn shown_value(flag: &str, value: &str) -> String {
    let is_url = value.starts_with("https://") || value.starts_with("http://");
    // `name:password` and `KEY=value` are not what a public flag's value looks like.
    let is_one_value = is_url || value.starts_with("arn:") || !value.contains([':', '=']);
    if matches!(value, "" | "true" | "false") || (takes_public_value(flag) && is_one_value) {
        if is_url { looks::url(value) } else { looks::word(value) }.into()
    } else {
        REDACTED.into()
    }
}

fn is_flag(name: &str) -> bool {
    let is_words = |text: &str| {
        text.len() <= 48
            && !has_random_run(text)
            && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
    };
    match (name.strip_prefix("--"), name.strip_prefix('-')) {
        (Some(long), _) => is_words(long),
        // `-phunter2` is a flag and its value, while Go's `-client-id` is one flag.
        (_, Some(short)) => short.len() == 1 || (is_words(short) && is_known_flag(name)),
        _ => false,
    }
}

fn is_known_flag(name: &str) -> bool {
    let last = last_word(name);
    [COMMAND_WORDS, PLACE_WORDS, PUBLIC_WORDS, "key password secret"]
        .iter()
        .any(|words| is_among(words, last))
}

fn takes_public_value(flag: &str) -> bool {
    let last = last_word(flag);
    is_among(PLACE_WORDS, last) || (is_among(PUBLIC_WORDS, last) && !names_a_secret(flag))
}

fn is_command_word(word: &str) -> bool {
    word.is_empty() || is_among(COMMAND_WORDS, word)
}

fn last_word(flag: &str) -> &str {
    flag.rsplit(['-', '_']).next().unwrap_or_default()
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}
