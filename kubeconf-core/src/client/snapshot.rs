//! A target's connection at one moment, for a client that makes its own, as with Python's `ssl`.

use super::transport::proxy;
use super::transport::tls::Identity;
use super::{headers, renewal};
use crate::host::credentials::Credentials;
use crate::pki::Certificate;
use crate::{Result, Secret, Target};

/// What a request made now presents and trusts, checked and in plain PEM.
///
/// ```
/// use kubeconf_core::{LoadingRules, Overrides, bindings::Snapshot};
///
/// let overrides = Overrides::new().server("https://api.test").token("hunter2").as_user("ci");
/// let target = LoadingRules::text("").load()?.resolve(&overrides)?;
/// let snapshot = Snapshot::take(&target, &target.credentials())?;
/// let headers: Vec<_> = snapshot.headers.iter().map(|(name, value)| (&**name, value.expose())).collect();
/// assert_eq!(headers, [("authorization", "Bearer hunter2"), ("impersonate-user", "ci")]);
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Snapshot {
    /// The authorization and impersonation headers. A name may be repeated.
    pub headers: Vec<(String, Secret)>,
    /// The client certificate, its chain and its key.
    pub identity: Option<Secret>,
    /// The CA certificates to trust, in place of the system's.
    pub trust: Option<String>,
}

impl Snapshot {
    /// This blocks while a plugin runs.
    pub fn take(target: &Target, credentials: &Credentials) -> Result<Self> {
        let credential = credentials.get()?;
        let mut headers = Vec::new();
        if let Some(authorization) = credential.authorization() {
            headers::value("the token", authorization.expose())?;
            headers.push(("authorization".into(), authorization));
        }
        for (name, value) in &headers::impersonation(target)? {
            let value = String::from_utf8_lossy(value.as_bytes()).into_owned();
            headers.push((name.to_string(), value.into()));
        }

        // A plugin's answer that cannot be used is asked for again.
        let identity = Identity::of(&credential.certificate_and_key, target)
            .inspect_err(|_| credentials.reject(&credential))?
            .map(|Identity { chain, key }| (chain.to_pem() + key.to_pem().expose()).into());

        let mut trust = None;
        if let Some(pem) = &target.certificate_authority {
            let cas = pem.parse(target.read_pem(pem)?.expose(), Certificate::parse_trusted)?;
            trust = Some(cas.iter().map(Certificate::to_pem).collect());
        }
        Ok(Self { headers, identity, trust })
    }
}

/// The URL of the target's proxy, from its settings or the environment.
pub fn proxy_url(target: &Target) -> Result<Option<Secret>> {
    let configured = target.proxy_url.as_ref().map(Secret::expose);
    let url = proxy::url(&renewal::server(target)?, configured, target.environment())?;
    Ok(url.map(|url| url.to_string().into()))
}
