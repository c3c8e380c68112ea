//! Reading, resolving and credentials, through the library. tests/read/ compares them with kubectl.

#[cfg(feature = "host")]
mod credentials;
mod debug;
mod provider;
mod resolve;
mod round_trip;

use kubeconf_core::Target;
use kubeconf_core::model::Redact;
use serde_json::Value;

fn settings(target: &Target) -> Value {
    serde_json::to_value(target.settings()).unwrap()
}

fn explanation(target: &Target) -> String {
    target.explain(&target.settings().redacted()).to_string()
}

/// A kubeconfig of one context, with these fields in flow style.
fn config(cluster: &str, user: &str) -> String {
    format!(
        "current-context: x
contexts: [{{name: x, context: {{cluster: c, user: u, namespace: web}}}}]
clusters: [{{name: c, cluster: {{server: 'https://file', {cluster}}}}}]
users: [{{name: u, user: {{{user}}}}}]
"
    )
}
