//! The folders and streams that a process starts with.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::windows::io::AsHandle;
use std::path::{Path, PathBuf};

pub(crate) const HOME_VARIABLE: &str = "USERPROFILE";

pub(super) fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// client-go's order: the first with a kubeconfig, and then the first that is writable, exists or is set.
pub(crate) fn home() -> Option<PathBuf> {
    let [home, profile] = ["HOME", "USERPROFILE"].map(variable);
    let drive = variable("HOMEDRIVE").zip(variable("HOMEPATH"));
    let drive = drive.map(|(drive, path)| [drive, path].into_iter().collect());
    let first = |folders: [&Option<OsString>; 3], suits: fn(&Path) -> bool| {
        folders.into_iter().flatten().map(PathBuf::from).find(|folder| suits(folder))
    };
    let is_writable = |folder: &Path| {
        folder.metadata().is_ok_and(|found| found.is_dir() && !found.permissions().readonly())
    };
    let for_new_files = [&home, &profile, &drive];
    first([&home, &drive, &profile], |folder| folder.join(r".kube\config").exists())
        .or_else(|| first(for_new_files, is_writable))
        .or_else(|| first(for_new_files, Path::exists))
        .or_else(|| first(for_new_files, |_| true))
}

pub(crate) fn cache_folder() -> Option<PathBuf> {
    variable("LOCALAPPDATA").map(PathBuf::from).filter(|folder| folder.is_absolute())
}

/// The working directory keeps its links here, so `PWD` adds nothing.
pub(crate) fn shell_directory() -> Option<PathBuf> {
    None
}

pub(crate) fn standard_files() -> [Option<File>; 2] {
    [io::stdout().as_handle(), io::stderr().as_handle()]
        .map(|stream| Some(stream.try_clone_to_owned().ok()?.into()))
}

pub(crate) fn parent_process() -> Option<u32> {
    None
}
