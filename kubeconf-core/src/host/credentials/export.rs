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

pub(super) fn kubeconfig(target: &Target) -> Result<Kubeconfig> {
    let Some(Authentication::Plugin(plugin)) = &target.authentication else {
        return with_credential(target, target.credentials().get()?);
    };
    plugin::check_policy(plugin, target.environment())?;
    let mut settings = target.settings();
    let for_plugin = plugin.cluster_config.clone().map(|config| (PLUGIN_EXTENSION.into(), config));
    settings.cluster_fields.extensions.extend(for_plugin);
    one_context(target, settings)
}

pub(super) fn with_credential(target: &Target, credential: Credential) -> Result<Kubeconfig> {
    let mut settings = target.settings();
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
    if !target.can_read_again(Path::new(&user.token_file)) {
        user.token_file.clear();
    }
    // kubectl sends these logins only from the URL, which is where they came from.
    let url = Url::split(&target.server);
    let is_basic = matches!(target.authentication, Some(Authentication::Basic { .. }));
    if is_basic && (username.is_empty() || !url.has_scheme("https")) {
        let [name, password] =
            [&username, password.expose()].map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC));
        let login = format!("{name}:{password}");
        settings.cluster_fields.server = Url { login: Some(&login), ..url }.to_string();
        (user.username, user.password) = Default::default();
    }
    settings.user_fields = user;
    one_context(target, settings)
}

fn one_context(target: &Target, settings: Settings) -> Result<Kubeconfig> {
    let Settings { cluster_fields: mut cluster, user_fields: user, namespace, .. } = settings;
    if let Some(pem) = &target.certificate_authority {
        cluster.certificate_authority.clear();
        cluster.certificate_authority_data = target.read_pem(pem)?.expose().into();
    }
    let [context_name, cluster_name, user_name] = [&target.context, &target.cluster, &target.user]
        .map(|name| name.as_deref().unwrap_or(UNNAMED));
    Ok(Kubeconfig::new()
        .cluster(cluster_name, cluster)
        .user(user_name, user)
        .context(context_name, Context::new(cluster_name, user_name).namespace(namespace))
        .current_context(context_name))
}
