//! Each cluster and user in brief, with its certificates and without its secrets.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use crate::loading::resolving::validate::{KeyedFaults, place, unreadable};
use crate::loading::sources::untrusted;
use crate::loading::{Loaded, read_token};
use crate::model::{Cluster, Entry, Origin, Redact, User, redact};
use crate::pki::Certificate;
use crate::text::jwt;
use crate::{Fault, Result};

/// What clusters and users have in common.
#[derive(Serialize)]
pub struct Summary<T> {
    name: String,
    file: Option<String>,
    #[serde(flatten)]
    fields: T,
    certificates: Vec<CertificateSummary>,
    /// The earliest expiry of the certificates and of a JWT.
    not_after: Option<Timestamp>,
    faults: Vec<Fault>,
}

/// A cluster's own part of its [`Summary`].
#[derive(Serialize)]
pub struct OfCluster {
    server: String,
    tls_server_name: Option<String>,
    insecure_skip_tls_verify: bool,
    proxy_url: Option<String>,
}

/// A user's own part of its [`Summary`].
#[derive(Serialize)]
pub struct OfUser {
    credentials: Vec<CredentialKind>,
    plugin: Option<String>,
    as_user: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum CredentialKind {
    Certificate,
    Token,
    Basic,
    Oidc,
    Plugin,
}

/// A certificate as plain values.
#[derive(Serialize)]
pub struct CertificateSummary {
    user: String,
    groups: Vec<String>,
    issuer: String,
    not_before: Timestamp,
    not_after: Timestamp,
    is_ca: bool,
    allows_client_auth: bool,
    #[cfg(feature = "keys")]
    fingerprint: String,
    pem: String,
}

impl From<&Certificate> for CertificateSummary {
    fn from(certificate: &Certificate) -> Self {
        Self {
            user: certificate.subject().user.clone(),
            groups: certificate.subject().groups.clone(),
            issuer: certificate.issuer().user.clone(),
            not_before: certificate.not_before(),
            not_after: certificate.not_after(),
            is_ca: certificate.is_ca(),
            allows_client_auth: certificate.allows_client_auth(),
            #[cfg(feature = "keys")]
            fingerprint: certificate.fingerprint(),
            pem: certificate.to_pem(),
        }
    }
}

/// Every cluster, in order of name.
pub fn cluster_summaries(loaded: &Loaded) -> Vec<Summary<OfCluster>> {
    let summary = |(name, cluster): (&String, &Cluster)| {
        let mut reader = loaded.reader(cluster, untrusted::cluster);
        reader.read_certificates(
            ("certificate-authority", &cluster.certificate_authority),
            ("certificate-authority-data", &cluster.certificate_authority_data),
            Certificate::parse_trusted,
        );
        let shown = cluster.clone().redacted();
        let fields = OfCluster {
            server: shown.server,
            tls_server_name: if_set(shown.tls_server_name),
            insecure_skip_tls_verify: shown.insecure_skip_tls_verify,
            proxy_url: if_set(shown.proxy_url),
        };
        reader.finish(name, cluster, fields, None)
    };
    loaded.config.clusters.iter().map(summary).collect()
}

/// Every user, in order of name. No plugin is run.
pub fn user_summaries(loaded: &Loaded) -> Vec<Summary<OfUser>> {
    let summary = |(name, user): (&String, &User)| {
        let mut reader = loaded.reader(user, untrusted::user);
        let used = User { origin: user.origin.clone(), ..user.in_use(false).0 };
        reader.read_certificates(
            ("client-certificate", &used.client_certificate),
            ("client-certificate-data", &used.client_certificate_data),
            |pem| Certificate::parse_all(pem),
        );
        let in_file = reader.read(("tokenFile", &used.token_file), |file| {
            Ok(read_token(file, &*loaded.environment)?)
        });
        let stored = used.auth_provider.as_ref().and_then(|provider| provider.setting("id-token"));
        let expiry = jwt::expiry(in_file.as_ref().or(stored).unwrap_or(&used.token).expose());
        let kinds = [
            (CredentialKind::Certificate, used.has_certificate()),
            (CredentialKind::Token, !used.token.is_empty() || !used.token_file.is_empty()),
            (CredentialKind::Basic, !used.username.is_empty()),
            (
                CredentialKind::Oidc,
                used.auth_provider.iter().any(|provider| provider.name == "oidc"),
            ),
            (CredentialKind::Plugin, used.exec.is_some()),
        ];
        let shown = used.redacted();
        let fields = OfUser {
            credentials: kinds
                .into_iter()
                .filter_map(|(kind, is_used)| is_used.then_some(kind))
                .collect(),
            plugin: shown.exec.map(|exec| exec.command),
            as_user: if_set(shown.as_user),
        };
        reader.finish(name, user, fields, expiry)
    };
    loaded.config.users.iter().map(summary).collect()
}

impl Loaded {
    fn reader<'a, T: Entry>(&'a self, entry: &'a T, refused: fn(&T) -> KeyedFaults) -> Reader<'a> {
        let faults = if self.is_trusted { Vec::new() } else { refused(entry) };
        Reader { loaded: self, origin: entry.origin(), certificates: Vec::new(), faults }
    }
}

/// Reads what one entry embeds or names, and keeps the faults.
struct Reader<'a> {
    loaded: &'a Loaded,
    origin: &'a Origin,
    certificates: Vec<Certificate>,
    faults: KeyedFaults,
}

impl Reader<'_> {
    fn read_certificates(
        &mut self,
        file: (&'static str, &str),
        (key, data): (&'static str, &[u8]),
        parse: fn(&[u8]) -> Result<Vec<Certificate>>,
    ) {
        let environment = &*self.loaded.environment;
        let found = match data {
            [] => self.read(file, |file| parse(&environment.read(file)?)),
            _ => parse(data).map_err(|error| self.faults.push((key, error.into_first()))).ok(),
        };
        self.certificates = found.unwrap_or_default();
    }

    fn read<T>(
        &mut self,
        (key, written): (&'static str, &str),
        read: impl FnOnce(&Path) -> Result<T>,
    ) -> Option<T> {
        if written.is_empty() || !self.loaded.is_trusted {
            return None;
        }
        let (environment, file): (_, PathBuf) =
            (&self.loaded.environment, self.origin.resolve_path(written));
        // A pipe has its contents once, and they are for a request.
        let is_pipe = |()| environment.file_mode(&file).is_none();
        let outcome = match environment.check_readable(&file).map(is_pipe) {
            Ok(true) => return None,
            Ok(false) => read(&file).map_err(|error| error.into_first()),
            Err(error) => Err(unreadable(key, written, error.into_first())),
        };
        outcome.map_err(|fault| self.faults.push((key, fault))).ok()
    }

    fn finish<T>(
        self,
        name: &str,
        entry: &impl Entry,
        fields: T,
        expiry: Option<Timestamp>,
    ) -> Summary<T> {
        Summary {
            name: redact::name(name, self.origin),
            file: self.origin.file().map(|file| file.to_string_lossy().into()),
            fields,
            not_after: self.certificates.iter().map(Certificate::not_after).chain(expiry).min(),
            certificates: self.certificates.iter().map(Into::into).collect(),
            faults: place(name, entry, self.faults).collect(),
        }
    }
}

fn if_set(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}
