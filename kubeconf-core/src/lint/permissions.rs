//! Secrets in files that every account can read. Sharing with a group is taken to be meant.

use super::Code;
use super::referenced::Referenced;
use super::report::{About, Findings};
use crate::loading::Environment;
use crate::model::{Cluster, Exec, User, redact};
use crate::{Fault, Kubeconfig};

const OTHERS_READ: u32 = 0o004;
const OTHERS_WRITE: u32 = 0o002;

/// The kubelet mounts a pod's tokens with mode 0644, where only the pod sees them.
const POD_SECRETS: &str = "/var/run/secrets";

pub(super) fn check(config: &Kubeconfig, environment: &dyn Environment, findings: &mut Findings) {
    let Some(file) = config.origin.file() else { return };
    let Some(mode) = environment.file_mode(file) else { return };
    if mode & OTHERS_WRITE != 0 {
        let fault = Fault::invalid(format!(
            "every account can change the file (mode {mode:04o}), and so run a plugin as its user"
        ));
        findings.add(Code::WorldWritable, fault.at(file).remedy("run `chmod o-w` on it"));
    }
    if mode & OTHERS_READ == 0 {
        return;
    }
    let in_clusters = config.clusters.values().map(|it| (&it.origin, cluster_secret(it)));
    let in_users = config.users.values().map(|it| (&it.origin, user_secret(it)));
    let secrets = in_clusters.chain(in_users).filter_map(|(origin, key)| Some((origin, key?)));
    if let Some((location, key)) = secrets.map(|(origin, key)| (origin.location_of(key), key)).min()
    {
        let fault = exposed(format!("this file, which has a secret in {key}"), mode);
        findings.add(Code::ExposedSecret, fault.at(location));
    }
}

pub(super) fn check_secret_files(about: &mut About<'_, User>, referenced: &Referenced<'_>) {
    let User { client_key, token_file, origin, .. } = about.entry;
    for (key, written) in [("client-key", client_key), ("tokenFile", token_file)] {
        if !written.is_empty()
            && let path = referenced.path(origin, written)
            && !path.starts_with(POD_SECRETS)
            && let Some(mode) = referenced.environment.file_mode(&path)
            && mode & OTHERS_READ != 0
        {
            about.add(Code::ExposedSecret, key, exposed(path.display().to_string(), mode));
        }
    }
}

fn exposed(what: String, mode: u32) -> Fault {
    Fault::invalid(format!("mode {mode:04o} lets every account read {what}"))
        .remedy("run `chmod o-r` on it, and replace the secret if others use this machine")
}

fn cluster_secret(cluster: &Cluster) -> Option<&'static str> {
    first_set([
        ("server", has_login(&cluster.server)),
        ("proxy-url", has_login(&cluster.proxy_url)),
        ("certificate-authority-data", has_key(&cluster.certificate_authority_data)),
    ])
}

fn user_secret(user: &User) -> Option<&'static str> {
    let mut settings = user.auth_provider.iter().flat_map(|it| it.config.iter().flatten());
    first_set([
        ("client-key-data", !user.client_key_data.is_empty()),
        ("client-certificate-data", has_key(&user.client_certificate_data)),
        ("token", !user.token.is_empty()),
        ("password", !user.password.is_empty()),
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

fn has_key(pem: &[u8]) -> bool {
    String::from_utf8_lossy(pem).contains("PRIVATE KEY-----")
}

fn passes_secret(exec: &Exec) -> bool {
    let args = exec.args.as_deref().unwrap_or_default();
    let joined = args.iter().filter_map(|argument| argument.split_once('='));
    let apart = args.windows(2).filter(|pair| pair[0].starts_with('-'));
    let variables = exec.env.iter().flatten().map(|it| (&*it.name, it.value.expose()));
    let mut settings = joined.chain(apart.map(|pair| (&*pair[0], &*pair[1]))).chain(variables);
    settings.any(|(name, value)| is_secret(name, value))
}

/// `Redact` hides all that may be a secret, `AWS_PROFILE` included. An error needs more certainty.
fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['-', '_'], "");
    ["secret", "token", "password", "secretkey", "accesskey", "apikey"]
        .iter()
        .any(|ending| name.ends_with(ending))
        && !["", "true", "false"].contains(&value)
        && !value.starts_with("--")
}
