//! Private keys.

#[cfg(feature = "keys")]
pub(super) mod formats;
#[cfg(feature = "keys")]
pub(crate) mod pair;

use std::fmt;
use std::sync::Arc;

use const_oid::db::rfc5912::{SECP_256_R_1, SECP_384_R_1, SECP_521_R_1};

use self::formats::Parts;
use self::pair::KeyPair;
use super::{Certificate, blocks};
use crate::model::SecretData;
use crate::{Fault, FaultCode, Result, Secret};

/// A private key of any type that kubectl accepts. It is cheap to clone, and `Debug` hides it.
///
/// Needs the `keys` feature.
///
/// ```
/// use kubeconf_core::pki::PrivateKey;
///
/// let pem = PrivateKey::generate()?.to_pem();
/// assert_eq!(PrivateKey::parse(pem.expose())?.to_pem(), pem);
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone)]
pub struct PrivateKey(Arc<Fields>);

struct Fields {
    pkcs8: SecretData,
    public_key: Option<Vec<u8>>,
    /// Absent for the keys that cannot sign.
    pair: Option<KeyPair>,
}

impl PrivateKey {
    /// A new ECDSA P-256 key.
    ///
    /// # Errors
    ///
    /// Fails only if the system gives no random numbers.
    pub fn generate() -> Result<Self> {
        let (pair, pkcs8) = KeyPair::generate().map_err(|_| {
            Fault::new(FaultCode::NotIssued, "the system gave no random numbers for a new key")
        })?;
        Ok(Self::new(pkcs8.into(), Some(pair), None))
    }

    /// The first key of a PEM file: PKCS#8, PKCS#1 or SEC1. Other blocks and text are passed over.
    ///
    /// # Errors
    ///
    /// `InvalidPem` if there is no key or it is damaged, and `UnusableCredential` if it is
    /// encrypted or of a type that kubectl refuses.
    pub fn parse(pem: impl AsRef<[u8]>) -> Result<Self> {
        let all = blocks::parse(pem.as_ref())?;
        let block = all.iter().find(|block| block.tag().ends_with("PRIVATE KEY"));
        let block = block.ok_or_else(|| blocks::missing("private key", pem.as_ref(), &all))?;
        if block.tag().starts_with("ENCRYPTED") || block.headers().get("DEK-Info").is_some() {
            return Err(Fault::new(
                FaultCode::UnusableCredential,
                "the private key is encrypted with a passphrase",
            )
            .remedy("decrypt it with `openssl pkey -in FILE -out PLAIN`")
            .into());
        }
        match Parts::parse(block.contents()) {
            Some(Parts::Unsupported) => Err(unsupported().into()),
            None if block.tag().starts_with("OPENSSH") => Err(unsupported().into()),
            parts => parts
                .and_then(|parts| Self::from_parts(&parts))
                .ok_or_else(|| blocks::damaged("the private key").into()),
        }
    }

    /// `None` if the parts do not belong together.
    fn from_parts(parts: &Parts<'_>) -> Option<Self> {
        let pkcs8 = SecretData::from(parts.to_pkcs8().ok()?);
        let pair = KeyPair::new(parts, pkcs8.expose()).transpose().ok()?;
        Some(Self::new(pkcs8, pair, parts.public_key()))
    }

    fn new(pkcs8: SecretData, pair: Option<KeyPair>, public_key: Option<Vec<u8>>) -> Self {
        let public_key = pair.as_ref().map(|pair| pair.public_key().into()).or(public_key);
        Self(Arc::new(Fields { pkcs8, public_key, pair }))
    }

    /// Whether this is the key of `certificate`.
    ///
    /// `None` means that it cannot be told: a P-224 key saved without its public half, say.
    pub fn matches(&self, certificate: &Certificate) -> Option<bool> {
        match &self.0.public_key {
            Some(public_key) => Some(*public_key == certificate.fields().public_key),
            None => match Parts::parse(self.pkcs8())? {
                Parts::Ec { curve: SECP_256_R_1 | SECP_384_R_1, .. } => {
                    Some(self.completed_by(certificate).can_sign())
                }
                _ => None,
            },
        }
    }

    /// Java saves EC keys without the public half, which ring needs and the certificate has.
    pub(crate) fn completed_by(&self, certificate: &Certificate) -> Self {
        let completed = match Parts::parse(self.pkcs8()) {
            Some(Parts::Ec { curve, scalar, point: None }) => {
                let point = Some(&certificate.fields().public_key[..]);
                Self::from_parts(&Parts::Ec { curve, scalar, point })
            }
            _ => None,
        };
        completed.unwrap_or_else(|| self.clone())
    }

    /// Whether kubeconf can sign with it, or have it certified: P-256, P-384, Ed25519, RSA of
    /// 2048, 3072 or 4096 bits, or with the `p521` feature P-521. Other keys can only be read and matched.
    pub fn can_sign(&self) -> bool {
        self.0.pair.is_some()
    }

    pub(crate) fn pair(&self) -> Result<&KeyPair, Fault> {
        self.0.pair.as_ref().ok_or_else(|| {
            Fault::new(
                FaultCode::UnusableCredential,
                "kubeconf cannot sign with a private key of this type or size",
            )
            .remedy(match Parts::parse(self.pkcs8()) {
                Some(Parts::Ec { curve: SECP_521_R_1, .. }) => "build with the `p521` feature",
                _ => "use P-256, P-384, P-521, Ed25519, or RSA of 2048, 3072 or 4096 bits",
            })
        })
    }

    pub(crate) fn pkcs8(&self) -> &[u8] {
        self.0.pkcs8.expose()
    }

    /// The key as PKCS#8 PEM.
    pub fn to_pem(&self) -> Secret {
        blocks::encode("PRIVATE KEY", self.pkcs8()).into()
    }
}

fn unsupported() -> Fault {
    Fault::new(
        FaultCode::UnusableCredential,
        "the private key is of a type that Kubernetes clients do not accept",
    )
    .remedy("use an RSA or Ed25519 key, or an ECDSA key on a named NIST curve such as P-256")
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PrivateKey").field(&self.0.pkcs8).finish()
    }
}
