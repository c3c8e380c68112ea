//! Credential plugins and oidc logins: what they are asked and what they answer. `host` runs them.

pub(crate) mod cached_reply;
pub(super) mod credential;
pub(crate) mod exec_credential;
pub(super) mod kuberc;
pub(crate) mod oidc;
pub(super) mod plugin;
pub(super) mod policy;
pub(crate) mod shared_run;
