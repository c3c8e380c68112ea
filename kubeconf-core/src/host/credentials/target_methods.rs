//! The methods of [`Target`] that read files or run a plugin.

use super::{Credential, Credentials, export};
use crate::loading::Authentication;
use crate::{Kubeconfig, Result, Target};

/// Needs the `host` feature.
impl Target {
    /// The source of this target's credentials. Nothing is read or run yet.
    pub fn credentials(&self) -> Credentials {
        Credentials::new(self)
    }

    /// A kubeconfig of one context that acts as this target does, overrides included.
    ///
    /// It works from any folder: certificates and keys are embedded, and the paths of a token file
    /// and a plugin are absolute. An oidc login becomes its current token, so that no copy can
    /// spend the refresh token. A kubeconfig has no place for the request timeout.
    ///
    /// ```
    /// use kubeconf_core::{LoadingRules, Overrides};
    ///
    /// let overrides = Overrides::new().server("https://api.test").token("hunter2").namespace("web");
    /// let config = LoadingRules::text("").load()?.resolve(&overrides)?.to_kubeconfig()?;
    /// let again = LoadingRules::text(config.to_yaml()).load()?.resolve(&Overrides::new())?;
    /// assert_eq!((again.token().unwrap().expose(), &*again.namespace), ("hunter2", "web"));
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `PluginFailed` if the policy denies the plugin, which the next program might run. It also
    /// fails if a file cannot be read, or an oidc token has expired and cannot be refreshed.
    pub fn to_kubeconfig(&self) -> Result<Kubeconfig> {
        export::kubeconfig(self)
    }

    /// Like [`to_kubeconfig`](Self::to_kubeconfig), with `credential` in place of any plugin.
    ///
    /// # Errors
    ///
    /// If the CA file cannot be read.
    pub fn to_kubeconfig_with(&self, credential: Credential) -> Result<Kubeconfig> {
        export::with_credential(self, credential)
    }

    /// Waits for a refresh that its caller has left, since the new tokens are lost if the process ends.
    pub(crate) fn finish_refresh(&self) {
        if let Some(Authentication::Oidc(oidc)) = &self.authentication {
            oidc.runs.settle();
        }
    }
}
