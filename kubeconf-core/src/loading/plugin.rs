//! The exec plugin protocol, without the process: what is asked, what is answered, and what may run.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::layers::Layered;
use super::runs::Runs;
use super::validate::{breaks_header, in_entry};
use super::{Environment, Overrides, Source, Target};
use crate::model::{Exec, Extension, Origin, SecretData, User, redact};
use crate::text::{self, base64};
use crate::yaml::{Dialect, Tree};
use crate::{Fault, FaultCode, Result, Secret};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
/// The cluster extension that is handed to a plugin.
pub(crate) const PLUGIN_EXTENSION: &str = "client.authentication.k8s.io/exec";

/// The variable in which a plugin gets its request.
pub(crate) const EXEC_INFO: &str = "KUBERNETES_EXEC_INFO";

/// A credential plugin, and the terms on which it runs.
#[derive(Clone)]
pub struct Plugin {
    /// The entry, as it was written.
    pub exec: Exec,
    /// The program's absolute path, unless it is looked up in `PATH`.
    pub(crate) file: Option<PathBuf>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) runs: Runs,
    /// Whether its replies go through the credential cache.
    pub(crate) is_cached: bool,
    pub(super) source: Source,
    /// The name of the selected user.
    pub(super) user: String,
    pub(super) policy: Option<PluginPolicy>,
    pub(crate) cluster_config: Option<Extension>,
}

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

/// What a plugin answered: a token, a certificate, or both.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Reply {
    /// A bearer token.
    pub token: Option<Secret>,
    /// A client certificate and its key, as PEM.
    pub certificate_and_key: Option<(SecretData, SecretData)>,
    /// When they stop being valid, if they ever do.
    pub expiry: Option<Timestamp>,
    /// Its file in the credential cache, and the output that is kept there.
    pub(crate) kept: Option<(PathBuf, SecretData)>,
}

impl Plugin {
    pub(super) fn new(
        exec: Exec,
        file: Option<PathBuf>,
        user: String,
        layered: &Layered,
        layers: &[&Overrides],
    ) -> Self {
        let timeout =
            layers.iter().rev().find_map(|layer| layer.plugin_timeout).unwrap_or(DEFAULT_TIMEOUT);
        Self {
            exec,
            file,
            timeout: (!timeout.is_zero()).then_some(timeout),
            runs: Runs::default(),
            is_cached: layers.iter().any(|layer| layer.cache_plugin),
            source: layered.trace.source("exec").clone(),
            user,
            policy: layers.iter().rev().find_map(|layer| layer.plugin_policy.clone()),
            cluster_config: layered.cluster.extensions.get(PLUGIN_EXTENSION).cloned(),
        }
    }

    /// A plugin that no kubeconfig names, and that has no time limit. Without an `api_version`, it may answer in any.
    pub(crate) fn alone(exec: Exec, environment: &dyn Environment) -> Self {
        let plugin = Self::new(Exec::default(), None, String::new(), &Layered::default(), &[]);
        Self { timeout: None, ..plugin.running(exec, environment) }
    }

    /// The plugin inside this one, if this is `kubeconf credential`.
    pub(crate) fn wrapped(&self, environment: &dyn Environment) -> Option<Self> {
        Some(Self { is_cached: true, ..self.running(self.exec.wrapped()?, environment) })
    }

    fn running(&self, exec: Exec, environment: &dyn Environment) -> Self {
        let file = exec.command_path(Origin::nowhere()).map(|path| environment.absolute(&path));
        Self { exec, file, ..self.clone() }
    }

    /// The program to run: an absolute path, or a name to look up in `PATH`.
    pub(crate) fn program(&self) -> &Path {
        self.file.as_deref().unwrap_or(Path::new(&self.exec.command))
    }

    /// A fault of this plugin. `cause` continues a sentence about it.
    pub(crate) fn fault(&self, cause: impl fmt::Display) -> Fault {
        self.place(self.exec.fault(cause))
    }

    /// Puts `fault` where this plugin is written.
    pub(crate) fn place(&self, fault: Fault) -> Fault {
        let is_entry = self.source.is_file();
        self.source.place(if is_entry {
            in_entry::<User>(&self.user, "exec", fault)
        } else {
            fault
        })
    }

    /// The caller's policy, or else the user's.
    pub(crate) fn policy(&self, environment: &dyn Environment) -> Result<PluginPolicy> {
        self.policy.clone().map_or_else(|| super::kuberc::plugin_policy(environment), Ok)
    }

    /// The value of `KUBERNETES_EXEC_INFO`.
    pub(crate) fn request(&self, target: &Target, interactive: bool) -> Result<String> {
        let mut spec = json!({"interactive": interactive});
        if self.exec.provide_cluster_info {
            let authority = target
                .certificate_authority
                .as_ref()
                .map(|pem| target.read_pem(pem))
                .transpose()?;
            let optional = [
                ("tls-server-name", json!(target.tls_server_name)),
                ("insecure-skip-tls-verify", json!(target.insecure_skip_tls_verify)),
                (
                    "certificate-authority-data",
                    json!(authority.map(|pem| base64::encode(pem.expose()))),
                ),
                ("proxy-url", json!(target.proxy_url)),
                ("disable-compression", json!(target.disable_compression)),
            ];
            spec["cluster"] = json!({"server": target.server, "config": self.cluster_config});
            for (key, value) in
                optional.into_iter().filter(|(_, value)| !value.is_null() && *value != false)
            {
                spec["cluster"][key] = value;
            }
        }
        Ok(format!(
            "{}\n",
            json!({"kind": "ExecCredential", "apiVersion": self.exec.api_version, "spec": spec})
        ))
    }

    /// Reads the `ExecCredential` that this plugin printed, as kubectl does.
    ///
    /// # Errors
    /// `PluginFailed`, if the output is malformed or holds no credential.
    #[doc(hidden)]
    pub fn parse_reply(&self, output: &[u8]) -> Result<Reply, Fault> {
        let wrong = |cause: &str| {
            self.fault(cause)
                .remedy("run it by hand: it must print one ExecCredential, and nothing else")
        };
        if output.trim_ascii().is_empty() {
            return Err(wrong("printed nothing"));
        }
        let answer = decode_answer(output).map_err(|error| {
            let fault = error.into_first();
            wrong(&format!(
                "printed something that is not an ExecCredential ({}: {})",
                fault.location, fault.message
            ))
        })?;
        if !["", "ExecCredential"].contains(&answer.kind.as_str()) {
            return Err(wrong("printed another kind than ExecCredential"));
        }
        if answer.api_version != self.exec.api_version && !self.exec.api_version.is_empty() {
            let remedy = "set exec's apiVersion to the one that the plugin speaks";
            return Err(self
                .fault(format_args!("did not answer in {}", self.exec.api_version))
                .remedy(remedy));
        }
        let Status {
            token,
            client_certificate_data: certificate,
            client_key_data: key,
            expiration_timestamp,
        } = answer.status;
        let certificate_and_key = match (certificate.is_empty(), key.is_empty()) {
            (false, false) => {
                Some((certificate.expose().as_bytes().into(), key.expose().as_bytes().into()))
            }
            (true, true) if token.is_empty() => {
                return Err(wrong("gave neither a token nor a certificate"));
            }
            (true, true) => None,
            _ => return Err(wrong("gave only one of clientCertificateData and clientKeyData")),
        };
        if certificate_and_key.is_some()
            && ![&certificate, &key].iter().all(|pem| pem.expose().contains("-----BEGIN"))
        {
            return Err(wrong("gave a certificate or key that is not PEM"));
        }
        if breaks_header(token.expose()) {
            return Err(wrong("gave a token with a line break or control character"));
        }
        let expiry = match expiration_timestamp.as_deref() {
            // Two ways to say "never": Go's zero time, and the last year, whose end a Timestamp lacks.
            None | Some("0001-01-01T00:00:00Z") => None,
            Some(time) if time.starts_with("9999-") => None,
            Some(time) => Some(
                time.parse()
                    .map_err(|_| wrong("gave an expirationTimestamp that is not RFC 3339"))?,
            ),
        };
        Ok(Reply {
            token: (!token.is_empty()).then_some(token),
            certificate_and_key,
            expiry,
            kept: None,
        })
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Plugin").field(&self.exec).finish()
    }
}

impl Exec {
    fn fault(&self, cause: impl fmt::Display) -> Fault {
        let command = redact::command(&self.command);
        Fault::new(FaultCode::PluginFailed, format!("the plugin {command:?} {cause}"))
    }

    /// The fault when the program is not at `file` or, without one, not in `PATH`.
    pub(crate) fn not_installed(&self, file: Option<&Path>) -> Fault {
        // The rest of a pasted command line may hold a secret, so its "folder" is not shown.
        if redact::command(&self.command) != self.command {
            return self.fault("is not a program").remedy("move its arguments to args");
        }
        if let Some(file) = file {
            let folder = file.parent().unwrap_or(file).display();
            return self
                .fault(format_args!("is not an executable file in {folder}"))
                .remedy("check its path and mode");
        }
        let hint =
            redact::prose(&self.install_hint).split_whitespace().collect::<Vec<_>>().join(" ");
        self.fault("is not in PATH").remedy(if hint.is_empty() { "install it" } else { &hint })
    }
}

fn decode_answer(output: &[u8]) -> Result<Answer> {
    let text = text::decode(output)?;
    // kubectl reads this as JSON if it starts like JSON, and JSON has no rule against tabs.
    let json = Some(text.trim()).filter(|text| text.starts_with('{'));
    let json = json.map(|json| text::json_as_yaml(json.into()));
    let tree = Tree::parse(json.as_deref().unwrap_or(&text), Dialect::Kubectl)?;
    match tree.later_document.filter(|_| json.is_some()) {
        Some(line) => Err(Fault::invalid("more text follows the JSON").at(line).into()),
        None => tree.root().decode()?.lenient(),
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Answer {
    kind: String,
    api_version: String,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    token: Secret,
    client_certificate_data: Secret,
    client_key_data: Secret,
    expiration_timestamp: Option<String>,
}
