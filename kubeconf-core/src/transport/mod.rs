//! Connections to any server: TLS, proxies, HTTP and retries. The oidc refresh is built on them alone.

pub(crate) mod chain_rules;
mod crypto;
pub(crate) mod dial;
pub(crate) mod failure;
pub(crate) mod gzip;
pub(crate) mod http2;
mod names;
mod observed;
mod oidc;
#[cfg(feature = "p521")]
mod p521;
mod paths;
mod policies;
pub(crate) mod proxy;
pub(crate) mod redirect;
pub(crate) mod reply;
pub(crate) mod retry;
mod route;
pub(crate) mod runtime;
pub(crate) mod system_cas;
pub(crate) mod tls;
pub(crate) mod trust;
