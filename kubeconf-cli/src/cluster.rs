//! Commands that talk to the cluster.

use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Subcommand, value_parser};
use kubeconf_core::bindings::parse_timeout;
use kubeconf_core::client::{UserInfo, Wait, blocking};
use kubeconf_core::{Fault, Result};

use crate::connection::Connection;
use crate::output::{self, Format};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Ask the server whom the credentials belong to
    Whoami(Common),
    /// Wait until the server is ready and accepts the credentials
    Wait(WaitArguments),
}

#[derive(Args)]
pub struct Common {
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Args)]
pub struct WaitArguments {
    /// When to give up; 0 checks once [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    /// The pause between checks [default: 250ms]
    #[arg(long, value_name = "DURATION", value_parser = parse_timeout)]
    interval: Option<Duration>,
    /// How many checks in a row must succeed
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    count: u32,
    /// How many nodes must be ready
    #[arg(long, value_name = "N", default_value_t = 0)]
    nodes: u32,
    #[command(flatten)]
    common: Common,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Whoami(Common { output, connection }) => {
                output.print(&blocking::whoami(&connection.resolve()?)?, table)?;
            }
            Self::Wait(WaitArguments { timeout, interval, count, nodes, common }) => {
                let mut wait = Wait::default().successes(count).nodes(nodes);
                wait.timeout = timeout.unwrap_or(wait.timeout);
                wait.interval = interval.unwrap_or(wait.interval);
                let report = |fault: &Fault| {
                    output::message(format_args!("waiting for {}", fault.clone().with_flags()))
                };
                let ready = blocking::wait(&common.connection.resolve()?, &wait, report)?;
                common.output.print(&ready, |ready| format!("{} is ready\n", ready.server))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The rows of `kubectl auth whoami`.
fn table(user: &UserInfo) -> String {
    let list = |values: &[String]| format!("[{}]", values.join(" "));
    let mut rows =
        vec![["ATTRIBUTE".into(), "VALUE".into()], ["Username".into(), user.username.clone()]];
    rows.extend((!user.uid.is_empty()).then(|| ["UID".into(), user.uid.clone()]));
    rows.extend((!user.groups.is_empty()).then(|| ["Groups".into(), list(&user.groups)]));
    rows.extend(user.extra.iter().map(|(key, values)| [format!("Extra: {key}"), list(values)]));
    output::table(rows)
}
