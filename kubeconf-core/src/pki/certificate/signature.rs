//! Which CA signed a certificate.

use ::ring::signature::{self as ring, UnparsedPublicKey, VerificationAlgorithm};
use const_oid::db::{rfc5912 as id, rfc8410};
use der::asn1::ObjectIdentifier;

use super::x509;
use crate::pki::Certificate;

impl Certificate {
    /// Whether `ca` signed it. A new CA of the same name did not.
    ///
    /// It is false too if the signature cannot be checked, as with SHA-224, MD5 or a P-224 key.
    pub fn is_issued_by(&self, ca: &Self) -> bool {
        self.names_issuer(ca) && verify(self, ca) == Some(true)
    }

    /// [`is_issued_by`](Self::is_issued_by) without the cost of checking the signature, when both
    /// have key identifiers. It tells CAs apart, but does not notice damage or forgery.
    pub fn claims_issuer(&self, ca: &Self) -> bool {
        match (&self.extensions().issuer_key_id, &ca.extensions().key_id) {
            (Some(_), Some(_)) => self.names_issuer(ca),
            _ => self.is_issued_by(ca),
        }
    }

    /// Whether a chain ends with it. Nothing rests on a root's own signature, which may be of any kind.
    pub(crate) fn is_root(&self) -> bool {
        let has_ids =
            self.extensions().key_id.is_some() && self.extensions().issuer_key_id.is_some();
        self.names_issuer(self) && (has_ids || verify(self, self) != Some(false))
    }
}

/// `None` if the algorithm is not at hand.
fn verify(certificate: &Certificate, ca: &Certificate) -> Option<bool> {
    let (certificate, ca) = (certificate.parsed()?, ca.parsed()?);
    let algorithm = x509::id(&certificate.signature_algorithm.algorithm)?;
    let (body, signature) =
        (certificate.tbs_certificate.as_ref(), &*certificate.signature_value.data);
    let (curve, key) = (x509::curve(&ca.subject_pki), &*ca.subject_pki.subject_public_key.data);
    #[cfg(feature = "p521")]
    if let Some(ecdsa) = curve.and_then(|curve| crate::pki::ecdsa::Ecdsa::find(curve, algorithm)) {
        return Some(ecdsa.verifies(key, body, signature));
    }
    let is_good =
        |algorithm| UnparsedPublicKey::new(algorithm, key).verify(body, signature).is_ok();
    Some(algorithms(algorithm, curve)?.into_iter().any(is_good))
}

/// Go takes RSA keys from 1024 bits, and ring has those for some hashes.
fn algorithms(
    signature: ObjectIdentifier,
    curve: Option<ObjectIdentifier>,
) -> Option<Vec<&'static dyn VerificationAlgorithm>> {
    Some(match (signature, curve) {
        (id::ECDSA_WITH_SHA_256, Some(id::SECP_256_R_1)) => vec![&ring::ECDSA_P256_SHA256_ASN1],
        (id::ECDSA_WITH_SHA_384, Some(id::SECP_256_R_1)) => vec![&ring::ECDSA_P256_SHA384_ASN1],
        (id::ECDSA_WITH_SHA_256, Some(id::SECP_384_R_1)) => vec![&ring::ECDSA_P384_SHA256_ASN1],
        (id::ECDSA_WITH_SHA_384, Some(id::SECP_384_R_1)) => vec![&ring::ECDSA_P384_SHA384_ASN1],
        (id::SHA_1_WITH_RSA_ENCRYPTION, _) => {
            vec![&ring::RSA_PKCS1_1024_8192_SHA1_FOR_LEGACY_USE_ONLY]
        }
        (id::SHA_256_WITH_RSA_ENCRYPTION, _) => {
            vec![&ring::RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY]
        }
        (id::SHA_384_WITH_RSA_ENCRYPTION, _) => vec![&ring::RSA_PKCS1_2048_8192_SHA384],
        (id::SHA_512_WITH_RSA_ENCRYPTION, _) => {
            vec![&ring::RSA_PKCS1_1024_8192_SHA512_FOR_LEGACY_USE_ONLY]
        }
        (id::ID_RSASSA_PSS, _) => vec![
            &ring::RSA_PSS_2048_8192_SHA256,
            &ring::RSA_PSS_2048_8192_SHA384,
            &ring::RSA_PSS_2048_8192_SHA512,
        ],
        (rfc8410::ID_ED_25519, _) => vec![&ring::ED25519],
        _ => return None,
    })
}
