//! The placeholders of a masked view, in a file that was saved from one.

use super::validate::KeyedFaults;
use crate::Fault;
use crate::model::redact::{REDACTED, is_omitted};
use crate::model::{Cluster, Exec, User};

pub(crate) fn in_cluster(cluster: &Cluster) -> KeyedFaults {
    [in_urls(cluster), in_ca(cluster)].concat()
}

pub(super) fn in_urls(cluster: &Cluster) -> KeyedFaults {
    let in_url = |url: &str| {
        url.contains(&format!("{REDACTED}@")) || url.ends_with(&format!("//{REDACTED}"))
    };
    faults(&[("server", in_url(&cluster.server)), ("proxy-url", in_url(&cluster.proxy_url))])
}

pub(super) fn in_ca(cluster: &Cluster) -> KeyedFaults {
    faults(&[("certificate-authority-data", is_omitted(&cluster.certificate_authority_data))])
}

pub(crate) fn in_user(user: &User) -> KeyedFaults {
    let in_exec = |exec: &Exec| {
        let arguments = exec.args.iter().flatten().map(String::as_str);
        let values = exec.env.iter().flatten().map(|variable| variable.value.expose());
        arguments.chain(values).any(|value| value.contains(REDACTED))
    };
    let id_token = user.auth_provider.as_ref().and_then(|provider| provider.setting("id-token"));
    faults(&[
        ("token", user.token.expose() == REDACTED),
        ("username", user.username == REDACTED),
        ("password", user.password.expose() == REDACTED),
        ("client-certificate-data", is_omitted(&user.client_certificate_data)),
        ("client-key-data", is_omitted(user.client_key_data.expose())),
        ("auth-provider", id_token.is_some_and(|token| token.expose() == REDACTED)),
        ("exec", user.exec.as_ref().is_some_and(in_exec)),
    ])
}

/// Each of `fields` is a key, and whether it holds a placeholder.
fn faults(fields: &[(&'static str, bool)]) -> KeyedFaults {
    let mut faults = Vec::new();
    for &(key, _) in fields.iter().filter(|(_, is_placeholder)| *is_placeholder) {
        let cause = format!("{key} holds the placeholder of a redacted view, not its value");
        faults.push((key, Fault::invalid(cause).remedy("save the file again from a raw view")));
    }
    faults
}
