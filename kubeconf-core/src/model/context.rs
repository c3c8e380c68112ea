//! A cluster, a user and a namespace under one name.

use serde::{Deserialize, Serialize};

use super::{Extensions, Origin, is_unset, named};

/// An item of `contexts`.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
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
    /// Where this was written.
    #[serde(rename = "$origin", skip_serializing)]
    pub origin: Origin,
}
