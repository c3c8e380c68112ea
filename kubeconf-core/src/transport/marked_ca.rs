//! A server's certificate that is also marked as a CA, as `openssl req -x509` makes them.
//!
//! Go accepts one, and webpki has no setting to. So webpki is shown a copy without the mark, and
//! the copy's signature is checked against the bytes that the CA really signed.

use rustls::pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm};

use crate::pki::Certificate;

pub(super) struct Unmarked {
    pub copy: Certificate,
    /// The signed parts of the copy and of the original.
    bodies: [Vec<u8>; 2],
}

impl Unmarked {
    /// `None` for a certificate that has no such mark.
    pub fn of(original: &Certificate) -> Option<Self> {
        let copy = original.without_ca_mark()?;
        Some(Self { bodies: [copy.signed_part()?, original.signed_part()?], copy })
    }

    pub fn checked_by<'a>(
        &'a self,
        algorithm: &'a dyn SignatureVerificationAlgorithm,
    ) -> Check<'a> {
        Check { bodies: &self.bodies, algorithm }
    }
}

#[derive(Debug)]
pub(super) struct Check<'a> {
    bodies: &'a [Vec<u8>; 2],
    algorithm: &'a dyn SignatureVerificationAlgorithm,
}

impl SignatureVerificationAlgorithm for Check<'_> {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let [copy, original] = self.bodies;
        self.algorithm.verify_signature(
            key,
            if message == copy { original } else { message },
            signature,
        )
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.signature_alg_id()
    }
}
