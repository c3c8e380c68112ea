//! Opening a file without letting another account's symlink choose which.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, openat, readlinkat, statat};
use rustix::io::Errno;

use crate::host::system::MOST_LINKS;

/// Passing through a folder should not take the right to list it.
#[cfg(target_os = "linux")]
const PASS_THROUGH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const PASS_THROUGH: OFlags = OFlags::RDONLY;
const FOLDER: OFlags =
    PASS_THROUGH.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// Opens the absolute `path`, if it exists. It is no symlink, and any on the way to it is root's or
/// the caller's. Each step starts from an open folder, so nothing can be swapped in afterwards.
pub(crate) fn open_trusted(path: &Path) -> io::Result<Option<File>> {
    let open = || {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::ISDIR)?;
        let folder = enter(openat(CWD, "/", FOLDER, Mode::empty())?, folder, &mut 0)?;
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        io::Result::Ok(File::from(openat(folder, name, flags, Mode::empty())?))
    };
    match open() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        file => file.map(Some),
    }
}

fn enter(start: OwnedFd, path: &Path, links: &mut usize) -> io::Result<OwnedFd> {
    path.iter().try_fold(start, |folder, name| {
        let entry = statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
        if FileType::from_raw_mode(entry.st_mode) != FileType::Symlink {
            return Ok(openat(folder, name, FOLDER, Mode::empty())?);
        }
        if ![0, rustix::process::geteuid().as_raw()].contains(&entry.st_uid) {
            let cause = format!("{} is another account's symlink", name.display());
            return Err(io::Error::other(cause));
        }
        *links += 1;
        if *links > MOST_LINKS {
            return Err(Errno::LOOP.into());
        }
        let target = readlinkat(&folder, name, [])?;
        enter(folder, OsStr::from_bytes(target.as_bytes()).as_ref(), links)
    })
}
