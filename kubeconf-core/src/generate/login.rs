//! The user entry, for each kind of credential.

use std::path::{Path, PathBuf, is_separator};

use super::{Oidc, Options, Plugin};
use crate::loading::{Environment, check_token};
use crate::model::{Exec, ExecVariable, User};
use crate::pki::{self, Authority, Certificate, Chain, PrivateKey, Subject};
use crate::{Fault, Result, base64, duration};

/// As long as the admin certificate of kops lasts.
const LIFETIME: &str = "18h";
const KUBELOGIN_HINT: &str = "Install kubelogin: kubectl krew install oidc-login";

pub(super) struct Login<'a> {
    pub(super) options: &'a Options,
    pub(super) environment: &'a dyn Environment,
}

impl Login<'_> {
    /// The credentials; those of `existing` if they are still good.
    pub(super) fn user(&self, existing: Option<&User>) -> Result<User> {
        let options = self.options;
        let issuer = pair(&options.ca_cert, &options.ca_key, "the CA's certificate and key")?;
        let files =
            pair(&options.client_certificate, &options.client_key, "a certificate and its key")?;
        let describes_certificate = !options.groups.is_empty()
            || options.lifetime.is_some()
            || options.renew_before.is_some();
        if describes_certificate && issuer.is_none() {
            let fault = Fault::invalid("groups and lifetimes are for a certificate that is issued");
            return Err(fault
                .remedy("give the CA's certificate and key, or leave them out")
                .into());
        }
        let with_exec = |exec| User { exec: Some(exec), ..User::default() };
        let choices = [
            issuer.map(|issuer| self.issued(issuer, existing)),
            files.map(|files| self.files(files)),
            options.token.as_ref().map(|token| {
                let token = token.expose().trim().into();
                check_token(&token)?;
                Ok(User { token, ..User::default() })
            }),
            options
                .token_file
                .as_ref()
                .map(|file| Ok(User { token_file: self.path(file), ..User::default() })),
            options.exec.as_ref().map(|plugin| Ok(with_exec(self.exec(plugin)))),
            options.oidc.as_ref().map(|oidc| Ok(with_exec(self.exec(&self.kubelogin(oidc)?)))),
        ];
        let mut choices = choices.into_iter().flatten();
        match (choices.next().transpose()?, choices.next()) {
            (Some(user), None) if user != User::default() => Ok(user),
            (_, second) => {
                let count = if second.is_some() { "more than one kind of" } else { "no" };
                Err(Fault::invalid(format!("the user has {count} credentials"))
                    .remedy("give one of: a CA's certificate and key, a client certificate and key, a token, a token file, a plugin, an OIDC issuer")
                    .into())
            }
        }
    }

    pub(super) fn embeds(&self) -> bool {
        self.options.embed.unwrap_or(true)
    }

    pub(super) fn path(&self, path: &Path) -> String {
        self.environment.absolute(path).to_string_lossy().into()
    }

    /// The unexpired certificates in the file, without any key that is there too.
    pub(super) fn trusted(&self, path: &Path) -> Result<String> {
        pki::bundle([(path, self.environment.read(path)?)], self.environment.now())
    }

    fn parsed<T>(&self, path: &Path, parse: impl Fn(Vec<u8>) -> Result<T>) -> Result<T> {
        parse(self.environment.read(path)?).map_err(|error| error.in_file(path))
    }

    fn issued(&self, [certificate, key]: [&Path; 2], existing: Option<&User>) -> Result<User> {
        let (options, now) = (self.options, self.environment.now());
        let lifetime = duration::parse(options.lifetime.as_deref().unwrap_or(LIFETIME))?;
        let renew_before = options.renew_before.as_deref().map(duration::parse).transpose()?;
        if lifetime <= renew_before.unwrap_or_default() {
            let fault = Fault::invalid("the certificate would be due for renewal at once");
            return Err(fault.remedy("give a longer lifetime").into());
        }
        let certificates = self.parsed(certificate, Certificate::parse_all)?;
        let authority = Authority::new(&certificates, &self.parsed(key, PrivateKey::parse)?, now)
            .map_err(|error| error.in_file(certificate))?;
        let subject = Subject::new(options.user(), &options.groups);
        let kept = existing.zip(renew_before).and_then(|(user, renew_before)| {
            let chain = Chain::parse(&*user.client_certificate_data).ok()?;
            let key = PrivateKey::parse(user.client_key_data.expose()).ok()?;
            let is_good = *chain.leaf().subject() == subject
                && chain.leaf().is_issued_by(authority.certificate())
                && key.matches(chain.leaf()) == Some(true)
                && now.checked_add(renew_before).is_ok_and(|due| chain.not_after() > due);
            is_good.then(|| embedding(&user.client_certificate_data, user.client_key_data.expose()))
        });
        kept.map(Ok).unwrap_or_else(|| {
            let key = PrivateKey::generate()?;
            let chain = authority.issue(&subject, &key, lifetime, now)?;
            Ok(embedding(chain.to_pem().as_bytes(), key.to_pem().expose().as_bytes()))
        })
    }

    fn files(&self, [certificate, key]: [&Path; 2]) -> Result<User> {
        if !self.embeds() {
            let (client_certificate, client_key) = (self.path(certificate), self.path(key));
            return Ok(User { client_certificate, client_key, ..User::default() });
        }
        let chain = self.parsed(certificate, Chain::parse)?;
        let private = self.parsed(key, PrivateKey::parse)?;
        if private.matches(chain.leaf()) == Some(false) {
            let fault = Fault::invalid(format!("this is not the key of {}", certificate.display()));
            return Err(fault.at(key).remedy("give the pair that was issued together").into());
        }
        Ok(embedding(chain.to_pem().as_bytes(), private.to_pem().expose().as_bytes()))
    }

    fn exec(&self, plugin: &Plugin) -> Exec {
        let Plugin {
            command,
            args,
            env,
            api_version,
            interactive_mode,
            install_hint,
            provide_cluster_info,
        } = plugin.clone();
        let env: Vec<_> =
            env.into_iter().map(|(name, value)| ExecVariable { name, value }).collect();
        Exec {
            command: if command.contains(is_separator) {
                self.path(command.as_ref())
            } else {
                command
            },
            args: Some(args).filter(|args| !args.is_empty()),
            env: Some(env).filter(|env| !env.is_empty()),
            api_version: api_version.unwrap_or(Exec::V1.into()),
            install_hint,
            provide_cluster_info,
            interactive_mode: interactive_mode.unwrap_or("IfAvailable".into()),
        }
    }

    fn kubelogin(&self, oidc: &Oidc) -> Result<Plugin> {
        if !oidc.issuer_url.starts_with("https://") || oidc.client_id.is_empty() {
            let fault = Fault::invalid("an OIDC login needs an https issuer URL and a client id");
            return Err(fault.remedy("give those that the API server is set up with").into());
        }
        let mut args = vec![
            "oidc-login".into(),
            "get-token".into(),
            format!("--oidc-issuer-url={}", oidc.issuer_url),
            format!("--oidc-client-id={}", oidc.client_id),
        ];
        args.extend(
            oidc.client_secret.iter().map(|it| format!("--oidc-client-secret={}", it.expose())),
        );
        let scopes = oidc.scopes.iter().filter(|scope| *scope != "openid");
        args.extend(scopes.map(|scope| format!("--oidc-extra-scope={scope}")));
        match &oidc.certificate_authority {
            Some(file) if self.embeds() => args.push(format!(
                "--certificate-authority-data={}",
                base64::encode(self.trusted(file)?)
            )),
            Some(file) => args.push(format!("--certificate-authority={}", self.path(file))),
            None => {}
        }
        Ok(Plugin {
            command: "kubectl".into(),
            args,
            install_hint: KUBELOGIN_HINT.into(),
            ..Plugin::default()
        })
    }
}

fn embedding(certificate: &[u8], key: &[u8]) -> User {
    User {
        client_certificate_data: certificate.into(),
        client_key_data: key.into(),
        ..User::default()
    }
}

fn pair<'a>(
    a: &'a Option<PathBuf>,
    b: &'a Option<PathBuf>,
    what: &str,
) -> Result<Option<[&'a Path; 2]>> {
    match (a, b) {
        (Some(a), Some(b)) => Ok(Some([a, b])),
        (None, None) => Ok(None),
        _ => Err(Fault::invalid(format!("{what} go together")).remedy("give both").into()),
    }
}
