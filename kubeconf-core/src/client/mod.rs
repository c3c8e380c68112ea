//! The only home of the network: a Kubernetes client for a resolved target, and remote signers.

mod blocking;
mod dial;
mod failure;
mod proxy;
mod reply;
pub mod signers;
mod tls;
