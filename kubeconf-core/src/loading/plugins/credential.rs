//! The credential that a plugin or an issuer gave.

use std::path::PathBuf;

use jiff::Timestamp;

use crate::Secret;
use crate::model::SecretData;

/// What a plugin answered: a token, a certificate, or both.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reply {
    /// A bearer token.
    pub token: Option<Secret>,
    /// A client certificate and its key, as PEM.
    pub certificate_and_key: Option<(SecretData, SecretData)>,
    /// When they stop being valid, if they ever do.
    pub expiry: Option<Timestamp>,
    /// Its file in the credential cache, and the output that is kept there.
    pub(crate) kept: Option<(PathBuf, SecretData)>,
}
