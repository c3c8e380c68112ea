//! Which CA signed a certificate.

use ::ring::signature::{self as ring, UnparsedPublicKey, VerificationAlgorithm};
use const_oid::db::{rfc5912 as id, rfc8410};
use der::asn1::ObjectIdentifier;

use super::Certificate;
use super::x509::{Body, Signed};

impl Certificate {
    /// Whether `ca` signed it. A new CA of the same name did not.
    ///
    /// Where the signature cannot be checked (P-224, short RSA), names and key identifiers decide.
    pub fn is_issued_by(&self, ca: &Self) -> bool {
        // One that names itself as its issuer is taken to be signed by its own key.
        let is_likely =
            || !self.names_issuer(self) || self.fields().public_key == ca.fields().public_key;
        self.names_issuer(ca) && verify(self, ca).unwrap_or_else(is_likely)
    }

    /// [`is_issued_by`](Self::is_issued_by) without the cost of checking the signature, when both
    /// have key identifiers. It tells CAs apart, but does not notice damage or forgery.
    pub fn claims_issuer(&self, ca: &Self) -> bool {
        match (&self.extensions().issuer_key_id, &ca.extensions().key_id) {
            (Some(_), Some(_)) => self.names_issuer(ca),
            _ => self.is_issued_by(ca),
        }
    }
}

/// `None` if the algorithm is not at hand.
fn verify(certificate: &Certificate, ca: &Certificate) -> Option<bool> {
    let Signed { algorithm, signature, .. } = Signed::parse(certificate.der())?;
    let (algorithm, signature) = (algorithm.id.decode_as().ok()?, signature.raw_bytes());
    let key = Body::parse(ca.der())?.key;
    if key.flaw().is_some() {
        return None;
    }
    let (curve, key, body) = (key.curve(), key.bits.raw_bytes(), certificate.signed_part()?);
    #[cfg(feature = "p521")]
    if let Some(ecdsa) = curve.and_then(|curve| super::ecdsa::Ecdsa::find(curve, algorithm)) {
        return Some(ecdsa.verifies(key, &body, signature));
    }
    let mut algorithms = algorithms(algorithm, curve)?.into_iter();
    Some(algorithms.any(|it| UnparsedPublicKey::new(it, key).verify(&body, signature).is_ok()))
}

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
            vec![&ring::RSA_PKCS1_2048_8192_SHA1_FOR_LEGACY_USE_ONLY]
        }
        (id::SHA_256_WITH_RSA_ENCRYPTION, _) => vec![&ring::RSA_PKCS1_2048_8192_SHA256],
        (id::SHA_384_WITH_RSA_ENCRYPTION, _) => vec![&ring::RSA_PKCS1_2048_8192_SHA384],
        (id::SHA_512_WITH_RSA_ENCRYPTION, _) => vec![&ring::RSA_PKCS1_2048_8192_SHA512],
        (id::ID_RSASSA_PSS, _) => vec![
            &ring::RSA_PSS_2048_8192_SHA256,
            &ring::RSA_PSS_2048_8192_SHA384,
            &ring::RSA_PSS_2048_8192_SHA512,
        ],
        (rfc8410::ID_ED_25519, _) => vec![&ring::ED25519],
        _ => return None,
    })
}
