//! Each cluster and user by itself.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use super::certificates::Certificates;
use super::expiry::ExpiryCheck;
use super::referenced::{Contents, Referenced};
use super::report::{EntryFindings, Findings};
use super::{Code, permissions};
use crate::loading::resolving::server::{Scheme, Server};
use crate::loading::resolving::validate;
use crate::loading::sources::untrusted;
use crate::loading::{check_token, read_token};
use crate::model::{AuthProvider, Cluster, Entry, Exec, Origin, User, redact};
use crate::text::jwt;
use crate::{Fault, Kubeconfig, Secret, text};

pub(super) struct Entries<'a> {
    referenced: &'a Referenced<'a>,
    expiry_check: ExpiryCheck,
    is_trusted: bool,
    certificates: Certificates,
    programs: HashMap<PathBuf, bool>,
    token_files: HashMap<PathBuf, Option<(Code, Fault)>>,
}

impl<'a> Entries<'a> {
    pub fn new(
        referenced: &'a Referenced<'a>,
        expiry_check: ExpiryCheck,
        is_trusted: bool,
    ) -> Self {
        let (certificates, programs, token_files) = Default::default();
        Self { referenced, expiry_check, is_trusted, certificates, programs, token_files }
    }

    pub fn check(&mut self, config: &Kubeconfig, merged: &Kubeconfig, findings: &mut Findings) {
        for (name, cluster) in &config.clusters {
            self.cluster(&mut findings.about(name, cluster).among(&merged.clusters));
        }
        for (name, user) in &config.users {
            self.user(&mut findings.about(name, user).among(&merged.users));
        }
    }

    fn cluster(&mut self, about: &mut EntryFindings<'_, Cluster>) {
        let cluster = about.entry;
        if !self.is_trusted {
            about.add_keyed(Code::UntrustedReference, untrusted::cluster(cluster));
        }
        about.add_keyed(Code::InvalidCluster, validate::cluster(cluster));
        if cluster.server.is_empty() {
            about.report(Code::InvalidCluster, "server", "there is no server", "set `server`");
        }
        let (file, data) = (&cluster.certificate_authority, &cluster.certificate_authority_data);
        let authority = self.pem(about, "certificate-authority", file, data);
        if let Some((key, _)) = authority.as_ref().filter(|(_, pem)| pem.has_key) {
            permissions::check_secret_file(about, key, file, self.referenced);
        }
        match Server::parse(&cluster.server).map(|server| server.scheme) {
            Ok(Scheme::Https) | Err(_) => {}
            Ok(_) if !cluster.has_tls_settings() => return,
            Ok(Scheme::Missing) => {
                return about.add(Code::InvalidCluster, "server", validate::no_scheme());
            }
            Ok(Scheme::Http) => {
                let message = "the TLS settings are not used over plain http";
                return about.report(Code::UnusedSetting, "server", message, "use https");
            }
        }
        about.add_keyed(Code::InvalidCluster, validate::cluster_over_tls(cluster));
        if cluster.insecure_skip_tls_verify {
            about.report(
                Code::InsecureTls,
                "insecure-skip-tls-verify",
                "the server is not verified, so anyone on the way can pose as it",
                "replace insecure-skip-tls-verify with the cluster's certificate-authority",
            );
        }
        if let Some((key, pem)) = authority {
            about.add_each(&key, self.certificates.authority(&pem, self.expiry_check));
        }
    }

    fn user(&mut self, about: &mut EntryFindings<'_, User>) {
        if !self.is_trusted {
            about.add_keyed(Code::UntrustedReference, untrusted::user(about.entry));
        }
        about.add_keyed(Code::InvalidUser, validate::user(about.entry));
        about.add_keyed(Code::InvalidUser, validate::user_over_tls(about.entry));
        about.add_keyed(Code::UnusedSetting, about.entry.ignored_credentials());
        let (used, _) = about.entry.in_use(false);
        self.client_certificate(about, &used);
        self.token(about);
        if let Some(provider) = used.auth_provider.filter(|provider| provider.name == "oidc") {
            self.oidc(about, &provider);
        }
        if let Some(exec) = used.exec.filter(|exec| !exec.command.is_empty()) {
            self.plugin(about, &exec);
            // A relative path in an argument depends on where kubectl is run.
            if let Some(wrapped) = exec.wrapped()
                && wrapped.command_path(Origin::nowhere()).is_none_or(|path| path.is_absolute())
            {
                self.plugin(about, &wrapped);
            }
        }
    }

    fn client_certificate(&mut self, about: &mut EntryFindings<'_, User>, used: &User) {
        let (file, data) = (&used.client_certificate, &used.client_certificate_data);
        let mut leaf = None;
        if let Some((key, pem)) = self.pem(about, "client-certificate", file, data) {
            let found;
            (leaf, found) = self.certificates.client(&pem, self.expiry_check);
            about.add_each(&key, &found);
            if pem.has_key && *file != used.client_key {
                permissions::check_secret_file(about, &key, file, self.referenced);
            }
        }
        let (file, data) = (&used.client_key, used.client_key_data.expose());
        if let Some((key, pem)) = self.pem(about, "client-key", file, data) {
            about.add_each(&key, &self.certificates.key(&pem, leaf.as_ref()));
        }
        let User { client_key, token_file, .. } = about.entry;
        for (key, file) in [("client-key", client_key), ("tokenFile", token_file)] {
            permissions::check_secret_file(about, key, file, self.referenced);
        }
    }

    fn token(&mut self, about: &mut EntryFindings<'_, User>) {
        let User { token, token_file, origin, .. } = about.entry;
        if !token_file.is_empty() {
            let found = self.token_file(self.referenced.path(origin, token_file));
            let hide = |(code, fault)| (code, validate::unreadable("tokenFile", token_file, fault));
            match found.map(hide) {
                Some((Code::MissingFile, fault)) if !token.is_empty() => {
                    let message = format!("token is sent in place of tokenFile: {}", fault.message);
                    about.report(Code::UnusedSetting, "tokenFile", message, "check the file");
                }
                found => return about.add_each("tokenFile", &found),
            }
        }
        if let Err(fault) = check_token(token) {
            about.add(Code::InvalidUser, "token", fault);
        }
        about.add_each("token", &refused(token).or_else(|| self.expiry_check.token(token)));
    }

    fn token_file(&mut self, path: PathBuf) -> Option<(Code, Fault)> {
        let environment = self.referenced.environment;
        let examine = |path: &PathBuf| {
            if self.referenced.is_pipe(path) {
                return None;
            }
            match read_token(path, environment) {
                // A token is kept in a file so that something can replace it in time.
                Ok(token) => refused(&token).or_else(|| {
                    self.expiry_check.token(&token).filter(|(code, _)| *code == Code::TokenExpired)
                }),
                Err(fault) => Some((Code::MissingFile, fault)),
            }
        };
        self.token_files.entry(path).or_insert_with_key(examine).clone()
    }

    fn oidc(&self, about: &mut EntryFindings<'_, User>, provider: &AuthProvider) {
        let Err(fault) = provider.id_token(self.expiry_check.now) else { return };
        let expiry = provider.setting("id-token").map(|token| jwt::expiry(token.expose()));
        let code = match (expiry, provider.setting("refresh-token")) {
            (Some(None), _) | (None, None) => Code::InvalidUser,
            (_, Some(_)) => Code::StaleIdToken,
            (Some(_), None) => Code::TokenExpired,
        };
        about.add(code, "auth-provider", fault);
    }

    fn plugin(&mut self, about: &mut EntryFindings<'_, User>, exec: &Exec) {
        let environment = self.referenced.environment;
        let file = exec.command_path(&about.entry.origin).map(|path| environment.absolute(&path));
        let slot = self.programs.entry(file.clone().unwrap_or_else(|| exec.command.clone().into()));
        if !*slot.or_insert_with_key(|program| environment.has_program(program)) {
            about.add(Code::MissingPlugin, "exec.command", exec.not_installed(file.as_deref()));
        }
    }

    /// What the setting `key` or its `-data` twin holds, and which of the two that is.
    fn pem<T: Entry>(
        &self,
        about: &mut EntryFindings<'_, T>,
        key: &str,
        file: &str,
        data: &[u8],
    ) -> Option<(String, Rc<Contents>)> {
        match self.referenced.contents(about.entry.origin(), file, data) {
            Err(fault) => {
                about.add(Code::MissingFile, key, validate::unreadable(key, file, fault));
                None
            }
            Ok(_) if redact::is_omitted(data) => None,
            Ok(pem) => Some(([key, if file.is_empty() { "-data" } else { "" }].concat(), pem?)),
        }
    }
}

fn refused(token: &Secret) -> Option<(Code, Fault)> {
    let (flaw, remedy) = text::token_mistake(token.expose())?;
    Some((Code::RefusedCredential, Fault::invalid(format!("the token {flaw}")).remedy(remedy)))
}
