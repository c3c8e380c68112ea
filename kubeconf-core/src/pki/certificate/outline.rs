//! A certificate cut down to its names, its key and its signature.
//!
//! webpki refuses much that Go accepts, such as critical policies, and has no settings for that.
//! Shown outlines, it has only paths to find and signatures to check.

use const_oid::db::rfc5280::ID_CE_BASIC_CONSTRAINTS;
use der::asn1::{AnyRef, OctetString};
use der::{Decode, Encode, ErrorKind, Tag};

use crate::pki::Certificate;
use crate::pki::asn1::{explicit, items, sequence};

#[derive(Debug)]
pub(crate) struct Outline {
    pub der: Vec<u8>,
    /// The part of `der` that a signature would cover.
    pub body: Vec<u8>,
    /// The part of the certificate that the signature does cover.
    pub signed: Vec<u8>,
}

impl Outline {
    /// `position` is its place in a chain, where all but the first are marked as CAs. It is also the
    /// serial number, so that no two outlines of a chain have one body. Each is valid at the start of 1970.
    pub fn of(certificate: &Certificate, position: usize) -> der::Result<Self> {
        let parsed = certificate.parsed().ok_or(ErrorKind::Failed)?;
        let parts = items(certificate.der()).unwrap_or_default();
        let [signed, algorithm, signature] = parts[..] else {
            return Err(ErrorKind::Failed.into());
        };
        let is_ca = OctetString::new(sequence(&[&(position > 0).then_some(true)])?.to_der()?)?;
        let body = sequence(&[
            &explicit(0, &2u8)?,
            &(position as u64),
            &algorithm,
            &AnyRef::from_der(parsed.issuer.as_raw())?,
            &[AnyRef::new(Tag::UtcTime, b"700101000000Z")?; 2],
            &AnyRef::from_der(parsed.subject.as_raw())?,
            &AnyRef::from_der(parsed.subject_pki.raw)?,
            &explicit(3, &[sequence(&[&ID_CE_BASIC_CONSTRAINTS, &is_ca])?])?,
        ])?;
        let der = sequence(&[&body, &algorithm, &signature])?.to_der()?;
        Ok(Self { der, body: body.to_der()?, signed: signed.to_der()? })
    }
}
