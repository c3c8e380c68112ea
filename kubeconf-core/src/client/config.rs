//! A `kube_client::Config`, for programs that build their own stack.

use std::fmt;
use std::ops::{Deref, DerefMut};

use http::Uri;
use jiff::Timestamp;
use kube_client::config::AuthInfo;
use kube_client::{Client, Config};

use super::transport::proxy;
use super::transport::tls::Identity;
use super::transport::trust::chain_rules;
use super::{headers, renewal};
use crate::loading::Impersonation;
use crate::pki::Certificate;
use crate::text::base64;
use crate::{Result, Secret, Target};

/// kube-client's settings for a target. They convert into a `Config` or a `Client`, and
/// dereference to the `Config`.
///
/// The `Debug` of a `Config` shows its proxy's URL whole, so the proxy's login is left out of it.
/// A `Client` made from this value does log in, and so does [`with_proxy_login`](Self::with_proxy_login).
///
/// Impersonation is in `auth_info`. If you set another user there, converting drops the UID, groups
/// and extras that came with the old one, as [`Overrides::as_user`](crate::Overrides::as_user) does.
/// kube-client takes only ASCII there, so converting moves any other impersonation to `headers`.
///
/// ```
/// use kubeconf_core::client::kube_client::Config;
/// use kubeconf_core::{LoadingRules, Overrides};
///
/// let overrides = Overrides::new().server("https://api.test").proxy_url("http://me:hunter2@proxy.test");
/// let mut config = LoadingRules::text("").load()?.resolve(&overrides)?.client_config()?;
/// config.default_retry = false;
/// assert_eq!(Config::from(config.clone()).proxy_url.unwrap(), "http://proxy.test");
/// assert_eq!(config.with_proxy_login().proxy_url.unwrap(), "http://me:hunter2@proxy.test");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone)]
pub struct ClientConfig {
    config: Config,
    proxy_with_login: Option<Uri>,
    impersonation: Option<Impersonation>,
}

impl ClientConfig {
    /// The `Config` with the proxy's name and password in its URL, where its `Debug` shows them.
    pub fn with_proxy_login(mut self) -> Config {
        // The login is not for another proxy that the caller has set since.
        if self.config.proxy_url == self.proxy_with_login.as_ref().and_then(proxy::without_login) {
            self.config.proxy_url = self.proxy_with_login.take();
        }
        self.into()
    }
}

pub(super) fn of(target: &Target) -> Result<ClientConfig> {
    let mut config = Config::new(renewal::server(target)?);
    config.default_namespace = target.namespace.clone();
    config.tls_server_name = target.tls_server_name.clone();
    config.accept_invalid_certs = target.insecure_skip_tls_verify;
    config.disable_compression = target.disable_compression;
    if let Some(pem) = &target.certificate_authority {
        config.root_cert = Some(pem.parse(target.read_pem(pem)?.expose(), usable_cas)?);
    }
    if let Some(timeout) = target.timeout {
        config.connect_timeout = Some(timeout);
        config.read_timeout = Some(timeout);
        config.write_timeout = Some(timeout);
    }
    let proxy_with_login = proxy::url(
        &config.cluster_url,
        target.proxy_url.as_ref().map(Secret::expose),
        target.environment(),
    )?;
    config.proxy_url = proxy_with_login.as_ref().and_then(proxy::without_login);
    if let Some(impersonation) = &target.impersonation {
        config.auth_info = impersonating(impersonation);
    }

    let credential = target.credentials().get()?;
    let auth = &mut config.auth_info;
    if let Some(Identity { chain, key }) = Identity::of(&credential.certificate_and_key, target)? {
        auth.client_certificate_data = Some(base64::encode(chain.to_pem()));
        auth.client_key_data = Some(base64::encode(key.to_pem().expose()).into());
    }
    if let Some(token) = credential.token {
        // kube-client panics on a token that is no header value.
        headers::value("the token", token.expose())?;
        auth.token = Some(token.expose().into());
    } else if let Some((username, password)) = credential.basic {
        (auth.username, auth.password) = (Some(username), Some(password.expose().into()));
    }
    Ok(ClientConfig { config, proxy_with_login, impersonation: target.impersonation.clone() })
}

fn impersonating(Impersonation { user, uid, groups, extra, .. }: &Impersonation) -> AuthInfo {
    AuthInfo {
        impersonate: Some(user.clone()),
        impersonate_uid: (!uid.is_empty()).then(|| uid.clone()),
        impersonate_groups: (!groups.is_empty()).then(|| groups.clone()),
        impersonate_user_extra: (!extra.is_empty()).then(|| extra.clone().into_iter().collect()),
        ..AuthInfo::default()
    }
}

/// kube-client believes whatever a listed certificate signs, so it gets only those that may sign.
fn usable_cas(pem: &[u8]) -> Result<Vec<Vec<u8>>> {
    let cas = Certificate::parse_trusted(pem)?;
    let check = |ca: &Certificate| chain_rules::check_ca(ca, 0, Timestamp::now());
    let sound: Vec<_> =
        cas.iter().filter(|ca| check(ca).is_ok()).map(|ca| ca.der().into()).collect();
    match check(&cas[0]) {
        Err(failure) if sound.is_empty() && !cas[0].is_ca() => {
            let remedy =
                "if it is the server's own certificate, use `client()`: kube-client cannot pin one";
            Err((*failure.fault).remedy(remedy).into())
        }
        Err(failure) if sound.is_empty() => Err((*failure.fault).into()),
        _ => Ok(sound),
    }
}

impl fmt::Debug for ClientConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.config.fmt(f)
    }
}

impl Deref for ClientConfig {
    type Target = Config;

    fn deref(&self) -> &Config {
        &self.config
    }
}

impl DerefMut for ClientConfig {
    fn deref_mut(&mut self) -> &mut Config {
        &mut self.config
    }
}

impl From<ClientConfig> for Config {
    fn from(ClientConfig { mut config, impersonation, .. }: ClientConfig) -> Self {
        let auth = &mut config.auth_info;
        if let Some(old) = impersonation.as_ref().map(impersonating)
            && old.impersonate != auth.impersonate
        {
            auth.impersonate_uid.take_if(|uid| old.impersonate_uid.as_ref() == Some(uid));
            auth.impersonate_groups
                .take_if(|groups| old.impersonate_groups.as_ref() == Some(groups));
            auth.impersonate_user_extra
                .take_if(|extra| old.impersonate_user_extra.as_ref() == Some(extra));
        }
        move_unicode_to_headers(&mut config);
        config
    }
}

fn move_unicode_to_headers(config: &mut Config) {
    let auth = &mut config.auth_info;
    let Some(user) = auth.impersonate.clone() else { return };
    let role = Impersonation {
        user,
        uid: auth.impersonate_uid.clone().unwrap_or_default(),
        groups: auth.impersonate_groups.clone().unwrap_or_default(),
        extra: auth.impersonate_user_extra.clone().unwrap_or_default().into_iter().collect(),
    };
    // What no header can carry stays where it is, for kube-client to refuse.
    let Ok(headers) = headers::acting_as(&role) else { return };
    if headers.values().any(|value| !value.as_bytes().is_ascii()) {
        (auth.impersonate, auth.impersonate_uid) = (None, None);
        (auth.impersonate_groups, auth.impersonate_user_extra) = (None, None);
        config.headers.extend(headers.iter().map(|(name, value)| (name.clone(), value.clone())));
    }
}

impl TryFrom<ClientConfig> for Client {
    type Error = kube_client::Error;

    fn try_from(config: ClientConfig) -> Result<Self, Self::Error> {
        config.with_proxy_login().try_into()
    }
}
