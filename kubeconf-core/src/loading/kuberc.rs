//! The plugin policy in kubectl's preferences file.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Environment, PluginPolicy};
use crate::yaml::{Dialect, Located, Tree};
use crate::{ErrorKind, Fault, Result, text};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Preference {
    credential_plugin_policy: Located<String>,
    credential_plugin_allowlist: Option<Vec<Allowed>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Allowed {
    // Kubernetes 1.35 called it `name`.
    #[serde(alias = "name")]
    command: PathBuf,
}

/// The policy in `$KUBERC`, or else in `~/.kube/kuberc` if that exists.
pub(super) fn plugin_policy(environment: &dyn Environment) -> Result<PluginPolicy> {
    let named = environment.variable("KUBERC").map(PathBuf::from);
    if named.as_deref() == Some(Path::new("off"))
        || environment.text_variable("KUBECTL_KUBERC").as_deref() == Some("false")
    {
        return Ok(PluginPolicy::AllowAll);
    }
    let file = named
        .clone()
        .unwrap_or_else(|| environment.home().unwrap_or_default().join(".kube/kuberc"));
    match environment.read(&file) {
        Err(error) if named.is_none() && error.kind() == ErrorKind::NotFound => {
            Ok(PluginPolicy::AllowAll)
        }
        // kubectl only warns, and runs any plugin.
        Err(error) => Err(error
            .into_first()
            .remedy("it may restrict plugins; mend it, or set KUBERC=off")
            .into()),
        Ok(contents) => parse(&contents).map_err(|error| error.in_file(&file)),
    }
}

fn parse(contents: &[u8]) -> Result<PluginPolicy> {
    let text = text::decode(contents)?;
    // This dialect refuses a second document, whose policy would otherwise be missed.
    let preference: Preference =
        Tree::parse(&text, Dialect::Settings)?.root().decode()?.lenient()?;
    let policy = preference.credential_plugin_policy;
    match (policy.as_str(), preference.credential_plugin_allowlist) {
        ("" | "AllowAll", None) => Ok(PluginPolicy::AllowAll),
        ("DenyAll", None) => Ok(PluginPolicy::DenyAll),
        ("Allowlist", Some(list)) => {
            Ok(PluginPolicy::Allowlist(list.into_iter().map(|allowed| allowed.command).collect()))
        }
        _ => Err(Fault::invalid(
            "credentialPluginPolicy is unknown, or does not fit credentialPluginAllowlist",
        )
        .at(policy.line)
        .remedy("use AllowAll or DenyAll without a list, or Allowlist with one")
        .into()),
    }
}
