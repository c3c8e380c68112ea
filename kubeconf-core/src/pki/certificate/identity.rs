//! Why an API server takes no identity from a certificate that is otherwise sound.

use const_oid::db::{rfc5912, rfc8410};
use der::asn1::ObjectIdentifier;

use super::x509;
use crate::pki::Certificate;
use crate::text::mangled::Diagnosis;

/// The signatures that Go checks.
const SIGNATURES: [ObjectIdentifier; 8] = [
    rfc5912::ECDSA_WITH_SHA_256,
    rfc5912::ECDSA_WITH_SHA_384,
    rfc5912::ECDSA_WITH_SHA_512,
    rfc5912::SHA_256_WITH_RSA_ENCRYPTION,
    rfc5912::SHA_384_WITH_RSA_ENCRYPTION,
    rfc5912::SHA_512_WITH_RSA_ENCRYPTION,
    rfc5912::ID_RSASSA_PSS,
    rfc8410::ID_ED_25519,
];

impl Certificate {
    /// The end of a sentence about this client certificate, and a remedy.
    pub(crate) fn login_flaw(&self) -> Option<Diagnosis> {
        if self.subject().user.is_empty() {
            return Some(("has no common name, so it names no user", "have it issued with a CN"));
        }
        let algorithm = x509::id(&self.parsed()?.signature_algorithm.algorithm);
        let is_refused = algorithm.is_none_or(|id| !SIGNATURES.contains(&id));
        // A server does not check the signature of a certificate that it trusts outright.
        (is_refused && self.subject() != self.issuer()).then_some((
            "is signed with SHA-1 or another algorithm that Kubernetes refuses",
            "have it signed with SHA-256",
        ))
    }
}
