//! The folders and streams that a process starts with.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use super::files::identity;

/// The variable in which the clouds' tools find the home folder.
pub(crate) const HOME_VARIABLE: &str = "HOME";

/// The home folder, as kubectl finds it. Without `HOME`, it does not ask the user database.
pub(crate) fn home() -> Option<PathBuf> {
    std::env::var_os("HOME").filter(|home| !home.is_empty()).map(PathBuf::from)
}

/// Where the user's programs keep their caches, as Go's `os.UserCacheDir` has it.
pub(crate) fn cache_folder() -> Option<PathBuf> {
    let usual = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let stated = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    stated
        .into_iter()
        .chain(home().map(|home| home.join(usual)))
        .find(|folder| folder.is_absolute())
}

/// The working directory with the symlinks that led to it, which is where kubectl starts paths.
pub(crate) fn shell_directory() -> Option<PathBuf> {
    let stated = PathBuf::from(std::env::var_os("PWD")?);
    (stated.is_absolute() && identity(&stated)? == identity(Path::new("."))?).then_some(stated)
}

/// Standard output and standard error.
pub(crate) fn standard_files() -> [Option<File>; 2] {
    [io::stdout().as_fd(), io::stderr().as_fd()]
        .map(|stream| Some(stream.try_clone_to_owned().ok()?.into()))
}

/// The id of the process that started this one, where the system tells it.
pub(crate) fn parent_process() -> Option<u32> {
    Some(std::os::unix::process::parent_id())
}
