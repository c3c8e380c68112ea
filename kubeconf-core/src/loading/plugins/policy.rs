//! Which credential plugins may run.

use std::path::PathBuf;

/// Which plugins may run. A kubeconfig has no say in this.
///
/// ```no_run
/// use kubeconf_core::{Overrides, loading::PluginPolicy};
///
/// let only_aws = Overrides::new().plugin_policy(PluginPolicy::Allowlist(vec!["aws".into()]));
/// let credentials = kubeconf_core::load()?.resolve(&only_aws)?.credentials();
/// credentials.get()?; // Fails, and runs nothing, if the user has another plugin.
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PluginPolicy {
    /// Any plugin may run.
    AllowAll,
    /// No plugin may run.
    DenyAll,
    /// Only these may run. A name or path matches as written, or after both sides are looked up in `PATH`.
    Allowlist(Vec<PathBuf>),
}
