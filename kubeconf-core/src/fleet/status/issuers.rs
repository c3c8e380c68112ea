//! What a status needs of an inventory's issuers: their CAs, and the credentials that `apply` shows them.

use std::path::Path;

use super::Expiry;
use super::ExpiryKind::{Certificate, Key, Kubeconfig, Token};
use super::ExpiryState::{Damaged, Missing};
use super::inspect::{Inspector, entry};
use crate::fleet::inventory::{CaSource, Issuer, Signer};
use crate::pki;
use crate::signers::settings::{Service, VaultLogin};

/// The CAs that `issuer` may sign with. There are none unless all are known.
pub(super) fn cas(
    issuer: &Issuer,
    folder: &Path,
    inspector: &Inspector<'_>,
) -> Vec<pki::Certificate> {
    let read = |path: &Path| pki::Certificate::parse_all(inspector.read(path).ok()?).ok();
    let found = match &issuer.signer {
        Signer::Local([certificate, _]) => read(certificate),
        Signer::Created(files) => read(&folder.join(&files.certificate)),
        Signer::Remote { ca, .. } => {
            let each = ca.iter().map(|source| match source {
                CaSource::File(path) => read(path),
                CaSource::Inline(certificates) => Some(certificates.value.clone()),
            });
            each.collect::<Option<Vec<_>>>().map(|each| each.concat())
        }
        Signer::Tokens(_) => None,
    };
    found.unwrap_or_default()
}

/// The rows of what `apply` needs to have `issuer` sign. When that fails, renewals stop.
pub(super) fn credentials(
    issuer: &Issuer,
    folder: &Path,
    inspector: &Inspector<'_>,
) -> Vec<Expiry> {
    let mut rows = match (&issuer.signer, issuer.kubeconfig()) {
        (_, Some((path, context))) => of_context(path, context, inspector),
        (Signer::Remote { remote, .. }, None) => of_service(&remote.service, inspector),
        (Signer::Local([_, key]), None) => missing_key(key, inspector),
        (Signer::Created(files), None) => missing_key(&folder.join(&files.key), inspector),
        (Signer::Tokens(_), None) => vec![],
    };
    for row in &mut rows {
        let purpose = format!("the issuer {:?} needs it", issuer.name);
        row.reason = Some(match &row.reason {
            Some(reason) => format!("{reason}; {purpose}"),
            None => purpose,
        });
    }
    rows
}

/// A monitor need not be allowed to read a CA's key, so only its absence counts.
fn missing_key(path: &Path, inspector: &Inspector<'_>) -> Vec<Expiry> {
    let failed = inspector.contents(Expiry::new(path, Key)).err();
    Vec::from_iter(failed.filter(|row| row.state == Missing).map(|row| *row))
}

/// The file may be someone's own kubeconfig, whose other contexts are no concern of the inventory.
fn of_context(path: &Path, context: Option<&String>, inspector: &Inspector<'_>) -> Vec<Expiry> {
    let config = match Inspector::parse(path, inspector.read(path)) {
        Ok(config) => config,
        Err(row) => return vec![*row],
    };
    let name = context.filter(|name| !name.is_empty()).unwrap_or(&config.current_context);
    let whole = Expiry::new(path, Kubeconfig);
    let Some(context) = config.contexts.get(name) else {
        return vec![whole.because(Damaged, "it lacks the context to use")];
    };
    let lacks_user = !context.user.is_empty() && !config.users.contains_key(&context.user);
    let Some(cluster) = config.clusters.get(&context.cluster).filter(|_| !lacks_user) else {
        return vec![whole.because(Damaged, "it lacks its context's cluster or user")];
    };
    let mut rows = inspector.cluster(entry(path, &context.cluster, &cluster.origin), cluster);
    rows.push(inspector.login(path, &config, &context.user));
    rows
}

fn of_service(service: &Service, inspector: &Inspector<'_>) -> Vec<Expiry> {
    match service {
        Service::Vault(vault) => {
            let path = match &vault.login {
                VaultLogin::TokenFile(path) => path,
                VaultLogin::AppRole { secret_id_file, .. } => secret_id_file,
            };
            vec![inspector.token_file(path).unwrap_or_else(|| Expiry::new(path, Token))]
        }
        Service::Cfssl(cfssl) => {
            let client =
                cfssl.client_cert.iter().flat_map(|path| inspector.file(path, Certificate));
            client.chain(inspector.token_file(&cfssl.auth_key_file)).collect()
        }
        Service::Kubernetes(_) | Service::Command(_) => vec![],
    }
}
