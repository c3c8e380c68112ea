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

mod asn1;
mod blocks;
mod bundle;
pub(crate) mod certificate;
#[cfg(feature = "keys")]
mod chain;
#[cfg(feature = "p521")]
pub(crate) mod ecdsa;
pub(crate) mod issuing;
#[cfg(feature = "keys")]
pub(crate) mod key;
pub(crate) mod portable;
mod subject;

pub use bundle::bundle;
pub use certificate::Certificate;
#[cfg(feature = "keys")]
pub use chain::Chain;
#[cfg(feature = "pki")]
pub use issuing::authority::{Authority, BACKDATING};
#[cfg(feature = "pki")]
pub use issuing::request::Request;
#[cfg(feature = "keys")]
pub use key::PrivateKey;
pub use subject::Subject;

#[cfg(feature = "pki")]
pub use crate::signers::settings as remote;
