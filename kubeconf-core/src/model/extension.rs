//! Data that other tools keep in a kubeconfig.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Extensions by name.
pub type Extensions = BTreeMap<String, Extension>;

/// Any JSON value.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Extension(pub serde_json::Value);
