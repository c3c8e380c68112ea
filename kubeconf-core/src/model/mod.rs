//! What a kubeconfig says. [`Kubeconfig`] shows how to build one in code.
//!
//! As in kubectl, an empty string or list and `false` all mean "not set". Paths are kept as
//! written; a relative one starts at the folder of its entry's [`Origin`]. Serializing writes
//! secrets out, as a file needs them; `Debug` and [`Redact`] hide them.

pub(crate) mod access;
mod build;
mod cluster;
mod config;
mod context;
mod data;
mod entry;
mod exec;
mod exec_settings;
mod extension;
pub(crate) mod find_secrets;
mod origin;
pub(crate) mod parsing;
pub(crate) mod redact;
mod secret;
mod stored_origin;
mod unknown;
mod user;
pub(crate) mod values;
pub(crate) mod wrapper;

pub(crate) use build::builders;
pub use cluster::Cluster;
pub use config::{Kubeconfig, Preferences};
pub use context::Context;
pub use data::Data;
pub(crate) use entry::Entry;
pub use exec::{Exec, ExecVariable, InteractiveMode};
pub(crate) use exec_settings::ExecSettings;
pub use extension::{Extension, Extensions};
pub use origin::Origin;
pub(crate) use origin::is_rooted_elsewhere;
pub use redact::Redact;
pub use secret::{Secret, SecretData};
pub(crate) use stored_origin::StoredOrigin;
pub use unknown::UnknownFields;
pub use user::{AuthProvider, User};

pub(crate) fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
