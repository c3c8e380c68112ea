//! From a credential to its user entry, with the files that it needs read.

use std::path::{Path, PathBuf};

use super::login::{Pair, renewal};
use super::{Credential, Issuance, Oidc, Options, login};
use crate::edit::without_backsteps;
use crate::loading::Environment;
use crate::model::values::not_a_path;
use crate::model::{Exec, User};
use crate::pki::{self, Authority, Certificate, Chain, PrivateKey, Subject};
use crate::text::base64;
use crate::{Fault, Result, Secret};

const KUBELOGIN_HINT: &str = "Install kubelogin: kubectl krew install oidc-login";

pub(super) struct Credentials<'a> {
    pub(super) options: &'a Options,
    pub(super) environment: &'a dyn Environment,
}

impl Credentials<'_> {
    /// The user entry. The certificate of `existing` is kept if it is still good.
    pub(super) fn user(&self, existing: Option<&User>) -> Result<User> {
        let plugin =
            |exec: &Exec| login::checked_plugin(exec, |command| self.absolute(command.as_ref()));
        let checked: Credential = match &self.options.credential {
            Credential::Issued(issuance) => return self.issued(issuance, existing),
            Credential::Files(files) => return self.files(files),
            Credential::Pem(pair) => Credential::Pem(pair.clone()),
            Credential::Token(token) => {
                Credential::Token(under("token", login::checked_token(token))?)
            }
            Credential::TokenFile(file) => {
                Credential::TokenFile(self.path("token_file", file)?.into())
            }
            Credential::Plugin(exec) => Credential::Plugin(under("exec", plugin(exec))?),
            Credential::Oidc(oidc) => Credential::Plugin(under(
                "oidc",
                self.kubelogin(oidc).and_then(|exec| plugin(&exec)),
            )?),
        };
        Ok(checked.entry().unwrap_or_default())
    }

    /// The absolute path for the option `key`, unless that was given a file's contents.
    pub(super) fn path(&self, key: &str, path: &Path) -> Result<String, Fault> {
        let fault = match path.to_str() {
            None | Some("") => {
                Some(Fault::invalid(format!("{key} is not a path")).remedy("name a file, in UTF-8"))
            }
            Some(text) => not_a_path(key, text),
        };
        fault.map_or_else(|| Ok(self.absolute(path)), |fault| Err(fault.under([key])))
    }

    fn absolute(&self, path: &Path) -> String {
        without_backsteps(&self.environment.absolute(path)).to_string_lossy().into()
    }

    /// The unexpired certificates in the file, without any key that is there too.
    pub(super) fn trusted(&self, key: &str, path: &Path) -> Result<String> {
        self.read(key, path, |pem| pki::bundle([(path, pem)], self.environment.now()))
    }

    /// The same for the text of a `certificate_authority_pem`.
    pub(super) fn trusted_text(&self, pem: &Secret) -> Result<String> {
        let key = "certificate_authority_pem";
        under(key, pki::bundle([(key, pem.expose())], self.environment.now()))
    }

    fn read<T>(&self, key: &str, path: &Path, parse: impl Fn(Vec<u8>) -> Result<T>) -> Result<T> {
        self.path(key, path)?;
        let contents = under(key, self.environment.read(path))?;
        under(key, parse(contents).map_err(|error| error.in_file(path)))
    }

    fn issued(&self, issuance: &Issuance, existing: Option<&User>) -> Result<User> {
        let Issuance { ca_cert, ca_key, groups, lifetime, renew_before } = issuance;
        if *lifetime <= renew_before.unwrap_or_default() {
            let fault = Fault::invalid("the certificate would be due for renewal at once");
            return Err(fault.under(["lifetime"]).remedy("give a longer lifetime").into());
        }
        let now = self.environment.now();
        let certificates = self.read("ca_cert", ca_cert, Certificate::parse_all)?;
        let ca_key = self.read("ca_key", ca_key, PrivateKey::parse)?;
        let authority = Authority::new(&certificates, &ca_key, now);
        let authority = under("ca_cert", authority.map_err(|error| error.in_file(ca_cert)))?;
        let subject = Subject::new(&self.options.user, groups);
        let kept = existing.zip(*renew_before).and_then(|(user, margin)| {
            let (certificate, key) = (&user.client_certificate_data, &user.client_key_data);
            let chain = Chain::parse(&**certificate).ok()?;
            let can_stay = pki::portable::chain(certificate).is_ok()
                && chain.leaf().is_issued_by(authority.certificate())
                && PrivateKey::parse(key.expose()).ok()?.matches(chain.leaf()) == Some(true)
                && renewal::reason_to_renew(&chain, &subject, Some(&authority), margin, now)
                    .is_none();
            can_stay.then(|| Pair { certificate: certificate.clone(), key: key.clone() })
        });
        if let Some(pair) = kept {
            return Ok(login::embedding(pair));
        }
        let key = PrivateKey::generate()?;
        let chain = authority.issue(&subject, &key, *lifetime, now)?;
        Ok(login::embedding(Pair::new(&chain, &key)))
    }

    fn files(&self, [certificate, key]: &[PathBuf; 2]) -> Result<User> {
        if !self.options.embed {
            let paths =
                [self.path("client_certificate", certificate)?, self.path("client_key", key)?];
            return Ok(login::referring(paths));
        }
        let chain = self.read("client_certificate", certificate, Chain::parse)?;
        let parsed = self.read("client_key", key, PrivateKey::parse)?;
        let pair = Pair::matching(&chain, &parsed, [certificate, key]);
        Ok(login::embedding(pair.map_err(|fault| fault.under(["client_key"]))?))
    }

    fn kubelogin(&self, oidc: &Oidc) -> Result<Exec> {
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
            oidc.client_secret
                .iter()
                .map(|secret| format!("--oidc-client-secret={}", secret.expose())),
        );
        let scopes = oidc.scopes.iter().filter(|scope| *scope != "openid");
        args.extend(scopes.map(|scope| format!("--oidc-extra-scope={scope}")));
        let embedding =
            |pem: String| format!("--certificate-authority-data={}", base64::encode(pem));
        args.extend(match (&oidc.certificate_authority, &oidc.certificate_authority_pem) {
            (Some(_), Some(_)) => return Err(ca_given_twice().into()),
            (Some(file), None) if self.options.embed => {
                Some(embedding(self.trusted("certificate_authority", file)?))
            }
            (Some(file), None) => {
                let path = self.path("certificate_authority", file)?;
                Some(format!("--certificate-authority={path}"))
            }
            (None, Some(pem)) => Some(embedding(self.trusted_text(pem)?)),
            (None, None) => None,
        });
        Ok(Exec::new("kubectl").args(args).install_hint(KUBELOGIN_HINT))
    }
}

pub(super) fn ca_given_twice() -> Fault {
    Fault::invalid("the CA to trust is given both as a file and as text")
        .under(["certificate_authority_pem"])
        .remedy("give one of the two")
}

/// Says that the faults of `result` are in the option `key`.
fn under<T>(key: &str, result: Result<T>) -> Result<T> {
    result.map_err(|error| error.under(key))
}
