//! Connecting to a cluster: a Kubernetes client for a resolved target, and remote signers.
//!
//! This module needs the `client` feature. Start from [`Target::client`](crate::Target::client).
//!
//! ```no_run
//! use k8s_openapi::api::core::v1::Pod;
//! use kubeconf_core::Overrides;
//! use kubeconf_core::client::kube_client::Api;
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let target = kubeconf_core::load()?.resolve(&Overrides::new().context("prod"))?;
//! let pods = Api::<Pod>::default_namespaced(target.client()?).list(&Default::default()).await?;
//! # Ok(()) }
//! ```

#[cfg(feature = "pki")]
pub mod access;
pub mod blocking;
mod builder;
pub(crate) mod checks;
mod config;
pub(crate) mod headers;
mod rate;
mod rejection;
pub(crate) mod relay;
mod renewal;
mod service;
pub(crate) mod session;
pub(crate) mod snapshot;
mod target_methods;
mod timeouts;
pub(crate) mod transport;

#[cfg(feature = "pki")]
pub use crate::signers::clients as signers;
pub use builder::{ClientOptions, ClientService};
pub use checks::wait::{Ready, Wait};
pub use checks::whoami::UserInfo;
pub use config::ClientConfig;
pub use kube_client;
pub use rate::RateLimit;
