//! The plugin policy in kubectl's preferences file.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::loading::{Environment, PluginPolicy};
use crate::text::yaml::{Dialect, Located, Tree};
use crate::{Error, ErrorKind, Fault, Result, text};

const VERSIONS: [&str; 2] = ["kubectl.config.k8s.io/v1beta1", "kubectl.config.k8s.io/v1alpha1"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Preference {
    api_version: String,
    kind: String,
    credential_plugin_policy: Located<String>,
    credential_plugin_allowlist: Option<Vec<Allowed>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Allowed {
    command: String,
    /// What Kubernetes 1.35 called `command`.
    name: Located<String>,
}

/// The policy in `$KUBERC`, or else in `~/.kube/kuberc` if that exists.
pub(crate) fn plugin_policy(environment: &dyn Environment) -> Result<PluginPolicy> {
    let named = environment.variable("KUBERC").map(PathBuf::from);
    if named.as_deref() == Some(Path::new("off"))
        || environment.text_variable("KUBECTL_KUBERC").as_deref() == Some("false")
    {
        return Ok(PluginPolicy::AllowAll);
    }
    let file = named
        .clone()
        .unwrap_or_else(|| environment.home().unwrap_or_default().join(".kube").join("kuberc"));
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

/// As in kubectl, the first document that is a `Preference` of a known version counts.
fn parse(contents: &[u8]) -> Result<PluginPolicy> {
    let text = text::decode(contents)?;
    // Where there is none, kubectl runs any plugin. But a fault or a policy shows another intent.
    let mut intended = Ok(PluginPolicy::AllowAll);
    for (lines_before, document) in documents(&text) {
        let in_file = |error: Error| {
            let mut fault = error.into_first();
            fault.location.line = fault.location.line.map(|line| line + lines_before);
            Error::from(fault)
        };
        let preference = Preference::parse(document);
        let counts = preference.as_ref().is_ok_and(Preference::is_known);
        let policy = preference.and_then(Preference::policy).map_err(in_file);
        if counts {
            return policy;
        } else if intended == Ok(PluginPolicy::AllowAll) {
            intended = policy;
        }
    }
    intended
}

/// Each document, with the number of lines before it. kubectl splits the text before it parses any.
fn documents(text: &str) -> Vec<(u32, &str)> {
    let (mut documents, mut lines_before, mut start, mut end) = (Vec::new(), 0, 0, 0);
    for (number, line) in (0..).zip(text.split_inclusive('\n')) {
        if line.starts_with("---") {
            documents.push((lines_before, &text[start..end]));
            (lines_before, start) = (number, end);
        }
        end += line.len();
    }
    documents.push((lines_before, &text[start..]));
    documents
}

impl Preference {
    fn parse(document: &str) -> Result<Self> {
        let tree = Tree::parse(document, Dialect::Kubectl)?;
        if let Some(line) = tree.later_document {
            let fault = Fault::invalid("text follows the end of a document").at(line);
            return Err(fault.remedy("put a line of --- before it").into());
        }
        let preference: Self = tree.root().decode()?.lenient()?;
        for Allowed { command, name } in preference.credential_plugin_allowlist.iter().flatten() {
            if !command.is_empty() && !name.is_empty() && *command != name.value {
                let fault = Fault::invalid("an allowed plugin's name and command differ");
                return Err(fault.at(name.line).remedy("keep only command").into());
            }
        }
        Ok(preference)
    }

    fn is_known(&self) -> bool {
        self.kind == "Preference" && VERSIONS.contains(&self.api_version.as_str())
    }

    fn policy(self) -> Result<PluginPolicy> {
        let program = |Allowed { command, name }| {
            PathBuf::from(if command.is_empty() { name.value } else { command })
        };
        let policy = self.credential_plugin_policy;
        match (policy.as_str(), self.credential_plugin_allowlist) {
            ("" | "AllowAll", None) => Ok(PluginPolicy::AllowAll),
            ("DenyAll", None) => Ok(PluginPolicy::DenyAll),
            ("Allowlist", Some(list)) => {
                Ok(PluginPolicy::Allowlist(list.into_iter().map(program).collect()))
            }
            _ => Err(Fault::invalid(
                "credentialPluginPolicy is unknown, or does not fit credentialPluginAllowlist",
            )
            .at(policy.line)
            .remedy("use AllowAll or DenyAll without a list, or Allowlist with one")
            .into()),
        }
    }
}
