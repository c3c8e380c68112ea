//! Commands that only read.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Subcommand;
use kubeconf_core::model::Redact;
use kubeconf_core::{Kubeconfig, Result, host};

use crate::output::DocumentFormat;

#[derive(Subcommand)]
pub enum Command {
    /// Print the kubeconfig, with its secrets masked
    View {
        #[arg(long)]
        kubeconfig: PathBuf,
        #[arg(long)]
        raw: bool,
        #[arg(short, long, value_enum, default_value_t)]
        output: DocumentFormat,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let Self::View { kubeconfig, raw, output } = self;
        let config = Kubeconfig::parse_file(&kubeconfig, host::read_argument(&kubeconfig)?)?;
        output.print(&if raw { config } else { config.redacted() })?;
        Ok(ExitCode::SUCCESS)
    }
}
