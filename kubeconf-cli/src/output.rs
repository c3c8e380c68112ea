//! Results go to stdout, and messages to stderr.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};
use std::iter;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::ValueEnum;
use kubeconf_core::{Error, Fault, Result, bindings, text};
use serde::Serialize;

/// The exit code of a run that worked and found something: lint errors, or pending changes.
pub const FINDINGS: u8 = 3;

static HAS_PRINTED: AtomicBool = AtomicBool::new(false);

/// The `-o` of a command that prints for people by default.
#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// The `-o` of a command that prints a document.
#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum DocumentFormat {
    #[default]
    Yaml,
    Json,
}

impl Format {
    /// Prints `value` as JSON, or else what `for_people` makes of it.
    pub fn print<T: Serialize>(
        self,
        value: &T,
        for_people: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        print(&match self {
            Self::Text => for_people(value),
            Self::Json => text::to_json(value)?,
        })
    }
}

impl DocumentFormat {
    pub fn render(self, value: &impl Serialize) -> Result<String> {
        match self {
            Self::Yaml => bindings::to_yaml(value),
            Self::Json => text::to_json(value),
        }
    }
}

/// A reader that has had enough, such as `head`, is not a failure.
pub fn print(text: &str) -> Result<()> {
    HAS_PRINTED.store(true, Ordering::Relaxed);
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Fault::io("write", Path::new("standard output"), &error).into())
        }
        _ => Ok(()),
    }
}

/// Like [`print`], for a result that may have secrets in it.
pub fn print_unmasked(text: &str, has_secret: impl FnOnce(&str) -> bool) -> Result<()> {
    protect(|| has_secret(text))?;
    print(text)
}

/// Makes standard output fit for a secret. It asks only if that is a file that everyone can read.
pub fn protect(has_secret: impl FnOnce() -> bool) -> Result<()> {
    bindings::protect_standard_output(has_secret).map(|warning| warnings(warning.as_slice()))
}

/// Says why the command failed. In JSON the faults are its result, unless it has printed one.
pub fn failure(error: &Error, as_json: bool) {
    if as_json && !HAS_PRINTED.load(Ordering::Relaxed) {
        let faults = BTreeMap::from([("faults", error.faults())]);
        let _ = text::to_json(&faults).and_then(|json| print(&json));
    }
    message(format_args!("error: {error}"));
}

/// Unlike `eprintln!`, this does not panic when stderr is closed.
pub fn message(message: impl Display) {
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}

/// Names flags in warnings that are part of a result in JSON.
pub fn name_flags_in(warnings: &mut [String]) {
    for warning in warnings {
        *warning = bindings::with_flags(warning);
    }
}

pub fn warnings(warnings: &[String]) {
    for warning in warnings {
        message(format_args!("warning: {}", text::printable(&bindings::with_flags(warning))));
    }
}

/// Lines up `rows` in columns.
pub fn table<const COLUMNS: usize>(
    rows: impl IntoIterator<Item = [impl AsRef<str>; COLUMNS]>,
) -> String {
    padded_table(rows, 0).lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

/// Pads every column but the last to at least `least` characters, even where the rest is empty.
pub fn padded_table<const COLUMNS: usize>(
    rows: impl IntoIterator<Item = [impl AsRef<str>; COLUMNS]>,
    least: usize,
) -> String {
    let rows: Vec<[String; COLUMNS]> = rows
        .into_iter()
        .map(|row| row.map(|cell| text::printable(cell.as_ref()).into_owned()))
        .collect();
    // One very long cell would otherwise widen every row.
    let width = |column: usize| {
        rows.iter().map(|row| row[column].chars().count().min(253)).fold(least, usize::max)
    };
    let widths: [usize; COLUMNS] = std::array::from_fn(width);
    let mut table = String::new();
    for row in &rows {
        for (cell, width) in row[..COLUMNS - 1].iter().zip(widths) {
            table += cell;
            table.extend(iter::repeat_n(' ', width.saturating_sub(cell.chars().count()) + 3));
        }
        table.extend([&row[COLUMNS - 1], "\n"]);
    }
    table
}
