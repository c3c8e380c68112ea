//! Keeping a target's credentials and CA current, and its connections in step with them.

use std::sync::Arc;

use http::{HeaderValue, Uri};
use jiff::{SignedDuration, Timestamp};

use super::headers;
use super::transport::dial::{Dialer, Pool};
use super::transport::http2::Pings;
use super::transport::proxy;
use super::transport::tls::Identity;
use super::transport::trust::Trust;
use crate::edit::{Succession, succession};
use crate::host::Cancel;
use crate::host::credentials::{Credential, Credentials};
use crate::loading::resolving::entries_on_disk::Entries;
use crate::loading::{Authentication, Pem};
use crate::model::{SecretData, User};
use crate::text::jwt;
use crate::{Fault, Result, Secret, Target};

/// From this long before a credential expires, its kubeconfig is read again. Until then a request
/// with an embedded credential needs no file and no thread.
const NOTICE: SignedDuration = SignedDuration::from_mins(5);
const BETWEEN_READS: SignedDuration = SignedDuration::from_secs(1);

pub(super) struct Renewal {
    target: Target,
    /// Where a renewed kubeconfig would be, and when to look there without a refusal.
    entries: Option<Entries>,
    next_read: Timestamp,
    pub credentials: Credentials,
    ca: Option<SecretData>,
    dialer: Dialer,
    identity: Option<Identity>,
    current: Sender,
}

/// What a request is sent with: credentials, and connections that present their certificate.
///
/// When a pool is replaced, its connections end with their requests. Clients share none, since a
/// connection belongs to a runtime, and would keep a key after its client is dropped.
#[derive(Clone)]
pub(crate) struct Sender {
    pub credential: Arc<Credential>,
    pub authorization: Option<HeaderValue>,
    pub pool: Pool,
}

impl Sender {
    fn is(&self, other: &Self) -> bool {
        self.credential == other.credential && self.pool.is(&other.pool)
    }
}

impl Renewal {
    pub fn new(target: &Target) -> Result<Self> {
        let ca =
            target.certificate_authority.as_ref().map(|pem| target.read_pem(pem)).transpose()?;
        let dialer = dialer(target, ca.as_ref())?;
        let pool = dialer.pool(None)?;
        let mut renewal = Self {
            target: target.clone(),
            entries: Entries::behind(target),
            next_read: Timestamp::MAX,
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

    /// Whether [`after_refusal`](Self::after_refusal) has a kubeconfig to read.
    pub fn follows_kubeconfig(&self) -> bool {
        self.entries.is_some()
    }

    /// What every request presents and until when, if no other file or plugin can change that.
    pub fn fixed(&self) -> Option<(Sender, Timestamp)> {
        let Target { certificate_authority, client_certificate, authentication, .. } = &self.target;
        let pair = client_certificate.iter().flat_map(|pair| [&pair.certificate, &pair.key]);
        let is_embedded = pair.chain(certificate_authority).all(|pem| matches!(pem, Pem::Data(_)));
        let is_constant = matches!(
            authentication,
            None | Some(Authentication::Basic { .. } | Authentication::Token { file: None, .. })
        );
        (is_embedded && is_constant).then(|| (self.current.clone(), self.next_read))
    }

    /// What a request made now presents. This blocks.
    pub fn refresh(&mut self, cancel: &Cancel) -> Result<Sender> {
        self.update(cancel)?;
        let now = Timestamp::now();
        if now >= self.next_read {
            self.next_read = now + BETWEEN_READS;
            // What is wrong with the file matters only once the credential in use is refused.
            let _ = self.follow_kubeconfig();
        }
        Ok(self.current.clone())
    }

    /// Something else to present, now that the server has refused the credential of `refused`, or
    /// its CAs the server. This blocks, and runs no plugin.
    ///
    /// # Errors
    /// If the kubeconfig now has another server or identity.
    pub fn after_refusal(&mut self, refused: &Sender) -> Result<Option<Sender>> {
        if !self.target.fetches_credentials() {
            self.update(&Cancel::default())?;
        }
        // Of many requests that are refused together, only the first reads the file.
        if self.current.is(refused) {
            self.follow_kubeconfig()?;
        }
        Ok((!self.current.is(refused)).then(|| self.current.clone()))
    }

    fn follow_kubeconfig(&mut self) -> Result<()> {
        let Some(entries) = &self.entries else { return Ok(()) };
        let Some(renewed) = entries.read_again(&self.target)? else { return Ok(()) };
        let (credentials, in_use) = (renewed.credentials(), &*self.current.credential);
        if entries.has_credential()
            && let Ok(credential) = credentials.get()
            && credential != *in_use
        {
            let is_whole = Identity::of(&credential.certificate_and_key, &renewed).is_ok();
            match succession(&as_user(in_use), &as_user(&credential), renewed.environment()) {
                Succession::Stranger => return Err(entries.another_identity().into()),
                Succession::Fit if is_whole => {
                    self.adopt(credential)?;
                    self.credentials = credentials;
                    self.target.client_certificate = renewed.client_certificate;
                    self.target.authentication = renewed.authentication;
                }
                Succession::Fit | Succession::OutOfDate => {}
            }
        }
        self.target.certificate_authority = renewed.certificate_authority;
        self.reload_ca()
    }

    /// Takes what the target's own files, plugin or issuer give now.
    fn update(&mut self, cancel: &Cancel) -> Result<()> {
        self.reload_ca()?;
        let credential = self.credentials.clone().cancel(cancel.clone()).get()?;
        if credential != *self.current.credential {
            // A plugin's answer that cannot be used is asked for again.
            self.adopt(credential.clone()).inspect_err(|_| self.credentials.reject(&credential))?;
        }
        Ok(())
    }

    fn adopt(&mut self, mut credential: Credential) -> Result<()> {
        let mut authorization = None;
        if let Some(secret) = credential.authorization() {
            authorization.insert(headers::value("the token", secret.expose())?).set_sensitive(true);
        }

        let in_use = &self.current.credential.certificate_and_key;
        if credential.certificate_and_key != *in_use {
            match Identity::of(&credential.certificate_and_key, &self.target) {
                Ok(identity) => {
                    self.current.pool = self.dialer.pool(identity.as_ref())?;
                    self.identity = identity;
                }
                // Between the renewals of two files, the old pair still works.
                Err(_) if in_use.is_some() && !uses_plugin(&self.target) => {
                    credential.certificate_and_key = in_use.clone();
                }
                Err(error) => return Err(error),
            }
        }
        if self.entries.as_ref().is_some_and(Entries::has_credential) {
            let token = credential.token.as_ref().and_then(|token| jwt::expiry(token.expose()));
            let end =
                self.identity.iter().map(|identity| identity.chain.not_after()).chain(token).min();
            self.next_read =
                end.map_or(Timestamp::MAX, |end| end.checked_sub(NOTICE).unwrap_or(end));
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

/// What the target's CA is now, if it can be read and that is not `in_use`.
fn new_ca(target: &Target, in_use: Option<&SecretData>) -> Option<SecretData> {
    let ca = match target.certificate_authority.as_ref()? {
        Pem::Data(embedded) => embedded.clone(),
        file => target.read_again(file)?,
    };
    (Some(&ca) != in_use).then_some(ca)
}

/// As much of an entry as says whose `credential` is.
fn as_user(credential: &Credential) -> User {
    let (certificate, _) = credential.certificate_and_key.clone().unwrap_or_default();
    let token = credential.token.clone().unwrap_or_default();
    User { client_certificate_data: certificate.expose().into(), token, ..User::default() }
}

pub(super) fn uses_plugin(target: &Target) -> bool {
    matches!(target.authentication, Some(Authentication::Plugin(_)))
}

pub(super) fn server(target: &Target) -> Result<Uri, Fault> {
    target.server.parse().map_err(|_| Fault::invalid("the server is not a URL"))
}

fn dialer(target: &Target, ca: Option<&SecretData>) -> Result<Dialer> {
    let trust = match target.certificate_authority.as_ref().zip(ca) {
        Some((pem, ca)) => Some(pem.parse(ca.expose(), Trust::of_pem)?),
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
