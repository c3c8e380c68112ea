//! The CAs, certificates and keys that entries embed or name. Each file is read once.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ring::digest::{SHA256, digest};

use crate::Fault;
use crate::loading::Environment;
use crate::model::find_secrets::has_key;
use crate::model::{Origin, SecretData};
use crate::pki::portable;

/// Stands for contents, so that what many entries share is examined once.
pub(super) type Digest = [u8; 32];

pub(super) struct Contents {
    pub bytes: SecretData,
    pub digest: Digest,
    pub has_key: bool,
    meaning: OnceCell<Digest>,
}

impl Contents {
    pub fn new(bytes: Vec<u8>) -> Rc<Self> {
        let (digest, has_key) = (digest_of(&bytes), has_key(&bytes));
        Rc::new(Self { bytes: bytes.into(), digest, has_key, meaning: OnceCell::new() })
    }

    /// The same for any layout of the same PEM blocks.
    pub fn meaning(&self) -> Digest {
        let blocks = || portable::essence(self.bytes.expose());
        *self.meaning.get_or_init(|| blocks().map_or(self.digest, |pem| digest_of(pem.as_bytes())))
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

    /// Reading a pipe or device would wait for its writer, and take what is meant for a client.
    pub fn is_pipe(&self, path: &Path) -> bool {
        self.environment.file_mode(path).is_none()
            && path != "/dev/null"
            && self.environment.check_readable(path).is_ok()
    }

    /// The contents of the file at `written` or, if that is unset, the embedded `data`.
    pub fn contents(&self, origin: &Origin, written: &str, data: &[u8]) -> Outcome {
        if written.is_empty() {
            return Ok((!data.is_empty()).then(|| Contents::new(data.into())));
        }
        let read = |path: &PathBuf| match self.is_pipe(path) {
            true => Ok(None),
            false => self.environment.read(path).map(|bytes| Some(Contents::new(bytes))),
        };
        let mut files = self.files.borrow_mut();
        let slot = files.entry(self.path(origin, written));
        slot.or_insert_with_key(|path| read(path).map_err(|error| error.into_first())).clone()
    }
}
