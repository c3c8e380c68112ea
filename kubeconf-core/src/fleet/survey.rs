//! An inventory held against what was observed: whose files are there, and which certificates can stay.

use std::collections::HashMap;
use std::path::PathBuf;

use jiff::Timestamp;

use super::inventory::{ConfigFile, check_in_order};
use super::observed::Found;
use super::parallel::in_parallel;
use super::renewal::{Case, Verdict};
use super::sources::Sources;
use super::state::Written;
use super::{Inventory, Observed, Options, layout};
use crate::model::User;
use crate::pki::Chain;
use crate::{ErrorKind, Fault, Result};

/// How many files a fault about many of them names.
const FILES_NAMED: usize = 5;

pub(crate) struct Survey<'a> {
    pub inventory: &'a Inventory,
    pub observed: &'a Observed,
    pub options: &'a Options,
    pub now: Timestamp,
    pub sources: Sources,
    /// One for each identity.
    pub verdicts: Vec<Verdict>,
    /// The issuers whose CA this run has made.
    pub created: Vec<usize>,
    /// The name of the inventory that wrote each file. A created CA is everyone's.
    writers: HashMap<String, &'a str>,
}

impl<'a> Survey<'a> {
    /// `faults` are those already found in the inventory, to be reported with any found here.
    pub fn new(
        inventory: &'a Inventory,
        mut faults: Vec<Fault>,
        observed: &'a Observed,
        options: &'a Options,
        now: Timestamp,
    ) -> Result<Self> {
        let sources = Sources::load(inventory, observed, options, now);
        let sources = sources.map_err(|found| faults.extend(found)).ok();
        check_in_order(faults)?;
        let mut writers = HashMap::new();
        for (name, written) in &observed.state.inventories {
            writers.extend(written.files().map(|file| {
                let is_shared = layout::split(&file).0 == layout::CA;
                (file, if is_shared { inventory.name.as_str() } else { name })
            }));
        }
        let sources = sources.expect("without faults there are sources");
        let mut survey = Self {
            inventory,
            observed,
            options,
            now,
            sources,
            verdicts: vec![],
            created: vec![],
            writers,
        };
        check_in_order(survey.files_in_the_way())?;
        survey.judge_certificates()?;
        Ok(survey)
    }

    pub fn written(&self) -> &'a Written {
        self.observed.state.of(&self.inventory.name)
    }

    pub fn is_ours(&self, file: &str) -> bool {
        self.writers.get(file).is_some_and(|writer| *writer == self.inventory.name)
    }

    pub fn is_to_create(&self, issuer: usize) -> bool {
        self.inventory.issuers[issuer].created_files().is_some()
            && self.sources.cas[issuer].authority.is_none()
    }

    fn files_in_the_way(&self) -> Vec<Fault> {
        let mut faults = Vec::new();
        let mut by_writer = HashMap::<Option<&str>, Vec<&str>>::new();
        for file in self.inventory.files() {
            let (found, writer) = (self.observed.files.get(file), self.writers.get(file).copied());
            if let Some(Found::Unreadable(fault)) = found {
                faults.push(Fault::clone(fault).at(&*self.observed.folder));
            } else if let Some(Found::Folder) = found {
                faults.push(self.conflict(
                    "there is a folder in place of",
                    &[file],
                    "move it away",
                ));
            } else if !self.options.adopt
                && !self.is_ours(file)
                && (found.is_some() || writer.is_some())
            {
                by_writer.entry(writer).or_default().push(file);
            }
        }
        faults.extend(by_writer.into_iter().map(|(writer, files)| match writer {
            None => self.conflict(
                "kubeconf did not write",
                &files,
                "move them away, or pass --adopt to take them over",
            ),
            Some(writer) => self.conflict(
                &format!("the inventory named {writer:?} wrote"),
                &files,
                "use other names for clusters and issuers, or pass --adopt to take them over",
            ),
        }));
        faults
    }

    fn conflict(&self, cause: &str, files: &[&str], remedy: &str) -> Fault {
        let mut named = files[..files.len().min(FILES_NAMED)].join(", ");
        if files.len() > FILES_NAMED {
            named += &format!(" and {} more files", files.len() - FILES_NAMED);
        }
        Fault::new(ErrorKind::Conflict, format!("{cause} {named}"))
            .at(&*self.observed.folder)
            .remedy(remedy)
    }

    fn judge_certificates(&mut self) -> Result<()> {
        let Self { inventory, observed, .. } = *self;
        // Other tools keep certificates in their kubeconfigs, or elsewhere, and not in our pki/.
        let adopted = inventory.configs.iter().filter(|config| !self.is_ours(&config.file));
        let held: Vec<_> = adopted
            .filter_map(|config| Some((config, config.identity?, self.held_by(config)?)))
            .collect();
        let mut from_other_cas = Vec::new();
        let mut check_ca = |file: &'a str, identity: usize, pem: Option<&[u8]>| {
            let ca = &self.sources.cas[inventory.identities[identity].issuer];
            if pem.and_then(|pem| ca.signed(&Chain::parse(pem).ok()?)) == Some(false) {
                from_other_cas.push(file);
            }
        };
        let mut spares = HashMap::new();
        for (config, identity, [certificate, key]) in &held {
            check_ca(&config.file, *identity, certificate.as_deref());
            if let (Some(certificate), Some(key)) = (certificate, key) {
                spares.entry(*identity).or_insert([&certificate[..], key]);
            }
        }
        let cases = inventory.identities.iter().enumerate().map(|(index, identity)| {
            let file = &identity.files.certificate;
            let record = self.written().certificates.get(file);
            let mut pair = [file, &identity.files.key].map(|file| observed.contents(file));
            if record.is_none() {
                check_ca(file, index, pair[0]);
                // Puppet's kubeconfigs can use a copy of the certificate that has its chain too.
                let own = pair[0].unwrap_or_default().trim_ascii_end();
                let spare = spares.get(&index).filter(|[spare, _]| spare.starts_with(own));
                pair = spare.map_or(pair, |spare| spare.map(Some));
            }
            let ([certificate, key], rotate_keys) = (pair, self.options.rotate_keys);
            let (issuer, ca) =
                (&inventory.issuers[identity.issuer], &self.sources.cas[identity.issuer]);
            Case { identity, issuer, ca, certificate, key, record, rotate_keys, now: self.now }
        });
        self.verdicts = in_parallel(&Vec::from_iter(cases), Case::verdict);
        if from_other_cas.is_empty() || self.options.rotate_keys {
            return Ok(());
        }
        let cause = "a CA other than the inventory's issued the certificates in";
        let remedy = "name that CA as the issuer, since a CA that kubeconf has just created is trusted by no cluster; \
                      or pass --rotate-keys too, to replace them anyway";
        Err(self.conflict(cause, &from_other_cas, remedy).into())
    }

    /// The certificate and key of someone else's kubeconfig that is where `config` belongs.
    fn held_by(&self, config: &ConfigFile) -> Option<[Option<Vec<u8>>; 2]> {
        let user = current_user(self.observed, &config.file)?;
        let [certificate, key] = pair_paths(&user);
        let bytes = |data: &[u8], path: Option<PathBuf>| match path {
            Some(path) if data.is_empty() => self.observed.input(&path).ok().map(Vec::from),
            _ => (!data.is_empty()).then(|| data.into()),
        };
        Some([
            bytes(&user.client_certificate_data, certificate),
            bytes(user.client_key_data.expose(), key),
        ])
    }
}

/// The user that the kubeconfig now at `file` logs in as.
pub(crate) fn current_user(observed: &Observed, file: &str) -> Option<User> {
    let mut config = observed.kubeconfig(file)?;
    match config.contexts.get(&config.current_context) {
        Some(context) if config.users.contains_key(&context.user) => {
            config.users.remove(&context.user)
        }
        _ => config.users.into_values().next(),
    }
}

/// The certificate and key files that `user` refers to.
pub(crate) fn pair_paths(user: &User) -> [Option<PathBuf>; 2] {
    [&user.client_certificate, &user.client_key]
        .map(|path| (!path.is_empty()).then(|| user.origin.resolve_path(path)))
}
