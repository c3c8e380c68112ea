//! Findings, as they are gathered and as they are shown.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::{Code, Severity};
use crate::loading::resolving::validate::{KeyedFaults, outer_key};
use crate::model::{Entry, redact};
use crate::text::printable;
use crate::{Fault, Location};

/// The result of [`check`](super::check). It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Everything found, by file and line.
    pub findings: Vec<Finding>,
    /// How many of them are errors.
    pub errors: usize,
    /// How many of them are warnings.
    pub warnings: usize,
}

/// One thing that is wrong. It displays as one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What kind of finding this is.
    pub code: Code,
    /// The severity of its code, or a warning if an earlier file hides its subject.
    pub severity: Severity,
    /// The file and line that it is about.
    #[serde(flatten)]
    pub location: Location,
    /// What is wrong, in words that may change.
    pub message: String,
    /// What to do about it.
    pub remedy: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { code, severity, location, message, remedy } = self;
        if *location != Location::default() {
            write!(f, "{location}: ")?;
        }
        write!(f, "{severity}[{code}]: {}; {}", printable(message), printable(remedy))
    }
}

#[derive(Default)]
pub(super) struct Findings {
    all: Vec<Finding>,
    /// The line of each key of a plugin, by where its `exec` is.
    pub plugin_lines: BTreeMap<(Location, String), u32>,
}

impl Findings {
    pub fn add(&mut self, code: Code, fault: Fault) {
        self.add_maybe_hidden(code, fault, false);
    }

    /// What an earlier file hides takes no effect, so it is no error. A secret is exposed even so.
    pub fn add_maybe_hidden(&mut self, code: Code, fault: Fault, is_hidden: bool) {
        let Fault { location, mut message, remedy, .. } = fault;
        let remedy = remedy.unwrap_or_else(|| "correct or replace it".into());
        let mut severity = code.severity();
        if is_hidden && severity == Severity::Error && code != Code::ExposedSecret {
            severity = Severity::Warning;
            message += " (an earlier file hides this)";
        }
        self.all.push(Finding { code, severity, location, message, remedy });
    }

    pub fn about<'a, T: Entry>(&'a mut self, name: &'a str, entry: &'a T) -> EntryFindings<'a, T> {
        EntryFindings { findings: self, name, entry, is_hidden: false }
    }

    pub fn into_report(self, ignore: &[Code]) -> Report {
        let mut findings = self.all;
        findings.retain(|finding| !ignore.contains(&finding.code));
        findings.sort_by(|a, b| (&a.location, a.severity).cmp(&(&b.location, b.severity)));
        let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        Report { errors, warnings: findings.len() - errors, findings }
    }
}

/// Adds findings that name one entry, at the line of one of its keys.
pub(super) struct EntryFindings<'a, T> {
    findings: &'a mut Findings,
    name: &'a str,
    pub entry: &'a T,
    is_hidden: bool,
}

impl<T: Entry> EntryFindings<'_, T> {
    /// Takes into account whether the entry is the one of its name in `merged`.
    pub fn among(self, merged: &BTreeMap<String, T>) -> Self {
        Self { is_hidden: merged[self.name].origin().file != self.entry.origin().file, ..self }
    }

    pub fn add(&mut self, code: Code, key: &str, mut fault: Fault) {
        let origin = self.entry.origin();
        let mut location = origin.location_of(outer_key(key));
        if let Some(inner) = key.strip_prefix("exec.") {
            let line = self.findings.plugin_lines.get(&(location.clone(), inner.into()));
            location.line = line.copied().or(location.line);
        }
        fault.location = location;
        origin.blame_stray_line(&mut fault);
        fault.message =
            format!("{} {:?}: {}", T::KIND, redact::name(self.name, origin), fault.message);
        self.findings.add_maybe_hidden(code, fault, self.is_hidden);
    }

    pub fn report(&mut self, code: Code, key: &str, message: impl Into<String>, remedy: &str) {
        self.add(code, key, Fault::invalid(message).remedy(remedy));
    }

    pub fn add_keyed(&mut self, code: Code, faults: KeyedFaults) {
        faults.into_iter().for_each(|(key, fault)| self.add(code, key, fault));
    }

    pub fn add_each<'a>(&mut self, key: &str, found: impl IntoIterator<Item = &'a (Code, Fault)>) {
        found.into_iter().for_each(|(code, fault)| self.add(*code, key, fault.clone()));
    }
}
