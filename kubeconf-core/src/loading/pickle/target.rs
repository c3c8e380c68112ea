//! A target as plain data. `Target` and `Plugin` have no `Deserialize`, which would make a trusted
//! target out of any text, so serde is told of their fields here. A forgotten field does not compile.
//!
//! What serde cannot store is skipped there, and stored beside it. That is mostly paths, which
//! serde refuses unless they are UTF-8.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::source::StoredSource;
use crate::Secret;
use crate::loading::explaining::trace::Trace;
use crate::loading::plugins::shared_run::Runs;
use crate::loading::resolving::entries_on_disk::Entries;
use crate::loading::{
    Authentication, ClientCertificate, Environment, Impersonation, Oidc, Pem, Plugin, PluginPolicy,
    Snapshot, Source, Target,
};
use crate::model::{AuthProvider, Exec, Extension, Origin, SecretData, StoredOrigin};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredTarget {
    #[serde(with = "TargetFields")]
    target: Target,
    certificate_authority: Option<StoredPem>,
    client_certificate: Option<(StoredPem, StoredPem)>,
    authentication: Option<StoredAuthentication>,
    damaged_user: Option<StoredOrigin>,
    entries: Option<Entries>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Target")]
struct TargetFields {
    context: Option<String>,
    cluster: Option<String>,
    user: Option<String>,
    server: String,
    namespace: String,
    tls_server_name: Option<String>,
    insecure_skip_tls_verify: bool,
    proxy_url: Option<Secret>,
    disable_compression: bool,
    timeout: Option<Duration>,
    impersonation: Option<Impersonation>,
    trace: Trace,
    #[serde(skip)]
    certificate_authority: Option<Pem>,
    #[serde(skip)]
    client_certificate: Option<ClientCertificate>,
    #[serde(skip)]
    authentication: Option<Authentication>,
    #[serde(skip)]
    damaged_user: Option<Origin>,
    #[serde(skip)]
    entries: Option<Arc<Entries>>,
    #[serde(skip, default = "no_environment")]
    environment: Arc<dyn Environment>,
}

#[derive(Serialize, Deserialize)]
enum StoredPem {
    File(OsString),
    Data(SecretData),
}

#[derive(Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "a target has only one")]
enum StoredAuthentication {
    Token(Secret, Option<OsString>),
    Basic(String, Secret),
    Oidc(AuthProvider, Option<(OsString, String)>, Option<String>),
    Plugin(#[serde(with = "PluginFields")] Plugin, Option<OsString>, Option<StoredPolicy>),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Plugin")]
struct PluginFields {
    exec: Exec,
    timeout: Option<Duration>,
    #[serde(with = "StoredSource")]
    source: Source,
    user: String,
    is_cached: bool,
    cluster_config: Option<Extension>,
    #[serde(skip)]
    file: Option<PathBuf>,
    #[serde(skip)]
    policy: Option<PluginPolicy>,
    #[serde(skip)]
    runs: Runs,
}

#[derive(Serialize, Deserialize)]
enum StoredPolicy {
    AllowAll,
    Only(Vec<OsString>),
    DenyAll,
}

fn no_environment() -> Arc<dyn Environment> {
    Arc::new(Snapshot::default())
}

impl From<Target> for StoredTarget {
    fn from(mut target: Target) -> Self {
        let pair = target.client_certificate.take();
        Self {
            certificate_authority: target.certificate_authority.take().map(Into::into),
            client_certificate: pair.map(|pair| (pair.certificate.into(), pair.key.into())),
            authentication: target.authentication.take().map(Into::into),
            damaged_user: target.damaged_user.take().map(Into::into),
            entries: target.entries.take().map(Arc::unwrap_or_clone),
            target,
        }
    }
}

impl StoredTarget {
    pub(super) fn into_target(self, environment: Arc<dyn Environment>) -> Target {
        Target {
            certificate_authority: self.certificate_authority.map(Into::into),
            client_certificate: self.client_certificate.map(|(certificate, key)| {
                ClientCertificate { certificate: certificate.into(), key: key.into() }
            }),
            authentication: self.authentication.map(Into::into),
            damaged_user: self.damaged_user.map(Into::into),
            entries: self.entries.map(Arc::new),
            environment,
            ..self.target
        }
    }
}

impl From<Pem> for StoredPem {
    fn from(pem: Pem) -> Self {
        match pem {
            Pem::File(file) => Self::File(file.into()),
            Pem::Data(data) => Self::Data(data),
        }
    }
}

impl From<StoredPem> for Pem {
    fn from(stored: StoredPem) -> Self {
        match stored {
            StoredPem::File(file) => Self::File(file.into()),
            StoredPem::Data(data) => Self::Data(data),
        }
    }
}

impl From<Authentication> for StoredAuthentication {
    fn from(authentication: Authentication) -> Self {
        match authentication {
            Authentication::Token { token, file } => Self::Token(token, file.map(Into::into)),
            Authentication::Basic { username, password } => Self::Basic(username, password),
            Authentication::Oidc(Oidc { provider, entry, subject, runs: _, unsaved: _ }) => {
                let entry = entry.map(|(file, user)| (file.into(), user));
                Self::Oidc(provider, entry, subject.get().cloned())
            }
            Authentication::Plugin(mut plugin) => {
                let file = plugin.file.take().map(Into::into);
                let policy = plugin.policy.take().map(|policy| match policy {
                    PluginPolicy::AllowAll => StoredPolicy::AllowAll,
                    PluginPolicy::DenyAll => StoredPolicy::DenyAll,
                    PluginPolicy::Allowlist(allowed) => {
                        StoredPolicy::Only(allowed.into_iter().map(Into::into).collect())
                    }
                });
                Self::Plugin(plugin, file, policy)
            }
        }
    }
}

impl From<StoredAuthentication> for Authentication {
    fn from(stored: StoredAuthentication) -> Self {
        use StoredAuthentication as Stored;
        match stored {
            Stored::Token(token, file) => Self::Token { token, file: file.map(Into::into) },
            Stored::Basic(username, password) => Self::Basic { username, password },
            Stored::Oidc(provider, entry, subject) => {
                let oidc = Oidc::new(provider, entry.map(|(file, user)| (file.into(), user)));
                let subject = Arc::new(subject.map(Into::into).unwrap_or_default());
                Self::Oidc(Oidc { subject, ..oidc })
            }
            Stored::Plugin(plugin, file, policy) => {
                let policy = policy.map(|policy| match policy {
                    StoredPolicy::AllowAll => PluginPolicy::AllowAll,
                    StoredPolicy::DenyAll => PluginPolicy::DenyAll,
                    StoredPolicy::Only(allowed) => {
                        PluginPolicy::Allowlist(allowed.into_iter().map(Into::into).collect())
                    }
                });
                Self::Plugin(Plugin { file: file.map(Into::into), policy, ..plugin })
            }
        }
    }
}
