//! What a kubeconfig says.
//!
//! As in kubectl, an empty string or list and `false` all mean "not set". Paths are kept as
//! written; a relative one starts at the folder of its entry's [`Origin`]. Serializing writes
//! secrets out, as a file needs them; `Debug` and [`Redact`] hide them.

mod cluster;
mod config;
mod context;
mod data;
mod exec;
mod extension;
mod named;
mod origin;
pub(crate) mod redact;
mod secret;
mod user;

pub use cluster::Cluster;
pub use config::{Kubeconfig, Preferences};
pub use context::Context;
pub use data::Data;
pub use exec::{Exec, ExecVariable};
pub use extension::{Extension, Extensions};
pub(crate) use named::{Body, Entry};
pub use origin::Origin;
pub use redact::Redact;
pub use secret::{Secret, SecretData};
pub use user::{AuthProvider, User};

pub(crate) fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
