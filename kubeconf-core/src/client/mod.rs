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

pub(crate) mod adapter;
pub mod blocking;
mod chain_rules;
mod config;
mod crypto;
mod dial;
pub(crate) mod exchange;
mod failure;
mod gzip;
mod headers;
mod http2;
mod marked_ca;
mod nodes;
mod observed;
pub(crate) mod oidc;
#[cfg(feature = "p521")]
mod p521;
mod probe;
mod proxy;
pub(crate) mod rate;
mod redirect;
mod rejection;
mod renewal;
mod reply;
pub(crate) mod retry;
mod route;
mod runtime;
mod service;
mod session;
#[cfg(feature = "pki")]
pub mod signers;
pub(crate) mod system_cas;
mod tls;
mod trust;
mod wait;
mod whoami;

pub use config::ClientConfig;
pub use kube_client;
pub use rate::RateLimit;
pub use wait::{Ready, Wait};
pub use whoami::UserInfo;
