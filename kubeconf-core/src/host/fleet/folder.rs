//! An output folder, held open so that no symlink in it can lead anywhere else, whenever it is planted.

use std::fs::{File, Permissions, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::{AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::progress::{Listener, Stage};
use crate::fleet::access::Access;
use crate::fleet::layout::{self, CA, PKI, STATE};
use crate::fleet::observed::Found;
use crate::fleet::state::State;
use crate::host::read::read_bounded;
use crate::{ErrorKind, Fault, Result};

/// A file of its own, which others cannot open: anyone who could lock it could hold up renewals.
const LOCK: &str = ".kubeconf-lock";
const LOCK_PATIENCE: Duration = Duration::from_mins(10);
const FOLDER_MODE: u32 = 0o755;
const SUBFOLDERS: [&str; 3] = ["", PKI, CA];

/// Without NONBLOCK, opening a pipe would wait for a writer.
pub(super) const IN_FOLDER: OFlags =
    OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);

pub(super) struct Output {
    pub path: PathBuf,
    /// Those of [`SUBFOLDERS`] that exist.
    folders: [Option<File>; 3],
    lock: Option<File>,
}

impl Output {
    /// The folder itself may be a symlink, as its path is the operator's choice.
    pub fn open(path: &Path) -> Result<Self> {
        let mut output = Self { path: path.into(), folders: Default::default(), lock: None };
        output.open_folders()?;
        Ok(output)
    }

    fn open_folders(&mut self) -> Result<()> {
        for (index, name) in SUBFOLDERS.into_iter().enumerate() {
            let opened = match &self.folders[0] {
                Some(root) if index > 0 => {
                    rustix::fs::openat(root, name, IN_FOLDER | OFlags::DIRECTORY, Mode::empty())
                }
                None if index > 0 => break,
                _ => {
                    rustix::fs::open(&self.path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())
                }
            };
            self.folders[index] = match opened {
                Ok(folder) => Some(folder.into()),
                Err(Errno::NOENT) => None,
                Err(Errno::LOOP | Errno::NOTDIR) => {
                    let cause = format!(
                        "{} is a symlink or a file, not a folder",
                        self.path.join(name).display()
                    );
                    return Err(self
                        .fault(Fault::new(ErrorKind::Conflict, cause).remedy("move it away"))
                        .into());
                }
                Err(errno) => return Err(self.failure("open", name, errno).into()),
            };
        }
        Ok(())
    }

    /// The open folder that `file` belongs in, and its name there.
    pub fn locate<'a>(&self, file: &'a str) -> io::Result<(&File, &'a str)> {
        let (subfolder, name) = layout::split(file);
        let index = SUBFOLDERS.iter().position(|known| *known == subfolder);
        Ok((index.and_then(|index| self.folders[index].as_ref()).ok_or(Errno::NOENT)?, name))
    }

    pub fn folders(&self) -> impl Iterator<Item = &File> {
        self.folders.iter().flatten()
    }

    pub fn make_folder_for(&mut self, file: &str) -> Result<()> {
        if self.locate(file).is_ok() {
            return Ok(());
        }
        let subfolder = layout::split(file).0;
        let made = self
            .locate(subfolder)
            .and_then(|(root, name)| Ok(rustix::fs::mkdirat(root, name, Mode::RWXU)?));
        made.map_err(|error| self.failure("create", subfolder, error))?;
        self.open_folders()?;
        let opened = self
            .locate(file)
            .and_then(|(folder, _)| folder.set_permissions(Permissions::from_mode(FOLDER_MODE)));
        Ok(opened.map_err(|error| self.failure("create", subfolder, error))?)
    }

    /// Waits for other runs, unless none has used this folder. Says whether the lock is held.
    pub fn lock_if_used(&mut self, exclusive: bool, listener: Listener<'_>) -> Result<bool> {
        if self.lock.is_none() {
            match self.open_file(LOCK, if exclusive { OFlags::RDWR } else { OFlags::RDONLY }) {
                Ok(file) => self.wait_for(file, exclusive, listener)?,
                // A reader who may not take the lock just sees the folder as it is.
                Err(error) if !exclusive || error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(self.failure("open", LOCK, error).into()),
            }
        }
        Ok(self.lock.is_some())
    }

    /// Makes the folder and its lock, and takes that. Says whether another run may have got there first.
    pub fn start_using(&mut self, listener: Listener<'_>) -> Result<bool> {
        make_folders(&self.path).map_err(|error| self.failure("create", "", error))?;
        self.open_folders()?;
        let lock = match self.open_file(LOCK, OFlags::RDWR | OFlags::CREATE | OFlags::EXCL) {
            Ok(lock) => lock.set_permissions(Permissions::from_mode(0o600)).map(|()| lock),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                self.open_file(LOCK, OFlags::RDWR)
            }
            failed => failed,
        };
        self.wait_for(lock.map_err(|error| self.failure("create", LOCK, error))?, true, listener)?;
        Ok(self.open_file(STATE, OFlags::RDONLY).is_ok())
    }

    fn wait_for(&mut self, lock: File, exclusive: bool, listener: Listener<'_>) -> Result<()> {
        let start = Instant::now();
        loop {
            match if exclusive { lock.try_lock() } else { lock.try_lock_shared() } {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => {
                    return Err(self.failure("lock", LOCK, error).into());
                }
                Err(TryLockError::WouldBlock) if start.elapsed() > LOCK_PATIENCE => {
                    let fault = Fault::new(
                        ErrorKind::Locked,
                        "another run has held this folder for ten minutes",
                    );
                    return Err(self.fault(fault.remedy("wait for it, or stop it")).into());
                }
                Err(TryLockError::WouldBlock) => {
                    crate::host::interrupt::check()?;
                    listener.start(Stage::Waiting, 1);
                    std::thread::sleep(Duration::from_millis(20));
                }
            }
        }
        self.lock = Some(lock);
        // The run that we waited for may have made subfolders.
        self.open_folders()
    }

    fn open_file(&self, file: &str, flags: OFlags) -> io::Result<File> {
        let (folder, name) = self.locate(file)?;
        Ok(rustix::fs::openat(folder, name, IN_FOLDER | flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    pub fn read(&self, file: &str) -> Option<Found> {
        let unreadable = |fault| Some(Found::Unreadable(Box::new(fault)));
        let opened = self
            .open_file(file, OFlags::RDONLY)
            .and_then(|opened| Ok((opened.metadata()?, opened)));
        match opened {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(_) if self.is_special(file) => Some(Found::Other),
            Err(error) => unreadable(self.failure("read", file, error)),
            Ok((metadata, _)) if metadata.is_dir() => Some(Found::Folder),
            Ok((metadata, _)) if !metadata.is_file() => Some(Found::Other),
            Ok((metadata, opened)) => match read_bounded(
                opened.take(metadata.len()),
                metadata.len(),
                &self.path.join(file),
            ) {
                Ok(contents) => {
                    let (owner, group) = (Some(metadata.uid()), Some(metadata.gid()));
                    let access = Access { owner, group, mode: metadata.mode() & 0o7777 };
                    Some(Found::File { contents: contents.into(), access })
                }
                Err(error) if error.kind() == ErrorKind::Limit => Some(Found::Other),
                Err(error) => unreadable(error.faults()[0].clone()),
            },
        }
    }

    fn is_special(&self, file: &str) -> bool {
        let stat = self.locate(file).and_then(|(folder, name)| {
            Ok(rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?)
        });
        stat.is_ok_and(|stat| {
            !matches!(
                FileType::from_raw_mode(stat.st_mode),
                FileType::RegularFile | FileType::Directory
            )
        })
    }

    pub fn state(&self) -> Result<State> {
        let path = self.path.join(STATE);
        let read = self.open_file(STATE, OFlags::RDONLY).and_then(|mut file| {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).map(|_| bytes)
        });
        match read {
            Ok(bytes) => State::parse(&bytes).map_err(|error| error.in_file(path)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(State::default()),
            Err(error) => Err(self.failure("read", STATE, error).into()),
        }
    }

    pub fn failure(&self, action: &str, file: &str, error: impl Into<io::Error>) -> Fault {
        let error = error.into();
        let fault = Fault::io(
            action,
            Path::new(if file.is_empty() { "the output folder" } else { file }),
            &error,
        );
        self.fault(match Errno::from_io_error(&error) {
            Some(Errno::LOOP) => {
                fault.remedy("it is a symlink, which is never followed here; move it away")
            }
            Some(Errno::PERM) if action == "write" => {
                fault.remedy("run as root to give files away, or pass --no-owner")
            }
            Some(Errno::ACCESS) => {
                fault.remedy("run as the account that owns the output folder, or pass --out DIR")
            }
            _ => fault,
        })
    }

    fn fault(&self, fault: Fault) -> Fault {
        fault.at(&*self.path)
    }
}

impl Drop for Output {
    /// Closing would not be enough if the caller has forked meanwhile.
    fn drop(&mut self) {
        let _ = self.lock.as_ref().map(File::unlock);
    }
}

/// Like `mkdir -p`, but durable, and whatever the umask.
fn make_folders(path: &Path) -> io::Result<()> {
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else { return Ok(()) };
    make_folders(parent)?;
    match std::fs::DirBuilder::new().mode(FOLDER_MODE).create(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        made => {
            made?;
            std::fs::set_permissions(path, Permissions::from_mode(FOLDER_MODE))?;
            File::open(parent)?.sync_all()
        }
    }
}
