#![doc = include_str!("guide.md")]
// The layers below `host` are functions of values; clippy.toml lists what that rules out.
#![cfg_attr(not(test), deny(clippy::disallowed_methods, clippy::disallowed_types))]
// Helpers that only another feature calls are dead without it; the full build finds real dead code.
#![cfg_attr(not(all(feature = "client", feature = "fleet")), allow(dead_code, unused_imports))]

#[doc(hidden)]
pub mod bindings;
#[cfg(feature = "client")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
pub mod client;
#[cfg(feature = "host")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod credentials;
pub mod edit;
mod error;
#[cfg(feature = "fleet")]
pub mod fleet;
#[cfg(feature = "pki")]
pub mod generate;
#[cfg(feature = "gotemplate")]
pub mod gotemplate;
#[cfg(all(feature = "fleet", feature = "host"))]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod job;
#[cfg(feature = "jsonpath")]
pub mod jsonpath;
#[cfg(feature = "pki")]
pub mod lint;
pub mod loading;
#[cfg(feature = "pki")]
mod login;
#[cfg(feature = "host")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
#[path = "host/mod.rs"]
mod machine;
pub mod model;
pub mod naming;
pub mod openshift;
#[cfg(any(feature = "gotemplate", feature = "jsonpath"))]
mod picking;
pub mod pki;
pub mod shell;
#[doc(hidden)]
pub mod text;
#[cfg(feature = "client")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod transport;
mod values;
mod yaml;

/// Everything that touches this machine: files, the environment, processes and the clock.
///
/// This module needs the `host` feature.
// Several layers meet under this name, so that the lowest need not import those above it.
#[cfg(feature = "host")]
pub mod host {
    pub use crate::credentials::{Credential, Credentials};
    pub use crate::machine::*;

    /// Plans and applies inventories on this host. This module needs the `fleet` feature.
    #[cfg(feature = "fleet")]
    pub mod fleet {
        pub use crate::job::{
            Job, Progress, Stage, StatusOptions, WrittenKubeconfig, kubeconfig_status,
            kubeconfig_status_with, written_kubeconfigs,
        };
    }

    /// Chooses one of an output folder's kubeconfigs by service and cluster, as `kube_env` does.
    #[cfg(feature = "fleet")]
    #[doc(hidden)]
    pub mod shell {
        pub use crate::job::KubeEnv;
    }
}

pub use edit::Document;
pub use error::{Error, ErrorKind, Fault, FaultCode, Key, Location, Result};
#[cfg(feature = "host")]
pub use host::load;
pub use loading::{Loaded, LoadingRules, Overrides, Target};
pub use model::{Kubeconfig, Secret};
#[doc(inline)]
pub use text::limits;

#[cfg(all(doctest, feature = "client"))]
#[doc = include_str!("../../docs/client.md")]
mod client_page {}

#[cfg(all(doctest, feature = "host"))]
#[doc = include_str!("../../docs/reading.md")]
#[doc = include_str!("../../docs/credentials.md")]
#[allow(rustdoc::invalid_codeblock_attributes, reason = "the pages give their files a title")]
mod reading_pages {}

#[cfg(all(doctest, feature = "host"))]
#[doc = include_str!("../../docs/editing.md")]
#[allow(rustdoc::invalid_codeblock_attributes, reason = "the pages give their files a title")]
mod editing_page {}

#[cfg(all(doctest, feature = "host", feature = "pki"))]
#[doc = include_str!("../../docs/generate.md")]
mod generate_page {}

#[cfg(all(doctest, feature = "client"))]
#[doc = include_str!("../../README.md")]
mod readme {}
