//! The record, kept in an output folder, of what each inventory wrote there. It holds no secret.

use std::collections::BTreeMap;

use jiff::Timestamp;
use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};

use super::layout::{self, PairFiles};
use crate::model::is_unset;
use crate::{ErrorKind, Fault, Result, base64};

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct State {
    version: u32,
    pub inventories: BTreeMap<String, Written>,
}

/// One inventory's files. A pair is listed under its certificate's file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Written {
    pub authorities: BTreeMap<String, AuthorityRecord>,
    pub certificates: BTreeMap<String, CertificateRecord>,
    pub kubeconfigs: BTreeMap<String, ConfigRecord>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AuthorityRecord {
    /// False while its files are being put in place. Until then nothing that it signed is in use.
    pub complete: bool,
}

/// The digests vouch that the two files are a checked pair from that issuer, so no signature need be checked again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CertificateRecord {
    pub certificate: String,
    pub key: String,
    pub issuer: String,
    /// The seconds that were asked for, whatever was granted.
    pub lifetime: u64,
    /// `None` for one that was adopted.
    pub issued: Option<Timestamp>,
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
    /// The service's group and name.
    #[serde(skip_serializing_if = "is_unset")]
    pub service: Option<[String; 2]>,
    #[serde(skip_serializing_if = "is_unset")]
    pub certificate: Option<String>,
}

impl Default for State {
    fn default() -> Self {
        Self { version: VERSION, inventories: BTreeMap::new() }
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
            _ if serde_json::from_slice(bytes).is_ok_and(|it: Versioned| it.version > VERSION) => {
                let fault = Fault::invalid("the state file was written by a later release");
                Err(fault.remedy("upgrade kubeconf").into())
            }
            _ => Err(Fault::new(ErrorKind::Parse, "the state file is damaged")
                .remedy("restore it, or remove it and run `apply --adopt`")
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
            authorities: BTreeMap::new(),
            certificates: BTreeMap::new(),
            kubeconfigs: BTreeMap::new(),
        };
        self.inventories.get(name).unwrap_or(&NOTHING)
    }

    fn stays_in_its_folder(&self) -> bool {
        let is_in = |folder: &str, file: &String| {
            let name = file.strip_prefix(folder);
            name.is_some_and(|name| {
                layout::is_plain_name(name) && name.len() <= layout::LONGEST_NAME
            })
        };
        let [ca, pki] = [layout::CA, layout::PKI].map(|folder| format!("{folder}/"));
        self.inventories.values().all(|written| {
            written.authorities.keys().all(|file| is_in(&ca, file))
                && written.certificates.keys().all(|file| is_in(&pki, file))
                && written.kubeconfigs.keys().all(|file| is_in("", file))
        })
    }
}

impl Written {
    pub fn files(&self) -> impl Iterator<Item = String> {
        let pairs = self.authorities.keys().chain(self.certificates.keys());
        let pairs =
            pairs.map(|file| PairFiles::beside(file)).flat_map(|pair| [pair.key, pair.certificate]);
        pairs.chain(self.kubeconfigs.keys().cloned())
    }

    /// Drops the record that is listed under `file`.
    pub fn forget(&mut self, file: &str) {
        self.authorities.remove(file);
        self.certificates.remove(file);
        self.kubeconfigs.remove(file);
    }
}

/// 144 bits of SHA-256. Only what cannot be guessed, such as a key, may be given to it: the state file is public.
pub(crate) fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&(part.len() as u64).to_be_bytes());
        context.update(part);
    }
    base64::encode(&context.finish().as_ref()[..18])
}
