//! The editing commands, on files.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::file::Opened;
use super::{EditOptions, EditOutcome, commit, lock};
use crate::edit::{Document, Edit, MergeOptions, Merged, Rename};
use crate::host::{Host, system};
use crate::loading::explaining::near_misses;
use crate::loading::{Environment, LoadingRules};
use crate::{Error, Result, host};

/// Needs the `host` feature.
impl Edit {
    /// Makes the change in the files of `rules`, each part in the file that kubectl would choose.
    ///
    /// ```no_run
    /// use kubeconf_core::LoadingRules;
    /// use kubeconf_core::edit::Edit;
    ///
    /// Edit::UseContext("prod".into()).run(&LoadingRules::Default, Default::default())?;
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`apply`](Self::apply), and if a file cannot be locked, read or written. No file is
    /// changed then.
    pub fn run(&self, rules: &LoadingRules, options: EditOptions) -> Result<EditOutcome> {
        let files = rules.files();
        let mut edit = self.clone();
        if let Self::SetCredentials(_, fields) = &mut edit {
            *fields = fields.clone().find_wrapper();
        }
        let (warnings, outcome) = edit_files(&files, options, |documents, default| {
            edit.apply(documents, default).map_err(|error| {
                let origins = documents.iter().map(|document| &document.config().origin);
                near_misses::explain(error, origins, &files, &Host)
            })
        })?;
        Ok(outcome.with_warnings(warnings))
    }
}

/// Runs `change` on the documents at `paths`, with the index of kubectl's default file, and writes
/// those that it changed.
///
/// Only the changed files are locked, and we know which those are only after `change` has run. So
/// it runs again if any file has changed by the time that the locks are held.
pub(crate) fn edit_files<T>(
    paths: &[PathBuf],
    options: EditOptions,
    change: impl Fn(&mut [Document], usize) -> Result<T>,
) -> Result<(T, EditOutcome)> {
    let mut files: Vec<_> = paths.iter().map(|path| Opened::locate(path)).collect();
    // A file may be named twice, by links of either kind. A missing one has only its name.
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(system::identity(&file.real).ok_or_else(|| file.real.clone())));
    let is_alone = files.len() == 1;
    let is_due = |file: &Opened| (is_alone && file.real.exists()) || lock::is_ours(&file.real);
    let due = (0..files.len()).filter(|&at| is_due(&files[at])).collect();
    lock_more(&mut files, due, &options)?;
    loop {
        let attempt = attempt(&mut files, &change);
        let needs_lock = |at: usize, file: &Opened| match &attempt {
            Ok((_, documents)) => documents[at].is_changed(),
            // kubectl writes in place, so what was read may have been half a file.
            Err(_) => lock::is_locked(&file.path) || file.is_stale(),
        };
        let unlocked = files.iter().enumerate().filter(|(_, file)| file.locks.is_none());
        let due = unlocked.filter(|&(at, file)| needs_lock(at, file)).map(|(at, _)| at).collect();
        if lock_more(&mut files, due, &options)? && files.iter().any(Opened::is_stale) {
            continue;
        }
        let (value, documents) = attempt?;
        let files: Vec<_> = files.iter().zip(&documents).collect();
        return Ok((value, commit(&files, &options)?));
    }
}

fn attempt<T>(
    files: &mut [Opened],
    change: impl Fn(&mut [Document], usize) -> Result<T>,
) -> Result<(T, Vec<Document>)> {
    let mut documents = all(files.iter_mut().map(|file| file.read().and_then(|()| file.parse())))?;
    let existing = files.iter().position(|file| file.contents.is_some());
    let value = change(&mut documents, existing.unwrap_or(files.len().saturating_sub(1)))?;
    Ok((value, documents))
}

/// Adds the files at `due` to those that are locked, and says whether there were any.
fn lock_more(files: &mut [Opened], due: BTreeSet<usize>, options: &EditOptions) -> Result<bool> {
    if due.is_empty() || options.dry_run {
        return Ok(false);
    }
    // All are taken anew, in the one order that every process follows.
    let mut wanted = Vec::new();
    for (at, file) in files.iter_mut().enumerate() {
        if file.locks.take().is_some() || due.contains(&at) {
            wanted.push(file);
        }
    }
    wanted.sort_by(|a, b| a.real.cmp(&b.real));
    wanted.into_iter().try_for_each(|file| file.lock(options)).map(|()| true)
}

/// Every document, or the faults of all that have any.
fn all(results: impl Iterator<Item = Result<Document>>) -> Result<Vec<Document>> {
    let (mut documents, mut faults) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(document) => documents.push(document),
            Err(error) => faults.extend(error),
        }
    }
    Error::check(faults).map(|()| documents)
}

/// What a merge into a file changed, or would change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MergeOutcome {
    /// The changes to the file.
    #[serde(flatten)]
    pub edit: EditOutcome,
    /// The entries that have another name in the file than in their source.
    pub renames: Vec<Rename>,
}

/// [Merges](Document::merge) the files at `sources` into a new document, whose paths are absolute.
/// `-` is standard input.
///
/// # Errors
///
/// As for [`Document::merge`], and if a source cannot be read.
pub fn merge(sources: &[PathBuf], options: &MergeOptions) -> Result<(Document, Merged)> {
    let mut document = Document::parse("")?;
    let merged = document.merge_in(&read_sources(sources)?, options, &Host)?;
    Ok((document, merged))
}

/// [Merges](Document::merge) the files at `sources` into `target`, which need not exist.
///
/// ```no_run
/// use kubeconf_core::edit::MergeOptions;
/// use kubeconf_core::host;
///
/// let options = MergeOptions::default().name("lab");
/// let outcome = host::merge_into(&["k3s.yaml".into()], "config".as_ref(), &options, Default::default())?;
/// outcome.edit.warnings.iter().for_each(|warning| eprintln!("{warning}"));
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
///
/// # Errors
///
/// As for [`merge`], and if `target` cannot be locked, read or written. It is not changed then.
pub fn merge_into(
    sources: &[PathBuf],
    target: &Path,
    options: &MergeOptions,
    edit: EditOptions,
) -> Result<MergeOutcome> {
    let sources = read_sources(sources)?;
    let (Merged { renames, warnings }, outcome) =
        edit_files(&[target.into()], edit, |target, _| {
            target[0].merge_in(&sources, options, &Host)
        })?;
    Ok(MergeOutcome { edit: outcome.with_warnings(warnings), renames })
}

fn read_sources(sources: &[PathBuf]) -> Result<Vec<Document>> {
    all(sources.iter().map(|source| {
        // Relative paths on standard input start at the working directory.
        let file = Host.absolute(source);
        let name = if source == "-" { host::argument_name(source) } else { &file };
        Document::named(name, &file, host::read_argument(source)?.into())
    }))
}
