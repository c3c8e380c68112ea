//! The one place that knows where secrets hide in a kubeconfig.

mod arguments;
mod fields;
mod messages;

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use super::{
    AuthProvider, Cluster, Context, Entry, Exec, ExecVariable, Extension, Extensions,
    InteractiveMode, Kubeconfig, Origin, Preferences, Secret, UnknownFields, User,
};
pub(crate) use crate::text::REDACTED;
use crate::text::{is_secret_field, key_unless_secret};
pub(crate) use arguments::command;
pub(crate) use fields::{login_name, path, path_in, prose, text, token_file, url, word};
pub(crate) use messages::{first_words, is_secret_variable, last_words, secret_arguments};

/// What stands for embedded data: these bytes are `DATA+OMITTED` in base64.
pub(crate) const DATA_OMITTED: &[u8] = b"\x0c\x04\xc0\xf8\xe3\x08\x4d\x31\x03";

/// What `kubectl config view` put in place of embedded data before 1.26: `REDACTED` read as base64.
const DATA_REDACTED: &[u8] = b"\x44\x40\xc0\x09\x31\x03";

/// Whether `data` is the placeholder of a redacted view.
pub(crate) fn is_omitted(data: &[u8]) -> bool {
    data == DATA_OMITTED || data == DATA_REDACTED
}

/// Keys of an auth provider's settings, or of an extension, that are known to hold no secret.
const PUBLIC_KEYS: &[&str] = &[
    "apiserver-id",
    "audience",
    "client-id",
    "cmd-path",
    "config-mode",
    "environment",
    "expires-in",
    "expires-on",
    "expiry",
    "expiry-key",
    "extra-scopes",
    "idp-certificate-authority",
    "idp-issuer-url",
    "last-update",
    "provider",
    "scopes",
    "tenant-id",
    "token-key",
    "version",
];

/// Replaces secrets with placeholders, for output that people will see.
///
/// ```
/// use kubeconf_core::Kubeconfig;
/// use kubeconf_core::model::Redact;
///
/// let config = Kubeconfig::parse("clusters: [{name: a, cluster: {proxy-url: 'http://me:hunter2@proxy'}}]")?;
/// assert_eq!(config.redacted().clusters["a"].proxy_url, "http://me:REDACTED@proxy");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
pub trait Redact: Sized {
    /// Replaces the secrets in place.
    fn redact(&mut self);

    /// The same value without its secrets.
    fn redacted(mut self) -> Self {
        self.redact();
        self
    }
}

impl Redact for Kubeconfig {
    fn redact(&mut self) {
        self.unknown_fields = UnknownFields::default();
        redact_entries(&mut self.clusters);
        redact_entries(&mut self.users);
        redact_entries(&mut self.contexts);
        self.current_context = text(&self.origin.unjoined(&self.current_context)).to_string();
        self.preferences.redact();
        self.extensions.redact();
    }
}

impl Redact for Preferences {
    fn redact(&mut self) {
        self.unknown_fields = UnknownFields::default();
        self.extensions.redact();
    }
}

impl Redact for Cluster {
    fn redact(&mut self) {
        self.unknown_fields = UnknownFields::default();
        self.server = url(&self.server).to_string();
        self.proxy_url = url(&self.proxy_url).to_string();
        self.tls_server_name = word(&self.tls_server_name).to_string();
        self.certificate_authority =
            path(&self.origin.unjoined(&self.certificate_authority)).to_string();
        if !self.certificate_authority_data.is_empty() {
            self.certificate_authority_data = DATA_OMITTED.into();
        }
        self.extensions.redact();
    }
}

impl Redact for User {
    fn redact(&mut self) {
        self.unknown_fields = UnknownFields::default();
        if !self.client_certificate_data.is_empty() {
            self.client_certificate_data = DATA_OMITTED.into();
        }
        if !self.client_key_data.is_empty() {
            self.client_key_data = DATA_OMITTED.into();
        }
        let origin = &self.origin;
        self.client_certificate = path(&origin.unjoined(&self.client_certificate)).to_string();
        self.client_key = path(&origin.unjoined(&self.client_key)).to_string();
        self.token_file = token_file(&origin.unjoined(&self.token_file)).to_string();
        self.as_user = text(&origin.unjoined(&self.as_user)).to_string();
        self.as_uid = text(&origin.unjoined(&self.as_uid)).to_string();
        self.username = text(&origin.unjoined(&self.username)).to_string();
        for group in &mut self.as_groups {
            *group = text(&origin.unjoined(group)).to_string();
        }
        for (key, values) in &mut self.as_user_extra {
            for value in values {
                *value = if is_secret_field(key) { REDACTED.into() } else { name(value, origin) };
            }
        }
        mask_keys(&mut self.as_user_extra, is_hidden_key);
        self.token.redact();
        self.password.redact();
        self.auth_provider.iter_mut().for_each(Redact::redact);
        if let Some(exec) = &mut self.exec {
            for value in exec.args.iter_mut().flatten().chain([&mut exec.command]) {
                *value = origin.unjoined(value).into();
            }
            exec.redact();
        }
        self.extensions.redact();
    }
}

impl Redact for Context {
    fn redact(&mut self) {
        self.unknown_fields = UnknownFields::default();
        self.cluster = text(&self.origin.unjoined(&self.cluster)).to_string();
        self.user = text(&self.origin.unjoined(&self.user)).to_string();
        self.namespace = text(&self.origin.unjoined(&self.namespace)).to_string();
        self.extensions.redact();
    }
}

impl Redact for Secret {
    fn redact(&mut self) {
        if !self.is_empty() {
            *self = REDACTED.into();
        }
    }
}

impl Redact for AuthProvider {
    fn redact(&mut self) {
        self.unknown_fields = UnknownFields::default();
        self.name = word(&self.name).to_string();
        let Some(config) = &mut self.config else { return };
        for (key, value) in config.iter_mut() {
            if PUBLIC_KEYS.contains(&key.as_str()) {
                *value = public(key, value.expose()).into();
            } else {
                value.redact();
            }
        }
        mask_keys(config, is_hidden_key);
    }
}

impl Redact for Exec {
    fn redact(&mut self) {
        self.unknown_fields = UnknownFields::default();
        // Only one wrapper is looked into, as each would copy all the arguments.
        let wrapper = self.split_wrapper().map(|(wrapper, plugin)| {
            *self = plugin;
            wrapper
        });
        self.command = command(&self.command).to_string();
        self.api_version = word(&self.api_version).to_string();
        if let Some(InteractiveMode::Unknown(mode)) = &mut self.interactive_mode {
            *mode = word(mode).to_string();
        }
        self.install_hint = prose(&self.install_hint).to_string();
        arguments::redact(self.args.as_deref_mut().unwrap_or_default());
        self.env.iter_mut().flatten().for_each(Redact::redact);
        if let Some(mut wrapper) = wrapper {
            wrapper.program = command(&wrapper.program).to_string();
            for flag in &mut wrapper.flags {
                *flag = text(flag).to_string();
            }
            self.wrap(wrapper);
        }
    }
}

impl Redact for ExecVariable {
    fn redact(&mut self) {
        self.unknown_fields = UnknownFields::default();
        if !arguments::is_public_variable(&self.name, self.value.expose()) {
            self.value.redact();
        }
        if let Some(end) = self.name.find(['=', ':']) {
            self.name.replace_range(end + 1.., REDACTED);
        }
        self.name = word(&self.name).to_string();
    }
}

impl Redact for Extensions {
    fn redact(&mut self) {
        self.values_mut().for_each(Redact::redact);
        mask_keys(self, |name, _| word(name) != name);
    }
}

impl Redact for Extension {
    fn redact(&mut self) {
        redact_json("", &mut self.0);
    }
}

/// Nothing says what an extension's text means, so all of it goes, but for well-known keys.
fn redact_json(name: &str, value: &mut Value) {
    match value {
        Value::Object(entries) => {
            entries.iter_mut().for_each(|(name, value)| redact_json(name, value));
            let mut sorted = std::mem::take(entries).into_iter().collect();
            mask_keys(&mut sorted, is_hidden_key);
            entries.extend(sorted);
        }
        Value::Array(items) => items.iter_mut().for_each(|item| redact_json(name, item)),
        // minikube writes this time with spaces, which no other public value has.
        Value::String(time) if name == "last-update" => {
            *time = prose(time).to_string();
        }
        Value::String(text) if text.is_empty() || PUBLIC_KEYS.contains(&name) => {
            *text = public(name, text);
        }
        Value::Number(number) if !is_secret_field(name) && number.to_string().len() < 6 => {}
        Value::String(_) | Value::Number(_) => *value = REDACTED.into(),
        Value::Null | Value::Bool(_) => {}
    }
}

/// The value under one of the [`PUBLIC_KEYS`].
fn public(key: &str, value: &str) -> String {
    match key {
        "cmd-path" | "idp-certificate-authority" => path(prose(value)).into(),
        _ => url(value).into(),
    }
}

/// A name that was read at `origin`, as it may be shown.
pub(crate) fn name(name: &str, origin: &Origin) -> String {
    text(&origin.unjoined(name)).into()
}

fn redact_entries<T: Entry + Redact>(entries: &mut BTreeMap<String, T>) {
    entries.values_mut().for_each(Redact::redact);
    mask_keys(entries, |key, entry| text(&entry.origin().unjoined(key)) != key);
}

fn is_hidden_key<T>(key: &str, _: &T) -> bool {
    key_unless_secret(key) != key
}

/// Masked keys are numbered, so that no entry is lost.
fn mask_keys<T>(entries: &mut BTreeMap<String, T>, is_hidden: fn(&str, &T) -> bool) {
    let masked: Vec<_> = entries.extract_if(.., |key, value| is_hidden(key, value)).collect();
    for (index, (_, value)) in masked.into_iter().enumerate() {
        entries.insert(format!("{REDACTED}-{}", index + 1), value);
    }
}

/// Shows a type as its redacted JSON.
macro_rules! debug_redacted {
    ($($name:ident),*) => {$(
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let json = serde_json::to_string(&self.clone().redacted()).map_err(|_| fmt::Error)?;
                write!(f, "{}({})", stringify!($name), $crate::text::printable(&json))
            }
        }
    )*};
}

pub(crate) use debug_redacted;

debug_redacted!(
    Kubeconfig,
    Preferences,
    Cluster,
    User,
    Context,
    AuthProvider,
    Exec,
    ExecVariable,
    Extension
);
