//! The `kubeconf` command: arguments, printing and exit codes.

mod cluster;
mod command;
mod complete;
mod connection;
mod credential;
mod edit;
mod fleet;
mod fleet_import;
mod generate;
mod global_flags;
mod help;
mod kubectl;
mod lint;
mod output;
mod plan_text;
mod progress;
mod read;
mod resolve;
mod shell;
mod status;
mod usage;
mod view;

use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches};

use crate::command::Command;

// A short process spends much of its time on page faults, and mimalloc takes fewer.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    kubeconf_core::host::clean_up_on_signals();
    let mut arguments: Vec<_> = std::env::args_os().collect();
    // These entries are no commands, so that neither help nor completion offers them.
    match &arguments[..] {
        [_, entry] if entry == "puppet" => {
            return fleet::answer_puppet().unwrap_or(ExitCode::FAILURE);
        }
        [_, entry, request @ ..] if entry == "__complete" => return complete::answer(request),
        _ => {}
    }
    let as_kubectl = kubectl::subcommand_first(&mut arguments);
    let parsed = Command::command().try_get_matches_from(&arguments).and_then(|mut matches| {
        Ok((wants_json(&matches), Command::from_arg_matches_mut(&mut matches)?))
    });
    let (as_json, command) = parsed.unwrap_or_else(|error| {
        let error = global_flags::with_typed_name(help::grouped(error, &arguments), &arguments);
        kubeconf_core::clap::without_values(error).exit()
    });

    let outcome = match command {
        Command::Read(command) => command.run(),
        Command::Edit(command) => command.run(as_kubectl),
        Command::Generate(arguments) => arguments.run(),
        Command::Resolve(arguments) => arguments.run(),
        Command::Credential(arguments) => arguments.run(),
        Command::Cluster(command) => command.run(),
        Command::Lint(arguments) => arguments.run(),
        Command::Fleet(command) => command.run(),
        Command::Shell(command) => command.run(),
    };
    outcome.unwrap_or_else(|error| {
        output::failure(&error.with_flags(), as_json);
        ExitCode::FAILURE
    })
}

/// Whether the command was given `-o json`, whichever other formats it has.
fn wants_json(matches: &ArgMatches) -> bool {
    match matches.subcommand() {
        Some((_, inner)) => wants_json(inner),
        None => {
            matches!(matches.try_get_raw("output"), Ok(Some(given)) if given.clone().eq(["json"]))
        }
    }
}
