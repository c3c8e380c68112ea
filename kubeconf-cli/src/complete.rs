//! The answers to a press of Tab, for the scripts that `shell-init` prints.
//!
//! clap_complete's engine finds the candidates. Its own scripts are not used, since in bash they
//! break a name at its colons and insert it unquoted.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, Command, CommandFactory, ValueHint};
use clap_complete::engine::{self, ArgValueCompleter, CompletionCandidate};
use kubeconf_core::{Loaded, LoadingRules, text};

use crate::{kubectl, output};

/// The exit code that leaves the word to the shell, which knows best how to complete a path.
const WANTS_PATH: u8 = 3;
/// The id of the candidate that stands for every path.
const PATH: &str = "path";

/// `request` is a shell's name and then its words up to the cursor, without their quotes.
/// bash cannot take those off, so it gives its line, and the text that a reply will replace.
pub fn answer(request: &[OsString]) -> ExitCode {
    let request: Vec<_> = request.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let replies = match &request[..] {
        [shell, line, replaced] if shell == "bash" => for_bash(line, replaced),
        [shell, words @ ..] if shell == "zsh" => described(words, |value, help| {
            let value = value.replace('\\', r"\\").replace(':', r"\:");
            if help.is_empty() { value } else { format!("{value}:{help}") }
        }),
        [shell, words @ ..] if shell == "fish" => {
            described(words, |value, help| format!("{value}\t{help}"))
        }
        _ => return ExitCode::from(2),
    };
    let Some(replies) = replies else { return WANTS_PATH.into() };
    let lines: String = replies.iter().flat_map(|reply| [reply, "\n"]).collect();
    output::print(&lines).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// zsh and fish match and quote the candidates themselves.
fn described(words: &[String], reply: fn(&str, &str) -> String) -> Option<Vec<String>> {
    Some(candidates(words)?.iter().map(|(value, help)| reply(value, help)).collect())
}

/// Each reply is what was typed and then the rest of a candidate, quoted as the word is so far.
fn for_bash(line: &str, replaced: &str) -> Option<Vec<String>> {
    // Candidates that differ in an escaped character leave its backslash on the line.
    let backslashes = line.len() - line.trim_end_matches('\\').len();
    let pending = &line[line.len() - backslashes % 2..];
    let line = &line[..line.len() - pending.len()];
    // The added letter makes a word of an empty one.
    let split = |quote| Some((shlex::split(&format!("{line}x{quote}"))?, quote));
    let Some((mut words, quote)) = ["", "'", "\""].into_iter().find_map(split) else {
        return Some(Vec::new());
    };
    words.last_mut()?.pop();
    let typed = words.last()?;
    let reply = |(value, _): (String, _)| {
        let rest = spelled(value.strip_prefix(typed)?, quote)?;
        Some(format!("{replaced}{}", rest.strip_prefix(pending)?))
    };
    Some(candidates(&words)?.into_iter().filter_map(reply).collect())
}

/// `text` as bash must have it after an open `quote`, if it can be written there.
fn spelled(text: &str, quote: &str) -> Option<String> {
    let is_plain = |c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || "%+,-./:=@_".contains(c);
    match quote {
        "'" => (!text.contains('\'')).then(|| text.into()),
        "\"" => (!text.contains(['"', '$', '`', '!', '\\'])).then(|| text.into()),
        _ => {
            let escaped =
                text.chars().map(|c| (!is_plain(c)).then_some('\\').into_iter().chain([c]));
            Some(escaped.flatten().collect())
        }
    }
}

/// What the last of `words` may become, each with its help. `None` if it is a path.
fn candidates(words: &[String]) -> Option<Vec<(String, String)>> {
    let Some((typed, before @ [_, ..])) = words.split_last() else { return Some(Vec::new()) };
    let mut arguments: Vec<_> = before.iter().map(OsString::from).collect();
    kubectl::subcommand_first(&mut arguments);
    arguments.push(typed.into());
    let mut command = crate::command::Command::command();
    command.build();
    let mut command = prepared(command, &named_file(before));
    let last = arguments.len() - 1;
    let mut found = engine::complete(&mut command, arguments, last, None).unwrap_or_default();
    let has_id = |candidate: &CompletionCandidate, start| {
        candidate.get_id().is_some_and(|id| id.starts_with(start))
    };
    // Flags beside names would leave them no common start.
    let wants_flag = typed.starts_with('-');
    found.retain(|candidate| {
        !candidate.is_hide_set() && (wants_flag || !has_id(candidate, "arg::"))
    });
    let takes_path = found.extract_if(.., |candidate| has_id(candidate, PATH)).count() > 0;
    if takes_path && found.is_empty() {
        return None;
    }
    let parts = found.iter().map(|candidate| {
        let help = candidate.get_help().map(ToString::to_string).unwrap_or_default();
        (
            candidate.get_value().to_string_lossy().into(),
            help.lines().next().unwrap_or_default().into(),
        )
    });
    Some(parts.collect())
}

/// The last `--kubeconfig` on the line. The shell has not expanded it.
fn named_file(words: &[String]) -> Option<PathBuf> {
    let file = words.windows(2).rev().find_map(|pair| match &*pair[0] {
        "--kubeconfig" => Some(&*pair[1]),
        _ => pair[1].strip_prefix("--kubeconfig="),
    })?;
    let (first, rest) = file.split_once('/').unwrap_or((file, ""));
    let start = match first.strip_prefix('$') {
        Some(variable) => std::env::var_os(variable.trim_matches(['{', '}'])).map(PathBuf::from),
        None => std::env::home_dir().filter(|_| first == "~"),
    };
    Some(start.map_or(file.into(), |start| start.join(rest).components().collect()))
}

/// Completers are added here, and not where the arguments are defined, so that no other run builds them.
fn prepared(command: Command, file: &Option<PathBuf>) -> Command {
    let reads_kubeconfig =
        command.get_arguments().any(|flag| flag.get_long() == Some("kubeconfig"));
    let prepare = |argument: Arg| {
        let placeholder = argument.get_value_names().and_then(<[_]>::first).map_or("", |name| name);
        let names = match argument.get_long().unwrap_or(placeholder) {
            "context" | "CONTEXT" => Some(Loaded::context_names as fn(&Loaded) -> _),
            "cluster" | "CLUSTER" => Some(Loaded::cluster_names as _),
            "user" | "USER" => Some(Loaded::user_names as _),
            _ => None,
        };
        let is_path = placeholder == "FILE"
            || [ValueHint::AnyPath, ValueHint::FilePath, ValueHint::DirPath]
                .contains(&argument.get_value_hint());
        if argument.is_require_equals_set() {
            // The engine would take the next word for a switch's value.
            argument.num_args(0)
        } else if let Some(names) = names.filter(|_| reads_kubeconfig) {
            let file = file.clone();
            argument.add(ArgValueCompleter::new(move |_: &OsStr| offered(names, &file)))
        } else if is_path {
            let any = |_: &OsStr| vec![CompletionCandidate::new("").id(Some(PATH.into()))];
            argument.add(ArgValueCompleter::new(any))
        } else {
            argument
        }
    };
    command.mut_args(prepare).mut_subcommands(|inner| prepared(inner, file))
}

/// The names that can be put on a line. One with a dash at its start would be read as a flag.
fn offered(names: fn(&Loaded) -> Vec<String>, file: &Option<PathBuf>) -> Vec<CompletionCandidate> {
    let loaded = LoadingRules::from_argument(file.as_deref()).and_then(|rules| rules.load());
    let is_usable = |name: &String| {
        !name.is_empty() && !name.starts_with('-') && text::printable(name) == *name
    };
    let names = loaded.iter().flat_map(names).filter(is_usable);
    names.map(CompletionCandidate::new).collect()
}
