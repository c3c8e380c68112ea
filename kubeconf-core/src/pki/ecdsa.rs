//! The ECDSA signatures that Go checks and ring cannot: those with a P-521 key or with SHA-512.

use ::p521::ecdsa::Error;
use ::p521::ecdsa::signature::hazmat::PrehashVerifier;
use const_oid::db::rfc5912 as id;
use der::asn1::ObjectIdentifier;
use ring::digest::{SHA256, SHA384, SHA512, digest};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Curve {
    P256,
    P384,
    P521,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hash {
    Sha256,
    Sha384,
    Sha512,
}

#[derive(Debug)]
pub(crate) struct Ecdsa {
    pub curve: Curve,
    pub hash: Hash,
}

/// TLS 1.3 ties each hash to one curve, and rustls takes that to be the first one listed.
pub(crate) static ALL: [Ecdsa; 5] = [
    Ecdsa { curve: Curve::P521, hash: Hash::Sha512 },
    Ecdsa { curve: Curve::P521, hash: Hash::Sha384 },
    Ecdsa { curve: Curve::P521, hash: Hash::Sha256 },
    Ecdsa { curve: Curve::P384, hash: Hash::Sha512 },
    Ecdsa { curve: Curve::P256, hash: Hash::Sha512 },
];

impl Ecdsa {
    pub(super) fn find(
        curve: ObjectIdentifier,
        signature: ObjectIdentifier,
    ) -> Option<&'static Self> {
        let curve = match curve {
            id::SECP_256_R_1 => Curve::P256,
            id::SECP_384_R_1 => Curve::P384,
            id::SECP_521_R_1 => Curve::P521,
            _ => return None,
        };
        let hash = match signature {
            id::ECDSA_WITH_SHA_256 => Hash::Sha256,
            id::ECDSA_WITH_SHA_384 => Hash::Sha384,
            id::ECDSA_WITH_SHA_512 => Hash::Sha512,
            _ => return None,
        };
        ALL.iter().find(|known| known.curve == curve && known.hash == hash)
    }

    /// `key` is a point as a certificate has it, and `signature` is in DER.
    pub fn verifies(&self, key: &[u8], message: &[u8], signature: &[u8]) -> bool {
        let hash = match self.hash {
            Hash::Sha256 => digest(&SHA256, message),
            Hash::Sha384 => digest(&SHA384, message),
            Hash::Sha512 => digest(&SHA512, message),
        };
        self.verify_hash(key, hash.as_ref(), signature).is_ok()
    }

    fn verify_hash(&self, key: &[u8], hash: &[u8], signature: &[u8]) -> Result<(), Error> {
        match self.curve {
            Curve::P256 => p256::ecdsa::VerifyingKey::from_sec1_bytes(key)?
                .verify_prehash(hash, &p256::ecdsa::Signature::from_der(signature)?),
            Curve::P384 => p384::ecdsa::VerifyingKey::from_sec1_bytes(key)?
                .verify_prehash(hash, &p384::ecdsa::Signature::from_der(signature)?),
            Curve::P521 => p521::ecdsa::VerifyingKey::from_sec1_bytes(key)?
                .verify_prehash(hash, &p521::ecdsa::Signature::from_der(signature)?),
        }
    }
}
