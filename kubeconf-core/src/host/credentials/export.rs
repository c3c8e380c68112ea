//! A target as a kubeconfig, for another program to use.

use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::source::Credential;
use crate::host::programs::plugin;
use crate::loading::{Authentication, PLUGIN_EXTENSION, Settings};
use crate::model::{Context, User};
use crate::text::Url;
use crate::{Kubeconfig, Result, Target};

/// The name of an entry that the target did not take from a kubeconfig.
const UNNAMED: &str = "default";

/// Needs the `host` feature.
impl Target {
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
        let Some(Authentication::Plugin(plugin)) = &self.authentication else {
            return self.to_kubeconfig_with(self.credentials().get()?);
        };
        plugin::check_policy(plugin, self.environment())?;
        let mut settings = self.settings();
        let for_plugin = plugin.cluster_config.clone().map(|it| (PLUGIN_EXTENSION.into(), it));
        settings.cluster_fields.extensions.extend(for_plugin);
        self.one_context(settings)
    }

    /// Like [`to_kubeconfig`](Self::to_kubeconfig), with `credential` in place of any plugin.
    ///
    /// # Errors
    ///
    /// If the CA file cannot be read.
    pub fn to_kubeconfig_with(&self, credential: Credential) -> Result<Kubeconfig> {
        let mut settings = self.settings();
        let (certificate, key) = credential.certificate_and_key.unwrap_or_default();
        let (username, password) = credential.basic.unwrap_or_default();
        let mut user = User {
            client_certificate: String::new(),
            client_certificate_data: certificate.expose().into(),
            client_key: String::new(),
            client_key_data: key,
            token: credential.token.unwrap_or_default(),
            auth_provider: None,
            exec: None,
            ..settings.user_fields
        };
        // A pipe has been emptied, and the token itself stands in for it.
        if !self.can_read_again(Path::new(&user.token_file)) {
            user.token_file.clear();
        }
        // kubectl sends these logins only from the URL, which is where they came from.
        let url = Url::split(&self.server);
        let is_basic = matches!(self.authentication, Some(Authentication::Basic { .. }));
        if is_basic && (username.is_empty() || !url.has_scheme("https")) {
            let [name, password] =
                [&username, password.expose()].map(|it| utf8_percent_encode(it, NON_ALPHANUMERIC));
            let login = format!("{name}:{password}");
            settings.cluster_fields.server = Url { login: Some(&login), ..url }.to_string();
            (user.username, user.password) = Default::default();
        }
        settings.user_fields = user;
        self.one_context(settings)
    }

    fn one_context(&self, settings: Settings) -> Result<Kubeconfig> {
        let Settings { cluster_fields: mut cluster, user_fields: user, namespace, .. } = settings;
        if let Some(pem) = &self.certificate_authority {
            cluster.certificate_authority.clear();
            cluster.certificate_authority_data = self.read_pem(pem)?.expose().into();
        }
        let [context_name, cluster_name, user_name] =
            [&self.context, &self.cluster, &self.user].map(|it| it.as_deref().unwrap_or(UNNAMED));
        Ok(Kubeconfig::new()
            .cluster(cluster_name, cluster)
            .user(user_name, user)
            .context(context_name, Context::new(cluster_name, user_name).namespace(namespace))
            .current_context(context_name))
    }
}
