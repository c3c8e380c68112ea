//! Editing kubeconfigs on disk. Every edit locks the file, reads it, changes the text, checks the
//! result, and then syncs a new file and renames it over the old one.

mod commands;
mod durable;
pub(crate) mod exposure;
mod fields;
mod file;
mod in_place;
mod lock;
mod options;
mod ownership;
mod replace;

use std::path::Path;

use serde::Serialize;

use self::exposure::Exposure;
use self::file::Opened;
use self::replace::Replacement;
use super::Cancel;
use crate::edit::{Change, Document, warnings_among};
use crate::model::find_secrets;
use crate::{Error, ErrorKind, Result};
#[cfg(feature = "pki")]
pub(super) use commands::edit_files;
pub use commands::{MergeOutcome, merge, merge_into};
pub use options::EditOptions;
pub use ownership::Ownership;

/// What an edit changed, or would change. It holds no secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct EditOutcome {
    /// The entries that changed; none if nothing was written.
    pub changes: Vec<Change>,
    /// In a dry run, the unified diff with secrets masked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// What may not be as the user expects.
    pub warnings: Vec<String>,
}

impl EditOutcome {
    /// Puts the warnings about a change before those about writing it.
    pub(crate) fn with_warnings(mut self, warnings: Vec<String>) -> Self {
        self.warnings.splice(..0, warnings);
        self
    }
}

/// Changes the kubeconfig at `path`, under kubectl's lock. It need not exist.
///
/// This is short for [`edit_with`], which also gives the warnings, and takes options and your own errors.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("config");
/// # std::fs::write(&path, "contexts: [{name: old}]").unwrap();
/// kubeconf_core::host::edit(&path, |document| document.rename_context("old", "new"))?;
/// # assert_eq!(std::fs::read(&path).unwrap(), b"contexts: [{name: new}]");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
///
/// # Errors
///
/// Those of [`Editor::open`], `change` and [`Editor::commit`]. The file is then as it was.
pub fn edit<T>(
    path: impl AsRef<Path>,
    change: impl FnOnce(&mut Document) -> Result<T>,
) -> Result<T> {
    let (value, _) = edit_with(path, EditOptions::default(), change)?;
    Ok(value)
}

/// Like [`edit`], and also gives what changed, with the warnings. `change` may fail with any error
/// that ours converts into.
///
/// ```
/// use std::error::Error;
///
/// use kubeconf_core::host::{self, EditOptions};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("config");
/// # std::fs::write(&path, "{users: [{name: ci}], contexts: [{name: prod, context: {user: ci}}]}")?;
/// let (_, outcome) = host::edit_with(&path, EditOptions::default(), |document| {
///     let user = document.config().users.keys().next().ok_or("there is no user")?.clone();
///     document.remove_user(&user)?;
///     Ok::<_, Box<dyn Error>>(())
/// })?;
/// assert_eq!(outcome.warnings, [r#"the context "prod" refers to the user "ci", which is not defined"#]);
/// # Ok::<(), Box<dyn Error>>(())
/// ```
///
/// # Errors
///
/// As for [`edit`].
pub fn edit_with<T, E: From<Error>>(
    path: impl AsRef<Path>,
    options: EditOptions,
    change: impl FnOnce(&mut Document) -> Result<T, E>,
) -> Result<(T, EditOutcome), E> {
    let mut editor = Editor::open(path, options)?;
    let value = change(editor.document_mut())?;
    Ok((value, editor.commit()?))
}

/// An edit in progress. It holds the file's lock until it is committed or dropped.
///
/// ```
/// use kubeconf_core::host::{EditOptions, Editor};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("config");
/// let mut editor = Editor::open(&path, EditOptions::default().dry_run(true))?;
/// editor.document_mut().set_context("prod", &Default::default())?;
/// assert_eq!(editor.commit()?.changes[0].name, "prod");
/// assert!(!path.exists());
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
pub struct Editor {
    file: Opened,
    document: Document,
    options: EditOptions,
}

impl Editor {
    /// Locks and reads the file. A missing one reads as empty, and gets its folder if it is written.
    ///
    /// # Errors
    ///
    /// The code is `Locked` if another process holds the lock for too long, and `Cancelled` if the
    /// options end that wait. It also fails if the file cannot be read or is not a kubeconfig.
    pub fn open(path: impl AsRef<Path>, options: EditOptions) -> Result<Self> {
        let file = Self::read(path.as_ref(), &options)?;
        Ok(Self { document: file.parse()?, file, options })
    }

    /// Like [`open`](Self::open), for a caller that has the whole contents: a file that is not a
    /// valid kubeconfig reads as empty too.
    ///
    /// # Errors
    ///
    /// As for `open`, but for those in the file's text. A file that would be repaired must not be
    /// a symlink, or lie behind another account's.
    pub fn open_to_repair(path: impl AsRef<Path>, options: EditOptions) -> Result<Self> {
        let file = Self::read(path.as_ref(), &options)?;
        let document = match file.parse() {
            Err(error) if error.kind() == ErrorKind::Parse => {
                file.check_replaceable()?;
                Document::parse_file(&file.path, "")
            }
            document => document,
        };
        Ok(Self { document: document?, file, options })
    }

    fn read(path: &Path, options: &EditOptions) -> Result<Opened> {
        let mut file = Opened::locate(path);
        if !options.dry_run {
            file.lock(options)?;
        }
        file.read().map(|()| file)
    }

    /// The file's contents, with the changes so far.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// The file's contents, to be changed.
    pub fn document_mut(&mut self) -> &mut Document {
        &mut self.document
    }

    /// Writes the changes, if there are any, and releases the lock.
    ///
    /// A world-readable file that gets its first secret becomes 0600 first, with a warning.
    ///
    /// # Errors
    ///
    /// The code is `ChangedMeanwhile` if a program that takes no lock has changed the file, and
    /// `PermissionDenied` or `Io` if it cannot be written. The file is then as it was.
    pub fn commit(self) -> Result<EditOutcome> {
        self.file.check_process()?;
        commit(&[(&self.file, &self.document)], &self.options)
    }

    /// Fails if a commit would, for want of permission or room.
    pub(crate) fn check_writable(&self) -> Result<()> {
        replace::rehearse(&self.file)
    }

    /// Commits, even if the edit has been cancelled.
    pub(crate) fn commit_regardless(mut self) -> Result<EditOutcome> {
        self.options.cancel = Cancel::never();
        self.commit()
    }
}

/// Writes all the documents that changed, or none.
fn commit(files: &[(&Opened, &Document)], options: &EditOptions) -> Result<EditOutcome> {
    let mut outcome = EditOutcome { diff: options.dry_run.then(String::new), ..Default::default() };
    let (mut replacements, mut exposures) = (Vec::new(), Vec::new());
    let documents: Vec<_> = files.iter().map(|(_, document)| *document).collect();
    for &(file, document) in files.iter().filter(|(_, document)| document.is_changed()) {
        let changes = document.changes();
        outcome.warnings.extend(warnings_among(document, &changes, &documents));
        outcome.changes.extend(changes);
        if let Some(diff) = &mut outcome.diff {
            diff.push_str(&document.diff()?);
        }
        let contents = (!options.dry_run).then(|| document.to_bytes()).transpose()?;
        let exposure = Exposure::of(file, document, contents.as_deref());
        let has_secret = |text| {
            find_secrets::in_config(document.config()) || find_secrets::in_text(text).is_some()
        };
        let is_private = exposure == Some(Exposure::First)
            || (file.old().is_none() && contents.as_deref().is_some_and(has_secret));
        exposures.push((file, exposure, is_private));
        replacements.extend(contents.map(|contents| Replacement { file, contents, is_private }));
    }
    replace::replace_all(&replacements, &options.cancel)?;
    for (file, exposure, is_private) in exposures {
        // Some mounts take a new mode without a word, and keep the old one.
        let is_still_open = is_private && !options.dry_run && exposure::is_exposed(file);
        let exposure = if is_still_open { Some(Exposure::Further) } else { exposure };
        outcome
            .warnings
            .extend(exposure.map(|kind| kind.warning(file.path.display(), options.dry_run)));
    }
    Ok(outcome)
}
