//! Opening, locking, syncing and replacing files, among programs that may hold them open.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind as Os, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_DELETE_PENDING, ERROR_INVALID_FUNCTION, ERROR_INVALID_OWNER,
    ERROR_LOCK_VIOLATION, ERROR_NOT_SUPPORTED, ERROR_PRIVILEGE_NOT_HELD, ERROR_SHARING_VIOLATION,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_DELETE_ON_CLOSE, FILE_FLAG_OPEN_REPARSE_POINT, LockFile,
};

use super::{check, has_code};
use crate::host::system::{FileId, Obstacle};

/// What a call fails with while another program has the file open, or has only begun to delete it.
const IN_USE: [u32; 3] = [ERROR_SHARING_VIOLATION, ERROR_ACCESS_DENIED, ERROR_DELETE_PENDING];
/// Readers and virus scanners let go of a file within this time.
const WRITER_WAIT: Duration = Duration::from_secs(2);
/// A reader waits only for a rename, and must not be slow to report a file that is closed to it.
const READER_WAIT: Duration = Duration::from_millis(250);

fn patiently<T>(limit: Duration, mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let started = Instant::now();
    loop {
        match call() {
            Err(error) if has_code(&error, &IN_USE) && started.elapsed() < limit => {
                std::thread::sleep(Duration::from_millis(5));
            }
            outcome => return outcome,
        }
    }
}

/// Opens a file or folder with `rights` that do not reach its contents, so that nobody is in the way.
pub(super) fn inspect(path: &Path, rights: u32) -> io::Result<File> {
    File::options().access_mode(rights).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
}

pub(crate) fn identity(path: &Path) -> Option<FileId> {
    identity_of(&inspect(path, 0).ok()?).ok()
}

pub(crate) fn identity_of(file: &File) -> io::Result<FileId> {
    let facts = winapi_util::file::information(file)?;
    Ok(FileId { device: facts.volume_serial_number(), number: facts.file_index() })
}

pub(crate) fn link_count(path: &Path) -> u64 {
    inspect(path, 0)
        .and_then(winapi_util::file::information)
        .map_or(0, |file| file.number_of_links())
}

pub(crate) fn canonical(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

pub(crate) fn open(path: &Path) -> io::Result<File> {
    patiently(READER_WAIT, || {
        File::open(path).map_err(|error| match error.kind() {
            Os::PermissionDenied if path.is_dir() => Os::IsADirectory.into(),
            _ => error,
        })
    })
}

pub(crate) fn open_unfollowed(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    patiently(WRITER_WAIT, || options.custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).open(path))
}

/// No link on the way is trusted, whoever made it.
pub(crate) fn open_trusted(path: &Path) -> io::Result<Option<File>> {
    if let Some(link) = path.ancestors().find(|part| part.is_symlink()) {
        return Err(io::Error::other(format!("{} is a link", link.display())));
    }
    match open(path) {
        Err(error) if error.kind() == Os::NotFound => Ok(None),
        file => file.map(Some),
    }
}

pub(crate) fn check_readable(path: &Path) -> io::Result<()> {
    open(path).map(drop)
}

pub(crate) fn is_writable(path: &Path) -> bool {
    !File::options().write(true).open(path).is_err_and(|error| error.kind() == Os::PermissionDenied)
}

pub(crate) fn check_size(_bytes: usize) -> io::Result<()> {
    Ok(())
}

pub(crate) fn make_folders(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// A file cannot be replaced while it is open in a program that forbids deleting, as Go's and Python's do.
pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    patiently(WRITER_WAIT, || fs::rename(from, to)).map_err(|error| {
        match has_code(&error, &IN_USE) {
            true => io::Error::new(Os::ResourceBusy, error),
            false => error,
        }
    })
}

pub(crate) fn sync(file: &File) -> io::Result<()> {
    file.sync_all()
}

pub(crate) fn sync_folder(path: &Path) -> io::Result<()> {
    File::options().write(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)?.sync_all()
}

pub(crate) fn is_refusal(error: &io::Error) -> bool {
    const CODES: [u32; 5] = [
        ERROR_INVALID_FUNCTION,
        ERROR_INVALID_OWNER,
        ERROR_NOT_SUPPORTED,
        ERROR_PRIVILEGE_NOT_HELD,
        ERROR_SHARING_VIOLATION,
    ];
    has_code(error, &CODES)
        || matches!(
            error.kind(),
            Os::PermissionDenied | Os::InvalidInput | Os::Unsupported | Os::IsADirectory
        )
}

pub(crate) fn obstacle(error: &io::Error) -> Option<Obstacle> {
    has_code(error, &[ERROR_SHARING_VIOLATION]).then_some(Obstacle::InUse)
}

pub(crate) fn lacks_locks(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::Unsupported
}

/// A locked range is closed to readers here, so the lock is on one byte far past the end.
pub(crate) fn try_lock(file: &File) -> Result<(), TryLockError> {
    // SAFETY: the handle is open, and the call takes no pointer.
    check(unsafe { LockFile(file.as_raw_handle(), 0, 1 << 30, 1, 0) }).map_err(|error| {
        match has_code(&error, &[ERROR_LOCK_VIOLATION]) {
            true => TryLockError::WouldBlock,
            false => TryLockError::Error(error),
        }
    })
}

/// A symlink takes a privilege. But the system deletes this file when its holder dies, however it does.
pub(crate) fn create_lock(path: &Path, signature: &OsStr) -> io::Result<Option<File>> {
    let mut options = File::options();
    options.write(true).create_new(true).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    let mut file = patiently(WRITER_WAIT, || options.open(path))?;
    file.write_all(signature.as_encoded_bytes()).map(|()| Some(file))
}
