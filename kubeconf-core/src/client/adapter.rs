//! A target's connection, for an HTTP client that is not ours, such as Python's.

use std::sync::OnceLock;

use super::{headers, renewal};
use crate::credentials::{Credential, Credentials};
use crate::machine::Cancel;
use crate::model::SecretData;
use crate::pki::Certificate;
use crate::transport::proxy;
use crate::transport::tls::Identity;
use crate::{Result, Secret, Target};

/// Everything that another HTTP client needs to connect as kubectl would.
///
/// ```
/// use kubeconf_core::{LoadingRules, Overrides, bindings::Adapter};
///
/// let overrides = Overrides::new().server("https://api.test").token("hunter2").as_user("ci");
/// let adapter = Adapter::new(LoadingRules::text("").load()?.resolve(&overrides)?);
/// assert_eq!(adapter.headers()?, [("impersonate-user".into(), "ci".into())]);
/// assert_eq!(adapter.request_credentials(None, &Default::default())?.authorization.unwrap().expose(), "Bearer hunter2");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Adapter {
    target: Target,
    /// Most targets make no request, and resolving must not pay for one.
    credentials: OnceLock<Credentials>,
}

/// What one request presents and trusts, checked and in plain PEM.
#[derive(Clone, Debug, Default)]
pub struct RequestCredentials {
    /// The value of the Authorization header.
    pub authorization: Option<Secret>,
    /// The client certificate, its chain and its key.
    pub identity: Option<Secret>,
    /// The CA certificates to trust, in place of the system's.
    pub trust: Option<String>,
    credential: Credential,
    ca: Option<SecretData>,
}

impl Adapter {
    /// Nothing is read or run yet.
    pub fn new(target: Target) -> Self {
        Self { credentials: OnceLock::new(), target }
    }

    /// The target.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The source of its credentials, which all requests share.
    pub fn credentials(&self) -> &Credentials {
        self.credentials.get_or_init(|| self.target.credentials())
    }

    /// The proxy's URL, from the target or the environment.
    pub fn proxy(&self) -> Result<Option<Secret>> {
        let configured = self.target.proxy_url.as_ref().map(Secret::expose);
        let url =
            proxy::url(&renewal::server(&self.target)?, configured, self.target.environment())?;
        Ok(url.map(|url| url.to_string().into()))
    }

    /// The impersonation headers. A name may be repeated.
    pub fn headers(&self) -> Result<Vec<(String, String)>> {
        let headers = headers::impersonation(&self.target)?;
        let text = |value: &http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into();
        Ok(headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect())
    }

    /// The CA certificates to trust, in plain PEM. No plugin is run.
    pub fn trust(&self) -> Result<Option<String>> {
        let mut current = RequestCredentials::default();
        self.renew_trust(&mut current).map(|()| current.trust)
    }

    /// What to present with a request made now. This blocks while a plugin runs.
    ///
    /// While a renewal leaves a file unusable, that part of the `last` request's stands.
    pub fn request_credentials(
        &self,
        last: Option<&RequestCredentials>,
        cancel: &Cancel,
    ) -> Result<RequestCredentials> {
        let mut current = last.cloned().unwrap_or_default();
        let mut credential = self.credentials().get_unless(cancel)?;
        current.authorization = credential.authorization();
        if let Some(authorization) = &current.authorization {
            headers::value("the token", authorization.expose())?;
        }
        let identity = renewal::new_identity(&self.target, &current.credential, &mut credential);
        current.credential = credential;
        if let Some(identity) = identity.inspect_err(|_| self.reject(&current))? {
            let pem = |it: Identity| (it.chain.to_pem() + it.key.to_pem().expose()).into();
            current.identity = identity.map(pem);
        }
        match self.renew_trust(&mut current) {
            Err(error) if last.is_none() => Err(error),
            _ => Ok(current),
        }
    }

    /// Takes note of the server's answer to `sent`. After a 401, the next request runs the plugin again.
    pub fn note_answer(&self, sent: &RequestCredentials, status: u16) {
        if status == http::StatusCode::UNAUTHORIZED {
            self.reject(sent);
        }
    }

    fn reject(&self, current: &RequestCredentials) {
        self.credentials().reject(&current.credential);
    }

    fn renew_trust(&self, current: &mut RequestCredentials) -> Result<()> {
        let Some(pem) = &self.target.certificate_authority else { return Ok(()) };
        let ca = match &current.ca {
            None => Some(self.target.read_pem(pem)?),
            in_use => renewal::new_ca(&self.target, in_use.as_ref()),
        };
        if let Some(ca) = ca {
            let cas = pem.parse(ca.expose(), Certificate::parse_trusted)?;
            current.trust = Some(cas.iter().map(Certificate::to_pem).collect());
            current.ca = Some(ca);
        }
        Ok(())
    }
}
