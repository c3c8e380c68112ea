//! Places for a secret that another program is to read.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::system;
use crate::{Fault, Result};

/// `XDG_RUNTIME_DIR`, which is in memory and is emptied at logout, if it is this account's own.
pub(super) fn runtime_folder() -> Option<PathBuf> {
    let folder = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from);
    folder.filter(|folder| folder.is_absolute() && is_own(folder))
}

/// The runtime folder, if a file can be put there now. A process may outlive the login that had it.
pub fn usable_runtime_folder() -> Option<PathBuf> {
    runtime_folder().filter(|folder| folder.is_dir() && system::is_writable(folder))
}

/// Under `sudo`, the variables may name another account's folders.
pub(super) fn is_own(folder: &Path) -> bool {
    folder.ancestors().find(|folder| folder.exists()).is_some_and(system::owns)
}

/// Writes `contents` to a new file in `folder` that only this user can read. The caller removes it.
///
/// # Errors
///
/// If it cannot be written. Nothing is left then.
pub fn write_private_file(folder: &Path, contents: &[u8]) -> Result<PathBuf> {
    let write = || -> io::Result<_> {
        let mut file =
            tempfile::Builder::new().prefix("kubeconf-").make_in(folder, system::create_private)?;
        file.write_all(contents)?;
        Ok(file.into_temp_path().keep()?)
    };
    Ok(write().map_err(|error| Fault::io("write in", folder, &error))?)
}
