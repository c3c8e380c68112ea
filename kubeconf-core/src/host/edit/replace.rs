//! Putting new contents in a file's place, with everything else about the file kept.

use std::fs;
use std::io::{self, ErrorKind as Os};
use std::path::Path;

use super::durable::{fill, stage_private, sync_folder};
use super::file::Opened;
use super::in_place;
use super::lock::helper_name;
use crate::host::staged::Staged;
use crate::host::system::Obstacle;
use crate::host::{Cancel, system};
use crate::{Fault, FaultCode, Result};

/// A file and its new contents.
pub(super) struct Replacement<'a> {
    pub file: &'a Opened,
    pub contents: Vec<u8>,
    /// Whether the file gets its first secret, and so must be private.
    pub is_private: bool,
}

/// Replaces every file, or none. Whatever needs room is done before the first one changes.
pub(super) fn replace_all(files: &[Replacement<'_>], cancel: &Cancel) -> Result<()> {
    let mut staged = Vec::new();
    for Replacement { file, contents, is_private } in files {
        check_writable(file)?;
        let successor = stage(&file.real, contents, *is_private);
        staged.push(successor.map_err(|error| unwritable(file, &error))?);
    }
    if let Some(Replacement { file, .. }) = files.iter().find(|new| new.file.is_stale()) {
        let message = "a program that takes no lock changed the file during the edit";
        let fault = Fault::new(FaultCode::ChangedMeanwhile, message).at(&*file.path);
        return Err(fault.remedy("make the edit again").into());
    }
    cancel.check()?;
    for (done, (replacement, staged)) in files.iter().zip(staged).enumerate() {
        if let Err(error) = put(replacement, staged, replacement.file.old()) {
            for earlier in &files[..done] {
                let _ = undo(earlier);
            }
            return Err(unwritable(replacement.file, &error).into());
        }
    }
    for Replacement { file, .. } in files {
        sync_folder(&file.real).map_err(|error| {
            Fault::io("sync the folder of", &file.path, &error)
                .remedy("the edit is made, but may not survive a power cut")
        })?;
    }
    Ok(())
}

/// Does all that replacing `file` takes, short of changing it.
pub(super) fn rehearse(file: &Opened) -> Result<()> {
    check_writable(file)?;
    let staged = stage(&file.real, file.old().unwrap_or_default(), false);
    Ok(staged.map(drop).map_err(|error| unwritable(file, &error))?)
}

fn check_writable(file: &Opened) -> Result<()> {
    let is_read_only = file.contents.is_some()
        && (fs::metadata(&file.real).is_ok_and(|metadata| metadata.permissions().readonly())
            || !system::is_writable(&file.real));
    match &file.locks {
        Some(Err(error)) => Err(error.clone()),
        // A rename would succeed, and so would root; but someone meant this file to stay as it is.
        _ if is_read_only => {
            let message = format!("cannot write {}: it is read-only", file.path.display());
            Err(Fault::new(FaultCode::PermissionDenied, message)
                .remedy("make it writable, or edit a copy")
                .into())
        }
        _ => Ok(()),
    }
}

fn unwritable(file: &Opened, error: &io::Error) -> Fault {
    Fault::io("write", &file.path, error).remedy(match system::obstacle(error) {
        Some(Obstacle::InUse) => "close the program that has it open",
        _ => "check the free space, quota and permissions",
    })
}

/// Writes the new contents beside the file. Gives `None` if a new file cannot have the old one's
/// hard links, owner or attributes, so that it must be written in place.
fn stage(path: &Path, new: &[u8], is_private: bool) -> io::Result<Option<Staged>> {
    // No copy may be open to anyone whom the file keeps out.
    let widest = if is_private { 0 } else { system::mode(path).unwrap_or(0o666) };
    let old = match system::open(path) {
        Err(error) if error.kind() == Os::NotFound => {
            return stage_private(path, path, new, widest).map(Some);
        }
        old => old?,
    };
    if system::link_count(path) > 1 {
        return Ok(None);
    }
    let alike = Staged::create(path, &helper_name(path, "tmp"), widest)
        .and_then(|new| system::copy_access(&old, &new.1, is_private).map(|()| new));
    match alike {
        Ok((staged, file)) => fill(file, new).map(|()| Some(staged)),
        Err(error) if system::is_refusal(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

fn put(new: &Replacement<'_>, staged: Option<Staged>, old: Option<&[u8]>) -> io::Result<()> {
    let path = &new.file.real;
    match staged.map(Staged::commit) {
        // A bind mount cannot be renamed over, nor on Windows a file that a reader keeps open.
        Some(Err(error))
            if old.is_some() && matches!(error.kind(), Os::ResourceBusy | Os::CrossesDevices) => {}
        Some(renamed) => return renamed,
        None => {}
    }
    if new.is_private {
        system::make_private(&system::open(path)?).map_err(|error| {
            let cause = "it is world-readable, and cannot be made private for its first secret";
            io::Error::new(error.kind(), format!("{cause}: {error}"))
        })?;
    }
    in_place::overwrite(path, old.unwrap_or_default(), &new.contents)
}

fn undo(done: &Replacement<'_>) -> io::Result<()> {
    let Some(old) = done.file.old() else { return fs::remove_file(&done.file.real) };
    let restored = Replacement { file: done.file, contents: old.into(), is_private: false };
    put(&restored, stage(&done.file.real, old, false)?, Some(&done.contents))
}
