//! What ring's TLS lacks beside Go's: the curve P-521, and ECDSA with SHA-512.

use p521::{PublicKey, SecretKey};
use ring::rand::{SecureRandom, SystemRandom};
use rustls::crypto::{ActiveKeyExchange, CryptoProvider, SharedSecret, SupportedKxGroup};
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};
use rustls::{NamedGroup, PeerMisbehaved, SignatureScheme};

use crate::pki::ecdsa::{ALL, Curve, Ecdsa, Hash};

/// rustls wants static lists, so this leaks them, and is called once.
pub(super) fn add_to(provider: &mut CryptoProvider) {
    let algorithms = &mut provider.signature_verification_algorithms;
    let (mut all, mut mapping) = (algorithms.all.to_vec(), algorithms.mapping.to_vec());
    mapping.push((SignatureScheme::ECDSA_NISTP521_SHA512, &[]));
    for algorithm in &ALL {
        let scheme = match algorithm.hash {
            Hash::Sha256 => SignatureScheme::ECDSA_NISTP256_SHA256,
            Hash::Sha384 => SignatureScheme::ECDSA_NISTP384_SHA384,
            Hash::Sha512 => SignatureScheme::ECDSA_NISTP521_SHA512,
        };
        all.push(algorithm);
        for (_, listed) in mapping.iter_mut().filter(|(listed, _)| *listed == scheme) {
            *listed = [listed, &[algorithm as _][..]].concat().leak();
        }
    }
    (algorithms.all, algorithms.mapping) = (all.leak(), mapping.leak());
    // In TLS 1.2, a server may show a P-521 certificate only to a client that offers this.
    provider.kx_groups.push(&Group);
}

impl SignatureVerificationAlgorithm for Ecdsa {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        self.verifies(key, message, signature).then_some(()).ok_or(InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        match self.curve {
            Curve::P256 => alg_id::ECDSA_P256,
            Curve::P384 => alg_id::ECDSA_P384,
            Curve::P521 => alg_id::ECDSA_P521,
        }
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        match self.hash {
            Hash::Sha256 => alg_id::ECDSA_SHA256,
            Hash::Sha384 => alg_id::ECDSA_SHA384,
            Hash::Sha512 => alg_id::ECDSA_SHA512,
        }
    }
}

#[derive(Debug)]
struct Group;

impl SupportedKxGroup for Group {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, rustls::Error> {
        let mut bits = [0; 66];
        SystemRandom::new().fill(&mut bits).map_err(|_| rustls::Error::FailedToGetRandomBytes)?;
        // That leaves 521 bits, which are a valid key but for a chance of 2^-260.
        bits[0] &= 1;
        let secret =
            SecretKey::from_slice(&bits).map_err(|_| rustls::Error::FailedToGetRandomBytes)?;
        let public = p521::ecdsa::VerifyingKey::from(secret.public_key()).to_sec1_point(false);
        Ok(Box::new(Exchange { public: public.as_bytes().into(), secret }))
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::secp521r1
    }
}

struct Exchange {
    secret: SecretKey,
    public: Vec<u8>,
}

impl ActiveKeyExchange for Exchange {
    fn complete(self: Box<Self>, theirs: &[u8]) -> Result<SharedSecret, rustls::Error> {
        // TLS allows only the uncompressed form.
        let theirs = PublicKey::from_sec1_bytes(theirs).ok().filter(|_| theirs.starts_with(&[4]));
        let theirs = theirs.ok_or(PeerMisbehaved::InvalidKeyShare)?;
        let shared =
            p521::ecdh::diffie_hellman(self.secret.to_nonzero_scalar(), theirs.as_affine());
        Ok(shared.raw_secret_bytes()[..].into())
    }

    fn pub_key(&self) -> &[u8] {
        &self.public
    }

    fn group(&self) -> NamedGroup {
        NamedGroup::secp521r1
    }
}
