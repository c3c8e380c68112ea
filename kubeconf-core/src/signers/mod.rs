//! Signers whose key is elsewhere: their settings, what their answers must pass, and the clients
//! that ask them.

pub mod answers;
#[cfg(feature = "client")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
pub mod clients;
pub mod settings;
pub(crate) mod tokens;
