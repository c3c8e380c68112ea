//! The record, kept in an output folder, of what each inventory wrote there. It holds no secret.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};

use super::access::Access;
use super::layout::{self, PairFiles};
use crate::model::is_unset;
use crate::text::base64;
use crate::{Fault, FaultCode, Result};

const VERSION: u32 = 1;
/// In characters of base64.
pub(super) const DIGEST_LENGTH: usize = 24;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct State {
    version: u32,
    /// A created CA is every inventory's. Its record outlasts it, so that it is never made again.
    pub authorities: BTreeMap<String, AuthorityRecord>,
    pub inventories: BTreeMap<String, Written>,
}

/// One inventory's files. A pair is listed under its certificate's file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Written {
    /// Inventories that share a pair have equal records of it.
    pub certificates: BTreeMap<String, CertificateRecord>,
    pub kubeconfigs: BTreeMap<String, ConfigRecord>,
    /// Files that left the inventory and were found changed. They are only ever reported.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub strays: BTreeSet<String>,
    /// How many kubeconfigs there were when pruning was first refused. Later runs go by this, or
    /// the files that a wrong inventory adds would let its second run delete the rest.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub count_when_refused: Option<usize>,
    /// What was taken out of use and still signs in. The first run after its end drops it.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub retired: Vec<Retired>,
    /// The certificates and tokens whose rotation was asked for and is not done yet.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub rotations: BTreeSet<String>,
}

/// A certificate or token that was deleted or replaced on purpose. Kubernetes cannot revoke it, so
/// a copy signs in until it expires.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Retired {
    /// Where it lay in the output folder. That file is gone, or holds its successor.
    pub file: String,
    pub user: String,
    /// The Kubernetes groups that it signs in with. A token names none.
    pub groups: Vec<String>,
    /// The names and aliases of the clusters whose kubeconfigs had it.
    pub clusters: Vec<String>,
    /// Why it was retired, such as "its key was rotated".
    pub reason: String,
    pub not_after: Timestamp,
}

impl Retired {
    pub fn is_token(&self) -> bool {
        self.file.ends_with(layout::TOKEN_ENDING)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AuthorityRecord {
    /// False while its files are being put in place. Until then nothing that it signed is in use.
    pub complete: bool,
}

/// The digests vouch that the two files are a checked pair from that issuer, so no signature need be checked again.
///
/// A token has such a record too, in which both digests are of its one file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CertificateRecord {
    pub certificate: String,
    pub key: String,
    pub issuer: String,
    /// The seconds that were asked for, whatever was granted.
    pub lifetime: u64,
    /// `None` for one that was adopted.
    pub issued: Option<Timestamp>,
    /// When it expires, for a monitor that may not read it. Older records do not say.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub not_after: Option<Timestamp>,
    /// When an earlier one expires, if that is later, as after the lifetime was shortened.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub earlier_until: Option<Timestamp>,
    /// Who the inventories that share the pair have agreed may read it.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub shared: Option<Access>,
}

impl CertificateRecord {
    /// When the last of all that were issued for this file stops signing in.
    pub fn last_end(&self) -> Option<Timestamp> {
        self.not_after.max(self.earlier_until)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ConfigRecord {
    /// Empty for a node component.
    #[serde(skip_serializing_if = "is_unset")]
    pub stem: String,
    /// The cluster's name or alias.
    #[serde(skip_serializing_if = "is_unset")]
    pub cluster: String,
    #[serde(skip_serializing_if = "is_unset")]
    pub namespace: String,
    /// The service's cluster group and name.
    #[serde(skip_serializing_if = "is_unset")]
    pub service: Option<[String; 2]>,
    #[serde(skip_serializing_if = "is_unset")]
    pub certificate: Option<String>,
    /// The certificates that it had before and that are still on record. They go with its service.
    #[serde(skip_serializing_if = "is_unset")]
    pub former: Vec<String>,
    /// For a token, a digest of the cluster's CAs. A file of them can be replaced without a trace.
    #[serde(skip_serializing_if = "is_unset")]
    pub cluster_ca: Option<String>,
    /// Whether its inventory no longer asked for it when that was last applied.
    #[serde(skip_serializing_if = "is_unset")]
    pub orphaned: bool,
}

impl ConfigRecord {
    pub fn certificates(&self) -> impl Iterator<Item = &String> {
        self.former.iter().chain(&self.certificate)
    }
}

impl Default for State {
    fn default() -> Self {
        Self { version: VERSION, authorities: BTreeMap::new(), inventories: BTreeMap::new() }
    }
}

impl State {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        match serde_json::from_slice::<Self>(bytes) {
            Ok(state) if state.version == VERSION && state.stays_in_its_folder() => Ok(state),
            _ if serde_json::from_slice(bytes)
                .is_ok_and(|found: Versioned| found.version > VERSION) =>
            {
                let fault = Fault::invalid("the state file was written by a later release");
                Err(fault.remedy("upgrade kubeconf").into())
            }
            _ => Err(Fault::new(FaultCode::DamagedState, "the state file is damaged")
                .remedy("restore it, or remove it and apply with `adopt`")
                .into()),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec(self).expect("every key of the state is text");
        bytes.push(b'\n');
        bytes
    }

    /// What the inventory called `name` wrote.
    pub fn of(&self, name: &str) -> &Written {
        static NOTHING: Written = Written {
            certificates: BTreeMap::new(),
            kubeconfigs: BTreeMap::new(),
            strays: BTreeSet::new(),
            count_when_refused: None,
            retired: Vec::new(),
            rotations: BTreeSet::new(),
        };
        self.inventories.get(name).unwrap_or(&NOTHING)
    }

    /// Every inventory but the one called `name`.
    pub fn others(&self, name: &str) -> impl Iterator<Item = (&str, &Written)> {
        let all = self.inventories.iter().map(|(other, written)| (other.as_str(), written));
        all.filter(move |(other, _)| *other != name)
    }

    /// Whether a rotation is unfinished. A shared pair is rotated by whichever inventory runs next.
    pub fn is_rotating(&self, certificate: &str) -> bool {
        self.inventories.values().any(|written| written.rotations.contains(certificate))
    }

    fn stays_in_its_folder(&self) -> bool {
        let is_in = |folder: &str, file: &String| {
            let name = file.strip_prefix(folder);
            name.is_some_and(|name| {
                layout::is_plain_name(name) && name.len() <= layout::LONGEST_NAME
            })
        };
        let [ca, pki] = [layout::CA, layout::PKI].map(|folder| format!("{folder}/"));
        self.authorities.keys().all(|file| is_in(&ca, file))
            && self.inventories.values().all(|written| {
                written.certificates.keys().all(|file| is_in(&pki, file))
                    && written.kubeconfigs.keys().all(|file| is_in("", file))
                    && written.strays.iter().all(|file| is_in("", file) || is_in(&pki, file))
            })
    }
}

impl Written {
    pub fn files(&self) -> impl Iterator<Item = String> {
        let pairs = self.certificates.keys().map(|file| PairFiles::beside(file));
        pairs.flat_map(|pair| [pair.key, pair.certificate]).chain(self.kubeconfigs.keys().cloned())
    }
}

/// 144 bits of SHA-256. The state file is public, so those in it are only of what cannot be guessed, such as a key.
pub(crate) fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&(part.len() as u64).to_be_bytes());
        context.update(part);
    }
    base64::encode(&context.finish().as_ref()[..DIGEST_LENGTH / 4 * 3])
}
