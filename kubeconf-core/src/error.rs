//! The one error type: a list of faults, each with its place, cause and remedy.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use crate::shown::{self, printable};

/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// More faults than this are counted, not printed.
const FAULTS_SHOWN: usize = 100;

/// Everything that was wrong with one request. It never holds a secret or a line of the input.
///
/// ```
/// use kubeconf_core::{ErrorKind, Kubeconfig};
///
/// let error = Kubeconfig::parse("current-context: no").unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Parse);
/// assert_eq!(error.faults()[0].location.line, Some(1));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    faults: Vec<Fault>,
}

/// What sort of thing went wrong, for callers that react to some failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is not well formed, or a value has the wrong type.
    Parse,
    /// The input is past one of the [`limits`](crate::limits).
    Limit,
    /// The input was understood, but its settings cannot be used.
    Invalid,
    /// A named entry or file does not exist.
    NotFound,
    /// A name or file is already taken.
    Conflict,
    /// Another process holds a lock.
    Locked,
    /// The operating system refused to read or write.
    Io,
    /// A plugin, token or certificate did not yield usable credentials.
    Credential,
    /// A certificate could not be issued.
    Signer,
    /// A server could not be reached, or refused the request.
    Connection,
}

/// One thing that is wrong.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Fault {
    /// What sort of fault this is.
    pub kind: ErrorKind,
    /// Where it is, as far as that is known.
    #[serde(flatten)]
    pub location: Location,
    /// The cause.
    pub message: String,
    /// What the user can do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

/// A place in the input.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Location {
    /// The file, unless the text came from memory.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "lossy_path")]
    pub file: Option<Arc<Path>>,
    /// The line, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

impl Error {
    /// Fails with all of `faults`, if there are any.
    pub(crate) fn check(faults: Vec<Fault>) -> Result<()> {
        if faults.is_empty() { Ok(()) } else { Err(Self { faults }) }
    }

    /// The kind of the first fault.
    pub fn kind(&self) -> ErrorKind {
        self.faults[0].kind
    }

    /// Every fault found; never empty.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// For a step that has one way to fail at a time.
    pub(crate) fn into_first(mut self) -> Fault {
        self.faults.swap_remove(0)
    }

    /// Names `file` in each fault that has no file yet.
    pub fn in_file(mut self, file: impl AsRef<Path>) -> Self {
        let file = Arc::<Path>::from(file.as_ref());
        for fault in &mut self.faults {
            fault.location.file.get_or_insert_with(|| file.clone());
        }
        self
    }
}

impl IntoIterator for Error {
    type Item = Fault;
    type IntoIter = std::vec::IntoIter<Fault>;

    fn into_iter(self) -> Self::IntoIter {
        self.faults.into_iter()
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self { faults: vec![fault] }
    }
}

impl Fault {
    /// A fault with no place or remedy yet. `message` must not hold a secret.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, location: Location::default(), message: message.into(), remedy: None }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// A failure to `action` ("read", "write", …) the file at `path`.
    pub fn io(action: &str, path: &Path, error: &std::io::Error) -> Self {
        let kind = match error.kind() {
            std::io::ErrorKind::NotFound => ErrorKind::NotFound,
            _ => ErrorKind::Io,
        };
        Self::new(
            kind,
            format!("cannot {action} {}: {error}", shown::shown_path(&path.to_string_lossy())),
        )
    }

    /// Says where the fault is.
    pub fn at(mut self, location: impl Into<Location>) -> Self {
        self.location = location.into();
        self
    }

    /// Says what to do about the fault.
    pub fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }

    /// Offers the candidate nearest to a mistyped `name` as the remedy, if one is near.
    pub(crate) fn suggest(
        self,
        name: &str,
        candidates: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        match shown::nearest(name, candidates) {
            Some(nearest) => self.remedy(format!("did you mean {:?}?", nearest.as_ref())),
            None => self,
        }
    }
}

impl From<u32> for Location {
    fn from(line: u32) -> Self {
        Self { file: None, line: (line > 0).then_some(line) }
    }
}

impl From<&Path> for Location {
    fn from(file: &Path) -> Self {
        Self { file: Some(file.into()), line: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [fault] = self.faults.as_slice() {
            return fault.fmt(f);
        }
        write!(f, "{} faults:", self.faults.len())?;
        for fault in self.faults.iter().take(FAULTS_SHOWN) {
            write!(f, "\n  {fault}")?;
        }
        match self.faults.len().saturating_sub(FAULTS_SHOWN) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more"),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.location != Location::default() {
            write!(f, "{}: ", self.location)?;
        }
        f.write_str(&printable(&self.message))?;
        match &self.remedy {
            Some(remedy) => write!(f, "; {}", printable(remedy)),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.as_ref().map(|file| file.to_string_lossy());
        match (file, self.line) {
            (Some(file), Some(line)) => write!(f, "{}:{line}", printable(&file)),
            (Some(file), None) => f.write_str(&printable(&file)),
            (None, Some(line)) => write!(f, "line {line}"),
            (None, None) => f.write_str("memory"),
        }
    }
}

fn lossy_path<S: serde::Serializer>(file: &Option<Arc<Path>>, to: S) -> Result<S::Ok, S::Error> {
    file.as_ref().map(|file| file.to_string_lossy()).serialize(to)
}
