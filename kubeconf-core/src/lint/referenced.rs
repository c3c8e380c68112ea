//! The CAs, certificates and keys that entries embed or name. Each file is read once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use ring::digest::{SHA256, digest};

use crate::Fault;
use crate::loading::Environment;
use crate::model::{Origin, SecretData};

/// Stands for contents, so that what many entries share is examined once.
pub(super) type Digest = [u8; 32];

pub(super) struct Contents {
    pub bytes: SecretData,
    pub digest: Digest,
}

impl Contents {
    pub fn new(bytes: Vec<u8>) -> Rc<Self> {
        Rc::new(Self { digest: digest_of(&bytes), bytes: bytes.into() })
    }
}

pub(super) fn digest_of(bytes: &[u8]) -> Digest {
    digest(&SHA256, bytes).as_ref().try_into().expect("SHA-256 has 32 bytes")
}

/// `None` if there is nothing to examine.
type Outcome = Result<Option<Rc<Contents>>, Fault>;

pub(super) struct Referenced<'a> {
    pub environment: &'a dyn Environment,
    files: RefCell<HashMap<PathBuf, Outcome>>,
}

impl<'a> Referenced<'a> {
    pub fn new(environment: &'a dyn Environment) -> Self {
        Self { environment, files: RefCell::default() }
    }

    pub fn path(&self, origin: &Origin, written: &str) -> PathBuf {
        self.environment.absolute(&origin.resolve_path(written))
    }

    /// The contents of the file at `written` or, if that is unset, the embedded `data`.
    pub fn contents(&self, origin: &Origin, written: &str, data: &[u8]) -> Outcome {
        if written.is_empty() {
            return Ok((!data.is_empty()).then(|| Contents::new(data.into())));
        }
        let read = |path: &PathBuf| match self.environment.file_mode(path) {
            Some(_) => self.environment.read(path).map(|bytes| Some(Contents::new(bytes))),
            // Reading a pipe would wait for its writer, and take what is meant for a client.
            None => self.environment.check_readable(path).map(|()| None),
        };
        let mut files = self.files.borrow_mut();
        let slot = files.entry(self.path(origin, written));
        slot.or_insert_with_key(|path| read(path).map_err(|error| error.into_first())).clone()
    }
}
