//! Keys and certificates: read them, issue them, request them and bundle them.
//!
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

mod authority;
mod blocks;
mod bundle;
mod certificate;
mod chain;
mod encode;
mod key;
mod key_formats;
pub(crate) mod portable;
pub mod remote;
mod request;
mod subject;

pub use authority::{Authority, BACKDATING};
pub use bundle::bundle;
pub use certificate::Certificate;
pub use chain::Chain;
pub use key::PrivateKey;
pub use request::Request;
pub use subject::Subject;
