//! One file of the cache, which is also the lock on its plugin's run.
//!
//! The kernel releases the lock when its holder dies. A file's time of modification is when its
//! reply ends, so that old ones are found without reading any.
//!
//! Those who wait for a run hold the file open. A reply that is not kept reaches them all the
//! same: it is written after the file has lost its name, and goes when the last of them closes it.

use std::fs::{self, File};
use std::io::{self, ErrorKind as Os, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;

use super::lifetime;
use crate::host::system;
use crate::host::waiting::is_taken;
use crate::limits;
use crate::loading::Kept;

/// A longer list of processes starts again, so that it cannot grow for ever.
const MOST_ASKERS: usize = 1024;

/// Starts a file that has the outcome of a run for those who waited. Nothing follows for a failure.
const PASSED_ON: &[u8] = b"passed on\n";

/// A locked file. Dropping it removes the file, unless that has a reply.
pub(super) struct Entry {
    file: File,
    pub path: PathBuf,
    /// Whether others may be waiting for an outcome that the file does not have yet.
    is_running: bool,
}

/// What a caller has once it gets the lock.
pub(super) enum Held {
    Entry(Entry),
    /// The output of the run that it waited for, which is empty if that failed.
    PassedOn(Vec<u8>),
}

impl Entry {
    /// `None` while another caller holds it. The file then stays open in `waiting_on`.
    pub(super) fn try_lock(path: &Path, waiting_on: &mut Option<File>) -> io::Result<Option<Held>> {
        let opened = waiting_on.take().map_or_else(|| open_or_create(path), |file| Ok(Some(file)));
        let Some(file) = opened? else { return Ok(None) };
        // Where nothing can be locked, nothing else would ever remove the file.
        if !is_taken(system::try_lock(&file)).inspect_err(|_| drop(remove(path)))? {
            *waiting_on = Some(file);
            return Ok(None);
        }
        if system::identity(path) == Some(system::identity_of(&file)?) {
            return Ok(Some(Held::Entry(Self { file, path: path.into(), is_running: false })));
        }
        let contents = contents(&file);
        let _ = file.unlock();
        Ok(contents.strip_prefix(PASSED_ON).map(|output| Held::PassedOn(output.into())))
    }

    /// The reply, unless the process `asker` was given it before.
    pub(super) fn take(&mut self, asker: Option<u32>) -> Option<Vec<u8>> {
        let contents = contents(&self.file);
        let kept = Kept::read(&key(&self.path), &contents, Timestamp::now());
        let asker = asker.map(u32::to_le_bytes);
        let kept = kept.filter(|kept| asker.is_none_or(|asker| !kept.given_to.contains(&asker)))?;
        if let Some(asker) = asker {
            if kept.given_to.len() >= MOST_ASKERS {
                let _ = self.file.set_len((contents.len() - 4 * kept.given_to.len()) as u64);
            }
            let _ = self.append(&asker, kept.until);
        }
        Some(kept.output.into())
    }

    /// Empties the file, so that a holder that is killed leaves nothing in it.
    pub(super) fn begin_run(&mut self) {
        let _ = self.file.set_len(0);
        self.is_running = true;
    }

    /// Keeps a reply, unless it ends too soon. A failure costs only the next run.
    pub(super) fn keep(&mut self, output: &[u8], expiry: Option<Timestamp>, asker: Option<u32>) {
        let (key, now) = (key(&self.path), Timestamp::now());
        let Some(until) = expiry.and_then(|expiry| lifetime::end(expiry, now)) else { return };
        let mut contents = Kept::write(&key, output, until, now);
        contents.extend(asker.into_iter().flat_map(u32::to_le_bytes));
        let until = Kept::read(&key, &contents, now).map_or(now, |kept| kept.until);
        let written = self.file.set_len(0).and_then(|()| self.append(&contents, until));
        self.is_running &= written.is_err();
    }

    /// Ends a run whose `output` is not kept here.
    pub(super) fn pass_on(&mut self, output: &[u8]) {
        if !std::mem::take(&mut self.is_running) || (self.has_name() && remove(&self.path).is_err())
        {
            return;
        }
        let contents = [PASSED_ON, output].concat();
        if self.file.set_len(0).and_then(|()| self.append(&contents, Timestamp::now())).is_err() {
            let _ = self.file.set_len(0);
        }
    }

    fn has_name(&self) -> bool {
        system::identity(&self.path) == system::identity_of(&self.file).ok()
    }

    fn append(&mut self, bytes: &[u8], until: Timestamp) -> io::Result<()> {
        self.file.seek(io::SeekFrom::End(0))?;
        self.file.write_all(bytes)?;
        self.file.set_modified(
            SystemTime::UNIX_EPOCH + Duration::from_secs(until.as_second().unsigned_abs()),
        )
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.pass_on(&[]);
        if self.has_name() && has_ended(self.file.metadata()) {
            let _ = fs::remove_file(&self.path);
        }
        // The child of a fork may have the file open too.
        let _ = self.file.unlock();
    }
}

pub(super) fn has_ended(metadata: io::Result<fs::Metadata>) -> bool {
    metadata.is_ok_and(|file| {
        file.len() == 0 || file.modified().is_ok_and(|end| end <= SystemTime::now())
    })
}

/// Removes the file at `path`, if its reply is still `output`.
pub(crate) fn forget(path: &Path, output: &[u8]) {
    let contents = open(path).map(|file| contents(&file)).unwrap_or_default();
    if Kept::read(&key(path), &contents, Timestamp::now()).is_some_and(|kept| kept.output == output)
    {
        let _ = remove(path);
    }
}

pub(super) fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
        .or_else(|error| if error.kind() == Os::NotFound { Ok(()) } else { Err(error) })
}

/// `None` means to try again.
fn open_or_create(path: &Path) -> io::Result<Option<File>> {
    match open(path) {
        Err(error) if error.kind() == Os::NotFound => match system::create_private(path) {
            Err(error) if error.kind() == Os::AlreadyExists => Ok(None),
            Ok(file) if !is_private(&file) => {
                let cause = "its file system does not keep a file private";
                remove(path).and(Err(io::Error::new(Os::PermissionDenied, cause)))
            }
            file => file.map(Some),
        },
        Ok(file) if is_private(&file) && system::link_count(path) <= 1 => Ok(Some(file)),
        Err(error) if path.symlink_metadata().is_err() => Err(error),
        // Whatever else is there may be someone else's choice.
        _ => remove(path).map(|()| None),
    }
}

fn open(path: &Path) -> io::Result<File> {
    system::open_unfollowed(File::options().read(true).write(true), path)
}

fn is_private(file: &File) -> bool {
    system::owns_file(file) && system::mode_of(file).is_some_and(|mode| mode & 0o077 == 0)
}

fn contents(file: &File) -> Vec<u8> {
    let mut contents = Vec::with_capacity(1 << 13);
    let _ = file.take(limits::INPUT_BYTES as u64).read_to_end(&mut contents);
    contents
}

fn key(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
