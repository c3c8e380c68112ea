//! Keys and certificates: read them, issue them, request them and bundle them.
//!
//! Reading certificates needs no feature, reading keys needs `keys`, and issuing needs `pki`.
//! Nothing here reads a file or the clock. Errors name no file; add it with
//! [`Error::in_file`](crate::Error::in_file).
//!
//! ```
//! use std::time::Duration;
//! use kubeconf_core::pki::{Authority, Certificate, PrivateKey, Subject};
//!
//! let now = "2030-01-01T00:00:00Z".parse().unwrap();
//! let day = Duration::from_secs(86_400);
//! let ca = Authority::create("example-ca", 3650 * day, now)?;
//!
//! let key = PrivateKey::generate()?;
//! let subject = Subject::new("ci", ["view", "deploy"]);
//! let pem = ca.issue(&subject, &key, 28 * day, now)?.to_pem();
//!
//! let certificate = Certificate::parse(&pem)?;
//! assert_eq!(certificate.subject().groups, ["view", "deploy"]);
//! assert!(certificate.is_issued_by(ca.certificate()));
//! assert_eq!(key.matches(&certificate), Some(true));
//! # Ok::<(), kubeconf_core::Error>(())
//! ```

#[cfg(feature = "pki")]
#[doc(hidden)]
pub mod answers;
mod asn1;
#[cfg(feature = "pki")]
mod authority;
mod blocks;
mod bundle;
mod certificate;
#[cfg(feature = "keys")]
mod chain;
#[cfg(feature = "p521")]
pub(crate) mod ecdsa;
#[cfg(feature = "pki")]
mod encode;
#[cfg(feature = "keys")]
mod key;
#[cfg(feature = "keys")]
mod key_formats;
#[cfg(feature = "keys")]
pub(crate) mod key_pair;
mod login;
mod malformed;
pub(crate) mod names;
#[cfg(feature = "client")]
pub(crate) mod outline;
pub(crate) mod portable;
#[cfg(feature = "pki")]
pub mod remote;
#[cfg(feature = "pki")]
mod request;
#[cfg(feature = "keys")]
mod signature;
mod subject;
#[cfg(feature = "pki")]
mod tokens;
pub(crate) mod x509;

#[cfg(feature = "pki")]
pub use authority::{Authority, BACKDATING};
pub use bundle::bundle;
pub use certificate::Certificate;
#[cfg(feature = "keys")]
pub use chain::Chain;
#[cfg(feature = "keys")]
pub use key::PrivateKey;
#[cfg(feature = "pki")]
pub use request::Request;
pub use subject::Subject;
