//! A `kube_client::Config`, for programs that build their own stack.

use kube_client::Config;

use super::tls::Identity;
use super::{headers, proxy, renewal};
use crate::pki::Certificate;
use crate::{Result, Secret, Target, base64};

impl Target {
    /// The target as kube-client's settings, with the credentials of this moment.
    ///
    /// This blocks while a plugin runs. A `Config` is a plain value, so nothing in it is renewed:
    /// a long-running program wants [`client`](Self::client). Its `Debug` shows `proxy_url` whole.
    pub fn client_config(&self) -> Result<Config> {
        let mut config = Config::new(renewal::server(self)?);
        config.default_namespace = self.namespace.clone();
        config.tls_server_name = self.tls_server_name.clone();
        config.accept_invalid_certs = self.insecure_skip_tls_verify;
        config.disable_compression = self.disable_compression;
        if let Some(pem) = &self.certificate_authority {
            let cas = pem.parse(pem.read()?.expose(), Certificate::parse_trusted)?;
            config.root_cert = Some(cas.iter().map(|ca| ca.der().into()).collect());
        }
        if let Some(timeout) = self.timeout {
            config.connect_timeout = Some(timeout);
            config.read_timeout = Some(timeout);
            config.write_timeout = Some(timeout);
        }
        config.proxy_url =
            proxy::url(&config.cluster_url, self.proxy_url.as_ref().map(Secret::expose))?;
        let impersonation = headers::impersonation(self)?;
        config.headers =
            impersonation.iter().map(|(name, value)| (name.clone(), value.clone())).collect();

        let credential = self.credentials().get()?;
        let auth = &mut config.auth_info;
        if let Some(Identity { chain, key }) = Identity::of(&credential, self)? {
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
        Ok(config)
    }
}
