//! The credential cache: plugins' replies, kept for other processes until shortly before they expire.

mod entry;
mod key;
mod lifetime;
mod logins;

use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use self::entry::{Entry, Held};
use self::key::Key;
use crate::host::{Cancel, private_files, system, waiting};
use crate::model::wrapper::Caching;
use crate::{Fault, FaultCode, Result};
pub(crate) use entry::forget;

const FOLDER: &str = "kubeconf-credentials";
/// Starts a note, which is kept in a reply's place. No reply can start so.
const NOTE: &[u8] = b"\0changed ";

/// Deletes every reply in the credential cache, and says how many there were.
///
/// Needs the `host` feature.
///
/// # Errors
///
/// `PermissionDenied` or `Io`, if one cannot be deleted.
pub fn clear_credential_cache() -> Result<usize> {
    let mut count = 0;
    for file in folders().filter(|folder| !folder.is_symlink()).flat_map(|folder| entries(&folder))
    {
        let path = file.path();
        entry::remove(&path).map_err(|error| Fault::io("delete", &path, &error))?;
        count += 1;
    }
    Ok(count)
}

/// What the cache has for a caller.
pub(crate) enum Found {
    /// A plugin's output, and the file that it may be kept in.
    Reply(Vec<u8>, PathBuf),
    /// The caller runs the plugin, and others wait for it.
    Turn(Turn),
    /// The caller runs the plugin for itself. A fault says why there is no cache.
    Nothing(Option<Fault>),
}

/// The right to run a plugin for all who ask. If it is dropped, each runs the plugin for itself.
pub(crate) struct Turn {
    entry: Entry,
    key: Key,
    asker: Option<u32>,
    /// Which login files the last run changed, if it left them as this one finds them.
    note: Option<Vec<u8>>,
}

/// Looks for the reply of `command`, unless the process `asker` was given it before. While
/// another caller runs the plugin, `go_on` is told the time waited.
pub(crate) fn look_up(
    command: &Command,
    caching: &Caching,
    asker: Option<u32>,
    cancel: &Cancel,
    mut go_on: impl FnMut(Duration) -> Result<()>,
) -> Result<Found> {
    let (folder, key) =
        match open_folder().and_then(|folder| Ok((folder, Key::of(command, caching)?))) {
            Ok(both) => both,
            Err(fault) => return Ok(Found::Nothing(Some(fault))),
        };
    let (path, mut waiting_on) = (folder.join(key.name()), None);
    let held = waiting::retry(cancel, |waited| match Entry::try_lock(&path, &mut waiting_on) {
        Ok(None) => go_on(waited).map(|()| None),
        held => Ok(held.transpose()),
    })?;
    Ok(match held {
        Err(error) => Found::Nothing(Some(Fault::io("use", &path, &error))),
        Ok(Held::PassedOn(output)) if output.is_empty() => Found::Nothing(None),
        Ok(Held::PassedOn(output)) => Found::Reply(output, path),
        Ok(Held::Entry(mut entry)) => match entry.take(asker) {
            Some(output) if !output.starts_with(NOTE) => Found::Reply(output, path),
            note => {
                entry.begin_run();
                Found::Turn(Turn { entry, key, asker, note })
            }
        },
    })
}

impl Turn {
    /// Gives the run's `output` to those who wait, and keeps it if that is right. Returns its file.
    ///
    /// If a login file changed during the run, the user may have switched accounts after the
    /// plugin read it. So the reply is kept only if the run before changed the same files, which
    /// shows that the plugin does so itself.
    pub(crate) fn finish(mut self, output: &[u8], expiry: Option<Timestamp>) -> PathBuf {
        let mut path = self.entry.path.clone();
        match self.key.again().map(|after| (after.changes_since(&self.key), after)) {
            Ok((changes, _)) if changes.is_empty() => self.entry.keep(output, expiry, self.asker),
            Ok((changes, after)) => {
                path.set_file_name(after.name());
                let note = [NOTE, format!("{changes:?}").as_bytes()].concat();
                if let Ok(Some(Held::Entry(mut next))) = Entry::try_lock(&path, &mut None) {
                    if self.note.as_ref() == Some(&note) {
                        next.keep(output, expiry, self.asker);
                    } else if expiry.is_some() && next.take(None).is_none() {
                        next.keep(
                            &note,
                            Some(Timestamp::now() + SignedDuration::from_hours(1)),
                            None,
                        );
                    }
                }
            }
            Err(_) => {}
        }
        self.entry.pass_on(output);
        path
    }
}

/// The cache's folder, without the replies that have ended.
fn open_folder() -> Result<PathBuf, Fault> {
    let folder = folders().next().ok_or_else(|| {
        let message = "neither XDG_RUNTIME_DIR nor the cache folder is this account's own";
        Fault::new(FaultCode::PermissionDenied, message)
    })?;
    system::make_private_folder(&folder).map_err(|error| Fault::io("use", &folder, &error))?;
    // An entry that has ended goes with its lock, unless a run is about to fill it.
    for file in entries(&folder).filter(|file| entry::has_ended(file.metadata())) {
        drop(Entry::try_lock(&file.path(), &mut None));
    }
    Ok(folder)
}

/// Where the cache may be, best first.
fn folders() -> impl Iterator<Item = PathBuf> {
    let cache = system::cache_folder().into_iter().filter(|folder| private_files::is_own(folder));
    private_files::runtime_folder().into_iter().chain(cache).map(|folder| folder.join(FOLDER))
}

fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|file| key::is_key(&file.file_name()))
}
