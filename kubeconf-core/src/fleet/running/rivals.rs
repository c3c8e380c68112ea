//! Inventories that one run of Salt or Puppet would apply to one folder under one name.

use std::path::{Path, PathBuf};

use super::Job;
use crate::{Fault, FaultCode, Result};

impl Job {
    /// Fails if one of `others` would take this job's files for its own, and so prune them.
    ///
    /// Each job comes with what its caller knows it by. One that has no output folder is passed over.
    ///
    /// # Errors
    ///
    /// `NameTaken`, if one of them has this job's output folder and name.
    pub fn check_rivals<'a>(
        &self,
        label: &str,
        others: impl IntoIterator<Item = (&'a str, &'a Job)>,
    ) -> Result<()> {
        let place = |job: &Job| Some((resolved(&job.folder().ok()?), job.name().to_owned()));
        let Some(own) = place(self) else { return Ok(()) };
        let mut others = others.into_iter();
        let Some((rival, _)) = others.find(|(_, job)| place(job).as_ref() == Some(&own)) else {
            return Ok(());
        };
        let cause = format!("{label} and {rival} would take each other's files for their own");
        let remedy = "give each inventory of one folder its own `name`";
        Err(Fault::new(FaultCode::NameTaken, cause).under(["name"]).remedy(remedy).into())
    }
}

/// `folder` without symlinks, as far as it exists yet.
fn resolved(folder: &Path) -> PathBuf {
    let through =
        |known: &Path| Some(known.canonicalize().ok()?.join(folder.strip_prefix(known).ok()?));
    folder.ancestors().find_map(through).unwrap_or_else(|| folder.into())
}
