//! The settings of the issuers whose keys are elsewhere.

use std::path::{PathBuf, is_separator};

use crate::FaultCode;
use crate::fleet::inventory::Signer;
use crate::fleet::inventory::checker::Checker;
use crate::fleet::inventory::schema::{self, Cas, Text};
use crate::model::redact;
use crate::signers::settings;
use crate::signers::settings::{Cfssl, Command, CsrApi, Service, Vault, VaultLogin};
use crate::text::yaml::Located;

impl Checker<'_> {
    pub fn cfssl(&mut self, name: &Text, cfssl: &schema::Cfssl) -> Signer {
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

    pub fn kubernetes(&mut self, name: &Text, kubernetes: &schema::Kubernetes) -> Signer {
        let service = Service::Kubernetes(CsrApi {
            kubeconfig: self.required_path(name, "kubeconfig", &kubernetes.kubeconfig),
            context: kubernetes.context.clone(),
            signer_name: kubernetes.signer_name.clone(),
            approve: kubernetes.approve,
        });
        self.remote(name, service, &kubernetes.ca, &kubernetes.timeout)
    }

    pub fn vault(&mut self, name: &Text, vault: &schema::Vault) -> Signer {
        let (login, server_ca) =
            (self.vault_login(name, vault), self.optional_path(&vault.server_ca));
        let usual = Vault::new(&vault.url, &vault.role, login);
        let service = Service::Vault(Vault {
            mount: vault.mount.as_ref().unwrap_or(&usual.mount).clone(),
            verbatim: vault.verbatim,
            namespace: vault.namespace.clone().filter(|name| !name.trim_matches('/').is_empty()),
            server_ca: server_ca.map(|path| path.value),
            ..usual
        });
        self.remote(name, service, &vault.ca, &vault.timeout)
    }

    fn vault_login(&mut self, name: &Text, vault: &schema::Vault) -> VaultLogin {
        let schema::Vault { token_file, role_id_file, secret_id_file, approle_mount, .. } = vault;
        let has_approle =
            role_id_file.is_some() || secret_id_file.is_some() || approle_mount.is_some();
        if has_approle == token_file.is_some() {
            let cause = format!("the issuer {:?} must have one way to log in to Vault", name.value);
            let remedy = "give it either `token_file`, or `role_id_file` and `secret_id_file`";
            self.refuse(name.position(), cause, remedy);
            return VaultLogin::TokenFile(PathBuf::new());
        }
        let mut file = |key, path: &Option<Text>| match path {
            Some(path) if redact::token_file(path) != path.value => {
                let cause = format!("{key} seems to hold the secret itself");
                let remedy = "save it in a file and name that, or start the path with ./";
                self.note(FaultCode::ContentsAsPath, path.position(), cause, remedy);
                PathBuf::new()
            }
            _ => self.required_path(name, key, path),
        };
        if !has_approle {
            return VaultLogin::TokenFile(file("token_file", token_file));
        }
        VaultLogin::AppRole {
            mount: approle_mount.as_deref().unwrap_or("approle").into(),
            role_id_file: file("role_id_file", role_id_file),
            secret_id_file: file("secret_id_file", secret_id_file),
        }
    }

    pub fn command(&mut self, name: &Text, command: &schema::Command) -> Signer {
        let program =
            command.command.as_ref().map(|program| match program.contains(is_separator) {
                true => self.path(program).value,
                false => program.as_str().into(),
            });
        let service = Service::Command(Command {
            program: program.unwrap_or_default(),
            args: command.args.clone(),
            env: command.env.clone(),
            // Paths among its arguments then start where the inventory's own do.
            folder: Some((self.locate)(".")),
        });
        self.remote(name, service, &command.ca, &command.timeout)
    }

    fn remote(
        &mut self,
        name: &Text,
        service: Service,
        ca: &Option<Located<Cas>>,
        timeout: &Option<Text>,
    ) -> Signer {
        let ca = ca.as_ref().map(|ca| self.cas(ca)).unwrap_or_default();
        let remote =
            settings::Signer { timeout: self.duration(timeout), ..settings::Signer::new(service) };
        self.accept(name.position(), remote.check());
        Signer::Remote { remote, ca }
    }

    pub fn required_path(&mut self, issuer: &Text, key: &str, path: &Option<Text>) -> PathBuf {
        self.optional_path(path).map(|path| path.value).unwrap_or_else(|| {
            let cause = format!("the issuer {:?} has no {key}", issuer.value);
            self.missing(issuer.position(), cause, format!("add `{key}: PATH`"));
            PathBuf::new()
        })
    }
}
