//! The local issuer.

use std::sync::OnceLock;
use std::time::Duration;

use jiff::Timestamp;

use super::encode::{self, Body};
use crate::pki::{Certificate, Chain, PrivateKey, Subject, chain};
use crate::{Error, Fault, Result};

/// How long before its issue a certificate becomes valid, for servers whose clocks are behind.
pub const BACKDATING: Duration = Duration::from_secs(300);

/// A CA whose key is at hand. Threads can share one.
///
/// Needs the `pki` feature.
#[derive(Clone, Debug)]
pub struct Authority {
    /// The CA's certificate, then its issuers as far as they are known.
    path: Chain,
    intermediates: Vec<Certificate>,
    key: PrivateKey,
    /// Whether its certificate vouches for what it signs. The first issue shows that for all.
    is_sound: OnceLock<bool>,
}

impl Authority {
    /// The CA that `key` belongs to, if it can issue client certificates at `now`.
    ///
    /// `certificates` are those of the CA's file, in any order. The ones above an intermediate
    /// are appended to what it issues, and any others are ignored.
    ///
    /// # Errors
    ///
    /// Fails if no certificate belongs to the key, the key cannot sign, or the CA or one above it
    /// is out of date (`Expired`), is not a CA, or rules out client certificates.
    pub fn new(certificates: &[Certificate], key: &PrivateKey, now: Timestamp) -> Result<Self> {
        // A CA that was renewed with its key is there twice.
        let own = certificates.iter().filter(|ca| key.matches(ca) != Some(false));
        let own =
            own.max_by_key(|ca| (ca.not_before() <= now, ca.not_after())).ok_or_else(|| {
                Fault::invalid("the CA's key does not match its certificate")
                    .remedy("name the key and the certificate of one CA")
            })?;
        let key = key.completed_by(own);
        let path = Chain::of(own.clone(), chain::issuers(own, certificates));

        let mut faults = Vec::from_iter(key.pair().err());
        for ca in path.certificates() {
            let name = &ca.subject().user;
            faults.extend(ca.check_dates("the CA", now).err());
            if !ca.is_ca() {
                let fault = Fault::invalid(format!("the certificate {name:?} is not a CA"));
                faults.push(fault.remedy("use one with CA:TRUE that may sign certificates"));
            } else if !ca.allows_client_auth() {
                let message = format!("the usages of the CA {name:?} rule out client certificates");
                faults.push(Fault::invalid(message).remedy("use the cluster's client CA"));
            }
        }
        Error::check(faults)?;
        let intermediates = path.certificates().iter().filter(|ca| !ca.is_root());
        Ok(Self {
            intermediates: intermediates.cloned().collect(),
            path,
            key,
            is_sound: OnceLock::new(),
        })
    }

    /// A new root CA with a P-256 key and `name` as its CN.
    ///
    /// # Errors
    ///
    /// Fails if `name` is empty or has a control character.
    pub fn create(name: &str, lifetime: Duration, now: Timestamp) -> Result<Self> {
        let key = PrivateKey::generate()?;
        let subject = Subject { user: name.into(), groups: Vec::new() };
        let validity = validity(lifetime, now, Timestamp::MAX);
        let body = Body { subject: &subject, key: key.pair()?, issuer: None, validity };
        Self::new(&[sign(&body, &key)?], &key, now)
    }

    /// A client certificate for `key`, valid for `lifetime` or until the CA expires.
    ///
    /// # Errors
    ///
    /// Fails if the CA is out of date at `now` (`Expired`), a name is empty or has a control
    /// character, or `key` is of a type that [cannot sign](PrivateKey::can_sign).
    pub fn issue(
        &self,
        subject: &Subject,
        key: &PrivateKey,
        lifetime: Duration,
        now: Timestamp,
    ) -> Result<Chain> {
        self.path.certificates().iter().try_for_each(|ca| ca.check_dates("the CA", now))?;
        let validity = validity(lifetime, now, self.not_after());
        let body = Body { subject, key: key.pair()?, issuer: Some(self.certificate()), validity };
        let leaf = sign(&body, &self.key)?;
        if !self.is_sound.get_or_init(|| leaf.is_issued_by(self.certificate())) {
            let fault = Fault::invalid("the CA's certificate does not verify what its key signs");
            return Err(fault.remedy("the certificate is damaged, so restore it").into());
        }
        Ok(Chain::of(leaf, self.intermediates.iter().cloned()))
    }

    /// The CA's own certificate.
    pub fn certificate(&self) -> &Certificate {
        self.path.leaf()
    }

    /// What follows the leaf in each chain that it issues; nothing for a root.
    pub(crate) fn intermediates(&self) -> &[Certificate] {
        &self.intermediates
    }

    /// The CA's key, for storing a CA that was just created.
    pub fn key(&self) -> &PrivateKey {
        &self.key
    }

    /// When the CA, or one above it, expires. Nothing that it issues lasts longer.
    pub fn not_after(&self) -> Timestamp {
        self.path.not_after()
    }
}

fn validity(lifetime: Duration, now: Timestamp, limit: Timestamp) -> [Timestamp; 2] {
    let end = now.checked_add(lifetime).map_or(limit, |end| end.min(limit));
    [now.checked_sub(BACKDATING).unwrap_or(now), end]
}

fn sign(body: &Body<'_>, signer: &PrivateKey) -> Result<Certificate, Fault> {
    body.subject.check()?;
    let der = encode::certificate(body, signer.pair()?).ok();
    der.and_then(|der| Certificate::from_der(&der)).ok_or_else(|| body.subject.unsigned())
}
