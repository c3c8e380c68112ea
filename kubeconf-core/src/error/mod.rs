//! The one error type: a list of faults, each with its code, place, cause and remedy.
//! Every fault of an input is thus reported at once, and no program has to read prose.
//!
//! A message names a setting as a library's caller writes it, in backticks. `wording.rs` lists the
//! phrases that a program with flags rewords.

mod code;
mod fault;
mod location;
pub(crate) mod printing;
mod wording;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub use code::{ErrorKind, FaultCode};
pub use fault::Fault;
pub use location::{Key, Location};
pub use wording::with_flags;

/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// More faults than this are counted, not printed.
const FAULTS_SHOWN: usize = 100;

/// Everything that was wrong with one request. It never holds a secret or a line of the input.
///
/// ```
/// use kubeconf_core::{FaultCode, Kubeconfig};
///
/// let error = Kubeconfig::parse("current-context: no").unwrap_err();
/// assert_eq!(error.code(), FaultCode::WrongType);
/// assert_eq!(error.faults()[0].location.line, Some(1));
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    faults: Vec<Fault>,
}

impl Error {
    /// Fails with all of `faults`, if there are any.
    pub(crate) fn check(faults: Vec<Fault>) -> Result<()> {
        if faults.is_empty() { Ok(()) } else { Err(Self { faults }) }
    }

    /// The code of the first fault.
    pub fn code(&self) -> FaultCode {
        self.faults[0].code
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

    /// Puts `key` before the keys of each fault.
    pub(crate) fn under(self, key: &str) -> Self {
        Self { faults: self.into_iter().map(|fault| fault.under([key])).collect() }
    }

    /// The same faults for a program whose users type flags. See [`Fault::with_flags`].
    #[must_use]
    pub fn with_flags(self) -> Self {
        Self { faults: self.into_iter().map(Fault::with_flags).collect() }
    }

    /// Names `file` in each fault that has no file yet.
    pub fn in_file(mut self, file: impl AsRef<Path>) -> Self {
        let file = Arc::<Path>::from(file.as_ref());
        for fault in self.faults.iter_mut().filter(|fault| fault.code != FaultCode::ContentsAsPath)
        {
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

/// The same as `Display`, since this is what `main` prints when it returns an error.
/// [`faults`](Error::faults) has the details.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    /// The error underneath the first fault.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.faults[0].source()
    }
}
