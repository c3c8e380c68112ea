//! The issuer of one of Hiera's CA labels.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::fleet::inventory::Issuer;

/// Who signs the certificates of an inventory from [`hiera`](super::hiera()).
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HieraOptions {
    /// The URL of a cfssl server that knows the CA labels. Without it, and unless the data names
    /// its issuers, a CA is created for each.
    pub cfssl: Option<String>,
    /// The file of that server's auth key; by default `cfssl.key` beside the inventory.
    pub auth_key_file: Option<String>,
}

impl HieraOptions {
    /// Sets [`cfssl`](#structfield.cfssl).
    #[must_use]
    pub fn cfssl(self, url: impl Into<String>) -> Self {
        Self { cfssl: Some(url.into()), ..self }
    }

    /// Sets [`auth_key_file`](#structfield.auth_key_file).
    #[must_use]
    pub fn auth_key_file(self, path: impl Into<String>) -> Self {
        Self { auth_key_file: Some(path.into()), ..self }
    }
}

/// The issuer of a label for which the data names none.
pub(super) fn unnamed(label: &str, renew_seconds: Option<u32>, options: &HieraOptions) -> Value {
    let renew_before = renew_seconds.map(|seconds| Duration::from_secs(seconds.into()));
    // Hiera has no lifetime: that is the signer's setting.
    let lifetime = Issuer::DEFAULT_LIFETIME;
    let lifetime =
        renew_before.filter(|before| *before >= lifetime).map_or(lifetime, |before| before * 2);
    let auth_key_file = options.auth_key_file.as_deref().unwrap_or("cfssl.key");
    json!({
        "local": options.cfssl.is_none().then(|| json!({"create": true})),
        "cfssl": options.cfssl.as_ref().map(|url| json!({"url": url, "label": label, "auth_key_file": auth_key_file})),
        "lifetime": format!("{}h", lifetime.as_secs() / 3600),
        "renew_before": renew_seconds.map(|seconds| format!("{seconds}s")),
    })
}

/// Puts the `settings` that the data names over an [`unnamed`] issuer, in place of its signer.
pub(super) fn overlay(issuer: &mut Value, label: &str, settings: Map<String, Value>) {
    (issuer["local"], issuer["cfssl"]) = (Value::Null, Value::Null);
    for (key, value) in settings.into_iter().filter(|(_, value)| !value.is_null()) {
        issuer[key] = value;
    }
    if let Some(cfssl) = issuer["cfssl"].as_object_mut() {
        cfssl.entry("label").or_insert(json!(label));
    }
}
