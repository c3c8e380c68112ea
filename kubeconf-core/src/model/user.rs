//! Who requests are made as.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::parsing::named;
use super::{Data, Exec, Extensions, Origin, Secret, SecretData, UnknownFields, exec, is_unset};

/// An item of `users`.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct User {
    /// The path of the client certificate.
    #[serde(skip_serializing_if = "is_unset")]
    pub client_certificate: String,
    /// The client certificate, as PEM.
    #[serde(skip_serializing_if = "is_unset")]
    pub client_certificate_data: Data,
    /// The path of the certificate's key.
    #[serde(skip_serializing_if = "is_unset")]
    pub client_key: String,
    /// The certificate's key, as PEM.
    #[serde(skip_serializing_if = "is_unset")]
    pub client_key_data: SecretData,
    /// A bearer token.
    #[serde(skip_serializing_if = "is_unset")]
    pub token: Secret,
    /// The path of a bearer token. While it can be read, it beats `token`.
    #[serde(rename = "tokenFile", skip_serializing_if = "is_unset")]
    pub token_file: String,
    /// The user to impersonate.
    #[serde(rename = "as", skip_serializing_if = "is_unset")]
    pub as_user: String,
    /// The UID to impersonate.
    #[serde(skip_serializing_if = "is_unset")]
    pub as_uid: String,
    /// The groups to impersonate.
    #[serde(skip_serializing_if = "is_unset")]
    pub as_groups: Vec<String>,
    /// More attributes of the impersonated user.
    #[serde(skip_serializing_if = "is_unset")]
    pub as_user_extra: BTreeMap<String, Vec<String>>,
    /// The name for basic authentication.
    #[serde(skip_serializing_if = "is_unset")]
    pub username: String,
    /// The password for basic authentication.
    #[serde(skip_serializing_if = "is_unset")]
    pub password: Secret,
    /// A login built into kubectl; only `oidc` still exists.
    #[serde(skip_serializing_if = "is_unset")]
    pub auth_provider: Option<AuthProvider>,
    /// A program that prints credentials.
    #[serde(skip_serializing_if = "is_unset", deserialize_with = "exec::with_defaults")]
    pub exec: Option<Exec>,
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

/// A user's `auth-provider`.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct AuthProvider {
    /// Which provider this is.
    pub name: String,
    /// Its settings and stored tokens. kubectl writes `None` as null, and keeps an empty map.
    pub config: Option<BTreeMap<String, Secret>>,
    /// Fields that this version does not know.
    #[serde(flatten, skip_deserializing)]
    pub unknown_fields: UnknownFields,
}

impl AuthProvider {
    /// The value of one key of `config`, if it is set.
    pub fn setting(&self, key: &str) -> Option<&Secret> {
        self.config.as_ref()?.get(key).filter(|value| !value.is_empty())
    }
}
