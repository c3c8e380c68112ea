//! The flags of `set-cluster` and `set-credentials`, spelled and split as kubectl's are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, Args};
use kubeconf_core::edit::{ClusterFields, UserFields};
use kubeconf_core::host;
use kubeconf_core::{Fault, FaultCode, Result, Secret};

use crate::usage::Switch;

/// `#[arg(optional_switch = ())]` is a [`Switch`] whose absence leaves a field alone.
trait OptionalSwitch {
    fn optional_switch(self, _: ()) -> Self;
}

impl OptionalSwitch for Arg {
    fn optional_switch(self, (): ()) -> Self {
        self.switch(()).action(ArgAction::Set).default_missing_value("true")
    }
}

#[derive(Args)]
pub struct ClusterFlags {
    /// The API server's address; it clears the TLS server name
    #[arg(short, long, value_name = "URL")]
    server: Option<String>,
    /// The name to expect in the server's certificate
    #[arg(long, value_name = "NAME")]
    tls_server_name: Option<String>,
    /// The CA certificates to trust
    #[arg(long, value_name = "FILE")]
    certificate_authority: Option<String>,
    /// Copy the CA certificates into the kubeconfig
    #[arg(long, switch = ())]
    embed_certs: bool,
    /// Accept any server certificate; it clears the CA. Without it, the server is verified again
    #[arg(long, switch = ())]
    insecure_skip_tls_verify: bool,
    /// An http, https or socks5 proxy
    #[arg(long, value_name = "URL")]
    proxy_url: Option<String>,
}

#[derive(Args)]
pub struct UserFlags {
    /// A client certificate
    #[arg(long, value_name = "FILE")]
    client_certificate: Option<String>,
    /// The client certificate's key
    #[arg(long, value_name = "FILE")]
    client_key: Option<String>,
    /// Copy the certificate and key into the kubeconfig
    #[arg(long, switch = ())]
    embed_certs: bool,
    /// A bearer token; it clears the username and password
    #[arg(long, allow_hyphen_values = true)]
    token: Option<String>,
    /// Read the token from a file; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "token")]
    token_from: Option<PathBuf>,
    /// The name for basic authentication; it clears the token
    #[arg(long)]
    username: Option<String>,
    /// The password for basic authentication; it clears the token
    #[arg(long, allow_hyphen_values = true)]
    password: Option<String>,
    /// Read the password from a file; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "password")]
    password_from: Option<PathBuf>,
    /// The auth provider; another one than before clears its settings
    #[arg(long, value_name = "NAME")]
    auth_provider: Option<String>,
    /// Settings of the auth provider, split at commas; KEY- removes one
    #[arg(long, value_name = "KEY=VALUE")]
    auth_provider_arg: Vec<String>,
    /// Read a setting of the auth provider from a file; - is standard input
    #[arg(long, value_name = "KEY=FILE")]
    auth_provider_arg_from: Vec<String>,
    /// The credential plugin; it clears the arguments
    #[arg(long, value_name = "COMMAND")]
    exec_command: Option<String>,
    /// The plugin's protocol, such as client.authentication.k8s.io/v1
    #[arg(long, value_name = "VERSION")]
    exec_api_version: Option<String>,
    /// The plugin's arguments, split at commas; may be repeated
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true)]
    exec_arg: Vec<String>,
    /// A variable for the plugin; KEY- removes one
    #[arg(long, value_name = "KEY=VALUE")]
    exec_env: Vec<String>,
    /// Read a variable for the plugin from a file; - is standard input
    #[arg(long, value_name = "KEY=FILE")]
    exec_env_from: Vec<String>,
    /// Whether the plugin may use the terminal: Never, IfAvailable or Always
    #[arg(long, value_name = "MODE")]
    exec_interactive_mode: Option<String>,
    /// Tell the plugin about the cluster
    #[arg(long, optional_switch = ())]
    exec_provide_cluster_info: Option<bool>,
    /// Wrap the plugin in `kubeconf credential`, which caches its replies; false unwraps it
    #[arg(long, optional_switch = ())]
    cache_plugin: Option<bool>,
}

impl ClusterFlags {
    pub fn read(self) -> Result<ClusterFields> {
        let mut fields = ClusterFields::default();
        fields.server = self.server;
        fields.tls_server_name = self.tls_server_name;
        fields.insecure_skip_tls_verify = Some(self.insecure_skip_tls_verify);
        fields.certificate_authority = self.certificate_authority;
        fields.proxy_url = self.proxy_url;
        fields.find_files(self.embed_certs)
    }
}

impl UserFlags {
    pub fn read(self) -> Result<UserFields> {
        let settings = split_at_commas("--auth-provider-arg", &self.auth_provider_arg)?;
        let arguments = split_at_commas("--exec-arg", &self.exec_arg)?;
        let mut fields = UserFields::default();
        fields.client_certificate = self.client_certificate;
        fields.client_key = self.client_key;
        fields.token = secret(self.token, self.token_from)?;
        fields.username = self.username;
        fields.password = secret(self.password, self.password_from)?;
        fields.auth_provider = self.auth_provider;
        fields.auth_provider_args =
            pairs("--auth-provider-arg", &settings, &self.auth_provider_arg_from)?;
        fields.exec_command = self.exec_command;
        fields.exec_api_version = self.exec_api_version;
        fields.exec_args = (!arguments.is_empty()).then_some(arguments);
        fields.exec_env = pairs("--exec-env", &self.exec_env, &self.exec_env_from)?;
        fields.exec_interactive_mode = self.exec_interactive_mode.map(Into::into);
        fields.exec_provide_cluster_info = self.exec_provide_cluster_info;
        fields.cache_plugin = self.cache_plugin;
        fields.find_files(self.embed_certs)
    }
}

fn secret(value: Option<String>, file: Option<PathBuf>) -> Result<Option<Secret>> {
    Ok(file.as_deref().map(host::read_secret).transpose()?.or(value.map(Secret::from)))
}

/// kubectl reads each of these flags as a line of CSV, so `"a,b"` in double quotes is one value.
pub fn split_at_commas(flag: &str, lines: &[String]) -> Result<Vec<String>> {
    let mut values = Vec::new();
    for line in lines {
        let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(line.as_bytes());
        let record = reader.into_records().next().and_then(Result::ok).unwrap_or_default();
        if !spells(line, &record) {
            let message = format!("{flag} has a stray double quote or line break");
            let remedy = "put the value in double quotes, and double those inside it";
            return Err(Fault::new(FaultCode::InvalidValue, message).remedy(remedy).into());
        }
        values.extend(record.iter().map(String::from));
    }
    Ok(values)
}

/// Whether `line` is strict CSV for `record`. The reader guesses where it is not, and garbles JSON.
fn spells(line: &str, record: &csv::StringRecord) -> bool {
    let rest = record.iter().try_fold(line, |rest, value| {
        let quoted = format!("\"{}\"", value.replace('"', "\"\""));
        let bare = || rest.strip_prefix(value).filter(|_| !value.contains('"'));
        let rest = rest.strip_prefix(&quoted).or_else(bare)?;
        Some(rest.strip_prefix(',').unwrap_or(rest))
    });
    rest.is_some_and(|rest| rest.trim().is_empty())
}

/// `KEY=VALUE` and `KEY-` from `given`, and `KEY=FILE` from `files`. Setting beats removing.
pub fn pairs(
    flag: &str,
    given: &[String],
    files: &[String],
) -> Result<BTreeMap<String, Option<Secret>>> {
    let malformed = |form: &str| {
        Fault::new(FaultCode::InvalidValue, format!("{flag} has a value in the wrong form"))
            .remedy(form)
    };
    let mut pairs = BTreeMap::new();
    for text in given {
        match (text.split_once('='), text.strip_suffix('-')) {
            (Some((key, value)), _) if !key.is_empty() => {
                drop(pairs.insert(key.into(), Some(value.into())))
            }
            (_, Some(key)) if !key.is_empty() => drop(pairs.entry(key.into()).or_default()),
            _ => return Err(malformed("write KEY=VALUE, or KEY- to remove one").into()),
        }
    }
    for text in files {
        let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
        let (key, file) = pair.ok_or_else(|| malformed(&format!("write {flag}-from KEY=FILE")))?;
        pairs.insert(key.into(), Some(host::read_secret(Path::new(file))?));
    }
    Ok(pairs)
}
