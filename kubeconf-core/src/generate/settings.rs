//! The options as a file or the command's flags give them: side by side, and as text.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::credentials::ca_given_twice;
use super::login::lifetime::{MissingUnit, missing_unit};
use super::{Credential, Issuance, Oidc, Options, TrustedCa};
use crate::model::{Exec, ExecSettings};
use crate::text::yaml::{Dialect, Tree};
use crate::text::{self, duration};
use crate::{Fault, Result, Secret};

/// The keys of `generate --options`.
#[derive(Default, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "each key is a field of `Options` or of its credential")]
pub struct Settings {
    pub domain: String,
    pub server: Option<String>,
    pub tls_server_name: Option<String>,
    pub proxy_url: Option<String>,
    pub certificate_authority: Option<PathBuf>,
    pub certificate_authority_pem: Option<Secret>,
    pub embed: Option<bool>,
    pub user: Option<String>,
    pub namespace: Option<String>,
    pub via: Option<PathBuf>,
    pub context: Option<String>,
    pub service_account: Option<String>,
    pub ca_cert: Option<PathBuf>,
    pub ca_key: Option<PathBuf>,
    pub groups: Vec<String>,
    pub lifetime: Option<String>,
    pub renew_before: Option<String>,
    pub client_certificate: Option<PathBuf>,
    pub client_key: Option<PathBuf>,
    pub token: Option<Secret>,
    pub token_file: Option<PathBuf>,
    #[serde(deserialize_with = "ExecSettings::read")]
    pub exec: Option<Exec>,
    pub oidc: Option<Oidc>,
    pub into: Option<PathBuf>,
    pub use_context: bool,
    pub overwrite: bool,
}

impl Options {
    /// Reads the options from YAML or JSON, under the keys that `kubeconf generate --options` takes.
    ///
    /// # Errors
    ///
    /// If the text is malformed or has an unknown key, or does not give exactly one kind of credential.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Self> {
        Settings::parse(bytes)?.into_options()
    }
}

/// As a `certificate_authority`, this word means the system's CAs.
const SYSTEM: &str = "system";

impl Settings {
    /// Whether `text` is a path when it is given under `keys`. This follows the fields' types.
    pub fn is_path(keys: &[&str], text: &str) -> bool {
        match keys {
            ["certificate_authority"] => text != SYSTEM,
            ["via"] => true,
            [
                "ca_cert" | "ca_key" | "client_certificate" | "client_key" | "token_file" | "into",
            ] => true,
            ["oidc", "certificate_authority"] | ["exec", "command"] => true,
            _ => false,
        }
    }

    /// Reads YAML or JSON.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Self> {
        let text = text::decode(bytes.as_ref())?;
        Tree::parse(&text, Dialect::Settings)?.root().decode()?.strict()
    }

    /// Fails unless they give exactly one kind of credential.
    pub fn into_options(self) -> Result<Options> {
        let warnings = self.check()?;
        self.refuse_via()?;
        let certificate_authority = self.trusted_ca()?;
        let files =
            [("client_certificate", &self.client_certificate), ("client_key", &self.client_key)];
        let credential = Credential::choose([
            ("ca_cert", self.issuance()?.map(Credential::Issued)),
            ("client_certificate", together(files)?.map(Credential::Files)),
            ("token", self.token.map(Credential::Token)),
            ("token_file", self.token_file.map(Credential::TokenFile)),
            ("exec", self.exec.map(Credential::Plugin)),
            ("oidc", self.oidc.map(Credential::Oidc)),
        ])?;
        let credential = credential.ok_or_else(|| {
            Fault::invalid("the user has no credentials").remedy(
                "give one of: an admin's kubeconfig to go via, a CA's certificate and key, a client certificate and key, a token, a token file, a plugin, an OIDC issuer",
            )
        })?;
        let defaults = Options::new(self.domain, credential);
        Ok(Options {
            user: self.user.unwrap_or(defaults.user),
            namespace: self.namespace,
            server: self.server,
            tls_server_name: self.tls_server_name,
            proxy_url: self.proxy_url,
            certificate_authority,
            embed: self.embed.unwrap_or(defaults.embed),
            into: self.into,
            use_context: self.use_context,
            overwrite: self.overwrite,
            warnings,
            ..defaults
        })
    }

    /// Fails for a group or lifetime that cannot be meant so, and warns of a doubtful length of time.
    pub(crate) fn check(&self) -> Result<Vec<String>, Fault> {
        if let Some(group) = self.groups.iter().find(|group| group.trim() != *group) {
            let fault = Fault::invalid(format!("the group {group:?} starts or ends with a space"));
            return Err(fault.under(["groups"]).remedy("leave the space out"));
        }
        let mut warnings = Vec::new();
        for (key, text) in [("lifetime", &self.lifetime), ("renew_before", &self.renew_before)] {
            let length = length_of_time(key, text)?.filter(|length| !length.is_zero());
            let Some((text, length)) = text.as_ref().zip(length) else { continue };
            let Some(MissingUnit { cause, remedy, is_error }) =
                missing_unit(&format!("`{key}`"), text, length)
            else {
                continue;
            };
            if is_error && key == "lifetime" {
                return Err(Fault::invalid(cause).under([key]).remedy(remedy));
            }
            warnings.push(format!("{cause}; {remedy}"));
        }
        Ok(warnings)
    }

    pub(crate) fn trusted_ca(&self) -> Result<Option<TrustedCa>, Fault> {
        match (self.certificate_authority.clone(), self.certificate_authority_pem.clone()) {
            (Some(_), Some(_)) => Err(ca_given_twice()),
            (Some(file), None) if file.as_os_str() == SYSTEM => Ok(Some(TrustedCa::System)),
            (file, pem) => Ok(file.map(TrustedCa::File).or(pem.map(TrustedCa::Pem))),
        }
    }

    /// `via` takes the network, so the client deals with it before there are options.
    fn refuse_via(&self) -> Result<(), Fault> {
        if self.via.is_some() {
            let fault = Fault::invalid("no cluster can be asked for a credential here");
            let remedy = "use the command, Python, or `client::access` in Rust";
            return Err(fault.under(["via"]).remedy(remedy));
        }
        for (key, value) in [("service_account", &self.service_account), ("context", &self.context)]
        {
            if value.is_some() {
                let fault = Fault::invalid(format!("`{key}` needs an admin's kubeconfig"));
                return Err(fault.under([key]).remedy("name it with `via`"));
            }
        }
        Ok(())
    }

    fn issuance(&self) -> Result<Option<Issuance>> {
        let lifetime = length_of_time("lifetime", &self.lifetime)?;
        let renew_before = length_of_time("renew_before", &self.renew_before)?;
        match together([("ca_cert", &self.ca_cert), ("ca_key", &self.ca_key)])? {
            Some([ca_cert, ca_key]) => {
                let defaults = Issuance::new(ca_cert, ca_key);
                let (groups, lifetime) =
                    (self.groups.clone(), lifetime.unwrap_or(defaults.lifetime));
                Ok(Some(Issuance { groups, lifetime, renew_before, ..defaults }))
            }
            None if self.groups.is_empty() && lifetime.or(renew_before).is_none() => Ok(None),
            None => {
                Err(Fault::invalid("groups and lifetimes are for a certificate that is issued")
                    .remedy("give `via` or the CA's certificate and key, or leave them out")
                    .into())
            }
        }
    }
}

pub(crate) fn length_of_time(key: &str, text: &Option<String>) -> Result<Option<Duration>, Fault> {
    text.as_deref()
        .map(duration::parse)
        .transpose()
        .map_err(|error| error.into_first().under([key]))
}

fn together(files: [(&str, &Option<PathBuf>); 2]) -> Result<Option<[PathBuf; 2]>, Fault> {
    match files {
        [(_, Some(certificate)), (_, Some(key))] => Ok(Some([certificate.clone(), key.clone()])),
        [(_, None), (_, None)] => Ok(None),
        [(given, Some(_)), (missing, None)] | [(missing, None), (given, Some(_))] => {
            let fault = Fault::invalid("a certificate and its key go together").under([given]);
            Err(fault.remedy(format!("give `{missing}` too")))
        }
    }
}
