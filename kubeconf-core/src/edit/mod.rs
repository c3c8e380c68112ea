//! Changing a kubeconfig's text, and nothing in it but what was asked for.

mod diff;

pub(crate) use diff::masked_diff;
