//! How two kubeconfigs differ, field by field and with no secret shown.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

use crate::Kubeconfig;
use crate::model::redact::{DATA_OMITTED, REDACTED};
use crate::model::{Cluster, Redact};
use crate::pki::Certificate;
use crate::text::base64;

/// The fields that hold certificates, which are public.
const CERTIFICATE_FIELDS: [&str; 2] = ["certificate-authority-data", "client-certificate-data"];

/// A field of a kubeconfig that gets another value.
///
/// A secret is `REDACTED`, and a certificate is given by its subject and SHA-256 fingerprint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FieldChange {
    /// Its key in the kubeconfig, such as `server` or `exec.args`.
    pub field: String,
    /// `None` if it was not set.
    pub old: Option<String>,
    /// `None` if it will not be set.
    pub new: Option<String>,
}

impl fmt::Display for FieldChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [old, new] = [&self.old, &self.new].map(|value| value.as_deref().unwrap_or("(unset)"));
        if old == new {
            return write!(f, "{} changes", self.field);
        }
        write!(f, "{} {old} → {new}", self.field)
    }
}

/// The fields in which `new`, which has one entry of each kind, differs from `old`.
pub(crate) fn between(old: &Kubeconfig, new: &Kubeconfig) -> Vec<FieldChange> {
    let mut changes = Vec::new();
    entries("clusters", &old.clusters, &new.clusters, &mut changes);
    entries("users", &old.users, &new.users, &mut changes);
    entries("contexts", &old.contexts, &new.contexts, &mut changes);
    if old.current_context != new.current_context {
        let masked = [old, new].map(|config| config.clone().redacted().current_context);
        let [old, new] = masked.map(|name| (!name.is_empty()).then_some(name));
        changes.push(FieldChange { field: "current-context".into(), old, new });
    }
    changes
}

/// The fields in which two entries differ on how to reach their server, its CAs aside.
pub(crate) fn in_route(old: &Cluster, new: &Cluster) -> Vec<FieldChange> {
    let route = |entry: &Cluster| Cluster {
        server: entry.server.clone(),
        tls_server_name: entry.tls_server_name.clone(),
        proxy_url: entry.proxy_url.clone(),
        insecure_skip_tls_verify: entry.insecure_skip_tls_verify,
        ..Cluster::default()
    };
    let mut changes = Vec::new();
    add_fields(&route(old), &route(new), &mut changes);
    changes
}

/// A renamed entry needs no line of its own, as the context's fields show the new name.
fn entries<T: Clone + PartialEq + Redact + Serialize>(
    key: &str,
    old: &BTreeMap<String, T>,
    new: &BTreeMap<String, T>,
    changes: &mut Vec<FieldChange>,
) {
    let Some((name, new)) = new.first_key_value() else { return };
    if old.len() > 1 {
        let old = Some(format!("{} entries", old.len()));
        changes.push(FieldChange { field: key.into(), old, new: Some("1 entry".into()) });
    }
    if let Some(old) = old.get(name).or(old.values().next()) {
        add_fields(old, new, changes);
    }
}

fn add_fields<T: Clone + PartialEq + Redact + Serialize>(
    old: &T,
    new: &T,
    changes: &mut Vec<FieldChange>,
) {
    if old == new {
        return;
    }
    let whole = [old, new].map(|entry| fields(json!(entry)));
    let masked = [old, new].map(|entry| fields(json!(entry.clone().redacted())));
    // A masked entry's keys are safe to show, where an unknown key of the whole one may not be.
    for field in masked.iter().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>() {
        let values = whole.each_ref().map(|fields| fields.get(field));
        if values[0] == values[1] {
            continue;
        }
        let [old, new] = match CERTIFICATE_FIELDS.contains(&field.as_str()) {
            true => changed_certificates(values.map(|value| value?.as_str())),
            false => masked.each_ref().map(|fields| fields.get(field).map(as_text)),
        };
        changes.push(FieldChange { field: field.clone(), old, new });
    }
}

/// The fields that are set, with a plugin's among them.
fn fields(mut entry: Value) -> BTreeMap<String, Value> {
    let members = |value| if let Value::Object(members) = value { members } else { <_>::default() };
    let plugin = members(entry["exec"].take()).into_iter();
    let plugin = plugin.map(|(key, value)| (format!("exec.{key}"), value));
    let all = members(entry).into_iter().chain(plugin);
    all.filter(|(_, value)| !value.is_null() && *value != "" && *value != false).collect()
}

fn as_text(value: &Value) -> String {
    match value.as_str() {
        Some(text) if text == base64::encode(DATA_OMITTED) => REDACTED.into(),
        Some(text) => text.into(),
        None => value.to_string(),
    }
}

/// A bundle can be long, so the certificates that both sides have are only counted.
fn changed_certificates(values: [Option<&str>; 2]) -> [Option<String>; 2] {
    let [old, new] = values.map(|value| value.map(certificates));
    let list = |own: &Option<Vec<String>>, other: &Option<Vec<String>>| {
        let (own, other) = (own.as_ref()?, BTreeSet::from_iter(other.iter().flatten()));
        let (kept, mut listed): (Vec<_>, Vec<_>) =
            own.iter().cloned().partition(|name| other.contains(name));
        match kept.len() {
            0 | 1 => listed.clone_from(own),
            count => listed.push(format!("{count} unchanged")),
        }
        Some(listed.join(" + "))
    };
    [list(&old, &new), list(&new, &old)]
}

fn certificates(encoded: &str) -> Vec<String> {
    let pem = base64::decode(encoded).unwrap_or_default();
    match Certificate::parse_all(&pem) {
        Ok(all) => all.iter().map(Certificate::describe).collect(),
        Err(_) if pem == DATA_OMITTED => vec!["a new certificate".into()],
        Err(_) => vec!["damaged data".into()],
    }
}

/// What a diff shows in place of the `value` of `key`, if that holds certificates.
pub(crate) fn certificates_in_diff(key: &str, value: &str) -> Option<String> {
    (CERTIFICATE_FIELDS.contains(&key) && !value.is_empty())
        .then(|| certificates(value).join(" + "))
}
