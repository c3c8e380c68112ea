//! The one place that knows where secrets hide in a kubeconfig.

use std::borrow::Cow;
use std::fmt;

use serde_json::Value;

use super::{
    AuthProvider, Cluster, Context, Exec, Extension, Extensions, Kubeconfig, Secret, User,
};
pub(crate) use crate::text::REDACTED;
use crate::text::shown_path;

/// What stands for embedded data: these bytes are `DATA+OMITTED` in base64.
pub(crate) const DATA_OMITTED: &[u8] = b"\x0c\x04\xc0\xf8\xe3\x08\x4d\x31\x03";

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
const SECRET_WORDS: &[&str] = &[
    "secret",
    "token",
    "pass",
    "pwd",
    "key",
    "credential",
    "bearer",
    "authorization",
    "jwt",
    "otp",
];
/// `--token-cache-dir` says where a secret is, not what it is.
const PUBLIC_FLAG_ENDINGS: &[&str] = &["file", "path", "dir", "url", "storage", "type"];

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
        self.clusters.values_mut().for_each(Redact::redact);
        self.users.values_mut().for_each(Redact::redact);
        self.contexts.values_mut().for_each(Redact::redact);
        self.preferences.extensions.redact();
        self.extensions.redact();
    }
}

impl Redact for Cluster {
    fn redact(&mut self) {
        self.server = url(&self.server).into_owned();
        self.proxy_url = url(&self.proxy_url).into_owned();
        self.certificate_authority = shown_path(&self.certificate_authority).into();
        if !self.certificate_authority_data.is_empty() {
            self.certificate_authority_data = DATA_OMITTED.into();
        }
        self.extensions.redact();
    }
}

impl Redact for User {
    fn redact(&mut self) {
        if !self.client_certificate_data.is_empty() {
            self.client_certificate_data = DATA_OMITTED.into();
        }
        if !self.client_key_data.is_empty() {
            self.client_key_data = DATA_OMITTED.into();
        }
        for file in [&mut self.client_certificate, &mut self.client_key, &mut self.token_file] {
            *file = shown_path(file).into();
        }
        self.token.redact();
        self.password.redact();
        self.auth_provider.iter_mut().for_each(Redact::redact);
        self.exec.iter_mut().for_each(Redact::redact);
        self.extensions.redact();
    }
}

impl Redact for Context {
    fn redact(&mut self) {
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
        for (key, value) in self.config.iter_mut().flatten() {
            if PUBLIC_KEYS.contains(&key.as_str()) {
                *value = url(value.expose()).into_owned().into();
            } else {
                value.redact();
            }
        }
    }
}

impl Redact for Exec {
    fn redact(&mut self) {
        self.env.iter_mut().flatten().for_each(|variable| variable.value.redact());
        // A whole command line, pasted where only the program belongs.
        if let Some((program, rest)) = self.command.split_once(' ')
            && looks_secret(rest)
        {
            self.command = format!("{program} {REDACTED}");
        }
        let mut value_is_secret = false;
        for argument in self.args.iter_mut().flatten() {
            let follows_secret_flag =
                std::mem::replace(&mut value_is_secret, is_secret_flag(argument));
            *argument = match argument.split_once('=') {
                _ if follows_secret_flag && !is_long_flag(argument) => REDACTED.into(),
                Some((flag, value)) if flag.starts_with('-') && is_word(flag) => {
                    let hidden = is_secret_flag(flag) || looks_secret(value);
                    format!("{flag}={}", if hidden { REDACTED.into() } else { url(value) })
                }
                _ if looks_secret(argument) => REDACTED.into(),
                _ => url(argument).into_owned(),
            };
        }
    }
}

impl Redact for Extensions {
    fn redact(&mut self) {
        self.values_mut().for_each(Redact::redact);
    }
}

impl Redact for Extension {
    fn redact(&mut self) {
        redact_json("", &mut self.0);
    }
}

/// Nothing says what an extension's text means, so all of it goes, but for well-known keys.
fn redact_json(key: &str, value: &mut Value) {
    match value {
        Value::Object(entries) => {
            entries.iter_mut().for_each(|(key, value)| redact_json(key, value))
        }
        Value::Array(items) => items.iter_mut().for_each(|item| redact_json(key, item)),
        Value::String(text) if text.is_empty() || PUBLIC_KEYS.contains(&key) => {
            *text = url(text).into_owned()
        }
        Value::String(_) => *value = REDACTED.into(),
        Value::Number(_) if names_a_secret(key) => *value = REDACTED.into(),
        _ => {}
    }
}

/// `url` without its password, or a query that names a secret.
pub(crate) fn url(url: &str) -> Cow<'_, str> {
    let start = url.find("://").map_or(0, |scheme| scheme + 3);
    let mut shown = Cow::from(url);
    // The last `@`, since people leave `/`, `#` and `@` in passwords unescaped.
    if let Some((login, rest)) = url[start..].rsplit_once('@') {
        match login.split_once(':') {
            Some((name, _)) => shown = format!("{}{name}:{REDACTED}@{rest}", &url[..start]).into(),
            None if start > 0 && !login.contains('/') => {
                shown = format!("{}{REDACTED}@{rest}", &url[..start]).into()
            }
            None => {}
        }
    }
    match shown.split_once('?') {
        Some((address, query)) if names_a_secret(query) => format!("{address}?{REDACTED}").into(),
        _ => shown,
    }
}

fn names_a_secret(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| text.contains(word))
}

/// A subcommand or flag, such as `get-token`.
fn is_word(text: &str) -> bool {
    text.len() <= 40 && text.bytes().all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte))
}

fn is_long_flag(argument: &str) -> bool {
    argument.starts_with("--") && argument.split('=').next().is_some_and(is_word)
}

fn is_secret_flag(argument: &str) -> bool {
    argument.starts_with('-')
        && is_word(argument)
        && (argument == "-p" || names_a_secret(argument))
        && !PUBLIC_FLAG_ENDINGS.iter().any(|ending| argument.ends_with(ending))
}

/// Whether an argument that no flag marks as secret may be one, or may be a script that holds one.
fn looks_secret(argument: &str) -> bool {
    let is_random = |run: &str| {
        let has = |class: fn(&u8) -> bool| run.as_bytes().iter().any(class);
        run.len() >= 16
            && (has(u8::is_ascii_digit)
                || (has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase)))
    };
    let is_address =
        (argument.starts_with('/') || argument.starts_with("http")) && !argument.contains(' ');
    let is_command_word = is_word(argument)
        && (argument.starts_with('-')
            || (argument.len() <= 20
                && !argument.to_ascii_lowercase().contains("secret")
                && argument == argument.to_ascii_lowercase()));
    argument.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
        || (names_a_secret(argument) && !is_address && !is_command_word)
}

/// Shows a type as its redacted JSON.
macro_rules! debug_redacted {
    ($($name:ident),*) => {$(
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let json = serde_json::to_string(&self.clone().redacted()).map_err(|_| fmt::Error)?;
                write!(f, "{}({json})", stringify!($name))
            }
        }
    )*};
}

debug_redacted!(Cluster, User, Exec, Extension);
