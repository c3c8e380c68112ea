//! An output folder, held open so that no symlink in it can lead anywhere else, whenever it is planted.

use std::ffi::OsStr;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::fleet::output_folder::layout;
use crate::fleet::output_folder::layout::{CA, PKI, STATE};
use crate::fleet::output_folder::observed::Found;
use crate::fleet::output_folder::state::State;
use crate::host::read::read_bounded;
use crate::host::system;
use crate::host::system::{Folder, Obstacle, Opening};
use crate::{ErrorKind, Fault, FaultCode, Result};

/// Starts the name of a file or folder that is not in place yet. No inventory can ask for such a name.
pub(super) const TEMPORARY: &str = ".kubeconf-new-";
const FOLDER_MODE: u32 = 0o755;
const SUBFOLDERS: [&str; 3] = ["", PKI, CA];

pub(super) struct Output {
    pub path: PathBuf,
    /// Each of [`SUBFOLDERS`], unless it is missing or closed to the caller.
    folders: [io::Result<Folder>; 3],
}

impl Output {
    /// The folder itself may be a symlink, as its path is the operator's choice.
    pub fn open(path: &Path) -> Result<Self> {
        let folders = SUBFOLDERS.map(|_| Err(io::ErrorKind::NotFound.into()));
        let mut output = Self { path: path.into(), folders };
        output.open_folders()?;
        Ok(output)
    }

    pub fn open_folders(&mut self) -> Result<()> {
        for (index, name) in SUBFOLDERS.into_iter().enumerate() {
            let opened = match &self.folders[0] {
                Ok(root) if index > 0 => root.subfolder(name),
                Err(_) if index > 0 => break,
                _ => Folder::open(&self.path),
            };
            if let Err(error) = &opened {
                match (error.kind(), system::obstacle(error)) {
                    (io::ErrorKind::NotFound, _) => {}
                    // That matters only if one of its files is needed.
                    (_, Some(Obstacle::Closed)) if index > 0 => {}
                    (io::ErrorKind::NotADirectory, _) | (_, Some(Obstacle::Symlink)) => {
                        let path = self.path.join(name);
                        let cause =
                            format!("{} is a symlink or a file, not a folder", path.display());
                        let fault =
                            Fault::new(FaultCode::FileNotOurs, cause).remedy("move it away");
                        return Err(self.fault(fault).into());
                    }
                    _ => return Err(self.failure("open", name, again(error)).into()),
                }
            }
            self.folders[index] = opened;
        }
        Ok(())
    }

    /// The open folder that `file` belongs in, and its name there.
    pub fn locate<'a>(&self, file: &'a str) -> io::Result<(&Folder, &'a str)> {
        let (subfolder, name) = layout::split(file);
        let index = SUBFOLDERS.iter().position(|known| *known == subfolder);
        Ok((self.folders[index.ok_or(io::ErrorKind::NotFound)?].as_ref().map_err(again)?, name))
    }

    pub fn folders(&self) -> impl Iterator<Item = &Folder> {
        self.folders.iter().flatten()
    }

    pub fn make(&mut self) -> Result<()> {
        make_folders(&self.path).map_err(|error| self.failure("create", "", error))?;
        self.open_folders()
    }

    pub fn make_folder_for(&mut self, file: &str) -> Result<()> {
        if self.locate(file).is_ok() {
            return Ok(());
        }
        let subfolder = layout::split(file).0;
        let made = self.locate(subfolder).and_then(|(root, name)| make_folder(root, name.as_ref()));
        made.map_err(|error| self.failure("create", subfolder, error))?;
        self.open_folders()
    }

    pub fn open_file(&self, file: &str, opening: Opening) -> io::Result<File> {
        let (folder, name) = self.locate(file)?;
        folder.file(name, opening)
    }

    pub fn read(&self, file: &str) -> Option<Found> {
        let unreadable = |fault| Some(Found::Unreadable(Box::new(fault)));
        let opened =
            self.open_file(file, Opening::Read).and_then(|opened| Ok((opened.metadata()?, opened)));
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
                    let access = system::access_of(&metadata);
                    Some(Found::File { contents: contents.into(), access })
                }
                Err(error) if error.kind() == ErrorKind::Limit => Some(Found::Other),
                Err(error) => unreadable(error.faults()[0].clone()),
            },
        }
    }

    /// The files that are named like those of services, whoever wrote them.
    pub fn list_generated(&self) -> Vec<String> {
        let mut files = Vec::new();
        for (subfolder, folder) in SUBFOLDERS.iter().zip(&self.folders) {
            let Ok(folder) = folder else { continue };
            for name in folder.names("").unwrap_or_default() {
                files.extend(Path::new(subfolder).join(name).to_str().map(String::from));
            }
        }
        files.retain(|file| layout::is_generated(file));
        files
    }

    fn is_special(&self, file: &str) -> bool {
        self.locate(file).is_ok_and(|(folder, name)| folder.is_special(name))
    }

    pub fn state(&self) -> Result<(State, Option<u32>)> {
        let opened = self.open_file(STATE, Opening::Read);
        read_state(opened, &self.path, |error| self.failure("read", STATE, error))
    }

    pub fn failure(&self, action: &str, file: &str, error: io::Error) -> Fault {
        let fault = Fault::io(
            action,
            Path::new(if file.is_empty() { "the output folder" } else { file }),
            &error,
        );
        self.fault(match system::obstacle(&error) {
            Some(Obstacle::Symlink) => {
                fault.remedy("it is a symlink, which is never followed here; move it away")
            }
            Some(Obstacle::NotPermitted) if action == "write" => {
                fault.remedy("run as root to give files away, or pass `no_owner`")
            }
            Some(Obstacle::Closed) => {
                fault.remedy("run as the account that owns the output folder, or pass `out`")
            }
            _ => fault,
        })
    }

    fn fault(&self, fault: Fault) -> Fault {
        fault.at(&*self.path)
    }
}

/// A copy of a kept failure.
fn again(error: &io::Error) -> io::Error {
    error.raw_os_error().map_or(error.kind().into(), io::Error::from_raw_os_error)
}

/// The state of `folder`, and its file's mode if it has one.
pub(super) fn read_state(
    opened: io::Result<File>,
    folder: &Path,
    failure: impl FnOnce(io::Error) -> Fault,
) -> Result<(State, Option<u32>)> {
    let mut bytes = Vec::new();
    match opened.and_then(|mut file| file.read_to_end(&mut bytes).and_then(|_| file.metadata())) {
        Ok(metadata) => {
            let state = State::parse(&bytes).map_err(|error| error.in_file(folder.join(STATE)))?;
            Ok((state, Some(system::access_of(&metadata).mode)))
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok((State::default(), None)),
        Err(error) => Err(failure(error).into()),
    }
}

/// Like `mkdir -p`, but durable.
fn make_folders(path: &Path) -> io::Result<()> {
    let parts = path.parent().zip(path.file_name());
    let Some((parent, name)) = parts.filter(|_| !path.exists()) else { return Ok(()) };
    make_folders(parent)?;
    let parent = Folder::open(parent)?;
    make_folder(&parent, name)?;
    parent.sync()
}

/// It appears with its final mode, whatever the umask and wherever the run is killed.
fn make_folder(parent: &Folder, name: &OsStr) -> io::Result<()> {
    let temporary = format!("{TEMPORARY}{:x}", RandomState::new().hash_one(std::process::id()));
    let _signals = crate::host::signals::defer();
    parent.make(&temporary, name, FOLDER_MODE).or_else(|error| {
        let _ = parent.remove_folder(temporary.as_ref());
        match error.kind() {
            // Another run was quicker.
            io::ErrorKind::AlreadyExists | io::ErrorKind::DirectoryNotEmpty => Ok(()),
            _ => Err(error),
        }
    })
}
