//! The keys that kubeconf can sign with.

use const_oid::db::rfc5912::{SECP_256_R_1, SECP_384_R_1};
use ring::error::Unspecified;
use ring::rand::SystemRandom;
use ring::signature::{
    ECDSA_P256_SHA256_ASN1_SIGNING as P256, ECDSA_P384_SHA384_ASN1_SIGNING as P384, EcdsaKeyPair,
    Ed25519KeyPair, KeyPair as _, RsaEncoding, RsaKeyPair,
};

use super::formats::Parts;

pub(crate) enum KeyPair {
    P256(EcdsaKeyPair),
    P384(EcdsaKeyPair),
    /// With its public key.
    #[cfg(feature = "p521")]
    P521(Box<p521::ecdsa::SigningKey>, Vec<u8>),
    Ed25519(Ed25519KeyPair),
    Rsa(RsaKeyPair),
}

impl KeyPair {
    /// A new P-256 key, and its PKCS#8.
    pub(crate) fn generate() -> Result<(Self, Vec<u8>), Unspecified> {
        let random = SystemRandom::new();
        let pkcs8 = EcdsaKeyPair::generate_pkcs8(&P256, &random)?.as_ref().to_vec();
        Ok((Self::P256(EcdsaKeyPair::from_pkcs8(&P256, &pkcs8, &random)?), pkcs8))
    }

    /// `None` for a type of key that cannot sign, and an error for a damaged key.
    pub(crate) fn new(parts: &Parts<'_>, pkcs8: &[u8]) -> Option<Result<Self, Unspecified>> {
        let ecdsa = |curve| EcdsaKeyPair::from_pkcs8(curve, pkcs8, &SystemRandom::new());
        let pair = match parts {
            Parts::Ec { curve: SECP_256_R_1, point: Some(_), .. } => ecdsa(&P256).map(Self::P256),
            Parts::Ec { curve: SECP_384_R_1, point: Some(_), .. } => ecdsa(&P384).map(Self::P384),
            #[cfg(feature = "p521")]
            Parts::Ec { curve: const_oid::db::rfc5912::SECP_521_R_1, scalar, point } => {
                return Some(Self::p521(scalar, *point).ok_or(Unspecified));
            }
            Parts::Ed25519 { .. } => {
                Ed25519KeyPair::from_pkcs8_maybe_unchecked(pkcs8).map(Self::Ed25519)
            }
            Parts::Rsa { .. } => match RsaKeyPair::from_pkcs8(pkcs8) {
                // Any other refusal is about its size. ring gives the reason as text alone.
                Err(why) if why.to_string() != "InconsistentComponents" => return None,
                pair => pair.map(Self::Rsa),
            },
            _ => return None,
        };
        Some(pair.map_err(Unspecified::from))
    }

    #[cfg(feature = "p521")]
    fn p521(scalar: &[u8], point: Option<&[u8]>) -> Option<Self> {
        let key = p521::ecdsa::SigningKey::from_slice(scalar).ok()?;
        let own = key.verifying_key().to_sec1_point(false).as_bytes().to_vec();
        point.is_none_or(|point| point == own).then(|| Self::P521(key.into(), own))
    }

    /// The public key as a certificate has it.
    pub(crate) fn public_key(&self) -> &[u8] {
        match self {
            Self::P256(pair) | Self::P384(pair) => pair.public_key().as_ref(),
            #[cfg(feature = "p521")]
            Self::P521(_, public_key) => public_key,
            Self::Ed25519(pair) => pair.public_key().as_ref(),
            Self::Rsa(pair) => pair.public_key().as_ref(),
        }
    }

    /// `padding` is for RSA alone. Each of the other keys has one way to sign.
    pub fn sign(
        &self,
        message: &[u8],
        padding: &'static dyn RsaEncoding,
    ) -> Result<Vec<u8>, Unspecified> {
        let random = SystemRandom::new();
        Ok(match self {
            Self::P256(pair) | Self::P384(pair) => pair.sign(&random, message)?.as_ref().into(),
            #[cfg(feature = "p521")]
            Self::P521(key, _) => {
                use p521::ecdsa::DerSignature;
                use p521::ecdsa::signature::Signer;
                let signature: DerSignature = key.try_sign(message).map_err(|_| Unspecified)?;
                signature.as_bytes().into()
            }
            Self::Ed25519(pair) => pair.sign(message).as_ref().into(),
            Self::Rsa(pair) => {
                let mut signature = vec![0; pair.public().modulus_len()];
                pair.sign(padding, &random, message, &mut signature)?;
                signature
            }
        })
    }
}
