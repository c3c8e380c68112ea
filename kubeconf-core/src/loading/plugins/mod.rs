//! Credential plugins and oidc logins: what they are asked and what they answer. `host` runs them.

pub(super) mod cached_reply;
pub(super) mod credential;
pub(super) mod exec_credential;
pub(super) mod kuberc;
pub(super) mod oidc;
pub(super) mod plugin;
pub(super) mod policy;
pub(crate) mod shared_run;
