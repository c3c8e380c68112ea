//! Gives each path, entry name and certificate to one identity, and settles who may read each key.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::login::Credential;
use crate::fleet::inventory::checker::Checker;
use crate::fleet::inventory::{ConfigFile, Identity, Inventory, Signer};
use crate::fleet::output_folder::access::Readers;
use crate::fleet::output_folder::layout;
use crate::fleet::output_folder::layout::PairFiles;
use crate::pki::Subject;
use crate::text::yaml::Position;
use crate::{Fault, FaultCode};

#[derive(Default)]
pub(crate) struct Claims {
    /// Where each file is asked for.
    files: HashMap<String, Position>,
    /// The first kubeconfig with each context, and with each user entry.
    contexts: HashMap<String, usize>,
    users: HashMap<String, usize>,
    /// The identity in each certificate file.
    identities: HashMap<String, usize>,
}

impl Claims {
    pub fn add(
        &mut self,
        mut config: ConfigFile,
        subject: &Subject,
        inventory: &mut Inventory,
        check: &mut Checker<'_>,
    ) {
        let cluster = &inventory.clusters[config.cluster];
        let server = config.server.as_ref().unwrap_or(&cluster.entry.server);
        let has_login = [server, &cluster.entry.proxy_url].iter().any(|url| url.contains('@'));
        if has_login && config.login.readers.includes_everyone() {
            let cause =
                "the cluster's URL holds a password, and this user's mode is world-readable";
            check.refuse(config.login.position, cause, "use a mode such as \"0640\"");
        }
        if !self.file(&config.file, config.login.position, check) {
            return;
        }
        if matches!(config.login.credential, Credential::Issued(())) {
            config.identity = self.identity(&config, subject, inventory, check);
            let identity = config.identity.map(|index| &inventory.identities[index]);
            config.record.certificate = identity.map(|identity| identity.files.certificate.clone());
        }
        // Node components share a context's name by design, and are never merged.
        if !config.record.stem.is_empty() {
            self.entry_names(&config, &inventory.configs, check);
        }
        let cluster = &mut inventory.clusters[config.cluster];
        cluster.has_files = true;
        cluster.has_embedding_file |= config.login.embed;
        cluster.has_file_by_path |= !config.login.embed;
        inventory.configs.push(config);
    }

    /// Claims the files of created CAs, and notes keys that some readers of their kubeconfigs cannot read.
    pub fn finish(mut self, inventory: &mut Inventory, check: &mut Checker<'_>) {
        for issuer in &inventory.issuers {
            for file in issuer.created_files().iter().flat_map(|files| files.all()) {
                self.file(file, issuer.position, check);
            }
        }
        for config in inventory.configs.iter().filter(|config| !config.login.embed) {
            if let Some(identity) = config.identity.map(|index| &inventory.identities[index])
                && config.login.readers.mode & !identity.readers.mode & 0o040 != 0
            {
                check.warnings.push(format!(
                    "the Unix group of {} cannot read its key {}, which a more private kubeconfig uses too",
                    config.file, identity.files.key
                ));
            }
        }
    }

    fn file(&mut self, file: &str, position: Position, check: &mut Checker<'_>) -> bool {
        if layout::split(file).1.len() > layout::LONGEST_NAME {
            let cause =
                format!("the file name {file:?} is longer than {} bytes", layout::LONGEST_NAME);
            check.refuse(position, cause, "shorten the names in it");
            return false;
        }
        // The usual file system there ignores case.
        let key = if cfg!(target_os = "macos") { file.to_lowercase() } else { file.into() };
        let other = self.files.insert(key, position);
        other.inspect(|other| clash(&format!("the path {file}"), position, *other, check)).is_none()
    }

    fn entry_names(
        &mut self,
        config: &ConfigFile,
        earlier: &[ConfigFile],
        check: &mut Checker<'_>,
    ) {
        let first = |known: &mut HashMap<String, usize>, name: &str| {
            earlier.get(*known.entry(name.into()).or_insert(earlier.len()))
        };
        let (names, position) = (&config.names, config.login.position);
        if let Some(other) = first(&mut self.contexts, names.context())
            && (other.names != *names || other.record.namespace != config.record.namespace)
        {
            clash(
                &format!("the context name {}", names.context()),
                position,
                other.login.position,
                check,
            );
        } else if let Some(other) = first(&mut self.users, names.user())
            && (other.identity != config.identity || !other.login.is_like(&config.login))
        {
            clash(
                &format!("the user entry name {}", names.user()),
                position,
                other.login.position,
                check,
            );
        }
    }

    fn identity(
        &mut self,
        config: &ConfigFile,
        subject: &Subject,
        inventory: &mut Inventory,
        check: &mut Checker<'_>,
    ) -> Option<usize> {
        let cluster = &inventory.clusters[config.cluster];
        if !cluster.names_issuer {
            let cause =
                format!("the cluster {:?} has no issuer for its certificates", cluster.name.value);
            check.missing(cluster.name.position(), cause, "add `issuer`, naming one of `issuers`");
        }
        let issuer = cluster.issuer?;
        let (position, by_path) = (config.login.position, !config.login.embed);
        let readers = config.login.readers.without_others();
        let lifetime = config.login.lifetime.unwrap_or(inventory.issuers[issuer].lifetime);
        let token = match &mut inventory.issuers[issuer].signer {
            Signer::Tokens(api) => {
                Some(check.token_request(api, cluster, config, &subject.user, lifetime)?)
            }
            _ => None,
        };
        // A ServiceAccount's groups are the cluster's to give.
        let account = token.as_ref().map(|token| Subject { user: token.user(), groups: vec![] });
        let (subject, name) =
            (account.as_ref().unwrap_or(subject), &inventory.issuers[issuer].name);
        let files = match &token {
            Some(token) => PairFiles::of_token(name, token.namespace(), token.name()),
            None => PairFiles::of_user(name, &subject.user),
        };
        let index = match self.identities.entry(files.certificate.clone()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => {
                let index = *slot.insert(inventory.identities.len());
                files.all().all(|file| self.file(file, position, check));
                let subject = subject.clone();
                inventory.identities.push(Identity {
                    issuer,
                    subject,
                    lifetime,
                    renew_before: inventory.issuers[issuer].renew_before_for(lifetime),
                    token,
                    files,
                    readers,
                    by_path,
                    position,
                });
                return Some(index);
            }
        };
        let known = &mut inventory.identities[index];
        if known.issuer != issuer || known.subject.user != subject.user {
            clash(&format!("the path {}", files.certificate), position, known.position, check);
        } else if known.subject != *subject || known.lifetime != lifetime {
            let what = if known.lifetime == lifetime { "groups" } else { "lifetimes" };
            let cause = format!(
                "two identities would share the path {} with different {what}{}",
                files.certificate,
                on_lines(known.position, position)
            );
            let remedy = "an issuer gives a user one certificate, so make them agree or rename one";
            check.note(FaultCode::NameTaken, position.max(known.position), cause, remedy);
        }
        // Kubeconfigs that refer to the key decide who reads it; those that embed it have their own copy.
        match (known.by_path, by_path, known.readers.shared_with(&readers)) {
            (true, false, _) => {}
            (false, true, _) => {
                (known.readers, known.by_path, known.position) = (readers, true, position)
            }
            (_, _, Some(shared)) => known.readers = shared,
            (false, false, None) => known.readers = Readers::PRIVATE,
            (true, true, None) => check.refuse(
                position,
                format!(
                    "the key {} is wanted by path with two different owners or groups{}",
                    files.key,
                    on_lines(known.position, position)
                ),
                "give both the same owner and group, or set `embed: true`",
            ),
        }
        Some(index)
    }
}

/// Nothing for a single line, which the fault's place gives.
fn on_lines(a: Position, b: Position) -> String {
    let (a, b) = (a.line, b.line);
    if a == b { String::new() } else { format!(", on lines {} and {}", a.min(b), a.max(b)) }
}

fn clash(what: &str, position: Position, other: Position, check: &mut Checker<'_>) {
    let cause = format!("two identities would share {what}{}", on_lines(position, other));
    let fault = Fault::new(FaultCode::NameTaken, cause).about(position.max(other));
    check.faults.push(fault.remedy("rename one of the users, kubeconfigs or clusters"));
}
