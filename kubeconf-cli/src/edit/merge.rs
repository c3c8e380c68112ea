//! `merge`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use kubeconf_core::edit::{MergeOptions, Rename};
use kubeconf_core::{Result, host};

use super::writing::{Writing, describe};
use crate::output;

#[derive(Args)]
pub struct Arguments {
    /// The kubeconfigs to merge; - is standard input
    #[arg(required = true, value_name = "FILE")]
    sources: Vec<PathBuf>,
    /// The file to merge them into. Without it the result is printed, with its secrets
    #[arg(long, visible_alias = "kubeconfig", value_name = "FILE")]
    into: Option<PathBuf>,
    /// Replace the target's entries of the same names, and do not rename the new ones
    #[arg(long, requires = "into")]
    overwrite: bool,
    /// The domain in new names, in place of the host of the entry's server
    #[arg(long)]
    domain: Option<String>,
    #[command(flatten)]
    writing: Writing,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let Self { sources, into, overwrite, domain, writing } = self;
        let options = MergeOptions { overwrite, domain };
        if let Some(target) = into {
            let outcome = host::merge_into(&sources, &target, &options, writing.options())?;
            tell(&outcome.renames);
            return writing.report(&outcome, &outcome.edit, || describe(&outcome.edit));
        }
        let (document, merged) = host::merge(&sources, &options)?;
        tell(&merged.renames);
        output::warnings(&merged.warnings);
        writing.print_unsaved(&document)
    }
}

fn tell(renames: &[Rename]) {
    for Rename { kind, from, to, source, .. } in renames {
        output::message(format_args!("{source}: {kind} {from:?} is renamed to {to:?}"));
    }
}
