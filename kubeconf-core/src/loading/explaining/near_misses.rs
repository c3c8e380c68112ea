//! Adds the likely cause to a failure: a mangled path, a mangled file or a stray line.
//!
//! This runs after the failure, so sound input pays nothing. A near miss is never repaired, so that
//! loading stays exactly as in kubectl.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::loading::{Environment, Loaded};
use crate::model::Origin;
use crate::{Error, ErrorKind, Fault, FaultCode, text};

impl Loaded {
    /// `error` with what the files' damage and the paths' spelling say about it.
    pub(crate) fn explain(&self, error: Error) -> Error {
        explain(error, self.damaged.iter(), self.files(), &*self.environment)
    }
}

/// Adds to `error` what the `origins` of the kubeconfigs, and the spelling of the listed `files`, say about it.
pub(crate) fn explain<'a>(
    error: Error,
    origins: impl Iterator<Item = &'a Origin> + Clone,
    files: &[PathBuf],
    environment: &dyn Environment,
) -> Error {
    let is_missing = error.kind() == ErrorKind::NotFound;
    let mut faults: Vec<_> = error.into_iter().collect();
    let by_file: HashMap<_, _> =
        origins.clone().map(|origin| (origin.file.clone(), origin)).collect();
    for fault in &mut faults {
        if let Some(origin) = by_file.get(&fault.location.file) {
            origin.blame_stray_line(fault);
        }
    }
    if is_missing {
        faults.extend(origins.filter_map(Origin::why_useless));
        faults.extend(files.iter().find_map(|file| misspelled(file, environment)));
    }
    Error::check(faults).expect_err("an error has a fault")
}

/// The fault of a listed `file` that was passed over, if its spelling says why it does not exist.
pub(crate) fn misspelled(file: &Path, environment: &dyn Environment) -> Option<Fault> {
    let path = file.to_string_lossy();
    let (cause, remedy) = text::listed_path_mistake(&path)?;
    environment.check_readable(file).err()?;
    let message = format!("{:?} does not exist, as {cause}", text::path_unless_secret(&path));
    Some(Fault::new(FaultCode::FileNotFound, message).remedy(remedy))
}
