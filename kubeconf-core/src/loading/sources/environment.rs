//! The outside world, as loading sees it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::model::SecretData;
use crate::{Fault, Result, Secret};

/// Variables, files and the time. `host::Host` is the real one, and [`Snapshot`] a value.
pub trait Environment: Send + Sync {
    /// A variable, unless it is unset or empty.
    fn variable(&self, name: &str) -> Option<OsString>;

    /// A file's contents.
    ///
    /// # Errors
    /// If it cannot be read. A missing file has the code `FileNotFound`.
    fn read(&self, path: &Path) -> Result<Vec<u8>>;

    /// Checks a file, and must leave a pipe's contents unread.
    ///
    /// # Errors
    /// If [`read`](Self::read) would fail.
    fn check_readable(&self, path: &Path) -> Result<()> {
        self.read(path).map(drop)
    }

    /// A regular file's permission bits; `None` for anything else, such as a pipe.
    fn file_mode(&self, path: &Path) -> Option<u32> {
        self.check_readable(path).ok().map(|()| 0o600)
    }

    /// Whether a program, given by its absolute path or by a name in `PATH`, is there to be run.
    fn has_program(&self, program: &Path) -> bool {
        std::env::split_paths(&self.variable("PATH").unwrap_or_default())
            .any(|folder| self.file_mode(&folder.join(program)).is_some())
    }

    /// Whether a target's plugin may be started as a process. Only the real environment says so.
    fn runs_plugins(&self) -> bool {
        false
    }

    /// How many threads may share the loading of dozens of files. They end before it does.
    fn threads(&self) -> usize {
        1
    }

    /// `path` as seen from the working directory.
    fn absolute(&self, path: &Path) -> PathBuf;

    /// The user's home folder.
    fn home(&self) -> Option<PathBuf> {
        self.variable("HOME").map(PathBuf::from)
    }

    /// The current time.
    fn now(&self) -> Timestamp;
}

impl dyn Environment + '_ {
    pub(crate) fn text_variable(&self, name: &str) -> Option<String> {
        self.variable(name).map(|value| value.to_string_lossy().into_owned())
    }
}

/// An environment held in memory, whose working directory is `/`.
///
/// A target that is resolved in it keeps it: the files and variables that it names come from here,
/// and it runs no plugin. A client for a cluster without a CA still reads the real system's CAs.
///
/// ```
/// use kubeconf_core::loading::{LoadingRules, Snapshot};
///
/// let environment = Snapshot::default()
///     .variable("KUBECONFIG", "/gone:/config")
///     .file("/config", "current-context: prod");
/// assert_eq!(LoadingRules::Default.load_in(environment)?.config().current_context, "prod");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    variables: BTreeMap<String, Secret>,
    files: BTreeMap<PathBuf, SecretData>,
    now: Timestamp,
}

impl Snapshot {
    /// Sets a variable.
    pub fn variable(mut self, name: impl Into<String>, value: impl Into<Secret>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Adds a file.
    pub fn file(mut self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Self {
        self.files.insert(self.absolute(path.as_ref()), contents.as_ref().into());
        self
    }

    /// Sets the time, which is otherwise the start of 1970.
    pub fn at(mut self, now: Timestamp) -> Self {
        self.now = now;
        self
    }
}

impl Environment for Snapshot {
    fn variable(&self, name: &str) -> Option<OsString> {
        self.variables
            .get(name)
            .filter(|value| !value.is_empty())
            .map(|value| value.expose().into())
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        match self.files.get(&self.absolute(path)) {
            Some(contents) => Ok(contents.expose().into()),
            None => Err(Fault::io("read", path, &io::ErrorKind::NotFound.into()).into()),
        }
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        path_clean::clean(Path::new("/").join(path))
    }

    fn now(&self) -> Timestamp {
        self.now
    }
}
