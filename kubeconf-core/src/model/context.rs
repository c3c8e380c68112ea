//! A cluster, a user and a namespace under one name.

use serde::{Deserialize, Serialize};

use super::parsing::named;
use super::{Extensions, Origin, UnknownFields, is_unset};

/// An item of `contexts`.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Context {
    /// The name of a cluster.
    pub cluster: String,
    /// The name of a user; empty for anonymous requests.
    pub user: String,
    /// The namespace of requests that name none.
    #[serde(skip_serializing_if = "is_unset")]
    pub namespace: String,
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
