//! When each certificate, CA and token expires, and whether its consumers can load it.

mod expiry;
mod inspect;
mod inventory;
mod issuers;
#[cfg(feature = "host")]
pub(crate) mod live;
mod prometheus;

pub use expiry::{Expiry, ExpiryKind, ExpiryState};
pub use prometheus::{failure_to_prometheus, to_prometheus};
#[cfg(feature = "host")]
pub(crate) use {expiry::sort, inspect::Inspector};
