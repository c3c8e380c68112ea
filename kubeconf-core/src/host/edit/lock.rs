//! kubectl's `<file>.lock`, taken so that one left by our own crash can be told from any other.
//!
//! kubeconf's processes exclude each other with `flock` on a guard file, which the kernel releases
//! when its holder dies. Only the guard's holder touches `<file>.lock`, and makes it a symlink to
//! the guard: one step that both takes the lock and signs it. So a signed lock that the guard's
//! holder finds is stale, and an unsigned one is another program's. Where there are no
//! symlinks, as on Windows, the signature is the lock's text.
//!
//! Where there is no `flock`, as on some NFS mounts, the lock is not signed. It is then no more than
//! kubectl's own: it excludes everyone, and one that a crash leaves has to be deleted.

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind as Os};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::options::EditOptions;
use crate::host::system;
use crate::host::waiting::{is_taken, retry};
use crate::model::access::Access;
use crate::{Fault, FaultCode, Result};

const WAIT_FOR_OTHERS: Duration = Duration::from_secs(10);
/// Our own lock has a live holder, and there may be a queue.
const WAIT_FOR_KUBECONF: Duration = Duration::from_secs(60);

pub(super) struct Lock {
    name: Held,
    _file: Option<File>,
    _guard: Option<Guard>,
}

struct Guard {
    _name: Held,
    _file: File,
}

/// A name that is removed when the process that holds it lets go. The child of a fork leaves it.
struct Held {
    path: PathBuf,
    process: u32,
}

impl Held {
    fn new(path: PathBuf) -> Self {
        Self { path, process: std::process::id() }
    }

    fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if !self.is_inherited() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// How one try for a lock ended.
enum Attempt<T> {
    Taken(T),
    HeldByKubeconf,
    HeldByAnother,
}

impl Lock {
    pub(super) fn take(file: &Path, options: &EditOptions) -> Result<Self> {
        wait(&lock_path(file), options, || Self::attempt(file))
    }

    pub(super) fn is_inherited(&self) -> bool {
        self.name.is_inherited()
    }

    fn attempt(file: &Path) -> io::Result<Attempt<Self>> {
        let guard = match Guard::attempt(file) {
            Ok(None) => return Ok(Attempt::HeldByKubeconf),
            Err(error) if system::lacks_locks(&error) => None,
            guard => guard?,
        };
        let path = lock_path(file);
        let signature = helper_name(file, if guard.is_some() { "lock" } else { "unguarded" });
        match system::create_lock(&path, &signature) {
            Err(error) if error.kind() != Os::AlreadyExists => Err(error),
            Err(_) if guard.is_none() || !is_signed(file) => Ok(Attempt::HeldByAnother),
            created => {
                if guard.is_none() {
                    remove_temporary_files(file);
                }
                Ok(Attempt::Taken(Self {
                    name: Held::new(path),
                    _file: created.ok().flatten(),
                    _guard: guard,
                }))
            }
        }
    }
}

impl Guard {
    fn attempt(target: &Path) -> io::Result<Option<Self>> {
        let path = helper(target, "lock");
        let open = |options: &mut OpenOptions| system::open_unfollowed(options, &path);
        let (file, is_new) = match open(File::options().write(true).create_new(true)) {
            // NFS locks only what is open for writing, which another account's guard cannot be.
            Err(error) if error.kind() == Os::AlreadyExists => {
                match open(File::options().write(true))
                    .or_else(|_| open(File::options().read(true)))
                {
                    Err(error) if error.kind() == Os::NotFound => return Ok(None),
                    file => (file?, false),
                }
            }
            file => (file?, true),
        };
        if is_new {
            // Whatever the umask, the file's owner must be able to clear up after root.
            let _ = system::set_access(&file, Access::PUBLIC);
        }
        let identity = system::identity_of(&file)?;
        let is_taken = is_taken(system::try_lock(&file)).inspect_err(|_| {
            if is_new {
                let _ = fs::remove_file(&path);
            }
        })?;
        // The last holder removed its guard, and this may be that one.
        if !is_taken || system::identity(&path) != Some(identity) {
            return Ok(None);
        }
        if !is_new {
            remove_temporary_files(target);
        }
        Ok(Some(Self { _name: Held::new(path), _file: file }))
    }
}

pub(super) fn lock_inode(path: &Path, options: &EditOptions) -> Result<File> {
    wait(path, options, || {
        let file = system::open(path)?;
        match is_taken(system::try_lock(&file)) {
            Ok(false) => Ok(Attempt::HeldByKubeconf),
            // A change by way of another name is still noticed before the write.
            Err(error) if !system::lacks_locks(&error) => Err(error),
            _ => Ok(Attempt::Taken(file)),
        }
    })
}

fn wait<T>(
    path: &Path,
    options: &EditOptions,
    attempt: impl Fn() -> io::Result<Attempt<T>>,
) -> Result<T> {
    retry(&options.cancel, |waited| {
        let unwritable = |error| {
            Fault::io("lock", path, &error).remedy("check that the folder is writable and has room")
        };
        let (patience, holder, remedy) = match attempt().map_err(unwritable)? {
            Attempt::Taken(held) => return Ok(Some(held)),
            Attempt::HeldByKubeconf => {
                (WAIT_FOR_KUBECONF, "another edit by kubeconf", "try again once that has finished")
            }
            Attempt::HeldByAnother => (
                WAIT_FOR_OTHERS,
                "another program, such as kubectl",
                "if none is running, it was left by a crash: delete it",
            ),
        };
        let patience = options.lock_timeout.unwrap_or(patience);
        if waited >= patience {
            let message = format!("{} is held by {holder} (waited {patience:?})", path.display());
            return Err(Fault::new(FaultCode::Locked, message).remedy(remedy).into());
        }
        Ok(None)
    })
}

fn is_signed(file: &Path) -> bool {
    let (path, signature) = (lock_path(file), helper_name(file, "lock"));
    match fs::symlink_metadata(&path) {
        Ok(lock) if lock.is_symlink() => fs::read_link(&path).is_ok_and(|to| to == *signature),
        Ok(lock) if lock.len() == signature.len() as u64 => {
            fs::read(&path).is_ok_and(|text| text == signature.as_encoded_bytes())
        }
        _ => false,
    }
}

/// Whether kubeconf is editing `file`, or died doing so.
pub(super) fn is_ours(file: &Path) -> bool {
    helper(file, "lock").exists() || is_signed(file)
}

pub(super) fn is_locked(file: &Path) -> bool {
    fs::symlink_metadata(lock_path(file)).is_ok()
}

fn remove_temporary_files(target: &Path) {
    let prefix = helper_name(target, "tmp");
    for entry in fs::read_dir(target.with_file_name("")).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(prefix.as_encoded_bytes()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn lock_path(file: &Path) -> PathBuf {
    file.with_added_extension("lock")
}

/// `.<file>.kubeconf-<role>`, beside the file.
pub(super) fn helper(file: &Path, role: &str) -> PathBuf {
    file.with_file_name(helper_name(file, role))
}

pub(super) fn helper_name(file: &Path, role: &str) -> OsString {
    let name = file.file_name().unwrap_or_default();
    [".".as_ref(), name, ".kubeconf-".as_ref(), role.as_ref()].into_iter().collect()
}
