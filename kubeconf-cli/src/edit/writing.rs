//! The flags of every command that writes a kubeconfig, and what it prints.

use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use kubeconf_core::edit::{Action, Document, Kind};
use kubeconf_core::host::{EditOptions, EditOutcome};
use kubeconf_core::model::Redact;
use kubeconf_core::text::duration;
use kubeconf_core::{Result, text};
use serde::Serialize;

use crate::output::{self, Format};

#[derive(Args)]
pub struct Writing {
    /// Print a diff with secrets masked, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// How long to wait for the file's lock [default: 10s, or 60s while kubeconf holds it]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    lock_timeout: Option<Duration>,
    /// The format of the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

impl Writing {
    pub fn options(&self) -> EditOptions {
        let mut options = EditOptions::default().dry_run(self.dry_run);
        options.lock_timeout = self.lock_timeout;
        options
    }

    /// Prints a document that has no file: whole, or masked in a dry run.
    pub fn print_unsaved(&self, document: &Document) -> Result<ExitCode> {
        let text = match (self.output, self.dry_run) {
            (Format::Text, false) => document.to_text()?,
            (Format::Text, true) => document.diff()?,
            (Format::Json, false) => text::to_json(document.config())?,
            (Format::Json, true) => text::to_json(&document.config().clone().redacted())?,
        };
        output::print_unmasked(&text, |text| {
            !self.dry_run && document.config().shows_secret(text)
        })?;
        Ok(ExitCode::SUCCESS)
    }

    /// Prints `whole` as JSON, or else the diff of a dry run, or else what was `done`.
    pub fn report(
        &self,
        whole: &impl Serialize,
        outcome: &EditOutcome,
        done: impl FnOnce() -> String,
    ) -> Result<ExitCode> {
        output::warnings(&outcome.warnings);
        self.output.print(whole, |_| outcome.diff.clone().unwrap_or_else(done))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// A line for each change.
pub fn describe(outcome: &EditOutcome) -> String {
    if outcome.changes.is_empty() {
        return "Nothing changed.\n".into();
    }
    let lines = outcome.changes.iter().map(|change| {
        let (kind, name, fields) = (change.kind, &change.name, change.fields.join(", "));
        match (change.action, &change.from) {
            _ if kind == Kind::Config => format!("Set {fields}.\n"),
            (_, Some(from)) => format!("Renamed {kind} {from:?} to {name:?}.\n"),
            (Action::Create, _) => format!("Created {kind} {name:?}.\n"),
            (Action::Delete, _) => format!("Deleted {kind} {name:?}.\n"),
            _ => format!("Changed {kind} {name:?}: {fields}.\n"),
        }
    });
    lines.collect()
}
