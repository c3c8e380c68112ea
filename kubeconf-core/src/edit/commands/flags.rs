//! The flags of `set-context`, `set-cluster` and `set-credentials`, as values.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::Secret;
use crate::model::{Data, InteractiveMode, SecretData, builders};

/// The flags of `set-context`. `None` leaves a field alone, and an empty value clears it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ContextFields {
    /// The name of a cluster.
    pub cluster: Option<String>,
    /// The name of a user.
    pub user: Option<String>,
    /// The namespace.
    pub namespace: Option<String>,
}

/// The flags of `set-cluster`. `None` leaves a field alone, and an empty value clears it.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct ClusterFields {
    /// The API server's URL. It clears `tls-server-name` and `insecure-skip-tls-verify`.
    pub server: Option<String>,
    /// The name to expect in the server's certificate.
    pub tls_server_name: Option<String>,
    /// Whether to accept any server certificate. True clears the CA.
    pub insecure_skip_tls_verify: Option<bool>,
    /// The path of the CA. It clears the embedded CA and `insecure-skip-tls-verify`.
    pub certificate_authority: Option<String>,
    /// The CA to embed. It clears the CA's path and `insecure-skip-tls-verify`.
    pub certificate_authority_data: Option<Data>,
    /// The proxy's URL.
    pub proxy_url: Option<String>,
}

/// The flags of `set-credentials`. `None` leaves a field alone, and an empty value clears it.
///
/// As in kubectl, the provider's and the plugin's details count only if the user has one.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct UserFields {
    /// The path of the certificate. It clears the embedded one.
    pub client_certificate: Option<String>,
    /// The certificate to embed. It clears the path.
    pub client_certificate_data: Option<Data>,
    /// The path of the key. It clears the embedded one.
    pub client_key: Option<String>,
    /// The key to embed. It clears the path.
    pub client_key_data: Option<SecretData>,
    /// A bearer token. It clears the username and password.
    pub token: Option<Secret>,
    /// The name for basic authentication. It clears the token.
    pub username: Option<String>,
    /// The password for basic authentication. It clears the token.
    pub password: Option<Secret>,
    /// The auth provider's name. Another name than before clears its settings.
    pub auth_provider: Option<String>,
    /// Settings of the auth provider; `None` removes one.
    pub auth_provider_args: BTreeMap<String, Option<Secret>>,
    /// The plugin's command. It clears the arguments.
    pub exec_command: Option<String>,
    /// The plugin's protocol.
    pub exec_api_version: Option<String>,
    /// All of the plugin's arguments.
    pub exec_args: Option<Vec<String>>,
    /// Variables of the plugin; `None` removes one.
    pub exec_env: BTreeMap<String, Option<Secret>>,
    /// Whether the plugin may use the terminal.
    pub exec_interactive_mode: Option<InteractiveMode>,
    /// Whether the plugin is told about the cluster.
    pub exec_provide_cluster_info: Option<bool>,
    /// Whether the plugin is wrapped in `kubeconf credential`, which caches its replies.
    pub cache_plugin: Option<bool>,
    /// The full path of the `kubeconf` command for that wrapper. Without it, [`Edit::run`](crate::edit::Edit)
    /// looks in `PATH`, and an edit of a document writes the bare name.
    pub cache_program: Option<String>,
}

impl ContextFields {
    builders! { fields:
        /// Sets the name of the cluster.
        cluster(name: impl Into<String>) { fields.cluster = Some(name.into()) }
        /// Sets the name of the user.
        user(name: impl Into<String>) { fields.user = Some(name.into()) }
        /// Sets the namespace.
        namespace(name: impl Into<String>) { fields.namespace = Some(name.into()) }
    }
}

impl ClusterFields {
    builders! { fields:
        /// Sets the API server's URL.
        server(url: impl Into<String>) { fields.server = Some(url.into()) }
        /// Sets the name to expect in the server's certificate.
        tls_server_name(name: impl Into<String>) { fields.tls_server_name = Some(name.into()) }
        /// Says whether to accept any server certificate.
        insecure_skip_tls_verify(skip: bool) { fields.insecure_skip_tls_verify = Some(skip) }
        /// Refers to a file of CA certificates.
        certificate_authority(path: impl Into<String>) { fields.certificate_authority = Some(path.into()) }
        /// Embeds CA certificates, given as PEM.
        certificate_authority_data(pem: impl AsRef<[u8]>) { fields.certificate_authority_data = Some(pem.as_ref().into()) }
        /// Sets the proxy's URL.
        proxy_url(url: impl Into<String>) { fields.proxy_url = Some(url.into()) }
    }
}

impl UserFields {
    builders! { fields:
        /// Refers to the file of a client certificate.
        client_certificate(path: impl Into<String>) { fields.client_certificate = Some(path.into()) }
        /// Embeds a client certificate, given as PEM.
        client_certificate_data(pem: impl AsRef<[u8]>) { fields.client_certificate_data = Some(pem.as_ref().into()) }
        /// Refers to the file of the certificate's key.
        client_key(path: impl Into<String>) { fields.client_key = Some(path.into()) }
        /// Embeds the certificate's key, given as PEM.
        client_key_data(pem: impl AsRef<[u8]>) { fields.client_key_data = Some(pem.as_ref().into()) }
        /// Sets a bearer token.
        token(token: impl Into<Secret>) { fields.token = Some(token.into()) }
        /// Sets the name for basic authentication.
        username(name: impl Into<String>) { fields.username = Some(name.into()) }
        /// Sets the password for basic authentication.
        password(password: impl Into<Secret>) { fields.password = Some(password.into()) }
        /// Sets the auth provider's name.
        auth_provider(name: impl Into<String>) { fields.auth_provider = Some(name.into()) }
        /// Sets one setting of the auth provider, or with `None` removes it.
        auth_provider_arg(key: impl Into<String>, value: Option<Secret>) { fields.auth_provider_args.insert(key.into(), value) }
        /// Sets the plugin's command.
        exec_command(command: impl Into<String>) { fields.exec_command = Some(command.into()) }
        /// Sets the plugin's protocol.
        exec_api_version(version: impl Into<String>) { fields.exec_api_version = Some(version.into()) }
        /// Sets all of the plugin's arguments.
        exec_args(arguments: impl IntoIterator<Item = impl Into<String>>) {
            fields.exec_args = Some(arguments.into_iter().map(Into::into).collect())
        }
        /// Sets one variable of the plugin, or with `None` removes it.
        exec_env(name: impl Into<String>, value: Option<Secret>) { fields.exec_env.insert(name.into(), value) }
        /// Says whether the plugin may use the terminal.
        exec_interactive_mode(mode: InteractiveMode) { fields.exec_interactive_mode = Some(mode) }
        /// Says whether the plugin is told about the cluster.
        exec_provide_cluster_info(provide: bool) { fields.exec_provide_cluster_info = Some(provide) }
        /// Says whether the plugin is wrapped in `kubeconf credential`.
        cache_plugin(cache: bool) { fields.cache_plugin = Some(cache) }
        /// Sets the full path of the `kubeconf` command for that wrapper.
        cache_program(path: impl Into<String>) { fields.cache_program = Some(path.into()) }
    }
}
