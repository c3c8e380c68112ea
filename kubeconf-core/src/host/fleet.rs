//! Plans and applies inventories on this host. This module needs the `fleet` feature.

pub use crate::fleet::running::{
    Job, Progress, Stage, StatusOptions, kubeconfig_status, kubeconfig_status_with,
};
