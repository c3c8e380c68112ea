//! The `credential` command.

use std::process::ExitCode;

use clap::Args;
use kubeconf_core::{Result, bindings, host};

use crate::output;

#[derive(Args)]
pub struct Arguments {
    /// Forget every cached reply
    #[arg(long, conflicts_with_all = ["plugin", "watch", "ignore_env"])]
    clear: bool,
    /// A file or folder that the plugin's reply depends on; may be repeated
    #[arg(long, value_name = "FILE")]
    watch: Vec<String>,
    /// A variable that the plugin's reply does not depend on; may be repeated
    #[arg(long, value_name = "NAME")]
    ignore_env: Vec<String>,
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
        let warn = |warning| output::warnings(&[warning]);
        let relayed =
            bindings::run_cached(program, words.collect(), self.watch, self.ignore_env, warn)?;
        output::print_unmasked(&String::from_utf8_lossy(&relayed.output), bindings::holds_secret)?;
        let code = relayed.failure.map_or(Some(0), |status| status.code()?.try_into().ok());
        Ok(code.map_or(ExitCode::FAILURE, ExitCode::from))
    }
}
