//! The files that the effective settings name.

use std::path::PathBuf;

use super::applying_overrides::Layered;
use super::selection::Selection;
use super::validate;
use crate::Fault;
use crate::loading::Environment;
use crate::loading::explaining::trace::Source;
use crate::model::{Entry, Origin};

/// An entry's paths start at its file, and all others at the working directory.
pub(super) struct Paths<'a> {
    pub environment: &'a dyn Environment,
    pub selection: &'a Selection<'a>,
}

impl Paths<'_> {
    pub fn origin(&self, layered: &Layered, key: &str) -> &Origin {
        let entry = match (layered.trace.source(key), key) {
            (Source::File(_), "certificate-authority") => {
                self.selection.cluster.entry.map(Entry::origin)
            }
            (Source::File(_), _) => self.selection.user.entry.map(Entry::origin),
            _ => None,
        };
        entry.unwrap_or(Origin::nowhere())
    }

    pub fn of(&self, layered: &Layered, key: &str, written: &str) -> Option<PathBuf> {
        (!written.is_empty())
            .then(|| self.environment.absolute(&self.origin(layered, key).resolve_path(written)))
    }

    pub fn unreadable(
        &self,
        layered: &Layered,
        key: &'static str,
        written: &str,
    ) -> Option<(&'static str, Fault)> {
        let fault =
            self.environment.check_readable(&self.of(layered, key, written)?).err()?.into_first();
        Some((key, validate::unreadable(key, written, fault)))
    }
}
