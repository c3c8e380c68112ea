//! A target as plain data. The public types have no `Deserialize`, which would make a trusted
//! target out of any text.
//!
//! Every struct is taken apart without `..`, so that a new field cannot be forgotten.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::loading::explaining::trace::{Assignment, Cause, Outcome, Trace};
use crate::loading::resolving::entries_on_disk::Entries;
use crate::loading::{
    Authentication, ClientCertificate, Environment, Impersonation, Oidc, Pem, Plugin, PluginPolicy,
    Source, Target,
};
use crate::model::{AuthProvider, Exec, Extension, SecretData, StoredOrigin};
use crate::{Location, Secret};

type Attributes = BTreeMap<String, Vec<String>>;

#[derive(Serialize, Deserialize)]
pub(super) struct StoredTarget {
    names: [Option<String>; 3],
    server: String,
    namespace: String,
    tls_server_name: Option<String>,
    insecure_skip_tls_verify: bool,
    certificate_authority: Option<StoredPem>,
    proxy_url: Option<Secret>,
    disable_compression: bool,
    timeout: Option<Duration>,
    client_certificate: Option<(StoredPem, StoredPem)>,
    authentication: Option<StoredAuthentication>,
    impersonation: Option<(String, String, Vec<String>, Attributes)>,
    trace: Vec<(String, StoredSource, StoredOutcome)>,
    damaged_user: Option<StoredOrigin>,
    entries: Option<Entries>,
}

#[derive(Serialize, Deserialize)]
enum StoredPem {
    File(OsString),
    Data(SecretData),
}

#[derive(Serialize, Deserialize)]
enum StoredAuthentication {
    Token(Secret, Option<OsString>),
    Basic(String, Secret),
    Oidc(AuthProvider, Option<(OsString, String)>, Option<String>),
    Plugin(Box<StoredPlugin>),
}

#[derive(Serialize, Deserialize)]
struct StoredPlugin {
    exec: Exec,
    file: Option<OsString>,
    timeout: Option<Duration>,
    source: StoredSource,
    user: String,
    policy: Option<StoredPolicy>,
    is_cached: bool,
    cluster_config: Option<Extension>,
}

#[derive(Serialize, Deserialize)]
enum StoredPolicy {
    AllowAll,
    DenyAll,
    Allowlist(Vec<OsString>),
}

#[derive(Serialize, Deserialize)]
enum StoredSource {
    File(StoredLocation),
    Flag(String),
    Method(String),
    Variable(String),
    Block(String, StoredLocation),
    Pod,
    Default,
}

#[derive(Serialize, Deserialize)]
struct StoredLocation(Option<OsString>, Option<u32>);

#[derive(Serialize, Deserialize)]
enum StoredOutcome {
    Effective,
    Shadowed,
    Dropped(String, String),
}

impl From<Target> for StoredTarget {
    fn from(target: Target) -> Self {
        let Target {
            context,
            cluster,
            user,
            server,
            namespace,
            tls_server_name,
            insecure_skip_tls_verify,
            certificate_authority,
            proxy_url,
            disable_compression,
            timeout,
            client_certificate,
            authentication,
            impersonation,
            trace,
            environment: _,
            damaged_user,
            entries,
        } = target;
        let assignment = |Assignment { key, source, outcome }| {
            let outcome = match outcome {
                Outcome::Effective => StoredOutcome::Effective,
                Outcome::Shadowed => StoredOutcome::Shadowed,
                Outcome::Dropped(it) => StoredOutcome::Dropped(it.key.into(), it.rule.into()),
            };
            (key.into(), source.into(), outcome)
        };
        Self {
            names: [context, cluster, user],
            server,
            namespace,
            tls_server_name,
            insecure_skip_tls_verify,
            certificate_authority: certificate_authority.map(Into::into),
            proxy_url,
            disable_compression,
            timeout,
            client_certificate: client_certificate
                .map(|ClientCertificate { certificate, key }| (certificate.into(), key.into())),
            authentication: authentication.map(Into::into),
            impersonation: impersonation
                .map(|Impersonation { user, uid, groups, extra }| (user, uid, groups, extra)),
            trace: trace.assignments.into_iter().map(assignment).collect(),
            damaged_user: damaged_user.map(Into::into),
            entries: entries.map(Arc::unwrap_or_clone),
        }
    }
}

impl StoredTarget {
    pub(super) fn into_target(self, environment: Arc<dyn Environment>) -> Target {
        let [context, cluster, user] = self.names;
        let assignment = |(key, source, outcome): (_, StoredSource, _)| {
            let outcome = match outcome {
                StoredOutcome::Effective => Outcome::Effective,
                StoredOutcome::Shadowed => Outcome::Shadowed,
                StoredOutcome::Dropped(key, rule) => {
                    Outcome::Dropped(Cause { key: constant(key), rule: constant(rule) })
                }
            };
            Assignment { key: constant(key), source: source.into(), outcome }
        };
        Target {
            context,
            cluster,
            user,
            server: self.server,
            namespace: self.namespace,
            tls_server_name: self.tls_server_name,
            insecure_skip_tls_verify: self.insecure_skip_tls_verify,
            certificate_authority: self.certificate_authority.map(Into::into),
            proxy_url: self.proxy_url,
            disable_compression: self.disable_compression,
            timeout: self.timeout,
            client_certificate: self.client_certificate.map(|(certificate, key)| {
                ClientCertificate { certificate: certificate.into(), key: key.into() }
            }),
            authentication: self.authentication.map(Into::into),
            impersonation: self.impersonation.map(|(user, uid, groups, extra)| Impersonation {
                user,
                uid,
                groups,
                extra,
            }),
            trace: Trace { assignments: self.trace.into_iter().map(assignment).collect() },
            environment,
            damaged_user: self.damaged_user.map(Into::into),
            entries: self.entries.map(Arc::new),
        }
    }
}

/// Converts between an enum and its stored form, whose variants have the same names and fields.
macro_rules! mirror {
    ($type:ident, $stored:ident: $($variant:ident $(($($field:ident $(by $back:ident)?),*))?),*) => {
        impl From<$type> for $stored {
            fn from(value: $type) -> Self {
                match value {
                    $($type::$variant $(($($field),*))? => Self::$variant $(($($field.into()),*))?),*
                }
            }
        }

        impl From<$stored> for $type {
            fn from(value: $stored) -> Self {
                match value {
                    $($stored::$variant $(($($field),*))? => Self::$variant $(($($($back)?($field).into()),*))?),*
                }
            }
        }
    };
}

mirror!(Pem, StoredPem: File(file), Data(data));
mirror!(Source, StoredSource:
    File(place), Flag(name by constant), Method(name), Variable(name by constant), Block(name by constant, place), Pod, Default);

impl From<Location> for StoredLocation {
    fn from(Location { file, line }: Location) -> Self {
        Self(file.as_deref().map(Into::into), line)
    }
}

impl From<StoredLocation> for Location {
    fn from(StoredLocation(file, line): StoredLocation) -> Self {
        Self { file: file.map(|file| Path::new(&file).into()), line }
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
            Authentication::Plugin(plugin) => Self::Plugin(Box::new(plugin.into())),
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
            Stored::Plugin(plugin) => Self::Plugin((*plugin).into()),
        }
    }
}

impl From<Plugin> for StoredPlugin {
    fn from(plugin: Plugin) -> Self {
        let Plugin {
            exec,
            file,
            timeout,
            runs: _,
            source,
            user,
            policy,
            is_cached,
            cluster_config,
        } = plugin;
        let policy = policy.map(|policy| match policy {
            PluginPolicy::AllowAll => StoredPolicy::AllowAll,
            PluginPolicy::DenyAll => StoredPolicy::DenyAll,
            PluginPolicy::Allowlist(it) => {
                StoredPolicy::Allowlist(it.into_iter().map(Into::into).collect())
            }
        });
        let (file, source) = (file.map(Into::into), source.into());
        Self { exec, file, timeout, source, user, policy, is_cached, cluster_config }
    }
}

impl From<StoredPlugin> for Plugin {
    fn from(stored: StoredPlugin) -> Self {
        let StoredPlugin { exec, file, timeout, source, user, policy, is_cached, cluster_config } =
            stored;
        let policy = policy.map(|policy| match policy {
            StoredPolicy::AllowAll => PluginPolicy::AllowAll,
            StoredPolicy::DenyAll => PluginPolicy::DenyAll,
            StoredPolicy::Allowlist(it) => {
                PluginPolicy::Allowlist(it.into_iter().map(Into::into).collect())
            }
        });
        let (file, source) = (file.map(Into::into), source.into());
        Self {
            exec,
            file,
            timeout,
            runs: Default::default(),
            source,
            user,
            policy,
            is_cached,
            cluster_config,
        }
    }
}

/// `text`, which was one of this crate's few constants, as a constant again. Each is kept once.
fn constant(text: String) -> &'static str {
    static KNOWN: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let constant = known.get(&*text).copied().unwrap_or_else(|| text.leak());
    known.insert(constant);
    constant
}
