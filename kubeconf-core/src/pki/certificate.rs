//! Reading one certificate.

use std::fmt;
use std::sync::Arc;

use der::Encode;
use jiff::Timestamp;

use super::x509::{self, Body, Extensions, Signed};
use super::{Subject, blocks};
use crate::{Fault, FaultCode, Result, text};

/// An X.509 certificate, with a key of any type. It is cheap to clone.
///
/// ```
/// # use kubeconf_core::pki::{Authority, Certificate};
/// # let now = "2030-01-01T00:00:00Z".parse().unwrap();
/// # let day = std::time::Duration::from_secs(86_400);
/// # let pem = Authority::create("example-ca", day, now)?.certificate().to_pem();
/// let ca = Certificate::parse(pem)?;
/// assert_eq!(ca.subject().user, "example-ca");
/// assert_eq!(ca.not_after().to_string(), "2030-01-02T00:00:00Z");
/// assert!(ca.is_ca() && ca.is_issued_by(&ca));
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Certificate(Arc<Fields>);

#[derive(PartialEq, Eq)]
pub(super) struct Fields {
    der: Vec<u8>,
    subject: Subject,
    issuer: Subject,
    pub subject_der: Vec<u8>,
    issuer_der: Vec<u8>,
    pub public_key: Vec<u8>,
    not_before: Timestamp,
    not_after: Timestamp,
    is_version_1: bool,
    has_negative_serial: bool,
    extensions: Extensions,
}

impl Certificate {
    /// The first certificate of a PEM file. Keys and text around it are passed over.
    ///
    /// # Errors
    ///
    /// As for [`parse_all`](Self::parse_all).
    pub fn parse(pem: impl AsRef<[u8]>) -> Result<Self> {
        Ok(Self::parse_all(pem)?.swap_remove(0))
    }

    /// Every certificate of a PEM file, in order.
    ///
    /// # Errors
    ///
    /// `InvalidPem`, if the file has no certificate or a damaged block.
    pub fn parse_all(pem: impl AsRef<[u8]>) -> Result<Vec<Self>> {
        let all = blocks::parse(pem.as_ref())?;
        let certificates = all.iter().filter(|block| block.tag() == "CERTIFICATE").zip(1..);
        let certificates = certificates
            .map(|(block, number)| {
                Self::from_der(block.contents())
                    .ok_or_else(|| blocks::damaged(&format!("certificate {number}")))
            })
            .collect::<Result<Vec<_>, _>>()?;
        if certificates.is_empty() {
            return Err(blocks::missing("certificate", pem.as_ref(), &all).into());
        }
        Ok(certificates)
    }

    /// The CAs that kubectl would trust: it passes over damaged ones, as long as one is left.
    pub(crate) fn parse_trusted(pem: &[u8]) -> Result<Vec<Self>> {
        let text = text::decode(pem).unwrap_or_else(|_| String::from_utf8_lossy(pem));
        let trusted = Self::of_plain_blocks(&text);
        if trusted.is_empty() {
            Self::parse_all(pem)?;
            return Err(blocks::misplaced("certificate").into());
        }
        Ok(trusted)
    }

    pub(super) fn of_plain_blocks(text: &str) -> Vec<Self> {
        let blocks = blocks::plain(text).into_iter().filter(|block| block.tag() == "CERTIFICATE");
        blocks.filter_map(|block| Self::from_der(block.contents())).collect()
    }

    pub(crate) fn from_der(der: &[u8]) -> Option<Self> {
        let body = Body::parse(der)?;
        Some(Self(Arc::new(Fields {
            der: der.into(),
            subject: x509::subject(body.subject)?,
            issuer: x509::subject(body.issuer)?,
            subject_der: body.subject.to_der().ok()?,
            issuer_der: body.issuer.to_der().ok()?,
            public_key: body.key.bits.raw_bytes().into(),
            not_before: x509::time(body.validity[0])?,
            not_after: x509::time(body.validity[1])?,
            is_version_1: body.version == 0,
            has_negative_serial: *body.serial.value().first()? >= 0x80,
            extensions: body.extensions(),
        })))
    }

    pub(crate) fn extensions(&self) -> &Extensions {
        &self.0.extensions
    }

    pub(crate) fn has_negative_serial(&self) -> bool {
        self.0.has_negative_serial
    }

    /// Why no signature by its key is checked, to continue a sentence about it, and the remedy.
    pub(crate) fn key_flaw(&self) -> Option<(String, &'static str)> {
        Body::parse(self.der())?.key.flaw()
    }

    /// The bytes that its signature covers.
    pub(crate) fn signed_part(&self) -> Option<Vec<u8>> {
        Signed::parse(self.der())?.body.to_der().ok()
    }

    /// A copy that says CA:FALSE where this says CA:TRUE. Its signature no longer fits it.
    pub(crate) fn without_ca_mark(&self) -> Option<Self> {
        self.extensions().is_ca.filter(|is_ca| *is_ca)?;
        let mark = Body::parse(self.der())?.ca_mark()?;
        let mut der = self.der().to_vec();
        der[self.der().element_offset(mark)?] = 0;
        Self::from_der(&der)
    }

    pub(super) fn fields(&self) -> &Fields {
        &self.0
    }

    /// The user (CN) and groups (O).
    pub fn subject(&self) -> &Subject {
        &self.0.subject
    }

    /// The CN and O of the CA that signed it.
    pub fn issuer(&self) -> &Subject {
        &self.0.issuer
    }

    /// The first moment at which it is valid.
    pub fn not_before(&self) -> Timestamp {
        self.0.not_before
    }

    /// The last moment at which it is valid.
    pub fn not_after(&self) -> Timestamp {
        self.0.not_after
    }

    /// Fails, with the date, if it has expired or is not valid yet. `role` names it: "the CA".
    pub(crate) fn check_dates(&self, role: &str, now: Timestamp) -> Result<(), Fault> {
        let Some((state, remedy)) = self.date_flaw(now) else { return Ok(()) };
        let message = format!("{role} {:?} {state}", self.subject().user);
        Err(Fault::new(FaultCode::Expired, message).remedy(remedy))
    }

    /// Why it is not valid at `now`, to continue a sentence about it, and the remedy.
    pub(crate) fn date_flaw(&self, now: Timestamp) -> Option<(String, &'static str)> {
        if now > self.not_after() {
            Some((format!("expired on {}", self.not_after()), "renew it"))
        } else if now < self.not_before() {
            Some((
                format!("is not valid until {}", self.not_before()),
                "check this machine's clock",
            ))
        } else {
            None
        }
    }

    /// Whether it may sign other certificates.
    pub fn is_ca(&self) -> bool {
        // Version 1 has no extensions to say so, and Go takes such roots.
        let is_old_root = self.0.is_version_1 && self.0.subject_der == self.0.issuer_der;
        let Extensions { is_ca, signs_certificates, .. } = self.0.extensions;
        is_ca.unwrap_or(is_old_root) && signs_certificates != Some(false)
    }

    /// Whether its usages allow client authentication. One that lists no usages allows all.
    pub fn allows_client_auth(&self) -> bool {
        self.0.extensions.for_clients != Some(false)
    }

    /// The SHA-256 digest of the certificate, in lower-case hex.
    ///
    /// Needs the `keys` feature.
    #[cfg(feature = "keys")]
    pub fn fingerprint(&self) -> String {
        text::hex(ring::digest::digest(&ring::digest::SHA256, self.der()).as_ref())
    }

    pub(crate) fn names_issuer(&self, ca: &Self) -> bool {
        let ids = self.extensions().issuer_key_id.as_ref().zip(ca.extensions().key_id.as_ref());
        self.0.issuer_der == ca.0.subject_der && ids.is_none_or(|(named, actual)| named == actual)
    }

    /// Whether the two name the same CA. Without key identifiers, only its name tells.
    pub(crate) fn has_issuer_of(&self, other: &Self) -> bool {
        let ids =
            self.extensions().issuer_key_id.as_ref().zip(other.extensions().issuer_key_id.as_ref());
        self.0.issuer_der == other.0.issuer_der && ids.is_none_or(|(own, other)| own == other)
    }

    /// Its name, with the fingerprint that tells apart two certificates of that name.
    #[cfg(feature = "keys")]
    pub(crate) fn describe(&self) -> String {
        format!("{:?} (SHA-256 {})", self.subject().user, self.fingerprint())
    }

    /// Its CA's name, with the key identifier that tells apart two CAs of that name.
    pub(crate) fn describe_issuer(&self) -> String {
        let id =
            self.extensions().issuer_key_id.as_ref().map(|id| format!(" (key {})", text::hex(id)));
        format!("{:?}{}", self.issuer().user, id.unwrap_or_default())
    }

    /// What decides which certificates it vouches for, as a CA.
    pub(crate) fn name_and_key(&self) -> [Vec<u8>; 2] {
        [self.0.subject_der.clone(), self.0.public_key.clone()]
    }

    /// The certificate in DER.
    pub fn der(&self) -> &[u8] {
        &self.0.der
    }

    /// The certificate as one PEM block.
    pub fn to_pem(&self) -> String {
        blocks::encode("CERTIFICATE", self.der())
    }
}

impl fmt::Debug for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Certificate")
            .field("subject", self.subject())
            .field("issuer", &self.issuer().user)
            .field("not_after", &self.not_after())
            .finish_non_exhaustive()
    }
}
