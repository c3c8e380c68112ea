//! Connecting to a cluster: a Kubernetes client for a resolved target, and remote signers.
//!
//! This module needs the `client` feature. Start from [`Target::client`](crate::Target::client).
//! Nothing else in this crate uses the network.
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
mod config;
mod headers;
mod nodes;
mod probe;
mod rate;
mod rejection;
pub(crate) mod relay;
mod renewal;
mod service;
mod session;
pub(crate) mod sign_in;
#[cfg(feature = "pki")]
pub mod signers;
pub(crate) mod snapshot;
mod timeouts;
mod wait;
mod whoami;

pub use config::ClientConfig;
pub use kube_client;
pub use rate::RateLimit;
pub use wait::{Ready, Wait};
pub use whoami::UserInfo;
