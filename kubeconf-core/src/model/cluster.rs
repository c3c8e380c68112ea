//! How to reach and trust an API server.

use serde::{Deserialize, Serialize};

use super::parsing::named;
use super::{Data, Extensions, Origin, UnknownFields, is_unset};

/// An item of `clusters`.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Cluster {
    /// The API server's URL.
    pub server: String,
    /// The name to expect in the server's certificate, in place of the URL's host.
    #[serde(skip_serializing_if = "is_unset")]
    pub tls_server_name: String,
    /// Whether to accept any server certificate.
    #[serde(skip_serializing_if = "is_unset")]
    pub insecure_skip_tls_verify: bool,
    /// The path of the CA certificates.
    #[serde(skip_serializing_if = "is_unset")]
    pub certificate_authority: String,
    /// The CA certificates, as PEM.
    #[serde(skip_serializing_if = "is_unset")]
    pub certificate_authority_data: Data,
    /// An http, https or socks5 proxy for every request.
    #[serde(skip_serializing_if = "is_unset")]
    pub proxy_url: String,
    /// Whether to ask for uncompressed replies.
    #[serde(skip_serializing_if = "is_unset")]
    pub disable_compression: bool,
    /// Other tools' data.
    #[serde(skip_serializing_if = "is_unset", with = "named")]
    pub extensions: Extensions,
    /// Fields that this version does not know.
    #[serde(flatten, skip_deserializing)]
    pub unknown_fields: UnknownFields,
    /// Where this was written.
    #[serde(rename = "$origin", skip_serializing)]
    pub origin: Origin,
}
