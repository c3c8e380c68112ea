//! The `kubeconf` command: arguments, printing and exit codes.

mod output;
mod read;

use std::process::ExitCode;

use clap::Parser;

/// Read, edit, merge and generate kubeconfigs.
#[derive(Parser)]
#[command(name = "kubeconf", version)]
enum Command {
    #[command(flatten)]
    Read(read::Command),
}

/// The exit code of a run that worked and found something: lint errors, or pending changes.
const FINDINGS: u8 = 3;

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Read(command) => command.run(),
    };
    outcome.unwrap_or_else(|error| {
        output::message(format_args!("error: {error}"));
        ExitCode::FAILURE
    })
}
