//! What each file should hold, and who should own it.

use std::path::Path;

use super::access::{Access, Readers};
use super::inventory::{ConfigFile, Credential, Trust};
use super::plan::Write;
use super::renewal::Verdict;
use super::seal;
use super::survey::Survey;
use crate::Kubeconfig;
use crate::login::{Pair, embedding, referring};
use crate::model::User;
use crate::model::redact::DATA_OMITTED;

/// A file of the inventory: a part of the issuer, identity or kubeconfig with this index.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Target {
    Authority(usize, Part),
    Identity(usize, Part),
    Config(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Key,
    Certificate,
}

impl Survey<'_> {
    /// What `write` puts on disk.
    pub fn output(&self, write: &Write<'_>) -> (Vec<u8>, Access) {
        let Write { file, target, .. } = *write;
        match (write.repair, target) {
            (Some(access), _) => (self.observed.contents(file).unwrap_or_default().into(), access),
            (_, Target::Config(_)) => {
                (seal::sealed(self.contents(target, file)), self.access(target))
            }
            _ => (self.contents(target, file), self.access(target)),
        }
    }

    /// The file's contents, but for a seal. A key or certificate that is yet to be made has a placeholder.
    pub fn contents(&self, target: Target, file: &str) -> Vec<u8> {
        match target {
            Target::Config(index) => {
                self.kubeconfig(&self.inventory.configs[index]).to_yaml().into_bytes()
            }
            Target::Identity(index, Part::Key) => self.pair(index).key.expose().into(),
            Target::Identity(index, Part::Certificate) => self.pair(index).certificate.into(),
            Target::Authority(index, part) => match (self.observed.contents(file), part) {
                (Some(contents), _) if !self.created.contains(&index) => contents.into(),
                (_, Part::Certificate) => self.authority_pem(index),
                (_, Part::Key) => match &self.sources.cas[index].authority {
                    Some(authority) => authority.key().to_pem().expose().into(),
                    None => DATA_OMITTED.into(),
                },
            },
        }
    }

    pub fn access(&self, target: Target) -> Access {
        let Self { inventory, observed, .. } = self;
        let readers = match target {
            Target::Authority(_, Part::Key) => &Readers::PRIVATE,
            Target::Authority(_, Part::Certificate) => &Readers::PUBLIC,
            // Anyone who once read a key that is kept could go on using it with a public certificate.
            Target::Identity(index, _) => &inventory.identities[index].readers,
            Target::Config(index) => &inventory.configs[index].login.readers,
        };
        let (user, group) = observed.caller;
        let Readers { owner, group: named_group, mode } = readers;
        if self.options.no_owner {
            return Access { owner: owner.is_none().then_some(user), group: None, mode: *mode };
        }
        Access {
            owner: Some(owner.as_ref().map_or(user, |name| observed.owners[name])),
            // Some systems give a new file its folder's group, which matters only if that group can read it.
            group: match named_group {
                Some(name) => Some(observed.groups[name]),
                None => (mode & 0o060 != 0).then_some(group),
            },
            mode: *mode,
        }
    }

    fn kubeconfig(&self, config: &ConfigFile) -> Kubeconfig {
        let inventory = self.inventory;
        let (source, embed) = (&inventory.clusters[config.cluster], config.login.embed);
        let mut cluster = source.entry.clone();
        if let Some(server) = &config.server {
            cluster.server.clone_from(server);
        }
        match &source.trust {
            Trust::System => {}
            Trust::File(path) if embed => {
                cluster.certificate_authority_data = self.sources.trusted[&path.value].clone()
            }
            Trust::File(path) => cluster.certificate_authority = path.to_string_lossy().into(),
            Trust::Created(issuer) if embed => {
                cluster.certificate_authority_data = self.authority_pem(*issuer).into()
            }
            Trust::Created(issuer) => {
                let files = inventory.issuers[*issuer].created_files();
                cluster.certificate_authority =
                    files.map(|files| self.reference(&files.certificate)).unwrap_or_default();
            }
        }
        let user = match (&config.login.credential, config.identity) {
            (Credential::Given(user), _) => User::clone(user),
            (Credential::Files(paths), _) if embed => {
                embedding(self.sources.pairs[&paths.clone().map(|path| path.value)].clone())
            }
            (Credential::Files(paths), _) => {
                referring(paths.each_ref().map(|path| path.to_string_lossy().into()))
            }
            (Credential::Issued, Some(index)) if embed => embedding(self.pair(index)),
            (Credential::Issued, Some(index)) => {
                let files = &inventory.identities[index].files;
                referring([&files.certificate, &files.key].map(|file| self.reference(file)))
            }
            (Credential::Issued, None) => unreachable!("a cluster without an issuer is refused"),
        };
        config.names.kubeconfig(cluster, user, &config.record.namespace)
    }

    fn pair(&self, identity: usize) -> Pair {
        match &self.verdicts[identity] {
            Verdict::Keep { pair, .. } => pair.clone(),
            Verdict::Issue(_) => {
                Pair { certificate: DATA_OMITTED.into(), key: DATA_OMITTED.into() }
            }
        }
    }

    fn authority_pem(&self, issuer: usize) -> Vec<u8> {
        let authority = self.sources.cas[issuer].authority.as_ref();
        authority.map_or(DATA_OMITTED.into(), |authority| authority.certificate().to_pem().into())
    }

    /// An absolute path survives copying or linking the kubeconfig. A relative one also
    /// works, and is all that YAML can hold of a folder whose name is not UTF-8.
    fn reference(&self, file: &str) -> String {
        Path::to_str(&self.observed.folder.join(file)).unwrap_or(file).into()
    }
}
