//! The `credential` command.

use std::process::ExitCode;

use clap::Args;
use kubeconf_core::{Result, bindings, host};

use crate::output;

#[derive(Args)]
pub struct Arguments {
    /// Forget every cached reply
    #[arg(long, conflicts_with = "plugin")]
    clear: bool,
    /// The plugin and its arguments
    #[arg(last = true, value_name = "COMMAND", required_unless_present = "clear")]
    plugin: Vec<String>,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let mut words = self.plugin.into_iter();
        let Some(program) = words.next() else {
            let count = host::clear_credential_cache()?;
            output::message(format_args!("Cached replies deleted: {count}."));
            return Ok(ExitCode::SUCCESS);
        };
        let relayed = host::run_cached(program, words.collect(), |it| output::warnings(&[it]))?;
        output::print_unmasked(&String::from_utf8_lossy(&relayed.output), bindings::holds_secret)?;
        let code = relayed.failure.map_or(Some(0), |status| status.code()?.try_into().ok());
        Ok(code.map_or(ExitCode::FAILURE, ExitCode::from))
    }
}
