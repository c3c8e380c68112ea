//! The `kubernetes` block of Terraform providers such as Helm's.

pub(super) mod forms;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::forms::{block_or_list_of_one, parse_switch, switch};
use super::resolving::resolve::{Convention, Request};
use super::{Environment, LoadingRules, Overrides, Source, Target};
use crate::model::{Cluster, Exec, ExecSettings, Origin};
use crate::text::Url;
use crate::text::yaml::{Dialect, Tree};
use crate::{Fault, Result, Secret, text};

/// A provider's `kubernetes` block. An empty field falls back to its `KUBE_*` variable.
///
/// ```
/// use kubeconf_core::{Overrides, loading::{ProviderBlock, Snapshot}};
///
/// let block = ProviderBlock::parse("{host: 'api.example.org:6443', insecure: true}")?;
/// let target = block.resolve_in(Snapshot::default().variable("KUBE_TOKEN", "t"), &Overrides::new())?;
/// assert_eq!(target.server, "https://api.example.org:6443");
/// assert_eq!(target.token().unwrap().expose(), "t");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ProviderBlock {
    /// The server. Its URL may hold a password. `KUBE_HOST`.
    pub host: Secret,
    /// Whether to accept any server certificate. `KUBE_INSECURE`.
    #[serde(deserialize_with = "switch")]
    pub insecure: Option<bool>,
    /// The name to expect in the server's certificate. `KUBE_TLS_SERVER_NAME`.
    pub tls_server_name: String,
    /// The proxy for a cluster that names none. `KUBE_PROXY_URL`.
    pub proxy_url: Secret,
    /// The name for basic authentication. `KUBE_USER`.
    pub username: String,
    /// The password for basic authentication. `KUBE_PASSWORD`.
    pub password: Secret,
    /// A bearer token. `KUBE_TOKEN`.
    pub token: Secret,
    /// A client certificate, as PEM. `KUBE_CLIENT_CERT_DATA`.
    pub client_certificate: Secret,
    /// Its key, as PEM. `KUBE_CLIENT_KEY_DATA`.
    pub client_key: Secret,
    /// The CA certificates, as PEM. `KUBE_CLUSTER_CA_CERT_DATA`.
    pub cluster_ca_certificate: Secret,
    /// One kubeconfig. `KUBE_CONFIG_PATH`, which also beats `config_paths`.
    pub config_path: String,
    /// Several kubeconfigs. `KUBE_CONFIG_PATHS`.
    pub config_paths: Vec<String>,
    /// The context in those files. `KUBE_CTX`.
    pub config_context: String,
    /// The user in those files. `KUBE_CTX_AUTH_INFO`.
    pub config_context_auth_info: String,
    /// The cluster in those files. `KUBE_CTX_CLUSTER`.
    pub config_context_cluster: String,
    /// A credential plugin.
    #[serde(deserialize_with = "block_or_list_of_one", serialize_with = "ExecSettings::write")]
    pub exec: Option<Exec>,
    /// Whether the files that the block names are [untrusted](LoadingRules::trusted). The block
    /// itself is the caller's own, and always trusted.
    #[serde(skip)]
    pub untrusted_files: bool,
    /// Where this was written.
    #[serde(rename = "$origin", skip_serializing)]
    pub origin: Origin,
}

impl ProviderBlock {
    /// Reads a block's fields from YAML or JSON.
    ///
    /// # Errors
    /// If the text is malformed, or a field is unknown or has the wrong type.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Self> {
        let text = text::decode(bytes.as_ref())?;
        let tree = Tree::parse(&text, Dialect::Settings)?;
        tree.root().decode()?.strict()
    }

    /// Like [`parse`](Self::parse), for the contents of `file`, which errors and explanations then name.
    ///
    /// # Errors
    /// The same as for `parse`.
    pub fn parse_file(file: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<Self> {
        let mut block = Self::parse(bytes).map_err(|error| error.in_file(&file))?;
        block.origin.file = Some(file.as_ref().into());
        Ok(block)
    }

    /// The server and identity that the provider would use. `overrides` go on top of the block.
    ///
    /// # Errors
    /// Those of loading its files, and of [`Loaded::resolve`](super::Loaded::resolve).
    pub fn resolve_in(
        &self,
        environment: impl Environment + 'static,
        overrides: &Overrides,
    ) -> Result<Target> {
        let environment: Arc<dyn Environment> = Arc::new(environment);
        let mut files = self.files(&*environment)?;
        let block = self.overrides(&*environment, !files.is_empty())?;
        let rules = match files.len() {
            0 => LoadingRules::NONE,
            1 => LoadingRules::File(files.remove(0)),
            _ => LoadingRules::Files(files),
        };
        Request {
            loaded: &rules.trusted(!self.untrusted_files).load_shared(environment)?,
            layers: &[&block, overrides],
            convention: Convention::Provider,
        }
        .resolve()
    }

    fn files(&self, environment: &dyn Environment) -> Result<Vec<PathBuf>, Fault> {
        let listed: Vec<PathBuf> =
            self.config_paths.iter().filter(|path| !path.is_empty()).map(Into::into).collect();
        if !self.config_path.is_empty() && !listed.is_empty() {
            let fault = Fault::invalid("config_path and config_paths are both set")
                .remedy("keep one of the two");
            return Err(self.source("config_paths").place(fault));
        }
        let lone = Some(self.config_path.clone().into()).filter(|_| !self.config_path.is_empty());
        let files = match lone.or_else(|| environment.variable("KUBE_CONFIG_PATH")) {
            Some(file) => vec![file.into()],
            None if listed.is_empty() => environment
                .variable("KUBE_CONFIG_PATHS")
                .iter()
                .flat_map(std::env::split_paths)
                .collect(),
            None => listed,
        };
        let expand = |file: PathBuf| match (file.strip_prefix("~"), environment.home()) {
            (Ok(rest), Some(home)) => Ok(home.join(rest)),
            _ if file.to_string_lossy().starts_with('~') => {
                Err(Fault::invalid(format!("cannot expand the ~ of {}", file.display()))
                    .remedy("set HOME and start it with ~/, or write the path out"))
            }
            _ => Ok(file),
        };
        files.into_iter().map(expand).collect()
    }

    fn overrides(
        &self,
        environment: &dyn Environment,
        has_files: bool,
    ) -> Result<Overrides, Fault> {
        let mut block = Overrides::new();
        let selecting = if has_files { SELECTING_FIELDS } else { &[] };
        for field in selecting.iter().chain(CONNECTING_FIELDS) {
            let (value, source) = match (field.written)(self) {
                "" => (environment.text_variable(field.variable), Source::Variable(field.variable)),
                written => (Some(written.into()), self.source(field.name)),
            };
            if let Some(value) = value {
                block = (field.set)(block, value);
            }
            block.sources.push((field.key, source));
        }
        let (insecure, source) = self.insecure(environment)?;
        block.cluster_fields.insecure_skip_tls_verify = insecure;
        block.user_fields.exec.clone_from(&self.exec);
        block.sources.extend([("insecure-skip-tls-verify", source), ("exec", self.source("exec"))]);
        Ok(with_implied_https(block))
    }

    fn insecure(&self, environment: &dyn Environment) -> Result<(bool, Source), Fault> {
        const VARIABLE: &str = "KUBE_INSECURE";
        if let Some(written) = self.insecure {
            return Ok((written, self.source("insecure")));
        }
        match parse_switch(&environment.text_variable(VARIABLE).unwrap_or_default()) {
            Some(insecure) => Ok((insecure, Source::Variable(VARIABLE))),
            None => Err(Fault::invalid(format!("{VARIABLE} is neither true nor false"))
                .remedy("set it to one of those")),
        }
    }

    fn source(&self, field: &'static str) -> Source {
        Source::Block(field, self.origin.location_of(field))
    }
}

/// A host without a scheme is https if the block has TLS settings. Any other means http, which
/// resolving refuses if it would lose credentials.
fn with_implied_https(mut block: Overrides) -> Overrides {
    let cluster = &mut block.cluster_fields;
    let has_tls = cluster.has_certificate_authority()
        || cluster.insecure_skip_tls_verify
        || block.user_fields.has_certificate();
    if has_tls && !cluster.server.is_empty() && Url::split(&cluster.server).scheme.is_none() {
        cluster.server.insert_str(0, "https://");
    }
    block
}

/// A text field of the block, the variable that stands in for it, and the override that it makes.
struct Field {
    name: &'static str,
    written: fn(&ProviderBlock) -> &str,
    variable: &'static str,
    /// The override's kubeconfig key.
    key: &'static str,
    set: fn(Overrides, String) -> Overrides,
}

macro_rules! fields {
    ($($name:ident.$text:ident() or $variable:literal => $key:literal $set:expr;)*) => {
        &[$(Field {
            name: stringify!($name),
            written: |block| block.$name.$text(),
            variable: $variable,
            key: $key,
            set: $set,
        }),*]
    };
}

/// The fields that count only if there are files to select from.
const SELECTING_FIELDS: &[Field] = fields! {
    config_context.as_str() or "KUBE_CTX" => "context" Overrides::context;
    config_context_auth_info.as_str() or "KUBE_CTX_AUTH_INFO" => "user" Overrides::user;
    config_context_cluster.as_str() or "KUBE_CTX_CLUSTER" => "cluster" Overrides::cluster;
};

const CONNECTING_FIELDS: &[Field] = fields! {
    host.expose() or "KUBE_HOST" => "server" Overrides::server;
    tls_server_name.as_str() or "KUBE_TLS_SERVER_NAME" => "tls-server-name" Overrides::tls_server_name;
    cluster_ca_certificate.expose() or "KUBE_CLUSTER_CA_CERT_DATA"
        => "certificate-authority-data" Overrides::certificate_authority_data;
    proxy_url.expose() or "KUBE_PROXY_URL"
        => "proxy-url" |block, url| block.cluster_defaults(Cluster::default().proxy_url(url));
    username.as_str() or "KUBE_USER" => "username" Overrides::username;
    password.expose() or "KUBE_PASSWORD" => "password" Overrides::password;
    token.expose() or "KUBE_TOKEN" => "token" Overrides::token;
    client_certificate.expose() or "KUBE_CLIENT_CERT_DATA"
        => "client-certificate-data" Overrides::client_certificate_data;
    client_key.expose() or "KUBE_CLIENT_KEY_DATA" => "client-key-data" Overrides::client_key_data;
};
