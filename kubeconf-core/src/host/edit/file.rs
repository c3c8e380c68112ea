//! A file that is being edited: where it really is, its locks, and what it held.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::in_place;
use super::lock::{self, Lock};
use super::options::EditOptions;
use crate::edit::Document;
use crate::host::signals::Deferral;
use crate::host::system::MOST_LINKS;
use crate::host::{Host, signals, system};
use crate::loading::Environment;
use crate::{Error, ErrorKind, Fault, FaultCode, Result, host};

/// How often a folder is made again, after other edits that wrote nothing have removed it.
const MOST_REMAKES: usize = 100;

pub(super) struct Opened {
    /// As the user named it, which is where relative paths start.
    pub(super) path: PathBuf,
    /// With its links followed.
    pub(super) real: PathBuf,
    /// `None` for a missing file.
    pub(super) contents: Option<Arc<Vec<u8>>>,
    /// `None` until they are asked for. A failure matters only if there is something to write.
    pub(super) locks: Option<Result<Locks>>,
}

pub(super) struct Locks {
    names: Vec<Lock>,
    /// Hard links have different names, so the file itself is locked too.
    _inode: Option<File>,
    _folders: NewFolders,
    /// Last, so that a signal ends the process only when the rest is gone.
    _signals: Option<Deferral>,
}

/// The folders that were made to hold a lock, deepest first. They go again if nothing was written.
struct NewFolders(Vec<PathBuf>);

impl NewFolders {
    fn make(folder: &Path) -> Result<Self> {
        let missing = folder.ancestors().take_while(|folder| !folder.exists());
        let new = Self(missing.map(Into::into).collect());
        // Whoever tidies that up with `rm -r ~` loses their home.
        if new.0.iter().any(|folder| folder.ends_with("~")) {
            let message =
                format!("cannot create {}, as nothing has expanded the ~", folder.display());
            return Err(Fault::invalid(message).remedy("write the full path").into());
        }
        let made = system::make_folders(folder);
        Ok(made.map(|()| new).map_err(|error| Fault::io("create", folder, &error))?)
    }
}

impl Drop for NewFolders {
    fn drop(&mut self) {
        let _ = self.0.iter().try_for_each(fs::remove_dir);
    }
}

impl Opened {
    pub(super) fn locate(path: &Path) -> Self {
        let path = Host.absolute(path);
        Self { real: follow_links(path.clone()), path, contents: None, locks: None }
    }

    /// Takes the locks, and clears up after a crash. It fails only if someone holds them too long.
    pub(super) fn lock(&mut self, options: &EditOptions) -> Result<()> {
        let mut locks = self.take_locks(options);
        for _ in 0..MOST_REMAKES {
            match &locks {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    locks = self.take_locks(options)
                }
                _ => break,
            }
        }
        match locks {
            Err(error) if ends_the_wait(&error) => return Err(error),
            locks => self.locks = Some(locks),
        }
        match self.locks {
            Some(Ok(_)) => in_place::recover(&self.real),
            _ => Ok(()),
        }
    }

    fn take_locks(&self, options: &EditOptions) -> Result<Locks> {
        let metadata = fs::metadata(&self.real).ok();
        if metadata.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            let message = format!("cannot write {}: not a regular file", self.path.display());
            return Err(Fault::new(FaultCode::Io, message).remedy("name a file").into());
        }
        let signals = signals::defer();
        let folders = match metadata {
            None => NewFolders::make(folder(&self.real))?,
            Some(_) => NewFolders(Vec::new()),
        };
        let mut names = vec![Lock::take(&self.real, options)?];
        // kubectl locks the name that it was given. It cannot, either, in a read-only folder.
        if self.path.is_symlink() {
            match Lock::take(&self.path, options) {
                Err(error) if !ends_the_wait(&error) => {}
                lock => names.push(lock?),
            }
        }
        let is_linked = system::link_count(&self.real) > 1;
        let inode = is_linked.then(|| lock::lock_inode(&self.real, options)).transpose()?;
        Ok(Locks { names, _inode: inode, _folders: folders, _signals: signals })
    }

    /// Fails in the child of a fork, since the locks are its parent's.
    pub(super) fn check_process(&self) -> Result<(), Fault> {
        if matches!(&self.locks, Some(Ok(locks)) if locks.names.iter().any(Lock::is_inherited)) {
            let message = "only the process that began an edit can finish it";
            return Err(Fault::new(FaultCode::Locked, message).at(&*self.path));
        }
        Ok(())
    }

    pub(super) fn read(&mut self) -> Result<()> {
        self.contents = match host::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            contents => Some(Arc::new(contents?)),
        };
        Ok(())
    }

    /// What was read; `None` for a missing file.
    pub(super) fn old(&self) -> Option<&[u8]> {
        self.contents.as_deref().map(Vec::as_slice)
    }

    /// Whether the file holds something other than was read. A pipe can be read only once.
    pub(super) fn is_stale(&self) -> bool {
        match (fs::metadata(&self.path), self.old()) {
            (Ok(metadata), _) if !metadata.is_file() => false,
            (Ok(_), Some(old)) => !holds(&self.path, old).unwrap_or(false),
            (now, old) => now.is_ok() || old.is_some(),
        }
    }

    /// Fails if a symlink chose the file, as another account could then have root wipe any file.
    pub(super) fn check_replaceable(&self) -> Result<(), Fault> {
        let direct = system::open_trusted(&self.path).ok().flatten();
        match direct.and_then(|file| system::identity_of(&file).ok()) {
            Some(direct) if Some(direct) == system::identity(&self.real) => Ok(()),
            _ => {
                Err(Fault::new(FaultCode::Io, "a symlink leads to a file that is not a kubeconfig")
                    .at(&*self.path)
                    .remedy("remove the symlink, or name the file itself to have it replaced"))
            }
        }
    }

    pub(super) fn parse(&self) -> Result<Document> {
        Document::of_file(&self.path, self.contents.clone().unwrap_or_default())
    }
}

fn ends_the_wait(error: &Error) -> bool {
    matches!(error.code(), FaultCode::Locked | FaultCode::Cancelled)
}

/// Compares piece by piece, which spares a second copy of a large file.
fn holds(path: &Path, mut expected: &[u8]) -> io::Result<bool> {
    let mut file = BufReader::with_capacity(1 << 16, system::open(path)?);
    loop {
        let piece = file.fill_buf()?;
        let length = piece.len();
        match expected.strip_prefix(piece) {
            Some(rest) if length > 0 => expected = rest,
            rest => return Ok(rest.is_some_and(<[u8]>::is_empty)),
        }
        file.consume(length);
    }
}

/// Like `canonicalize`, but the file, or what a link points to, need not exist.
fn follow_links(mut path: PathBuf) -> PathBuf {
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path = folder(&path).join(target);
    }
    match (system::canonical(folder(&path)), path.file_name()) {
        (Ok(folder), Some(name)) => folder.join(name),
        _ => path,
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
