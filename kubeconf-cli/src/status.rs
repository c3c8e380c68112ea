//! The command that monitors expiries.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, ValueEnum};
use jiff::Timestamp;
use kubeconf_core::bindings::with_flags;
use kubeconf_core::fleet::{Expiry, failure_to_prometheus, to_prometheus};
use kubeconf_core::host::fleet::{Job, StatusOptions, kubeconfig_status_with};
use kubeconf_core::text::duration;
use kubeconf_core::{Error, Result, text};

use crate::output;

#[derive(Args)]
pub struct Arguments {
    /// The inventory file, or - for standard input [default: your own kubeconfig]
    inventory: Option<PathBuf>,
    /// The output folder, in place of the inventory's output_dir
    #[arg(long, value_name = "DIR", requires = "inventory")]
    out: Option<PathBuf>,
    /// In place of an inventory, a kubeconfig or a folder of them; repeatable
    #[arg(long, value_name = "PATH", conflicts_with_all = ["inventory", "out"])]
    kubeconfig: Vec<PathBuf>,
    /// Sign in with each credential; this runs plugins
    #[arg(long)]
    live: bool,
    /// How long a server has to answer [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, requires = "live")]
    timeout: Option<Duration>,
    /// Count whatever expires within this time as overdue, such as 7d
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    fail_within: Option<Duration>,
    /// Leave out what is valid or retired
    #[arg(long)]
    problems: bool,
    /// The output format
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Prometheus,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let mut rows = self.rows().map_err(Error::with_flags).inspect_err(|error| {
            if matches!(self.output, Format::Prometheus) {
                let _ = output::print(&failure_to_prometheus(error));
            }
        })?;
        for row in &mut rows {
            row.reason = row.reason.as_deref().map(with_flags);
        }
        let summary = summary(&rows);
        rows.retain(|row| row.is_problem() || !self.problems);
        match self.output {
            Format::Json => output::print(&text::to_json(&rows)?)?,
            Format::Prometheus => output::print(&to_prometheus(&rows))?,
            Format::Text => {
                output::print(&table(&rows))?;
                output::message(summary);
            }
        }
        let has_failures = rows.iter().any(|row| row.state.is_failure());
        Ok(if has_failures { output::FINDINGS.into() } else { ExitCode::SUCCESS })
    }

    fn rows(&self) -> Result<Vec<Expiry>> {
        let mut options = StatusOptions::default().live(self.live);
        (options.timeout, options.fail_within) = (self.timeout, self.fail_within);
        if let Some(inventory) = &self.inventory {
            return Job::read(inventory)?.out(self.out.clone()).status_with(&options);
        }
        let paths = Some(&self.kubeconfig[..]).filter(|paths| !paths.is_empty());
        kubeconfig_status_with(paths, &options)
    }
}

fn table(rows: &[Expiry]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let now = Timestamp::now();
    let notes = if rows.iter().any(|row| !note(row).is_empty()) { "NOTE" } else { "" };
    let has_contexts = rows.iter().any(|row| row.context.is_some());
    let heading = ["CONTEXT", "EXPIRES", "LEFT", "STATE", "KIND", "SUBJECT", "PATH", notes];
    let rows = rows.iter().map(|row| {
        [
            row.context.clone().unwrap_or("-".into()),
            row.not_after.map_or("-".into(), |end| end.to_string()),
            row.not_after.map_or("-".into(), |end| time_left(end.as_second() - now.as_second())),
            row.state.to_string(),
            row.kind.to_string(),
            if row.subject.is_empty() { "-".into() } else { row.subject.clone() },
            row.path.to_string_lossy().into(),
            note(row),
        ]
    });
    let lines = [heading.map(String::from)].into_iter().chain(rows);
    match has_contexts {
        true => output::table(lines),
        false => output::table(lines.map(|[_context, rest @ ..]| rest)),
    }
}

fn note(row: &Expiry) -> String {
    let referrer = row.kubeconfig.as_ref().filter(|file| Path::new(file) != row.path);
    let notes =
        row.reason.clone().into_iter().chain(referrer.map(|file| format!("used by {file}")));
    Vec::from_iter(notes).join("; ")
}

/// In the largest unit that there are two of, as kubectl gives an age.
fn time_left(seconds: i64) -> String {
    let mut units = [(86_400, 'd'), (3_600, 'h'), (60, 'm')].into_iter();
    let (size, unit) = units.find(|(size, _)| seconds.abs() >= 2 * size).unwrap_or((1, 's'));
    format!("{}{unit}", seconds / size)
}

fn summary(rows: &[Expiry]) -> String {
    let mut counts = BTreeMap::new();
    for row in rows {
        *counts.entry(row.state).or_insert(0) += 1;
    }
    let counts = Vec::from_iter(counts.iter().map(|(state, count)| format!("{count} {state}")));
    format!(
        "status: {}",
        if rows.is_empty() { "nothing expires".into() } else { counts.join(", ") }
    )
}
