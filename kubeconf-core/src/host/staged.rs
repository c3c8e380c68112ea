//! The step that every writer shares: a temporary file beside its target, then a rename.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::system;

/// New content that is not in place yet. Dropping it removes the temporary file.
pub(crate) struct Staged {
    temporary: TempPath,
    target: PathBuf,
}

impl Staged {
    /// Creates a private, empty file beside `target`, whose name starts with `prefix`. On a mount
    /// that has no private files, the mode `widest` will do.
    pub(crate) fn create(target: &Path, prefix: &OsStr, widest: u32) -> io::Result<(Self, File)> {
        let folder = target.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        let create = |path: &Path| system::create_within(path, widest);
        let created = tempfile::Builder::new().prefix(prefix).make_in(folder, create);
        let (file, temporary) = created?.into_parts();
        Ok((Self { temporary, target: target.into() }, file))
    }

    /// Replaces the target in one step.
    pub(crate) fn commit(mut self) -> io::Result<()> {
        system::rename(&self.temporary, &self.target).map(|()| self.temporary.disable_cleanup(true))
    }
}
