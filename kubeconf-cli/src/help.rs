//! The commands in groups, which clap cannot list by itself.

use std::ffi::OsString;
use std::fmt::Write;

use clap::builder::StyledStr;
use clap::error::{Error, ErrorKind};
use clap::{Command, CommandFactory, Subcommand};

use crate::{edit, fleet, read, shell};

const HEADINGS: [&str; 5] = ["Read", "Edit", "Check and connect", "Fleets", "Shells"];

/// An index into [`HEADINGS`].
fn group(name: &str) -> usize {
    match name {
        _ if read::Command::has_subcommand(name) => 0,
        _ if edit::Command::has_subcommand(name) || name == "generate" => 1,
        _ if fleet::Command::has_subcommand(name) => 3,
        _ if shell::Command::has_subcommand(name) => 4,
        _ => 2,
    }
}

/// If `error` is help, that help with the groups. Other runs do not pay for laying them out.
pub fn grouped(error: Error, arguments: &[OsString]) -> Error {
    use ErrorKind::{DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand};
    if !matches!(error.kind(), DisplayHelp | DisplayHelpOnMissingArgumentOrSubcommand) {
        return error;
    }
    let command = crate::command::Command::command();
    let (header, literal) = (command.get_styles().get_header(), command.get_styles().get_literal());
    let commands = || command.get_subcommands().filter(|entry| !entry.is_hide_set());
    let width = commands().map(|entry| entry.get_name().len()).max().unwrap_or_default();
    let line = |entry: &Command| {
        let about = entry.get_about().cloned().unwrap_or_default();
        format!("  {literal}{:width$}{literal:#}  {about}\n", entry.get_name())
    };
    let mut template = StyledStr::from("{about-with-newline}\n{usage-heading} {usage}\n\n");
    for (index, heading) in HEADINGS.into_iter().enumerate() {
        let lines: String =
            commands().filter(|entry| group(entry.get_name()) == index).map(line).collect();
        let _ = writeln!(template, "{header}{heading}:{header:#}\n{lines}");
    }
    let _ = write!(template, "{header}Options:{header:#}\n{{options}}{{after-help}}");
    let note = "`kubeconf config COMMAND` stands in for `kubectl config COMMAND`.";
    command
        .help_template(template)
        .after_help(note)
        .try_get_matches_from(arguments)
        .err()
        .unwrap_or(error)
}
