//! A folder that is held open, so that no symlink in it can lead anywhere else, whenever it is planted.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, RawMode, RenameFlags};
use rustix::io::Errno;

use super::access_list;
use super::files::{identity_of, is_refusal, sync};
use crate::host::system::Opening;

/// Without NONBLOCK, opening a pipe would wait for a writer.
const INSIDE: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);

pub(crate) struct Folder(File);

impl Folder {
    /// The folder itself may be a symlink.
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?.into()))
    }

    pub fn subfolder(&self, name: &str) -> io::Result<Self> {
        let flags = INSIDE | OFlags::DIRECTORY;
        Ok(Self(rustix::fs::openat(&self.0, name, flags, Mode::empty())?.into()))
    }

    /// The file system that the folder is on.
    pub fn device(&self) -> io::Result<u64> {
        Ok(identity_of(&self.0)?.device)
    }

    pub fn file(&self, name: &str, opening: Opening) -> io::Result<File> {
        let flags = match opening {
            Opening::Read => OFlags::RDONLY,
            Opening::Update => OFlags::RDWR,
            Opening::Create | Opening::CreatePublic => OFlags::RDWR | OFlags::CREATE | OFlags::EXCL,
        };
        let mut mode = Mode::RUSR | Mode::WUSR;
        mode.set(Mode::RGRP | Mode::ROTH, matches!(opening, Opening::CreatePublic));
        let file = rustix::fs::openat(&self.0, name, INSIDE | flags, mode)?.into();
        if flags.contains(OFlags::CREATE) {
            access_list::clear(&file)?;
        }
        Ok(file)
    }

    /// Whether `name` is there, and is neither a file nor a folder.
    pub fn is_special(&self, name: &str) -> bool {
        rustix::fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW).is_ok_and(|stat| {
            let kind = FileType::from_raw_mode(stat.st_mode);
            !matches!(kind, FileType::RegularFile | FileType::Directory)
        })
    }

    /// The names in the folder that start with `prefix`.
    pub fn names(&self, prefix: &str) -> io::Result<Vec<OsString>> {
        let mut names = Vec::new();
        for entry in Dir::read_from(&self.0)? {
            let entry = entry?;
            let name = entry.file_name().to_bytes();
            if name.starts_with(prefix.as_bytes()) {
                names.push(OsStr::from_bytes(name).into());
            }
        }
        Ok(names)
    }

    pub fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        Ok(rustix::fs::renameat(&self.0, from, &self.0, to)?)
    }

    pub fn remove_file(&self, name: &OsStr) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(&self.0, name, AtFlags::empty())?)
    }

    pub fn remove_folder(&self, name: &OsStr) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(&self.0, name, AtFlags::REMOVEDIR)?)
    }

    /// Makes a subfolder under the name `temporary`, so that it appears as `name` with its final `mode`.
    pub fn make(&self, temporary: &str, name: &OsStr, mode: u32) -> io::Result<()> {
        let parent = &self.0;
        rustix::fs::mkdirat(parent, temporary, Mode::from_bits_truncate(mode as RawMode))?;
        // This undoes the umask. Some mounts refuse it, and a folder is no secret.
        match self.subfolder(temporary)?.0.set_permissions(Permissions::from_mode(mode)) {
            Err(error) if !is_refusal(&error) => return Err(error),
            _ => {}
        }
        match rustix::fs::renameat_with(parent, temporary, parent, name, RenameFlags::NOREPLACE) {
            // Some file systems, such as NFS, lack the flag.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
                Ok(rustix::fs::renameat(parent, temporary, parent, name)?)
            }
            renamed => Ok(renamed?),
        }
    }

    /// Waits until the folder's names are on the disk, if its file system can say when they are.
    pub fn sync(&self) -> io::Result<()> {
        sync(&self.0).or_else(|error| if is_refusal(&error) { Ok(()) } else { Err(error) })
    }

    /// Begins to sync one of many files. [`finish_batch`](Self::finish_batch) ends it.
    pub fn add_to_batch(file: &File) -> io::Result<()> {
        // On macOS this reaches the drive's cache, which one full sync then empties.
        if cfg!(target_os = "linux") { Ok(()) } else { Ok(rustix::fs::fsync(file)?) }
    }

    /// Waits until a batch's files on this folder's file system are on the disk.
    pub fn finish_batch(&self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        return Ok(rustix::fs::syncfs(&self.0)?);
        #[cfg(not(target_os = "linux"))]
        self.sync()
    }
}
