//! Certificates that x509-parser reads and Go does not, so that neither kubectl nor a server loads them.
//!
//! The rules are those of Go 1.25's `crypto/x509`.

use std::collections::HashSet;

use const_oid::db::rfc5912::{
    ID_EC_PUBLIC_KEY, RSA_ENCRYPTION, SECP_224_R_1, SECP_256_R_1, SECP_384_R_1, SECP_521_R_1,
};
use const_oid::db::{rfc5280, rfc8410};
use der::asn1::ObjectIdentifier;
use x509_parser::asn1_rs::{Oid, Tag};
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::{GeneralName, NameConstraints, ParsedExtension, X509Extension};
use x509_parser::public_key::PublicKey;
use x509_parser::x509::{AttributeTypeAndValue, SubjectPublicKeyInfo};

use super::{names, x509};
use crate::pki::Certificate;
use crate::pki::asn1::{is_strict, items};

/// Go reads these, and passes over any other unless it is critical.
const READ: [ObjectIdentifier; 13] = [
    rfc5280::ID_CE_AUTHORITY_KEY_IDENTIFIER,
    rfc5280::ID_CE_SUBJECT_KEY_IDENTIFIER,
    rfc5280::ID_PE_AUTHORITY_INFO_ACCESS,
    rfc5280::ID_CE_BASIC_CONSTRAINTS,
    rfc5280::ID_CE_CERTIFICATE_POLICIES,
    rfc5280::ID_CE_CRL_DISTRIBUTION_POINTS,
    rfc5280::ID_CE_EXT_KEY_USAGE,
    rfc5280::ID_CE_INHIBIT_ANY_POLICY,
    rfc5280::ID_CE_KEY_USAGE,
    rfc5280::ID_CE_NAME_CONSTRAINTS,
    rfc5280::ID_CE_POLICY_CONSTRAINTS,
    rfc5280::ID_CE_POLICY_MAPPINGS,
    rfc5280::ID_CE_SUBJECT_ALT_NAME,
];

impl Certificate {
    /// Why Go cannot parse it, to continue a sentence about it.
    pub(crate) fn parse_flaw(&self) -> Option<String> {
        let flaw = match is_strict(self.der()) {
            true => flaw(&self.parsed()?)?,
            false => "an encoding that is not DER".into(),
        };
        Some(format!("has {flaw}, so Kubernetes cannot read it"))
    }
}

fn flaw(certificate: &X509Certificate<'_>) -> Option<String> {
    let mut attributes =
        certificate.subject.iter_attributes().chain(certificate.issuer.iter_attributes());
    let flaw = match certificate.raw_serial() {
        [0x80..=0xff, ..] => "a negative serial number",
        [] | [0, 0..0x80, ..] => "a malformed serial number",
        _ if certificate.version.0 > 2 => "an unknown version",
        _ if certificate.signature != certificate.signature_algorithm => "two signature algorithms",
        _ if !attributes.all(is_sound_attribute) => "a name that does not fit its string type",
        _ if !is_sound_key(certificate.public_key()) => {
            "a public key that is malformed, compressed or not on a named NIST curve"
        }
        _ => return extensions_flaw(x509::extensions(certificate)),
    };
    Some(flaw.into())
}

fn extensions_flaw(extensions: &[X509Extension<'_>]) -> Option<String> {
    use ParsedExtension::{AuthorityInfoAccess, AuthorityKeyIdentifier, SubjectKeyIdentifier};
    let mut seen = HashSet::new();
    for extension in extensions {
        let may_be_critical = !matches!(
            extension.parsed_extension(),
            AuthorityInfoAccess(_) | AuthorityKeyIdentifier(_) | SubjectKeyIdentifier(_)
        );
        let flaw = if !is_small(&extension.oid) {
            return Some("an extension whose identifier has too large a number".into());
        } else if !seen.insert(&extension.oid) {
            "twice"
        } else if extension.critical && !may_be_critical {
            "wrongly marked as critical"
        } else if !is_sound_extension(extension) {
            "with a malformed value"
        } else {
            continue;
        };
        return Some(format!("the extension {} {flaw}", extension.oid));
    }
    None
}

fn is_sound_extension(extension: &X509Extension<'_>) -> bool {
    if x509::id(&extension.oid).is_none_or(|id| !READ.contains(&id)) {
        return true;
    }
    match extension.parsed_extension() {
        _ if !is_strict(extension.value) => false,
        ParsedExtension::ParseError { .. } => false,
        ParsedExtension::ExtendedKeyUsage(usage) => usage.other.iter().all(is_small),
        ParsedExtension::CertificatePolicies(policies) => {
            let mut seen = HashSet::new();
            policies.iter().all(|policy| seen.insert(&policy.policy_id))
        }
        ParsedExtension::SubjectAlternativeName(names) => {
            names.general_names.iter().all(is_sound_name)
        }
        ParsedExtension::NameConstraints(constraints) => {
            // x509-parser leaves out a list that it cannot read, which would lift its constraints.
            let NameConstraints { permitted_subtrees, excluded_subtrees } = constraints;
            let lists = permitted_subtrees.iter().chain(excluded_subtrees).count();
            lists > 0
                && items(extension.value).is_some_and(|written| written.len() == lists)
                && x509::constrained_names(constraints).all(is_sound_constraint)
        }
        _ => true,
    }
}

fn is_sound_name(name: &GeneralName<'_>) -> bool {
    match name {
        GeneralName::DNSName(text) | GeneralName::RFC822Name(text) => text.is_ascii(),
        GeneralName::URI(uri) => names::uri_host(uri).is_some(),
        GeneralName::IPAddress(address) => matches!(address.len(), 4 | 16),
        // These are the tags of the three kinds of text above.
        GeneralName::Invalid(Tag(1 | 2 | 6), _) => false,
        _ => true,
    }
}

fn is_sound_constraint(name: &GeneralName<'_>) -> bool {
    let is_domain =
        |name: &str| name != "." && names::is_domain(name.strip_prefix('.').unwrap_or(name));
    match name {
        GeneralName::RFC822Name(address) if address.contains('@') => {
            names::mailbox(address).is_some()
        }
        GeneralName::DNSName(domain) | GeneralName::RFC822Name(domain) => is_domain(domain),
        GeneralName::URI(host) => is_domain(host) && host.parse::<std::net::IpAddr>().is_err(),
        GeneralName::IPAddress(network) if matches!(network.len(), 8 | 32) => {
            let mask = &network[network.len() / 2..];
            let ones: u32 = mask.iter().map(|byte| byte.count_ones()).sum();
            let whole_bytes = mask.iter().take_while(|byte| **byte == 0xff).count();
            let rest = mask.get(whole_bytes).map_or(0, |byte| byte.leading_ones());
            ones == whole_bytes as u32 * 8 + rest
        }
        GeneralName::IPAddress(_) => false,
        other => is_sound_name(other),
    }
}

fn is_sound_attribute(attribute: &AttributeTypeAndValue<'_>) -> bool {
    let is_printable = |byte: &u8| byte.is_ascii_alphanumeric() || b" '()+,-./:=?*&".contains(byte);
    let is_character = |pair: &[u8]| {
        matches!(*pair, [high, low] if !matches!(
            u16::from_be_bytes([high, low]),
            0xd800..=0xdfff | 0xfdd0..=0xfdef | 0xfffe..
        ))
    };
    let bytes = attribute.as_slice();
    is_small(attribute.attr_type())
        && match attribute.attr_value().tag() {
            Tag::Utf8String => str::from_utf8(bytes).is_ok(),
            Tag::PrintableString => bytes.iter().all(is_printable),
            Tag::Ia5String => bytes.is_ascii(),
            Tag::NumericString => bytes.iter().all(|byte| byte.is_ascii_digit() || *byte == b' '),
            Tag::BmpString => bytes.chunks(2).all(is_character),
            Tag::TeletexString => true,
            _ => false,
        }
}

/// Whether a point is on its curve is not checked. One that is not verifies no signature.
fn is_sound_key(key: &SubjectPublicKeyInfo<'_>) -> bool {
    let (parameters, bits) = (key.algorithm.parameters.as_ref(), &*key.subject_public_key.data);
    match x509::id(&key.algorithm.algorithm) {
        Some(RSA_ENCRYPTION) => {
            let is_positive =
                |number: &[u8]| matches!(number, [1..0x80, ..] | [0, 0x80..=0xff, ..]);
            let Ok(PublicKey::RSA(rsa)) = key.parsed() else { return false };
            parameters.is_some_and(|null| null.tag() == Tag::Null)
                && is_positive(rsa.modulus)
                && is_positive(rsa.exponent)
        }
        Some(ID_EC_PUBLIC_KEY) => {
            let size = x509::curve(key).and_then(curve_bytes);
            bits.starts_with(&[4]) && size.is_some_and(|size| bits.len() == 1 + 2 * size)
        }
        Some(rfc8410::ID_ED_25519) => parameters.is_none() && bits.len() == 32,
        _ => true,
    }
}

/// The size of a number on one of the curves that Go knows.
pub(crate) fn curve_bytes(curve: ObjectIdentifier) -> Option<usize> {
    match curve {
        SECP_224_R_1 => Some(28),
        SECP_256_R_1 => Some(32),
        SECP_384_R_1 => Some(48),
        SECP_521_R_1 => Some(66),
        _ => None,
    }
}

/// Go keeps each number of an identifier in 31 bits, except in those of policies.
fn is_small(oid: &Oid<'_>) -> bool {
    oid.iter().is_some_and(|mut numbers| numbers.all(|number| number < 1 << 31))
}
