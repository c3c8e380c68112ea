//! The cryptography that rustls is given.

use std::sync::{Arc, LazyLock};

use ring::signature as padding;
use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::kx_group;
use rustls::sign::{Signer, SigningKey};
use rustls::{SignatureAlgorithm, SignatureScheme as Scheme};

use crate::pki::PrivateKey;
use crate::pki::key::pair::KeyPair;

/// Named here, so that it does not matter which provider the program installs, if any.
#[allow(deprecated, reason = "the alternative, aws-lc-rs, is slow to start")]
pub(crate) static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
    let mut provider = rustls::crypto::ring::default_provider();
    // This is Go's order. rustls starts with P-384, which costs more than the rest of a handshake.
    provider.kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    #[cfg(feature = "p521")]
    super::p521::add_to(&mut provider);
    provider.into()
});

/// A client's key. rustls's own would parse it a second time, and knows no P-521.
#[derive(Debug)]
pub(super) struct ClientKey(pub PrivateKey);

impl SigningKey for ClientKey {
    fn choose_scheme(&self, offered: &[Scheme]) -> Option<Box<dyn Signer>> {
        let own: &[_] = match self.0.pair().ok()? {
            KeyPair::P256(_) => &[Scheme::ECDSA_NISTP256_SHA256],
            KeyPair::P384(_) => &[Scheme::ECDSA_NISTP384_SHA384],
            #[cfg(feature = "p521")]
            KeyPair::P521(..) => &[Scheme::ECDSA_NISTP521_SHA512],
            KeyPair::Ed25519(_) => &[Scheme::ED25519],
            KeyPair::Rsa(_) => &RSA.map(|(scheme, _)| scheme),
        };
        let scheme = *own.iter().find(|scheme| offered.contains(scheme))?;
        Some(Box::new(Signing(self.0.clone(), scheme)))
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        match self.0.pair() {
            Ok(KeyPair::Rsa(_)) => SignatureAlgorithm::RSA,
            Ok(KeyPair::Ed25519(_)) => SignatureAlgorithm::ED25519,
            _ => SignatureAlgorithm::ECDSA,
        }
    }
}

const RSA: [(Scheme, &dyn padding::RsaEncoding); 6] = [
    (Scheme::RSA_PSS_SHA256, &padding::RSA_PSS_SHA256),
    (Scheme::RSA_PSS_SHA384, &padding::RSA_PSS_SHA384),
    (Scheme::RSA_PSS_SHA512, &padding::RSA_PSS_SHA512),
    (Scheme::RSA_PKCS1_SHA256, &padding::RSA_PKCS1_SHA256),
    (Scheme::RSA_PKCS1_SHA384, &padding::RSA_PKCS1_SHA384),
    (Scheme::RSA_PKCS1_SHA512, &padding::RSA_PKCS1_SHA512),
];

#[derive(Debug)]
struct Signing(PrivateKey, Scheme);

impl Signer for Signing {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        let (_, padding) = RSA.into_iter().find(|(scheme, _)| *scheme == self.1).unwrap_or(RSA[0]);
        let signature = self.0.pair().ok().and_then(|pair| pair.sign(message, padding).ok());
        signature.ok_or_else(|| rustls::Error::General("the client key could not sign".into()))
    }

    fn scheme(&self) -> Scheme {
        self.1
    }
}
