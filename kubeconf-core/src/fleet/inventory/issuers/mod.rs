//! Who signs certificates, and for how long.

mod remote;
mod service_account;

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::ca::CaSource;
use super::checker::Checker;
use super::schema::{self, Text};
use crate::fleet::output_folder::layout::PairFiles;
use crate::generate::login::lifetime::{MissingUnit, missing_unit};
use crate::signers::settings;
use crate::signers::settings::{CsrApi, Service, TokenApi, VaultLogin};
use crate::text::yaml::{Located, Position};

/// Certificates count in whole seconds.
pub(crate) const SHORTEST_LIFETIME: Duration = Duration::from_secs(1);
const DAY: Duration = Duration::from_hours(24);

#[derive(Debug)]
pub(crate) struct Issuer {
    pub name: String,
    pub signer: Signer,
    pub lifetime: Duration,
    pub renew_before: Duration,
    pub position: Position,
}

#[derive(Debug)]
pub(crate) enum Signer {
    /// The certificate and key of an existing CA.
    Local([Located<PathBuf>; 2]),
    /// A CA that is made once, in the output folder.
    Created(PairFiles),
    /// A server, and the CAs that it may sign with, if the inventory names any.
    Remote { remote: settings::Signer, ca: Vec<CaSource> },
    /// A cluster that gives tokens in place of certificates.
    Tokens(TokenApi),
}

impl Issuer {
    pub const DEFAULT_LIFETIME: Duration = Duration::from_hours(672);

    /// How long before its end a certificate of this `lifetime`, which may be a user's own, is renewed.
    pub(crate) fn renew_before_for(&self, lifetime: Duration) -> Duration {
        if lifetime < self.lifetime {
            self.renew_before.min(usual_renew_before(lifetime))
        } else {
            self.renew_before
        }
    }

    /// Whether a server or a program signs, which may fail or grant less than was asked.
    pub fn is_remote(&self) -> bool {
        matches!(self.signer, Signer::Remote { .. } | Signer::Tokens(_))
    }

    pub fn created_files(&self) -> Option<&PairFiles> {
        match &self.signer {
            Signer::Created(files) => Some(files),
            Signer::Local(_) | Signer::Remote { .. } | Signer::Tokens(_) => None,
        }
    }

    /// What it takes to reach a remote signer.
    pub(crate) fn signer_files(&self) -> Vec<&Path> {
        let Signer::Remote { remote, .. } = &self.signer else {
            return Vec::from_iter(self.kubeconfig().map(|(path, _)| path));
        };
        match &remote.service {
            Service::Kubernetes(api) => vec![&api.kubeconfig],
            Service::Cfssl(cfssl) => {
                let tls =
                    [&cfssl.server_ca, &cfssl.client_cert, &cfssl.client_key].into_iter().flatten();
                tls.chain([&cfssl.auth_key_file]).map(PathBuf::as_path).collect()
            }
            Service::Vault(vault) => {
                let login = match &vault.login {
                    VaultLogin::TokenFile(path) => vec![path],
                    VaultLogin::AppRole { role_id_file, secret_id_file, .. } => {
                        vec![role_id_file, secret_id_file]
                    }
                };
                login.into_iter().chain(&vault.server_ca).map(PathBuf::as_path).collect()
            }
            Service::Command(command) => vec![&command.program],
        }
    }

    /// The kubeconfig and context through which it reaches a cluster, if it does.
    pub fn kubeconfig(&self) -> Option<(&Path, Option<&String>)> {
        match &self.signer {
            Signer::Tokens(api) => Some((&api.kubeconfig, api.context.as_ref())),
            _ => self.csr_api().map(|api| (api.kubeconfig.as_path(), api.context.as_ref())),
        }
    }

    pub fn csr_api(&self) -> Option<&CsrApi> {
        match &self.signer {
            Signer::Remote {
                remote: settings::Signer { service: Service::Kubernetes(api), .. },
                ..
            } => Some(api),
            _ => None,
        }
    }
}

fn usual_renew_before(lifetime: Duration) -> Duration {
    lifetime * 11 / 28
}

impl Checker<'_> {
    pub fn issuer(&mut self, name: &Text, issuer: &schema::Issuer) -> Issuer {
        self.file_name("issuer name", name);
        let signers = [
            issuer.local.as_ref().map(|local| self.local(name, local)),
            issuer.cfssl.as_ref().map(|cfssl| self.cfssl(name, cfssl)),
            issuer.kubernetes.as_ref().map(|kubernetes| self.kubernetes(name, kubernetes)),
            issuer.vault.as_ref().map(|vault| self.vault(name, vault)),
            issuer.command.as_ref().map(|command| self.command(name, command)),
            issuer.service_account.as_ref().map(|account| self.service_account(name, account)),
        ];
        if signers.iter().flatten().count() != 1 {
            let cause = format!("the issuer {:?} must have one signer", name.value);
            self.refuse(
                name.position(),
                cause,
                "give it one of `local`, `cfssl`, `kubernetes`, `vault`, `command` and `service_account`",
            );
        }
        let known_faults = self.faults.len();
        let of = format!("the issuer {:?}", name.value);
        let lifetime = self.lifetime(&of, &issuer.lifetime).unwrap_or(Issuer::DEFAULT_LIFETIME);
        let renew_before =
            self.duration(&issuer.renew_before).unwrap_or(usual_renew_before(lifetime));
        if self.faults.len() == known_faults
            && (renew_before >= lifetime || renew_before.is_zero() || lifetime < SHORTEST_LIFETIME)
        {
            let written = issuer.renew_before.as_ref().or(issuer.lifetime.as_ref()).unwrap_or(name);
            let cause = "renew_before must be more than zero and less than lifetime";
            self.refuse(
                written.position(),
                cause,
                "leave time both to use a certificate and to renew it",
            );
        }
        if renew_before < (lifetime / 100).min(DAY) {
            self.warnings.push(format!(
                "the issuer {:?} renews only {} seconds before a certificate expires, which a run \
                 can easily miss; write renew_before with a unit, like 264h",
                name.value,
                renew_before.as_secs()
            ));
        }
        let signer = signers.into_iter().flatten().next().unwrap_or_else(|| stand_in(name));
        Issuer {
            name: name.value.clone(),
            signer,
            lifetime,
            renew_before,
            position: name.position(),
        }
    }

    pub(crate) fn lifetime(&mut self, of: &str, text: &Option<Text>) -> Option<Duration> {
        let (lifetime, text) = (self.duration(text)?, text.as_ref()?);
        let what = format!("the lifetime of {of}");
        if let Some(MissingUnit { cause, remedy, is_error }) = missing_unit(&what, text, lifetime) {
            if is_error {
                self.refuse(text.position(), cause, remedy);
            } else {
                self.warnings.push(format!("{cause}; {remedy}"));
            }
        }
        Some(lifetime)
    }

    fn local(&mut self, name: &Text, local: &schema::Local) -> Signer {
        match (&local.cert, &local.key, local.create) {
            (None, None, true) => Signer::Created(PairFiles::of_authority(name)),
            (Some(cert), Some(key), false) => Signer::Local([self.path(cert), self.path(key)]),
            _ => {
                let cause = format!("the issuer {:?} does not say which CA to use", name.value);
                self.refuse(
                    name.position(),
                    cause,
                    "give `local` either `cert` and `key`, or `create: true`",
                );
                stand_in(name)
            }
        }
    }
}

/// Takes the place of a faulty signer. It names no file, and so causes no further fault.
fn stand_in(issuer: &str) -> Signer {
    Signer::Created(PairFiles::of_authority(issuer))
}
