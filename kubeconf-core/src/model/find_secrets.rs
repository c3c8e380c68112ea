//! Finding a secret in a kubeconfig.
//!
//! `Redact` hides all that may be one. An error needs more certainty.

use super::redact::{REDACTED, is_omitted};
use super::{Cluster, Exec, Secret, User, redact};
use crate::{Kubeconfig, Location, text};

/// The values of a switch such as `--cache-token`, and those that stand for none.
const NO_SECRETS: &str = "true false yes no on off 0 1 null ~ data+omitted";

/// The first setting that holds a secret, and its key.
pub(crate) fn in_settings(config: &Kubeconfig) -> Option<(Location, &'static str)> {
    let in_clusters =
        config.clusters.values().map(|cluster| (&cluster.origin, in_cluster(cluster)));
    let in_users = config.users.values().map(|user| (&user.origin, in_user(user)));
    let secrets = in_clusters.chain(in_users).filter_map(|(origin, key)| Some((origin, key?)));
    secrets.map(|(origin, key)| (origin.location_of(key), key)).min()
}

/// Whether any setting holds a secret.
pub(crate) fn in_config(config: &Kubeconfig) -> bool {
    config.users.values().any(|user| in_user(user).is_some())
        || config.clusters.values().any(|cluster| in_cluster(cluster).is_some())
}

impl Kubeconfig {
    /// Whether `text`, which is this configuration written out whole, has a secret.
    pub fn shows_secret(&self, text: &str) -> bool {
        in_config(self) || in_text(text.as_bytes()).is_some()
    }
}

/// The first line that has a secret. This finds those that kubectl does not read: in comments,
/// extensions, overwritten values, later documents and malformed files.
pub(crate) fn in_text(bytes: &[u8]) -> Option<u32> {
    let text = text::decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes));
    // A plugin's flag or variable, whose value is the next item.
    let mut open = "";
    let mut has_secret = |item| {
        let (name, value) = split_item(item);
        let named = match (name, std::mem::take(&mut open)) {
            ("", flag) if flag.starts_with("--") && !value.starts_with('-') => flag,
            ("value", variable) => variable,
            _ => name,
        };
        if name == "name" || (name.is_empty() && value.starts_with("--")) {
            open = value;
        }
        // A name or value with a space is taken for a sentence, as in a comment.
        !named.is_empty() && !named.contains(' ') && !value.contains(' ') && is_secret(named, value)
    };
    let mut lines = text.lines();
    let index = lines.position(|line| {
        let mut items =
            line.split(['{', '}', '[', ']', ',']).filter(|item| !item.trim().is_empty());
        has_key(line.as_bytes()) || items.any(&mut has_secret)
    });
    index.map(|index| index as u32 + 1)
}

/// The two parts of `name: value` or `--name=value`. An item of a list has no name.
fn split_item(item: &str) -> (&str, &str) {
    const QUOTES: [char; 2] = ['"', '\''];
    let item = item.trim_start_matches([' ', '\t', '#']);
    let item = item.strip_prefix("- ").unwrap_or(item).trim_start().trim_start_matches(QUOTES);
    let separator = if item.starts_with("--") { '=' } else { ':' };
    let (name, value) = item.split_once(separator).unwrap_or(("", item));
    let value = value.split(" #").next().unwrap_or_default().trim().trim_matches(QUOTES);
    (name.trim().trim_end_matches(QUOTES), value)
}

pub(crate) fn has_key(pem: &[u8]) -> bool {
    memchr::memmem::find(pem, b"PRIVATE KEY-----").is_some()
}

pub(crate) fn in_cluster(cluster: &Cluster) -> Option<&'static str> {
    first_set([
        ("server", has_login(&cluster.server)),
        ("proxy-url", has_login(&cluster.proxy_url)),
        ("certificate-authority-data", has_key(&cluster.certificate_authority_data)),
    ])
}

pub(crate) fn in_user(user: &User) -> Option<&'static str> {
    let mut settings =
        user.auth_provider.iter().flat_map(|provider| provider.config.iter().flatten());
    let is_set = |secret: &Secret| !["", REDACTED].contains(&secret.expose());
    let key = user.client_key_data.expose();
    first_set([
        ("client-key-data", !key.is_empty() && !is_omitted(key)),
        ("client-certificate-data", has_key(&user.client_certificate_data)),
        ("token", is_set(&user.token)),
        ("password", is_set(&user.password)),
        ("auth-provider", settings.any(|(name, value)| is_secret(name, value.expose()))),
        ("exec", user.exec.as_ref().is_some_and(passes_secret)),
    ])
}

fn first_set<const N: usize>(keys: [(&'static str, bool); N]) -> Option<&'static str> {
    keys.into_iter().find_map(|(key, is_set)| is_set.then_some(key))
}

fn has_login(url: &str) -> bool {
    url.contains('@') && redact::url(url) != url
}

fn passes_secret(exec: &Exec) -> bool {
    let args = exec.args.as_deref().unwrap_or_default();
    let joined = args.iter().map(|argument| argument.split_once('=').unwrap_or(("", argument)));
    let is_flag = |word: &str| word.starts_with("--") || (word.starts_with('-') && word.len() <= 2);
    let apart = args.windows(2).filter(|pair| pair[0].starts_with('-') && !pair[0].contains('='));
    let apart = apart.filter(|pair| !is_flag(&pair[1])).map(|pair| (&*pair[0], &*pair[1]));
    let variables =
        exec.env.iter().flatten().map(|variable| (&*variable.name, variable.value.expose()));
    joined.chain(apart).chain(variables).any(|(name, value)| is_secret(name, value))
}

fn is_secret(name: &str, value: &str) -> bool {
    let is_stand_in = value.is_empty()
        || value.contains(REDACTED)
        || value.starts_with('<')
        || value == "$"
        || value.starts_with("${")
        || NO_SECRETS.split(' ').any(|word| word.eq_ignore_ascii_case(value));
    if is_stand_in {
        return false;
    }
    let is_named = text::is_secret_field(name);
    let name = name.to_ascii_lowercase().replace(['-', '_'], "");
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start))
        && redact::token_file(value) == value;
    (is_named && !(is_path && (name.ends_with("privatekey") || name == "pwd")))
        || text::has_password(value)
        || has_key(value.as_bytes())
        || (name.ends_with("proxy") && has_login(value))
}
