//! Keeping a target's credentials and CA current, and its connections in step with them.

use std::sync::Arc;

use http::{HeaderValue, Uri};

use super::headers;
use crate::credentials::{Credential, Credentials};
use crate::loading::{Authentication, Pem};
use crate::machine::Cancel;
use crate::model::SecretData;
use crate::pki::Certificate;
use crate::transport::dial::{Dialer, Pool};
use crate::transport::http2::Pings;
use crate::transport::proxy;
use crate::transport::tls::Identity;
use crate::transport::trust::Trust;
use crate::{Fault, Result, Secret, Target};

pub(super) struct Renewal {
    target: Target,
    pub credentials: Credentials,
    ca: Option<SecretData>,
    dialer: Dialer,
    identity: Option<Identity>,
    current: Sender,
}

/// What a request is sent with: credentials, and connections that present their certificate. When a pool is replaced, its
/// connections end with their requests.
#[derive(Clone)]
pub(super) struct Sender {
    pub credential: Arc<Credential>,
    pub authorization: Option<HeaderValue>,
    pub pool: Pool,
}

impl Renewal {
    pub fn new(target: &Target) -> Result<Self> {
        let ca =
            target.certificate_authority.as_ref().map(|pem| target.read_pem(pem)).transpose()?;
        let dialer = dialer(target, ca.as_ref())?;
        let pool = dialer.pool(None)?;
        let mut renewal = Self {
            target: target.clone(),
            credentials: target.credentials(),
            ca,
            dialer,
            identity: None,
            current: Sender { credential: Arc::default(), authorization: None, pool },
        };
        if !target.fetches_credentials() {
            renewal.refresh(&Cancel::default())?;
        }
        Ok(renewal)
    }

    /// What every request presents, if no file, plugin or clock can change that.
    pub fn fixed(&self) -> Option<Sender> {
        let Target { certificate_authority, client_certificate, authentication, .. } = &self.target;
        let pair = client_certificate.iter().flat_map(|it| [&it.certificate, &it.key]);
        let is_embedded = pair.chain(certificate_authority).all(|it| matches!(it, Pem::Data(_)));
        let is_constant = matches!(
            authentication,
            None | Some(Authentication::Basic { .. } | Authentication::Token { file: None, .. })
        );
        (is_embedded && is_constant).then(|| self.current.clone())
    }

    /// What a request made now presents. This blocks.
    pub fn refresh(&mut self, cancel: &Cancel) -> Result<Sender> {
        self.reload_ca()?;
        let credential = self.credentials.get_unless(cancel)?;
        if credential != *self.current.credential {
            // A plugin's answer that cannot be used is asked for again.
            self.adopt(credential.clone()).inspect_err(|_| self.credentials.reject(&credential))?;
        }
        Ok(self.current.clone())
    }

    fn adopt(&mut self, mut credential: Credential) -> Result<()> {
        let mut authorization = credential
            .authorization()
            .map(|it| headers::value("the token", it.expose()))
            .transpose()?;
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));

        let in_use = &self.current.credential;
        if let Some(identity) = new_identity(&self.target, in_use, &mut credential)? {
            self.current.pool = self.dialer.pool(identity.as_ref())?;
            self.identity = identity;
        }
        (self.current.credential, self.current.authorization) = (credential.into(), authorization);
        Ok(())
    }

    fn reload_ca(&mut self) -> Result<()> {
        if let Some(ca) = new_ca(&self.target, self.ca.as_ref())
            && let Ok(dialer) = dialer(&self.target, Some(&ca))
        {
            self.current.pool = dialer.pool(self.identity.as_ref())?;
            (self.ca, self.dialer) = (Some(ca), dialer);
        }
        Ok(())
    }
}

/// The client certificate to switch to, which may be none at all. The outer `None` keeps the one
/// in use: it has not changed, or its files are being renewed and do not match yet.
pub(super) fn new_identity(
    target: &Target,
    in_use: &Credential,
    credential: &mut Credential,
) -> Result<Option<Option<Identity>>> {
    let in_use = &in_use.certificate_and_key;
    if credential.certificate_and_key == *in_use {
        return Ok(None);
    }
    match Identity::of(&credential.certificate_and_key, target) {
        // Between the renewals of two files, the old pair still works.
        Err(_) if in_use.is_some() && !uses_plugin(target) => {
            credential.certificate_and_key = in_use.clone();
            Ok(None)
        }
        identity => identity.map(Some),
    }
}

/// What the target's CA file holds now, if it can be read and that is not `in_use`.
pub(super) fn new_ca(target: &Target, in_use: Option<&SecretData>) -> Option<SecretData> {
    target.read_again(target.certificate_authority.as_ref()?).filter(|ca| Some(ca) != in_use)
}

pub(super) fn uses_plugin(target: &Target) -> bool {
    matches!(target.authentication, Some(Authentication::Plugin(_)))
}

pub(super) fn server(target: &Target) -> Result<Uri, Fault> {
    target.server.parse().map_err(|_| Fault::invalid("the server is not a URL"))
}

fn dialer(target: &Target, ca: Option<&SecretData>) -> Result<Dialer> {
    let trust = match target.certificate_authority.as_ref().zip(ca) {
        Some((pem, ca)) => {
            Some(pem.parse(ca.expose(), |ca| Trust::only(Certificate::parse_trusted(ca)?))?)
        }
        None => target.insecure_skip_tls_verify.then(Trust::anyone),
    };
    let server = server(target)?;
    let proxy = proxy::choose(
        &server,
        target.proxy_url.as_ref().map(Secret::expose),
        target.environment(),
    )?;
    let dialer = Dialer::new(&server, target.tls_server_name.as_deref(), trust, proxy)?;
    Ok(dialer.with_http2(Pings::of(target.environment())))
}
