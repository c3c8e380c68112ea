//! One thing that is wrong, with its place, cause and remedy.

use std::error::Error;
use std::sync::Arc;
use std::{fmt, io};

use serde::Serialize;

use super::printing::{nearest, printable};
use super::{ErrorKind, FaultCode, Key, Location, with_flags};

/// One thing that is wrong. It never holds a secret or a line of the input.
///
/// A program reacts to [`code`](Self::code), and finds the value at fault through
/// [`keys`](Self::keys). [`source`](Error::source) gives the error underneath, such as an
/// [`io::Error`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Fault {
    /// What went wrong.
    pub code: FaultCode,
    /// The family of the code.
    pub kind: ErrorKind,
    /// Where it is, as far as that is known.
    #[serde(flatten)]
    pub location: Location,
    /// The keys that lead to the value at fault. There are none if it is not in a document.
    pub keys: Vec<Key>,
    /// The cause, for people.
    pub message: String,
    /// What the user can do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    #[serde(skip)]
    pub(crate) source: Option<Source>,
    /// The value's number in its document, until `keys` has been looked up by it.
    #[serde(skip)]
    pub(crate) node: Option<u32>,
    /// How many of the last `keys` the message names already.
    #[serde(skip)]
    pub(crate) keys_in_message: usize,
}

/// The error underneath a fault, shared so that the fault can be cloned.
#[derive(Clone, Debug)]
pub(crate) struct Source(Arc<dyn Error + Send + Sync>);

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_string() == other.0.to_string()
    }
}

impl Eq for Source {}

impl Fault {
    /// A fault with no place or remedy yet. `message` must not hold a secret.
    pub fn new(code: FaultCode, message: impl Into<String>) -> Self {
        Self {
            code,
            kind: code.kind(),
            location: Location::default(),
            keys: Vec::new(),
            message: message.into(),
            remedy: None,
            source: None,
            node: None,
            keys_in_message: 0,
        }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(FaultCode::InvalidValue, message)
    }

    /// An `io::Error` cannot be cloned, and the text of a wrapped one may repeat a path.
    pub(crate) fn caused_by_io(self, error: &io::Error) -> Self {
        let number = error.raw_os_error();
        self.caused_by(number.map_or_else(|| error.kind().into(), io::Error::from_raw_os_error))
    }

    /// The same fault under another code.
    pub(crate) fn with_code(self, code: FaultCode) -> Self {
        Self { code, kind: code.kind(), ..self }
    }

    /// Says where the fault is.
    pub fn at(mut self, location: impl Into<Location>) -> Self {
        (self.location, self.node) = (location.into(), None);
        self
    }

    /// Puts `keys` before those that the fault has already.
    pub fn under(mut self, keys: impl IntoIterator<Item = impl Into<Key>>) -> Self {
        self.keys.splice(..0, keys.into_iter().map(Into::into));
        self
    }

    /// Says what to do about the fault.
    pub fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }

    /// Keeps the error underneath, whose text and `Debug` must not hold a secret.
    pub fn caused_by(mut self, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        self.source = Some(Source(source.into().into()));
        self
    }

    /// The same fault for a program whose users type flags: its advice says `--server` and
    /// `--max-delete`, in place of `server` and `max_delete`.
    #[must_use]
    pub fn with_flags(mut self) -> Self {
        self.message = with_flags(&self.message);
        self.remedy = self.remedy.as_deref().map(with_flags);
        self
    }

    /// Offers the candidate nearest to a mistyped `name` as the remedy, if one is near.
    pub(crate) fn suggest(
        self,
        name: &str,
        candidates: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        match nearest(name, candidates) {
            Some(nearest) => self.remedy(format!("did you mean {:?}?", nearest.as_ref())),
            None => self,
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

impl Error for Fault {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_ref().map(|source| &*source.0 as _)
    }
}
