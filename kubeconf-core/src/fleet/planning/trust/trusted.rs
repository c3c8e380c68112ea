//! The CAs that a kubeconfig trusts for its server.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::fleet::Observed;
use crate::fleet::output_folder::state::digest;
use crate::loading::resolving::server::Server;
use crate::model::redact::DATA_OMITTED;
use crate::model::{Cluster, Data};
use crate::pki::Certificate;

/// With neither a path nor PEM, it is the system's CAs.
#[derive(Default)]
pub(crate) struct Trusted {
    /// The one file that holds the CAs, for kubeconfigs that refer to files.
    pub path: Option<String>,
    /// The CAs themselves. It is empty where only `path` is needed.
    pub pem: Data,
    /// Set if they should come from an issuer's kubeconfig, and that cannot be read.
    pub(super) is_unknown: bool,
}

/// The name and key of each CA. One that is issued again with both vouches for the same servers.
pub(super) type Anchors = BTreeSet<[Vec<u8>; 2]>;

impl Trusted {
    pub(super) fn new(path: Option<String>, pem: impl Into<Vec<u8>>) -> Self {
        Self { path, pem: pem.into().into(), is_unknown: false }
    }

    /// `None` if the entry refers to a file that cannot be read.
    pub(super) fn of_entry(entry: &Cluster, observed: &Observed) -> Option<Self> {
        Some(match ca_path(entry) {
            Some(path) => Self::new(path.to_str().map(Into::into), observed.at(&path)?),
            None => Self::new(None, &*entry.certificate_authority_data),
        })
    }

    /// Like [`of_entry`](Self::of_entry), but a file that cannot be read is known by its path.
    pub fn as_far_as_known(entry: &Cluster, observed: &Observed) -> Self {
        let by_path = || Self::new(ca_path(entry).map(|path| path.display().to_string()), "");
        Self::of_entry(entry, observed).unwrap_or_else(by_path)
    }

    /// What messages call it.
    pub fn name(&self) -> String {
        match (Certificate::parse_trusted(&self.pem).as_deref(), &self.path) {
            (Ok([ca]), _) => format!("the CA {}", ca.describe()),
            (Ok([first, others @ ..]), _) => {
                format!("the CA {} and {} more", first.describe(), others.len())
            }
            _ if self.is_system() => "the system's CAs".into(),
            _ if self.is_pending() => "a CA that is yet to be created".into(),
            (_, Some(path)) if self.pem.is_empty() => format!("the CAs in {path}"),
            _ => "a damaged CA".into(),
        }
    }

    /// Changes with its CAs. `None` if they cannot be read.
    pub(super) fn digest(&self, observed: &Observed) -> Option<String> {
        let anchors = match &self.path {
            _ if self.is_unknown => return None,
            _ if self.is_system() => Anchors::new(),
            Some(path) if self.pem.is_empty() => anchors(observed.at(path.as_ref())?)?,
            _ => anchors(&self.pem)?,
        };
        Some(digest(anchors.iter().flatten().map(Vec::as_slice)))
    }

    /// Whether it waits for a CA that is yet to be created.
    pub fn is_pending(&self) -> bool {
        *self.pem == *DATA_OMITTED
    }

    pub(super) fn is_system(&self) -> bool {
        self.path.is_none() && self.pem.is_empty()
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.pem == other.pem
            || anchors(&self.pem).is_some_and(|own| Some(own) == anchors(&other.pem))
    }

    /// Like [`is_like`](Self::is_like), but CAs that were not read are told apart by their paths.
    pub fn is_same(&self, other: &Self) -> bool {
        if self.pem.is_empty() || other.pem.is_empty() {
            return self.pem == other.pem && self.path == other.path;
        }
        self.is_like(other)
    }

    pub(super) fn shares_a_ca_with(&self, other: &Self) -> bool {
        match (anchors(&self.pem), anchors(&other.pem)) {
            (Some(own), Some(others)) if !own.is_disjoint(&others) => true,
            _ => self.is_same(other),
        }
    }

    /// The certificates alone, without any key or other text that is beside them.
    pub(super) fn plain_pem(&self) -> String {
        let certificates = Certificate::parse_trusted(&self.pem).unwrap_or_default();
        certificates.iter().map(Certificate::to_pem).collect()
    }
}

pub(super) fn anchors(pem: &[u8]) -> Option<Anchors> {
    Some(Certificate::parse_trusted(pem).ok()?.iter().map(Certificate::name_and_key).collect())
}

pub(crate) fn server_of(entry: &Cluster) -> Option<String> {
    Server::parse(&entry.server).ok().map(|server| server.identity())
}

pub(super) fn ca_path(entry: &Cluster) -> Option<PathBuf> {
    (entry.certificate_authority_data.is_empty() && !entry.certificate_authority.is_empty())
        .then(|| entry.origin.resolve_path(&entry.certificate_authority))
}
