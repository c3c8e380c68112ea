//! Certificate requests, for CAs whose key is elsewhere.

use std::time::Duration;

use jiff::Timestamp;

use super::encode;
use crate::pki::{BACKDATING, Certificate, Chain, PrivateKey, Subject, blocks};
use crate::{Fault, FaultCode, Result};

/// A request for a client certificate. It holds the public key only.
///
/// Needs the `pki` feature.
///
/// ```
/// use std::time::Duration;
/// use kubeconf_core::pki::{PrivateKey, Request, Subject};
///
/// let subject = Subject::new("ci", ["deploy"]);
/// let request = Request::new(&subject, &PrivateKey::generate()?, Duration::from_secs(3600))?;
/// assert!(request.pem().starts_with("-----BEGIN CERTIFICATE REQUEST-----"));
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Request {
    subject: Subject,
    lifetime: Duration,
    public_key: Vec<u8>,
    pem: String,
}

impl Request {
    /// Asks that `key` be certified as `subject`. A signer may grant another `lifetime`.
    ///
    /// # Errors
    ///
    /// Fails if a name is empty or has a control character, or `key` is of a type that [cannot
    /// sign](PrivateKey::can_sign).
    pub fn new(subject: &Subject, key: &PrivateKey, lifetime: Duration) -> Result<Self> {
        subject.check()?;
        let pair = key.pair()?;
        let der = encode::request(subject, pair).map_err(|_| subject.unsigned())?;
        let pem = blocks::encode("CERTIFICATE REQUEST", &der);
        Ok(Self { subject: subject.clone(), lifetime, public_key: pair.public_key().into(), pem })
    }

    /// Who the certificate is for.
    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    /// How long the certificate should last.
    pub fn lifetime(&self) -> Duration {
        self.lifetime
    }

    /// The request as PKCS#10 PEM.
    pub fn pem(&self) -> &str {
        &self.pem
    }

    /// Checks that `answer` is a client certificate for this key and subject, usable at `now`.
    ///
    /// # Errors
    ///
    /// `NotIssued`, with the first way in which it is not.
    pub fn check(&self, answer: &Chain, now: Timestamp) -> Result<()> {
        let leaf = answer.leaf();
        let broken = answer.certificates().windows(2).any(|pair| !pair[0].is_issued_by(&pair[1]));
        // The signer's clock may be a little ahead, as ours may be for a server.
        let soon = now.checked_add(BACKDATING).unwrap_or(now);
        let flaw = if let Some(flaw) = leaf.parse_flaw() {
            flaw
        } else if let Some(flaw) =
            answer.certificates()[1..].iter().find_map(Certificate::parse_flaw)
        {
            format!("comes with a CA that {flaw}")
        } else if leaf.fields().public_key != self.public_key {
            "is for another key".into()
        } else if *leaf.subject() != self.subject {
            format!("is for {}", leaf.subject())
        } else if leaf.is_ca() {
            "is a CA certificate".into()
        } else if !answer.certificates().iter().all(Certificate::allows_client_auth) {
            "does not allow client authentication".into()
        } else if answer.not_after() <= now {
            format!("expired on {}", answer.not_after())
        } else if leaf.not_before() > soon {
            format!("is not valid until {}", leaf.not_before())
        } else if let Some((flaw, _)) = leaf.login_flaw() {
            flaw.into()
        } else if broken {
            "is not signed by the CA that came with it".into()
        } else {
            return Ok(());
        };
        Err(self.refusal(&flaw).remedy("check the signer's profile and clock").into())
    }

    /// The fault for an answer to this request that has `flaw`.
    pub(crate) fn refusal(&self, flaw: &str) -> Fault {
        let message = format!("the certificate returned for {} {flaw}", self.subject);
        Fault::new(FaultCode::NotIssued, message)
    }
}
