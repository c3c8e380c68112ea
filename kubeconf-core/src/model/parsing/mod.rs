//! From text to a kubeconfig, with what is unknown or amiss in it.

pub(super) mod damage;
pub(super) mod find_unknown;
pub(super) mod named;
pub(super) mod parse;
