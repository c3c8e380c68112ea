//! What lets a command line that was written for `kubectl config` run unchanged.

use std::ffi::OsString;

use clap::Subcommand;

use crate::command::Command;
use crate::global_flags::SWITCHES;

/// Moves the subcommand to the front, since kubectl also takes its flags before it. Drops a `config`
/// before the subcommand, and says whether there was one.
pub fn subcommand_first(arguments: &mut Vec<OsString>) -> bool {
    let mut at = next_word(arguments, 1);
    let has_config = arguments.get(at).is_some_and(|word| word == "config");
    if has_config {
        arguments.remove(at);
        at = next_word(arguments, at);
    }
    if arguments.get(at).and_then(|word| word.to_str()).is_some_and(Command::has_subcommand) {
        arguments[1..=at].rotate_right(1);
    }
    has_config
}

/// The first argument from `at` on that is neither a flag nor a flag's value.
fn next_word(arguments: &[OsString], mut at: usize) -> usize {
    while let Some(flag) = arguments.get(at).map(|word| word.to_string_lossy()) {
        let takes_next = match flag.strip_prefix("--") {
            Some(long) => !long.contains('=') && !SWITCHES.contains(&long),
            None if flag.starts_with('-') => flag.len() == 2,
            None => break,
        };
        at += 1 + usize::from(takes_next);
    }
    at
}
