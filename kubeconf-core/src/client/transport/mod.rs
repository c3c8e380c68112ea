//! Connections to any server: TLS, proxies, HTTP and retries. The oidc refresh is built on them alone.

pub(crate) mod dial;
pub(crate) mod failure;
pub(crate) mod gzip;
pub(crate) mod http2;
mod observed;
mod oidc;
pub(crate) mod proxy;
pub(crate) mod redirect;
pub(crate) mod reply;
pub(crate) mod retry;
mod route;
pub(crate) mod runtime;
pub(crate) mod tls;
pub(crate) mod trust;

/// For the requests that are our own, and not a program's.
pub(crate) const OWN_USER_AGENT: &str = concat!("kubeconf/", env!("CARGO_PKG_VERSION"));
