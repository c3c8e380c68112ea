//! The CAs that a cluster's or an issuer's `ca` names.

use std::path::PathBuf;

use super::checker::Checker;
use super::schema::{Cas, Text};
use crate::pki::Certificate;
use crate::text::base64;
use crate::text::yaml::{Located, Position};

const SYSTEM: &str = "system";
const PEM_START: &str = "-----BEGIN";

/// One item of a `ca`.
#[derive(Debug)]
pub(crate) enum CaSource {
    File(Located<PathBuf>),
    Inline(Located<Vec<Certificate>>),
}

impl CaSource {
    pub fn path(&self) -> Option<&Located<PathBuf>> {
        match self {
            Self::File(path) => Some(path),
            Self::Inline(_) => None,
        }
    }

    pub fn position(&self) -> Position {
        match self {
            Self::File(path) => path.position(),
            Self::Inline(certificates) => certificates.position(),
        }
    }
}

impl Checker<'_> {
    /// A cluster's `ca`, where `system` gives no sources.
    pub fn server_cas(&mut self, cas: &Located<Cas>) -> Vec<CaSource> {
        match &cas.value {
            Cas::One(text) if text == SYSTEM => vec![],
            _ => self.cas(cas),
        }
    }

    pub fn cas(&mut self, cas: &Located<Cas>) -> Vec<CaSource> {
        let items = match &cas.value {
            Cas::One(text) => &vec![cas.with(text.clone())],
            Cas::List(items) => items,
        };
        if items.is_empty() {
            self.refuse(cas.position(), "the list of CAs is empty", "name a file, or give PEM");
        }
        items.iter().filter_map(|item| self.ca(item)).collect()
    }

    fn ca(&mut self, text: &Text) -> Option<CaSource> {
        if text.value == SYSTEM {
            let cause = "`system` can only be the whole of a cluster's `ca`";
            self.refuse(text.position(), cause, "name the file of each CA, or give its PEM");
            return None;
        }
        // The value of a kubeconfig's certificate-authority-data is PEM in base64.
        let decoded = base64::decode(text).ok().filter(|pem| pem.starts_with(PEM_START.as_bytes()));
        let Some(pem) =
            decoded.or_else(|| text.contains(PEM_START).then(|| text.as_bytes().into()))
        else {
            let known_faults = self.faults.len();
            let path = self.path(text);
            return (self.faults.len() == known_faults).then_some(CaSource::File(path));
        };
        let certificates = self.accept(text.position(), Certificate::parse_all(pem))?;
        Some(CaSource::Inline(text.with(certificates)))
    }
}
