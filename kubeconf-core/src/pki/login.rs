//! Why an API server takes no identity from a certificate that is otherwise sound.

use const_oid::db::rfc5912::{MD_5_WITH_RSA_ENCRYPTION, SHA_1_WITH_RSA_ENCRYPTION};
use der::asn1::ObjectIdentifier;

use super::Certificate;
use super::x509::Signed;
use crate::text::mangled::Diagnosis;

const ECDSA_WITH_SHA_1: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.4.1");

impl Certificate {
    /// The end of a sentence about this client certificate, and a remedy.
    pub(crate) fn login_flaw(&self) -> Option<Diagnosis> {
        if self.subject().user.is_empty() {
            return Some(("has no common name, so it names no user", "have it issued with a CN"));
        }
        let is_weak = [MD_5_WITH_RSA_ENCRYPTION, SHA_1_WITH_RSA_ENCRYPTION, ECDSA_WITH_SHA_1]
            .contains(&Signed::parse(self.der())?.algorithm.id.decode_as().ok()?);
        // A server does not check the signature of a certificate that it trusts outright.
        (is_weak && self.subject() != self.issuer()).then_some((
            "is signed with SHA-1 or MD5, which Kubernetes refuses",
            "have it signed with SHA-256",
        ))
    }
}
