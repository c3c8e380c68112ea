//! Opening, locking, syncing and replacing files.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, ErrorKind as Os, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, CWD, OFlags};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use crate::host::system::{FileId, Obstacle};

/// The file or folder that `path` leads to, if there is one.
pub(crate) fn identity(path: &Path) -> Option<FileId> {
    path.metadata().ok().map(id)
}

pub(crate) fn identity_of(file: &File) -> io::Result<FileId> {
    file.metadata().map(id)
}

fn id(metadata: Metadata) -> FileId {
    FileId { device: metadata.dev(), number: metadata.ino() }
}

/// How many names the file has; 0 if there is none to be found.
pub(crate) fn link_count(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.nlink())
}

/// The path without symlinks, spelt as a user would.
pub(crate) fn canonical(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

/// Opens a file for reading.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// Opens neither what a symlink leads to, nor a pipe that would wait for its other end.
pub(crate) fn open_unfollowed(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    options.custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32).open(path)
}

/// Fails if [`open`] would. It does not open the file, which could be a pipe with one writer.
pub(crate) fn check_readable(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::accessat(CWD, path, Access::READ_OK, AtFlags::EACCESS)?)
}

pub(crate) fn is_writable(path: &Path) -> bool {
    rustix::fs::access(path, Access::WRITE_OK).is_ok()
}

/// Fails if this process may write no file so large, since trying would kill it.
pub(crate) fn check_size(bytes: usize) -> io::Result<()> {
    match getrlimit(Resource::Fsize).current {
        Some(limit) if bytes as u64 > limit => Err(Errno::FBIG.into()),
        _ => Ok(()),
    }
}

/// Makes a folder and its parents, as kubectl does.
pub(crate) fn make_folders(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o755).create(path)
}

/// Replaces `to` in one step. `ResourceBusy` and `CrossesDevices` mean that only writing into it can.
pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Waits until the file is on the disk.
pub(crate) fn sync(file: &File) -> io::Result<()> {
    // On macOS `sync_all` is F_FULLFSYNC, which SMB and FUSE volumes refuse. No other failure is
    // tried again, since a second sync can succeed although the data is lost.
    const REFUSALS: [Errno; 4] = [Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOTTY, Errno::INVAL];
    file.sync_all().or_else(|error| match Errno::from_io_error(&error) {
        Some(errno) if REFUSALS.contains(&errno) => Ok(rustix::fs::fsync(file)?),
        _ => Err(error),
    })
}

/// Waits until the folder's names are on the disk.
pub(crate) fn sync_folder(path: &Path) -> io::Result<()> {
    sync(&File::open(path)?)
}

/// Whether the account may not, or the file system cannot, do this at all.
pub(crate) fn is_refusal(error: &io::Error) -> bool {
    // Only on Linux is ENOTSUP the EOPNOTSUPP that the standard library knows.
    matches!(error.kind(), Os::PermissionDenied | Os::InvalidInput | Os::Unsupported)
        || Errno::from_io_error(error) == Some(Errno::NOTSUP)
}

pub(crate) fn obstacle(error: &io::Error) -> Option<Obstacle> {
    match Errno::from_io_error(error)? {
        Errno::LOOP => Some(Obstacle::Symlink),
        Errno::PERM => Some(Obstacle::NotPermitted),
        Errno::ACCESS => Some(Obstacle::Closed),
        Errno::NOEXEC => Some(Obstacle::NoProgram),
        _ => None,
    }
}

/// Takes a lock that ends with the file's closing, and keeps nobody from reading or writing.
pub(crate) fn try_lock(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

/// Whether [`try_lock`] failed because the file system has no locks, as on some NFS and CIFS mounts.
pub(crate) fn lacks_locks(error: &io::Error) -> bool {
    error.kind() == Os::Unsupported
        || matches!(Errno::from_io_error(error), Some(Errno::NOLCK | Errno::NOTSUP))
}

/// Creates a lock file, which must not exist, as a symlink to `signature` or else with that as its
/// text. A file that is returned must stay open while the lock is held.
pub(crate) fn create_lock(path: &Path, signature: &OsStr) -> io::Result<Option<File>> {
    match symlink(signature, path) {
        Err(error) if error.kind() != Os::AlreadyExists => {
            File::create_new(path)?.write_all(signature.as_encoded_bytes()).inspect_err(|_| {
                let _ = fs::remove_file(path);
            })
        }
        outcome => outcome,
    }
    .map(|()| None)
}
