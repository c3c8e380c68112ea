//! On macOS an access list is no extended attribute, and what it grants holds whatever the mode.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use exacl::{AclEntry, AclOption, Perm, getfacl, setfacl};

/// Empties the list. An inherited entry could let others in, or forbid a rename and a removal.
pub(super) fn clear(file: &File) -> io::Result<()> {
    let path = path_of(file)?;
    match getfacl(&path, AclOption::SYMLINK_ACL) {
        Ok(entries) if entries.is_empty() => Ok(()),
        Ok(_) => set(path, &[]),
        // Either the volume has no lists, or an account in this one could not be looked up.
        Err(_) => set(path, &[]).or(Ok(())),
    }
}

pub(super) fn copy(old: &File, new: &File) -> io::Result<()> {
    let path = path_of(new)?;
    match (getfacl(path_of(old)?, AclOption::SYMLINK_ACL), getfacl(&path, AclOption::SYMLINK_ACL)) {
        (Err(_), Err(_)) => Ok(()),
        (Ok(wanted), Ok(present)) if wanted.is_empty() && present.is_empty() => Ok(()),
        // An entry that denies could forbid the rename, and the removal of the temporary file too.
        (Ok(wanted), Ok(_)) if wanted.iter().all(|entry| entry.allow) => set(path, &wanted),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

/// The mode's bits for others that stand for what the list lets everyone do.
pub(super) fn bits_for_all(path: &Path) -> u32 {
    let entries = getfacl(path, None).unwrap_or_default();
    let bit = |bit: u32, right: Perm| {
        let deciding =
            entries.iter().find(|entry| entry.name == "everyone" && entry.perms.contains(right));
        if deciding.is_some_and(|entry| entry.allow) { bit } else { 0 }
    };
    bit(0o004, Perm::READ) | bit(0o002, Perm::WRITE)
}

pub(super) fn bits_for_all_of(file: &File) -> u32 {
    path_of(file).map_or(0, |path| bits_for_all(&path))
}

fn set(path: PathBuf, entries: &[AclEntry]) -> io::Result<()> {
    setfacl(&[path], entries, AclOption::SYMLINK_ACL)
        .map_err(|error| io::Error::new(io::ErrorKind::Unsupported, error))
}

fn path_of(file: &File) -> io::Result<PathBuf> {
    Ok(OsString::from_vec(rustix::fs::getpath(file)?.into_bytes()).into())
}
