//! Making certificates, and requests for them.

#[cfg(feature = "pki")]
pub(super) mod authority;
#[cfg(feature = "pki")]
pub(super) mod encode;
#[cfg(feature = "pki")]
pub(super) mod request;
