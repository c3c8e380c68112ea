//! A certificate as x509-parser reads it, and what Go makes of its parts.

use const_oid::db::{rfc4519, rfc5912};
use der::asn1::ObjectIdentifier;
use jiff::Timestamp;
use x509_parser::asn1_rs::{Any, FromDer, Oid, Tag};
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::{GeneralName, NameConstraints, ParsedExtension, X509Extension};
use x509_parser::public_key::PublicKey;
use x509_parser::time::ASN1Time;
use x509_parser::x509::{SubjectPublicKeyInfo, X509Name, X509Version};

use crate::pki::Subject;
use crate::pki::asn1::items;

pub(crate) fn parse(der: &[u8]) -> Option<X509Certificate<'_>> {
    let (_, certificate) = X509Certificate::from_der(der).ok()?;
    // x509-parser ends a name at the first part that it cannot read, which could hide a group.
    let wholes = [der, certificate.subject.as_raw(), certificate.issuer.as_raw()];
    wholes.iter().all(|der| items(der).is_some()).then_some(certificate)
}

/// Go reads none in a certificate that is older than version 3.
pub(crate) fn extensions<'c, 'a>(certificate: &'c X509Certificate<'a>) -> &'c [X509Extension<'a>] {
    if certificate.version == X509Version::V3 { certificate.extensions() } else { &[] }
}

/// What a certificate's extensions say. `None` stands for an extension that it lacks.
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Extensions {
    pub is_ca: Option<bool>,
    /// How many CAs there may be beneath this one.
    pub path_length: Option<u32>,
    pub signs_certificates: Option<bool>,
    pub for_clients: Option<bool>,
    pub for_servers: Option<bool>,
    pub key_id: Option<Vec<u8>>,
    pub issuer_key_id: Option<Vec<u8>>,
    /// Whether one is marked critical that Go does not understand.
    pub has_unknown_critical: bool,
}

impl Extensions {
    pub(crate) fn of(certificate: &X509Certificate<'_>) -> Self {
        let mut all = Self::default();
        for extension in extensions(certificate) {
            let parsed = extension.parsed_extension();
            all.read(parsed);
            all.has_unknown_critical |= extension.critical && !is_understood(parsed);
        }
        all
    }

    /// To Go, an empty list of usages rules out nothing.
    fn read(&mut self, extension: &ParsedExtension<'_>) {
        match extension {
            ParsedExtension::BasicConstraints(constraints) => {
                self.is_ca = Some(constraints.ca);
                self.path_length = constraints.path_len_constraint;
            }
            ParsedExtension::KeyUsage(usage) if usage.flags != 0 => {
                self.signs_certificates = Some(usage.key_cert_sign());
            }
            ParsedExtension::ExtendedKeyUsage(usage) => {
                let is_for_more = usage.code_signing
                    || usage.email_protection
                    || usage.time_stamping
                    || usage.ocsp_signing
                    || !usage.other.is_empty();
                let is_empty = !(usage.client_auth || usage.server_auth || is_for_more);
                self.for_clients = Some(usage.any || is_empty || usage.client_auth);
                self.for_servers = Some(usage.any || is_empty || usage.server_auth);
            }
            ParsedExtension::SubjectKeyIdentifier(id) => self.key_id = Some(id.0.into()),
            ParsedExtension::AuthorityKeyIdentifier(issuer) => {
                self.issuer_key_id = issuer.key_identifier.as_ref().map(|id| id.0.into());
            }
            _ => {}
        }
    }
}

fn is_understood(extension: &ParsedExtension<'_>) -> bool {
    use GeneralName::*;
    use ParsedExtension as Known;
    let is_known =
        |name: &GeneralName<'_>| matches!(name, DNSName(_) | IPAddress(_) | RFC822Name(_) | URI(_));
    match extension {
        Known::SubjectAlternativeName(names) => names.general_names.iter().any(is_known),
        Known::NameConstraints(constraints) => constrained_names(constraints).all(is_known),
        Known::BasicConstraints(_)
        | Known::KeyUsage(_)
        | Known::ExtendedKeyUsage(_)
        | Known::CRLDistributionPoints(_)
        | Known::CertificatePolicies(_)
        | Known::PolicyConstraints(_)
        | Known::PolicyMappings(_)
        | Known::InhibitAnyPolicy(_) => true,
        _ => false,
    }
}

/// Both the permitted and the excluded ones.
pub(crate) fn constrained_names<'c, 'a>(
    constraints: &'c NameConstraints<'a>,
) -> impl Iterator<Item = &'c GeneralName<'a>> {
    let lists = constraints.permitted_subtrees.iter().chain(&constraints.excluded_subtrees);
    lists.flatten().map(|subtree| &subtree.base)
}

/// An identifier in the form that can be matched against constants.
pub(crate) fn id(oid: &Oid<'_>) -> Option<ObjectIdentifier> {
    ObjectIdentifier::from_bytes(oid.as_bytes()).ok()
}

pub(crate) fn curve(key: &SubjectPublicKeyInfo<'_>) -> Option<ObjectIdentifier> {
    id(&key.algorithm.parameters.as_ref()?.as_oid().ok()?)
}

/// Why TLS does not use `key`, to continue a sentence about its certificate, and the remedy.
pub(super) fn key_flaw(key: &SubjectPublicKeyInfo<'_>) -> Option<(String, &'static str)> {
    let replace = "have it replaced by one with a P-256 key, or RSA of 2048 bits or more";
    match (curve(key), key.parsed().ok()?) {
        (Some(rfc5912::SECP_224_R_1), _) => {
            Some(("has a P-224 key, which is too weak".into(), replace))
        }
        (Some(rfc5912::SECP_521_R_1), _) if !cfg!(feature = "p521") => {
            Some(("has a P-521 key".into(), "build with the `p521` feature"))
        }
        (_, PublicKey::RSA(rsa)) => {
            let bits = rsa.modulus.strip_prefix(&[0]).unwrap_or(rsa.modulus).len() * 8;
            let flaw = format!("has an RSA key of {bits} bits, which is too weak");
            (bits < 2048).then_some((flaw, replace))
        }
        _ => None,
    }
}

/// Reads a name as Go does: the last CN, and every O, whichever component holds it.
pub(crate) fn subject(name: &X509Name<'_>) -> Subject {
    let (mut user, mut groups) = (String::new(), Vec::new());
    for attribute in name.iter_attributes() {
        match id(attribute.attr_type()) {
            Some(rfc4519::CN) => user = text(attribute.attr_value()),
            Some(rfc4519::O) => groups.push(text(attribute.attr_value())),
            _ => {}
        }
    }
    Subject::new(user, groups)
}

fn text(string: &Any<'_>) -> String {
    match string.tag() {
        Tag::BmpString => encoding_rs::UTF_16BE.decode_without_bom_handling(string.data).0.into(),
        Tag::TeletexString => encoding_rs::mem::decode_latin1(string.data).into(),
        _ => String::from_utf8_lossy(string.data).into(),
    }
}

pub(crate) fn time(time: ASN1Time) -> Timestamp {
    // 9999-12-31, which stands for "never", is just past the last Timestamp.
    Timestamp::from_second(time.timestamp()).unwrap_or(Timestamp::MAX)
}
