//! Who signs certificates, and for how long.

use std::path::PathBuf;
use std::time::Duration;

use super::Trust;
use super::schema::{self, Text};
use super::values::Checker;
use crate::fleet::layout::PairFiles;
use crate::pki::remote::{self, Cfssl, CsrApi, Service};
use crate::yaml::Located;

/// Certificates count in whole seconds.
const SHORTEST_LIFETIME: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(crate) struct Issuer {
    pub name: String,
    pub signer: Signer,
    pub lifetime: Duration,
    pub renew_before: Duration,
    pub line: u32,
}

#[derive(Debug)]
pub(crate) enum Signer {
    /// The certificate and key of an existing CA.
    Local([Located<PathBuf>; 2]),
    /// A CA that is made once, in the output folder.
    Created(PairFiles),
    /// A server, and the certificate of the CA that it signs with if the inventory names it.
    Remote { remote: remote::Signer, ca: Option<Located<PathBuf>> },
}

impl Issuer {
    pub const DEFAULT_LIFETIME: Duration = Duration::from_hours(672);

    pub fn created_files(&self) -> Option<&PairFiles> {
        match &self.signer {
            Signer::Created(files) => Some(files),
            Signer::Local(_) | Signer::Remote { .. } => None,
        }
    }

    /// What it takes to reach a remote signer.
    #[cfg(feature = "host")]
    pub(super) fn signer_files(&self) -> Vec<&std::path::Path> {
        let Signer::Remote { remote, .. } = &self.signer else { return vec![] };
        match &remote.service {
            Service::Kubernetes(api) => vec![&api.kubeconfig],
            Service::Cfssl(it) => {
                let tls = [&it.server_ca, &it.client_cert, &it.client_key].into_iter().flatten();
                tls.chain([&it.auth_key_file]).map(PathBuf::as_path).collect()
            }
        }
    }

    pub(super) fn warning(&self) -> Option<String> {
        (self.renew_before < (self.lifetime / 100).min(Duration::from_hours(24))).then(|| {
            let (name, seconds) = (&self.name, self.renew_before.as_secs());
            format!(
                "the issuer {name:?} renews only {seconds} seconds before a certificate expires, \
                 which a run can easily miss; write renew_before with a unit, like 264h"
            )
        })
    }

    /// What vouches for the server of a cluster that names no `ca`. `index` is this issuer's.
    pub(super) fn default_trust(&self, index: usize) -> Trust {
        match &self.signer {
            Signer::Local([certificate, _]) => Trust::File(certificate.clone()),
            Signer::Created(_) => Trust::Created(index),
            Signer::Remote { .. } => Trust::System,
        }
    }
}

impl Checker<'_> {
    pub fn issuer(&mut self, name: &Text, issuer: &schema::Issuer) -> Issuer {
        self.file_name("issuer name", name);
        let signers = [
            issuer.local.as_ref().and_then(|local| self.local(name, local)),
            issuer.cfssl.as_ref().map(|cfssl| self.cfssl(name, cfssl)),
            issuer.kubernetes.as_ref().map(|kubernetes| self.kubernetes(name, kubernetes)),
        ];
        let kinds = [issuer.local.is_some(), issuer.cfssl.is_some(), issuer.kubernetes.is_some()];
        if kinds.into_iter().filter(|is_given| *is_given).count() != 1 {
            let cause = format!("the issuer {:?} must have one signer", name.value);
            self.refuse(name.line, cause, "give it one of `local`, `cfssl` and `kubernetes`");
        }
        let known_faults = self.faults.len();
        let lifetime = self.duration(&issuer.lifetime).unwrap_or(Issuer::DEFAULT_LIFETIME);
        let renew_before = self.duration(&issuer.renew_before).unwrap_or(lifetime * 11 / 28);
        if self.faults.len() == known_faults
            && (renew_before >= lifetime || renew_before.is_zero() || lifetime < SHORTEST_LIFETIME)
        {
            self.refuse(
                issuer.renew_before.as_ref().or(issuer.lifetime.as_ref()).unwrap_or(name).line,
                "renew_before must be more than zero and less than lifetime",
                "leave time both to use a certificate and to renew it",
            );
        }
        let signer = signers.into_iter().flatten().next();
        // A stand-in for a faulty signer, which names no file and so causes no further fault.
        let signer = signer.unwrap_or_else(|| Signer::Created(PairFiles::of_authority(name)));
        Issuer { name: name.value.clone(), signer, lifetime, renew_before, line: name.line }
    }

    fn local(&mut self, name: &Text, local: &schema::Local) -> Option<Signer> {
        match (&local.cert, &local.key, local.create) {
            (None, None, true) => Some(Signer::Created(PairFiles::of_authority(name))),
            (Some(cert), Some(key), false) => {
                Some(Signer::Local([self.path(cert), self.path(key)]))
            }
            _ => {
                let cause = format!("the issuer {:?} does not say which CA to use", name.value);
                self.refuse(
                    name.line,
                    cause,
                    "give `local` either `cert` and `key`, or `create: true`",
                );
                None
            }
        }
    }

    fn cfssl(&mut self, name: &Text, cfssl: &schema::Cfssl) -> Signer {
        let mut optional = |path| self.optional_path(path).map(|path| path.value);
        let service = Service::Cfssl(Cfssl {
            url: cfssl.url.clone(),
            label: cfssl.label.clone(),
            profile: cfssl.profile.clone(),
            server_ca: optional(&cfssl.server_ca),
            client_cert: optional(&cfssl.client_certificate),
            client_key: optional(&cfssl.client_key),
            auth_key_file: self.required_path(name, "auth_key_file", &cfssl.auth_key_file),
        });
        self.remote(name, service, &cfssl.ca, &cfssl.timeout)
    }

    fn kubernetes(&mut self, name: &Text, kubernetes: &schema::Kubernetes) -> Signer {
        let service = Service::Kubernetes(CsrApi {
            kubeconfig: self.required_path(name, "kubeconfig", &kubernetes.kubeconfig),
            context: kubernetes.context.clone(),
            signer_name: kubernetes.signer_name.clone(),
            approve: kubernetes.approve,
        });
        self.remote(name, service, &kubernetes.ca, &kubernetes.timeout)
    }

    fn remote(
        &mut self,
        name: &Text,
        service: Service,
        ca: &Option<Text>,
        timeout: &Option<Text>,
    ) -> Signer {
        let (ca, timeout) = (self.optional_path(ca), self.duration(timeout));
        let remote = remote::Signer { service, ca: ca.clone().map(|path| path.value), timeout };
        self.accept(name.line, remote.check());
        Signer::Remote { remote, ca }
    }

    fn required_path(&mut self, issuer: &Text, key: &str, path: &Option<Text>) -> PathBuf {
        self.optional_path(path).map(|path| path.value).unwrap_or_else(|| {
            let cause = format!("the issuer {:?} has no {key}", issuer.value);
            self.refuse(issuer.line, cause, format!("add `{key}: PATH`"));
            PathBuf::new()
        })
    }
}
