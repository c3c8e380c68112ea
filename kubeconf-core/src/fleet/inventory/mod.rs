//! An inventory, checked and expanded into the files that it asks for.
//!
//! `parse` reads the `schema`, and `checker` notes each faulty value. `issuers` and `services` hold
//! the rules of those two sections, and `kubeconfigs` makes the list of files from the clusters.

mod ca;
mod checker;
mod issuers;
mod kubeconfigs;
mod parse;
mod schema;
mod services;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use ca::CaSource;
pub(crate) use checker::path_as_text;
pub(crate) use issuers::{Issuer, Signer};
pub(crate) use kubeconfigs::login::{Credential, Login};
pub(crate) use services::absent::{Absence, AbsentService};

use super::output_folder::access::Readers;
use super::output_folder::layout::PairFiles;
use super::output_folder::state::ConfigRecord;
use crate::naming::Names;
use crate::pki::Subject;
use crate::signers::settings::TokenRequest;
use crate::text::yaml;
use crate::text::yaml::{Dialect, Located, Position};
use crate::{Error, Fault, Result, model};

/// The name of an inventory that gives none.
pub(crate) const DEFAULT_NAME: &str = "default";

/// The clusters, services and users of one output folder.
///
/// ```
/// use kubeconf_core::fleet::Inventory;
///
/// let error = Inventory::parse("version: 1\ncluster: {}", "/etc/kubeconf").unwrap_err();
/// assert_eq!(error.to_string(), r#"line 2: the key "cluster" is unknown; did you mean "clusters"?"#);
/// ```
#[derive(Debug, Default)]
pub struct Inventory {
    pub(crate) name: String,
    pub(crate) output_dir: Option<PathBuf>,
    /// Sorted by name.
    pub(crate) issuers: Vec<Issuer>,
    pub(crate) clusters: Vec<Cluster>,
    pub(crate) identities: Vec<Identity>,
    pub(crate) configs: Vec<ConfigFile>,
    /// What has `ensure: absent`, by its key in `services` and its service's name.
    pub(crate) absent: BTreeMap<[String; 2], AbsentService>,
    /// The keys of `services` that apply to each cluster's name and alias.
    pub(crate) service_keys: HashMap<String, Vec<String>>,
    /// Where each owner and Unix group is first named.
    pub(crate) owners: BTreeMap<Arc<str>, Position>,
    pub(crate) groups: BTreeMap<Arc<str>, Position>,
    pub(crate) warnings: Vec<String>,
    /// The text, which may hold tokens, for the keys of faults that are found later.
    source: model::SecretData,
}

#[derive(Debug)]
pub(crate) struct Cluster {
    pub name: Located<String>,
    /// Its entry in a kubeconfig, without the CA.
    pub entry: model::Cluster,
    /// What vouches for the server: the system's CAs if it is empty, and the issuer's if `None`.
    pub ca: Option<Vec<CaSource>>,
    pub issuer: Option<usize>,
    /// True also when the issuer named is unknown.
    names_issuer: bool,
    pub has_files: bool,
    pub has_file_by_path: bool,
    has_embedding_file: bool,
}

impl Cluster {
    /// Whether a file holds a copy of the CAs. A kubeconfig can refer to one file of them at most.
    pub fn embeds_ca(&self) -> bool {
        self.has_embedding_file || !matches!(self.ca.as_deref(), Some([CaSource::File(_)]))
    }
}

/// A certificate or token to keep valid.
#[derive(Debug)]
pub(crate) struct Identity {
    pub issuer: usize,
    pub subject: Subject,
    /// The user's own lifetime, or else the issuer's.
    pub lifetime: Duration,
    pub renew_before: Duration,
    /// Set if it has a token, in place of a certificate and key.
    pub token: Option<TokenRequest>,
    pub files: PairFiles,
    pub readers: Readers,
    /// Whether any kubeconfig refers to the two files.
    pub by_path: bool,
    pub position: Position,
}

impl Identity {
    /// What messages call its credential.
    pub fn kind(&self) -> &'static str {
        if self.token.is_some() { "token" } else { "certificate" }
    }

    /// The user as the cluster knows it and, for a token, as the inventory writes it.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [self.subject.user.as_str()].into_iter().chain(self.token.as_ref().map(TokenRequest::name))
    }
}

/// A kubeconfig to keep up to date.
#[derive(Debug)]
pub(crate) struct ConfigFile {
    pub file: String,
    pub cluster: usize,
    /// The server to use in place of the cluster's.
    pub server: Option<String>,
    pub names: Names,
    pub login: Arc<Login>,
    pub identity: Option<usize>,
    pub record: ConfigRecord,
}

/// A file that the inventory names and does not write.
pub(crate) struct Input<'a> {
    pub path: &'a Located<PathBuf>,
    pub kind: InputKind,
    /// False for a file that is only referred to, which need not exist yet.
    pub is_needed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InputKind {
    Ca,
    Certificate,
    Key,
}

impl Inventory {
    /// The folder that `output_dir` names.
    pub fn output_dir(&self) -> Option<&Path> {
        self.output_dir.as_deref()
    }

    /// Gives their keys to the faults of `error` that are about a value of the inventory.
    pub(crate) fn add_keys(&self, error: Error) -> Error {
        let mut faults = Vec::from_iter(error);
        yaml::add_keys(self.source.expose(), Dialect::Settings, &mut faults);
        Error::check(faults).expect_err("an error has a fault")
    }

    /// Every file that belongs in the output folder.
    pub(crate) fn files(&self) -> impl Iterator<Item = &str> {
        let authorities = self.issuers.iter().filter_map(Issuer::created_files);
        let pairs = authorities.chain(self.identities.iter().map(|identity| &identity.files));
        pairs.flat_map(PairFiles::all).chain(self.configs.iter().map(|config| config.file.as_str()))
    }

    /// The paths of [`inputs`](Self::inputs), and of the files that remote signers read.
    pub(crate) fn named_paths(&self) -> HashSet<&Path> {
        let inputs = self.inputs().map(|input| input.path.as_path());
        inputs.chain(self.issuers.iter().flat_map(Issuer::signer_files)).collect()
    }

    /// Every CA, certificate and key of someone else's that is named, with repeats.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = Input<'_>> {
        let mut inputs = Vec::new();
        let mut add = |path, kind, is_needed| inputs.push(Input { path, kind, is_needed });
        for issuer in &self.issuers {
            if let Signer::Local([certificate, key]) = &issuer.signer {
                add(certificate, InputKind::Ca, true);
                add(key, InputKind::Key, true);
            } else if let Signer::Remote { ca, .. } = &issuer.signer {
                for path in ca.iter().filter_map(CaSource::path) {
                    add(path, InputKind::Ca, true);
                }
            }
        }
        for cluster in self.clusters.iter().filter(|cluster| cluster.has_files) {
            for path in cluster.ca.iter().flatten().filter_map(CaSource::path) {
                add(path, InputKind::Ca, cluster.embeds_ca());
            }
        }
        for config in &self.configs {
            if let Credential::Files([certificate, key]) = &config.login.credential {
                add(certificate, InputKind::Certificate, config.login.embed);
                add(key, InputKind::Key, config.login.embed);
            }
        }
        inputs.into_iter()
    }
}

/// Fails with `faults` in the order of their lines. One mistake can cause the same fault on every cluster.
pub(crate) fn check_in_order(mut faults: Vec<Fault>) -> Result<()> {
    faults.sort_by(|a, b| (&a.location, &a.message).cmp(&(&b.location, &b.message)));
    faults.dedup();
    Error::check(faults)
}
