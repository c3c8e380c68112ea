//! On macOS an access list is no extended attribute, and what it grants holds whatever the mode.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use exacl::{AclEntry, AclOption, getfacl, setfacl};

/// Takes away what the list grants, such as entries inherited from the folder.
pub(super) fn clear(file: &File) -> io::Result<()> {
    let path = path_of(file)?;
    // A volume without access lists has none to read.
    let mut entries = getfacl(&path, AclOption::SYMLINK_ACL).unwrap_or_default();
    if !entries.iter().any(|entry| entry.allow) {
        return Ok(());
    }
    entries.retain(|entry| !entry.allow);
    set(path, &entries)
}

pub(super) fn copy(old: &File, new: &File) -> io::Result<()> {
    let path = path_of(new)?;
    match (getfacl(path_of(old)?, AclOption::SYMLINK_ACL), getfacl(&path, AclOption::SYMLINK_ACL)) {
        (Err(_), Err(_)) => Ok(()),
        (Ok(wanted), Ok(present)) if wanted == present => Ok(()),
        // An entry that denies could forbid the rename, and the removal of the temporary file too.
        (Ok(wanted), Ok(_)) if wanted.iter().all(|entry| entry.allow) => set(path, &wanted),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

fn set(path: PathBuf, entries: &[AclEntry]) -> io::Result<()> {
    setfacl(&[path], entries, AclOption::SYMLINK_ACL)
        .map_err(|error| io::Error::new(io::ErrorKind::Unsupported, error))
}

fn path_of(file: &File) -> io::Result<PathBuf> {
    Ok(OsString::from_vec(rustix::fs::getpath(file)?.into_bytes()).into())
}
