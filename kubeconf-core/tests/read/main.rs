//! Reading, resolving and credentials, through the library. tests/read/ compares them with kubectl.

mod cases;
#[cfg(feature = "host")]
mod credentials;
mod debug;
#[cfg(feature = "clap")]
mod flags;
mod identity;
mod names;
mod near_misses;
mod provider;
mod resolve;
mod round_trip;
mod threads;
mod untrusted;

use kubeconf_core::loading::Snapshot;
use kubeconf_core::model::Redact;
use kubeconf_core::{Error, FaultCode, Target};
use serde_json::Value;

const ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

fn in_pod(environment: Snapshot) -> Snapshot {
    environment
        .variable("KUBERNETES_SERVICE_HOST", "fd00::1")
        .variable("KUBERNETES_SERVICE_PORT", "443")
        .file(format!("{ACCOUNT}/token"), "of-pod\n")
        .file(format!("{ACCOUNT}/namespace"), "of-pod\n")
        .file(format!("{ACCOUNT}/ca.crt"), "")
}

/// The code and keys of the one fault in `error`.
#[track_caller]
fn fault(error: &Error) -> (FaultCode, Value) {
    let [fault] = error.faults() else { panic!("{error}") };
    (fault.code, serde_json::json!(fault.keys))
}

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
