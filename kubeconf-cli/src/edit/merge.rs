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
    /// Also replace the CA and the user of a cluster that the target has; with --name, replace NAME
    #[arg(long, requires = "into")]
    overwrite: bool,
    /// Import the source's one context, with its cluster and user, under this name
    #[arg(long)]
    name: Option<String>,
    /// The real address of the source's one cluster
    #[arg(short, long, value_name = "URL")]
    server: Option<String>,
    /// The domain in new names, in place of the host of the entry's server
    #[arg(long)]
    domain: Option<String>,
    /// The kubeconfigs to merge are someone else's: they may name no local file and no plugin
    #[arg(long)]
    untrusted: bool,
    #[command(flatten)]
    writing: Writing,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let Self { sources, into, overwrite, name, server, domain, untrusted, writing } = self;
        let mut options = MergeOptions::default().overwrite(overwrite).trusted(!untrusted);
        options.domain = domain;
        options.name = name;
        options.server = server;
        if let Some(target) = into {
            let mut outcome = host::merge_into(&sources, &target, &options, writing.options())?;
            tell(&outcome.renames, &options);
            output::name_flags_in(&mut outcome.edit.warnings);
            return writing.report(&outcome, &outcome.edit, || describe(&outcome.edit));
        }
        let (document, merged) = host::merge(&sources, &options)?;
        tell(&merged.renames, &options);
        output::warnings(&merged.warnings);
        writing.print_unsaved(&document)
    }
}

fn tell(renames: &[Rename], options: &MergeOptions) {
    for Rename { kind, from, to, source, is_new, .. } in renames {
        let was_asked_for = *is_new && options.name.as_ref() == Some(to);
        if was_asked_for {
            continue;
        }
        let verb = if *is_new { "is renamed to" } else { "is there already as" };
        output::message(format_args!("{source}: {kind} {from:?} {verb} {to:?}"));
    }
}
