//! The entries on disk that a target came from, so that a client can follow their renewal.

use std::collections::HashMap;
use std::ffi::OsString;
use std::hash::BuildHasher;
use std::path::Path;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::selection::{Selected, Selection};
use super::server::Server;
use crate::loading::{Authentication, Loaded, Overrides, Pem, Source, Target};
use crate::model::redact::Redact;
use crate::model::{Cluster, Entry, User};
use crate::{Fault, FaultCode, Kubeconfig, Secret};

const CREDENTIAL_KEYS: [&str; 6] = [
    "client-certificate",
    "client-certificate-data",
    "client-key",
    "client-key-data",
    "token",
    "tokenFile",
];
const TRUST_KEYS: [&str; 3] =
    ["certificate-authority", "certificate-authority-data", "insecure-skip-tls-verify"];

/// Where the entries are, and what they said when the target was resolved.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entries {
    is_trusted: bool,
    /// Absent unless it chose the cluster.
    context: Option<Place>,
    cluster: Option<Place>,
    /// Absent unless its certificate or token is the one in use.
    user: Option<Place>,
    follows_ca: bool,
    /// The cluster's own, whatever has overridden it.
    server: Secret,
    impersonation: Digest,
    /// Of the target's fields, which are public. What a program puts there is not ours to replace.
    credential: Digest,
    trust: Digest,
}

#[derive(Clone, Serialize, Deserialize)]
struct Place {
    file: OsString,
    name: String,
}

type Digest = u64;

impl Place {
    fn of<T: Entry>(selected: &Selected<'_, T>) -> Option<Self> {
        Some(Self { file: selected.entry?.origin().file()?.into(), name: selected.name.clone() })
    }
}

impl Entries {
    pub(crate) fn of(target: &Target, selection: &Selection<'_>, is_trusted: bool) -> Self {
        let is_in_file = |keys: &[&str]| {
            keys.iter()
                .all(|key| matches!(target.trace.source(key), Source::File(_) | Source::Default))
        };
        let has_user = has_fixed_login(target) && is_in_file(&CREDENTIAL_KEYS);
        Self {
            is_trusted,
            context: Place::of(&selection.context).filter(|_| is_in_file(&["cluster"])),
            cluster: Place::of(&selection.cluster),
            user: Place::of(&selection.user).filter(|_| has_user),
            follows_ca: is_in_file(&TRUST_KEYS),
            server: selection.cluster.entry.map_or("", |cluster| &cluster.server).into(),
            impersonation: selection.user.entry.map_or(0, impersonation_digest),
            credential: credential_digest(target),
            trust: trust_digest(target),
        }
    }

    /// Those that still give `target` its credential or its CA.
    pub(crate) fn behind(target: &Target) -> Option<Self> {
        let mut entries = target.entries.as_deref()?.clone();
        entries.user.take_if(|_| entries.credential != credential_digest(target));
        entries.follows_ca &= entries.cluster.is_some() && entries.trust == trust_digest(target);
        (entries.user.is_some() || entries.follows_ca).then_some(entries)
    }

    pub(crate) fn has_credential(&self) -> bool {
        self.user.is_some()
    }

    /// `target` with the credential and CA that the entries have now. `None` while they are missing
    /// or unusable. A CA is never given up for the system's, or for no check at all.
    ///
    /// # Errors
    /// If they now have another server, impersonation or kind of login.
    pub(crate) fn read_again(&self, target: &Target) -> Result<Option<Target>, Fault> {
        let files = self.read_files(target);
        let mut loaded = Loaded::new(target.environment.clone(), self.is_trusted);
        let mut overrides = Overrides::new().server(&target.server);
        if let Some(place) = &self.cluster {
            let Some(cluster) = self.cluster_in(place, &files) else { return Ok(None) };
            let identity = |server| Server::parse(server).ok().map(|server| server.identity());
            if identity(&cluster.server) != identity(self.server.expose()) {
                let server = cluster.clone().redacted().server;
                return Err(changed(
                    Some(place),
                    &format!("the kubeconfig now has another server, {server}"),
                ));
            } else if self.follows_ca {
                loaded.config.clusters.insert(place.name.clone(), cluster.clone());
                overrides = overrides.cluster(&place.name);
            }
        }
        if let Some(place) = &self.user {
            let user = files.get(&place.file).and_then(|config| config.users.get(&place.name));
            let Some(user) = user else { return Ok(None) };
            if impersonation_digest(user) != self.impersonation {
                return Err(changed(
                    Some(place),
                    "the kubeconfig's user now has another impersonation",
                ));
            }
            loaded.config.users.insert(place.name.clone(), user.clone());
            overrides = overrides.user(&place.name);
        }
        let Ok(current) = loaded.resolve(&overrides) else { return Ok(None) };

        let mut renewed = target.clone();
        if let Some(place) = &self.user {
            if !has_fixed_login(&current) {
                return Err(changed(
                    Some(place),
                    "the kubeconfig's user no longer has a certificate or token",
                ));
            }
            renewed.client_certificate = current.client_certificate;
            renewed.authentication = current.authentication;
        }
        renewed.certificate_authority =
            current.certificate_authority.or(renewed.certificate_authority);
        Ok(Some(renewed))
    }

    /// The fault for a credential in the file that is provably another's.
    pub(crate) fn another_identity(&self) -> Fault {
        changed(self.user.as_ref(), "the kubeconfig's credential is now for another identity")
    }

    fn read_files(&self, target: &Target) -> HashMap<&OsString, Kubeconfig> {
        let mut files = HashMap::new();
        for Place { file, .. } in [&self.context, &self.cluster, &self.user].into_iter().flatten() {
            let path = Path::new(file);
            if !files.contains_key(file)
                && target.can_read_again(path)
                && let Ok(bytes) = target.environment.read(path)
                && let Ok(config) = Kubeconfig::parse_file(path, &bytes)
            {
                files.insert(file, config);
            }
        }
        files
    }

    /// The cluster that the context names now, since that is the one that its user is for.
    fn cluster_in<'a>(
        &self,
        place: &Place,
        files: &'a HashMap<&OsString, Kubeconfig>,
    ) -> Option<&'a Cluster> {
        let context = self
            .context
            .as_ref()
            .and_then(|context| files.get(&context.file)?.contexts.get(&context.name));
        files
            .get(&place.file)?
            .clusters
            .get(context.map_or(&place.name, |context| &context.cluster))
    }
}

fn changed(place: Option<&Place>, change: &str) -> Fault {
    let fault = Fault::new(FaultCode::ChangedMeanwhile, change)
        .remedy("load the file again, if that is what you want");
    match place {
        Some(place) => fault.at(Path::new(&place.file)),
        None => fault,
    }
}

/// Plugins and oidc logins renew themselves.
fn has_fixed_login(target: &Target) -> bool {
    match target.authentication {
        None => target.client_certificate.is_some(),
        Some(Authentication::Token { .. }) => true,
        Some(_) => false,
    }
}

fn credential_digest(target: &Target) -> Digest {
    let pair = target.client_certificate.as_ref();
    let pair = pair.map(|pair| [pem_bytes(&pair.certificate), pem_bytes(&pair.key)]);
    let token = match &target.authentication {
        Some(Authentication::Token { token, file }) => Some((token.expose(), file)),
        _ => None,
    };
    FxBuildHasher.hash_one((has_fixed_login(target), pair, token))
}

fn trust_digest(target: &Target) -> Digest {
    let ca = target.certificate_authority.as_ref().map(pem_bytes);
    FxBuildHasher.hash_one((ca, target.insecure_skip_tls_verify))
}

fn impersonation_digest(user: &User) -> Digest {
    FxBuildHasher.hash_one((&user.as_user, &user.as_uid, &user.as_groups, &user.as_user_extra))
}

fn pem_bytes(pem: &Pem) -> &[u8] {
    match pem {
        Pem::File(file) => file.as_os_str().as_encoded_bytes(),
        Pem::Data(data) => data.expose(),
    }
}
