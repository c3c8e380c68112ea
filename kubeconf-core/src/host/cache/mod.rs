//! The credential cache: plugins' replies, kept for other processes until shortly before they expire.

mod entry;
mod key;

use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use jiff::Timestamp;

pub(super) use self::entry::Entry;
pub(crate) use self::entry::forget;
use super::{Cancel, private, system, waiting};
use crate::{Fault, FaultCode, Result};

const FOLDER: &str = "kubeconf-credentials";

/// Deletes every reply in the credential cache, and says how many there were.
///
/// Needs the `host` feature.
///
/// # Errors
///
/// `PermissionDenied` or `Io`, if one cannot be deleted.
pub fn clear_credential_cache() -> Result<usize> {
    let mut count = 0;
    for file in folders().filter(|it| !it.is_symlink()).flat_map(|folder| entries(&folder)) {
        let path = file.path();
        entry::remove(&path).map_err(|error| Fault::io("delete", &path, &error))?;
        count += 1;
    }
    Ok(count)
}

/// Locks the entry of `command`. While another caller has it, `go_on` is told the time waited.
///
/// The inner fault says why there is no cache, which is no reason not to run the plugin.
pub(super) fn lock(
    command: &Command,
    cancel: &Cancel,
    mut go_on: impl FnMut(Duration) -> Result<()>,
) -> Result<Result<Entry, Fault>> {
    let Some(folder) = folders().next() else {
        let message = "neither XDG_RUNTIME_DIR nor the cache folder is this account's own";
        return Ok(Err(Fault::new(FaultCode::PermissionDenied, message)));
    };
    if let Err(error) = system::make_private_folder(&folder) {
        return Ok(Err(Fault::io("use", &folder, &error)));
    }
    // An entry that has ended goes with its lock, unless a run is about to fill it.
    for file in entries(&folder).filter(|file| entry::has_ended(file.metadata())) {
        drop(Entry::try_lock(&file.path()));
    }
    let mut path = match key::of(command) {
        Ok(key) => folder.join(key),
        Err(error) => return Ok(Err(Fault::io("find", Path::new("."), &error))),
    };
    let mut has_waited = false;
    waiting::retry(cancel, |waited| match Entry::try_lock(&path) {
        Ok(None) => {
            has_waited = true;
            go_on(waited).map(|()| None)
        }
        // The run that was waited for may have kept its reply under a new key.
        Ok(Some(entry)) if has_waited => match moved(&path, command) {
            Some(Ok(new)) => {
                path = new;
                Ok(None)
            }
            _ => Ok(Some(Ok(entry))),
        },
        entry => Ok(entry.map_err(|error| Fault::io("use", &path, &error)).transpose()),
    })
}

/// Keeps the reply of a run, in another entry if the run showed that the working directory counts.
pub(super) fn keep(
    entry: &mut Entry,
    command: &Command,
    output: &[u8],
    expiry: Option<Timestamp>,
    asker: Option<u32>,
) {
    let Some(path) = moved(&entry.path, command) else { return entry.keep(output, expiry, asker) };
    if let Ok(Some(mut new)) = path.and_then(|path| Entry::try_lock(&path)) {
        new.keep(output, expiry, asker);
        *entry = new;
    }
}

/// Where the entry at `path` now belongs, if that is elsewhere.
fn moved(path: &Path, command: &Command) -> Option<io::Result<PathBuf>> {
    let new = key::in_working_directory(command)?.map(|key| path.with_file_name(key));
    (!new.as_ref().is_ok_and(|new| new == path)).then_some(new)
}

/// Where the cache may be, best first.
fn folders() -> impl Iterator<Item = PathBuf> {
    let cache = system::cache_folder().into_iter().filter(|it| private::is_own(it));
    private::runtime_folder().into_iter().chain(cache).map(|folder| folder.join(FOLDER))
}

fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter(|it| key::is_key(&it.file_name()))
}
