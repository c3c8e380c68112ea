//! Reading one certificate.

pub(super) mod identity;
pub(super) mod malformed;
pub(crate) mod names;
#[cfg(feature = "client")]
pub(crate) mod outline;
#[cfg(feature = "keys")]
pub(super) mod signature;
pub(crate) mod x509;

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use x509_parser::certificate::X509Certificate;
use x509_parser::x509::X509Version;

use self::x509::Extensions;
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
    predates_extensions: bool,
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
        let parsed = x509::parse(der)?;
        Some(Self(Arc::new(Fields {
            der: der.into(),
            subject: x509::subject(&parsed.subject),
            issuer: x509::subject(&parsed.issuer),
            subject_der: parsed.subject.as_raw().into(),
            issuer_der: parsed.issuer.as_raw().into(),
            public_key: parsed.subject_pki.subject_public_key.data.to_vec(),
            not_before: x509::time(parsed.validity.not_before),
            not_after: x509::time(parsed.validity.not_after),
            predates_extensions: parsed.version != X509Version::V3,
            extensions: Extensions::of(&parsed),
        })))
    }

    /// All of its parts, for the checks that few certificates get.
    pub(crate) fn parsed(&self) -> Option<X509Certificate<'_>> {
        x509::parse(self.der())
    }

    pub(crate) fn extensions(&self) -> &Extensions {
        &self.0.extensions
    }

    /// Whether its version has no way to say that it is a CA. Go lets a trusted one sign.
    pub(crate) fn predates_extensions(&self) -> bool {
        self.0.predates_extensions
    }

    /// Why TLS does not use its key, to continue a sentence about it, and the remedy.
    pub(crate) fn key_flaw(&self) -> Option<(String, &'static str)> {
        x509::key_flaw(&self.parsed()?.subject_pki)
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
        let is_old_root = self.predates_extensions() && self.has_issuer_name_of(self);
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

    pub(crate) fn has_issuer_name_of(&self, ca: &Self) -> bool {
        self.0.issuer_der == ca.0.subject_der
    }

    pub(crate) fn names_issuer(&self, ca: &Self) -> bool {
        let ids = self.extensions().issuer_key_id.as_ref().zip(ca.extensions().key_id.as_ref());
        self.has_issuer_name_of(ca) && ids.is_none_or(|(named, actual)| named == actual)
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
