//! What makes a cluster or user unusable. Each fault comes with the key that it is about.

use std::collections::BTreeMap;

use super::placeholders;
use super::server::{Server, check_proxy};
use crate::model::redact;
use crate::model::{Cluster, Entry, Exec, InteractiveMode, User};
use crate::text::nearest;
use crate::{Fault, FaultCode};

/// A key is one of an entry's, or `exec.` and one of its plugin's.
pub(crate) type KeyedFaults = Vec<(&'static str, Fault)>;

/// The entry's own key within such a key.
pub(crate) fn outer_key(key: &str) -> &str {
    key.split_once('.').map_or(key, |(outer, _)| outer)
}

/// Gives `fault` the keys that lead to the setting `key` of an entry, whose name is fit to be masked.
pub(crate) fn in_entry<T: Entry>(name: &str, key: &str, fault: Fault) -> Fault {
    fault.under([T::LIST, name, T::KIND].into_iter().chain(key.split('.')))
}

pub(crate) fn undefined<T: Entry>(name: &str, entries: &BTreeMap<String, T>) -> Fault {
    let kind = T::KIND;
    let code = match kind {
        "cluster" => FaultCode::ClusterNotFound,
        "user" => FaultCode::UserNotFound,
        _ => FaultCode::ContextNotFound,
    };
    let remedy = match meant(name, entries) {
        Some(other) => format!("did you mean {other:?}?"),
        None => format!("define it, or name another {kind}"),
    };
    Fault::new(code, format!("there is no {kind} named {:?}", redact::text(name))).remedy(remedy)
}

/// The entry that an undefined `name` most likely stands for.
pub(crate) fn meant<'a, T: Entry>(
    name: &str,
    entries: &'a BTreeMap<String, T>,
) -> Option<&'a String> {
    // An EKS ARN ends in the name that people know, and GKE and kubeadm also join theirs from parts.
    const JOINTS: [char; 4] = ['/', ':', '_', '@'];
    let is_shown =
        |(name, entry): &(&String, &T)| redact::text(&entry.origin().unjoined(name)) == *name;
    let names = || entries.iter().filter(is_shown).map(|(name, _)| name);
    let by_part = names()
        .filter(|other| !name.is_empty() && other.split(JOINTS).any(|part| part == name))
        .min_by_key(|other| !other.ends_with(name));
    let by_ending = || {
        let endings = || names().filter_map(|other| Some((other, other.rsplit_once(JOINTS)?.1)));
        let nearest = nearest(name, endings().map(|(_, ending)| ending))?;
        endings().find(|(_, ending)| *ending == nearest).map(|(other, _)| other)
    };
    let contained = || {
        let inside = names().filter(|other| other.len() > 2 && name.contains(other.as_str()));
        inside.max_by_key(|other| other.len())
    };
    let only = || names().next().filter(|_| entries.len() == 1);
    by_part.or_else(|| nearest(name, names())).or_else(by_ending).or_else(contained).or_else(only)
}

/// The faults that kubectl finds whatever the scheme.
pub(crate) fn cluster(cluster: &Cluster) -> KeyedFaults {
    let mut faults = Vec::new();
    if !cluster.server.is_empty() {
        faults.extend(Server::parse(&cluster.server).err().map(|fault| ("server", fault)));
    }
    if !cluster.proxy_url.is_empty() {
        faults.extend(check_proxy(&cluster.proxy_url).err().map(|fault| ("proxy-url", fault)));
    }
    if !cluster.certificate_authority.is_empty() && !cluster.certificate_authority_data.is_empty() {
        faults.push(both("certificate-authority", "certificate-authority-data"));
    }
    faults.extend(placeholders::in_urls(cluster));
    faults
}

/// The faults that kubectl finds whatever the scheme.
pub(crate) fn user(user: &User) -> KeyedFaults {
    let mut faults = Vec::new();
    let has_login = !user.username.is_empty() || !user.password.is_empty();
    if !user.token.is_empty() && has_login {
        faults.push(both("token", if user.username.is_empty() { "password" } else { "username" }));
    }
    if user.as_user.is_empty() {
        let extras = [
            ("as-uid", user.as_uid.is_empty()),
            ("as-groups", user.as_groups.is_empty()),
            ("as-user-extra", user.as_user_extra.is_empty()),
        ];
        for (key, _) in extras.into_iter().filter(|(_, is_empty)| !is_empty) {
            faults.push(fault(
                key,
                format!("{key} is set without a user to impersonate"),
                "set `as` too",
            ));
        }
    }
    let impersonation = [
        ("as", breaks_header(&user.as_user)),
        ("as-uid", breaks_header(&user.as_uid)),
        ("as-groups", user.as_groups.iter().any(|group| breaks_header(group))),
        ("as-user-extra", user.as_user_extra.values().flatten().any(|value| breaks_header(value))),
    ];
    for (key, _) in impersonation.into_iter().filter(|(_, is_broken)| *is_broken) {
        faults.push(fault(
            key,
            format!("{key} has a line break or control character"),
            "remove it",
        ));
    }
    if user.has_certificate() {
        if !user.client_certificate.is_empty() && !user.client_certificate_data.is_empty() {
            faults.push(both("client-certificate", "client-certificate-data"));
        }
        match (user.client_key.is_empty(), user.client_key_data.is_empty()) {
            (false, false) => faults.push(both("client-key", "client-key-data")),
            (true, true) => {
                let key = if user.client_certificate.is_empty() {
                    "client-certificate-data"
                } else {
                    "client-certificate"
                };
                faults.push(fault(
                    key,
                    "the client certificate has no key",
                    "set client-key or client-key-data",
                ));
            }
            _ => {}
        }
    }
    if let Some(plugin) = &user.exec {
        if user.auth_provider.is_some() {
            faults.push(both("exec", "auth-provider"));
        }
        faults.extend(exec(plugin));
    }
    faults
}

fn exec(exec: &Exec) -> impl Iterator<Item = (&'static str, Fault)> {
    let checks = [
        (
            exec.command.is_empty(),
            "exec.command",
            "exec has no command",
            "name the plugin's program",
        ),
        (
            exec.api_version.is_empty(),
            "exec.apiVersion",
            "exec has no apiVersion",
            "set it to client.authentication.k8s.io/v1",
        ),
        (
            exec.env.iter().flatten().any(|variable| variable.name.is_empty()),
            "exec.env",
            "an item of exec's env has no name",
            "name it",
        ),
        (
            !exec.interactive_mode.as_ref().is_some_and(InteractiveMode::is_known),
            "exec.interactiveMode",
            "exec's interactiveMode is missing or unknown",
            "set it to Never, IfAvailable or Always",
        ),
    ];
    checks
        .into_iter()
        .filter(|(is_wrong, ..)| *is_wrong)
        .map(|(_, key, message, remedy)| fault(key, message, remedy))
}

/// For a server without a scheme that has credentials or TLS settings.
pub(crate) fn no_scheme() -> Fault {
    Fault::invalid(
        "the server has no scheme, which means plain http, without the credentials and TLS settings",
    )
    .remedy("put https:// before it")
}

/// The faults that matter only over https, where trust settings are used.
pub(crate) fn cluster_over_tls(cluster: &Cluster) -> KeyedFaults {
    let mut faults = Vec::new();
    if cluster.insecure_skip_tls_verify && cluster.has_certificate_authority() {
        faults.push(both("insecure-skip-tls-verify", "a certificate authority"));
    }
    faults.extend(placeholders::in_ca(cluster));
    faults
}

/// The faults that matter only over https, where credentials are used.
pub(crate) fn user_over_tls(user: &User) -> KeyedFaults {
    let mut faults = Vec::new();
    if !user.token_file.is_empty() && !user.username.is_empty() {
        faults.push(both("tokenFile", "username"));
    }
    if let Some(exec) = &user.exec
        && !["", Exec::V1, Exec::V1BETA1].contains(&exec.api_version.as_str())
    {
        let cause = if exec.api_version == Exec::V1ALPHA1 {
            "v1alpha1, which Kubernetes 1.24 removed"
        } else {
            "unknown"
        };
        let remedy = format!("update the plugin, and use {} or {}", Exec::V1, Exec::V1BETA1);
        faults.push(fault("exec.apiVersion", format!("exec's apiVersion is {cause}"), remedy));
    }
    match &user.auth_provider {
        Some(provider) if provider.name == "oidc" => {
            for key in ["idp-issuer-url", "client-id"]
                .into_iter()
                .filter(|key| provider.setting(key).is_none())
            {
                faults.push(fault(
                    "auth-provider",
                    format!("the oidc auth-provider has no {key}"),
                    "add it to its config",
                ));
            }
        }
        Some(provider) => {
            let (cause, remedy) = match provider.name.as_str() {
                "gcp" => {
                    ("gcp was removed from kubectl", "use the exec plugin gke-gcloud-auth-plugin")
                }
                "azure" => ("azure was removed from kubectl", "use the exec plugin kubelogin"),
                _ => ("is not oidc, the only one that kubectl has", "use an exec plugin"),
            };
            faults.push(fault("auth-provider", format!("the auth-provider {cause}"), remedy));
        }
        None => {}
    }
    faults.extend(placeholders::in_user(user));
    faults
}

/// `fault`, which is about the file that `written` names, unless that is no path but a secret.
pub(crate) fn unreadable(key: &str, written: &str, fault: Fault) -> Fault {
    if redact::path_in(key, written) == written {
        return fault;
    }
    let remedy = match key {
        "tokenFile" => "put the token itself in `token`".into(),
        _ => format!("put embedded data in {key}-data, as base64"),
    };
    Fault::new(
        FaultCode::ContentsAsPath,
        format!("{key} holds a secret or a file's contents where a path belongs"),
    )
    .remedy(remedy)
}

/// Whether `text` cannot be the value of an HTTP header.
pub(crate) fn breaks_header(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_control() && byte != b'\t')
}

fn both(key: &'static str, other: &str) -> (&'static str, Fault) {
    fault(key, format!("{key} and {other} are both set"), "keep one of the two")
}

fn fault(
    key: &'static str,
    message: impl Into<String>,
    remedy: impl Into<String>,
) -> (&'static str, Fault) {
    (key, Fault::invalid(message).remedy(remedy))
}

/// Gives each of `faults` its line and keys in the entry `name`.
pub(crate) fn place<T: Entry>(
    name: &str,
    entry: &T,
    faults: KeyedFaults,
) -> impl Iterator<Item = Fault> {
    faults.into_iter().map(move |(key, fault)| {
        let name = &redact::name(name, entry.origin());
        in_entry::<T>(name, key, fault.at(entry.origin().location_of(key)))
    })
}
