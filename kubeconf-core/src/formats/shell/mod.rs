//! Text for shells to evaluate. `KubeEnv` answers the questions that `kube_env` asks.

use std::path::Path;

use serde::Serialize;

use crate::{Fault, Result};

/// A shell that there is a script for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    /// bash.
    Bash,
    /// zsh.
    Zsh,
    /// fish, which has completion and no `kube_env`.
    Fish,
}

impl Shell {
    /// Sets up Tab completion for `kubeconf`, which asks `program`. It goes before `kube_env`.
    pub fn completion(self, program: &Path) -> String {
        let program = program.to_string_lossy();
        let variable = || format!("_kubeconf_program={}\n", quoted(&program));
        match self {
            Self::Bash => variable() + include_str!("kubeconf.bash"),
            Self::Zsh => variable() + include_str!("kubeconf.zsh"),
            Self::Fish => {
                let escaped = program.replace('\\', r"\\").replace('\'', r"\'");
                format!("set -g _kubeconf_program '{escaped}'\n{}", include_str!("kubeconf.fish"))
            }
        }
    }

    /// Defines `kube_env` and its helpers, which ask `program` about the absolute path `folder`.
    ///
    /// ```
    /// use kubeconf_core::bindings::Shell;
    ///
    /// let script = Shell::Bash.kube_env("/usr/bin/kubeconf".as_ref(), "/srv/o'neil".as_ref())?;
    /// assert!(script.contains(r"_kube_env_dir='/srv/o'\''neil'"));
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    pub fn kube_env(self, program: &Path, folder: &Path) -> Result<String> {
        let completion = match self {
            Self::Bash => include_str!("complete.bash"),
            Self::Zsh => include_str!("complete.zsh"),
            Self::Fish => {
                let fault =
                    Fault::invalid("kube_env is written for bash and zsh, and not for fish");
                return Err(fault.remedy("leave out `dir`").into());
            }
        };
        Ok(format!(
            "_kube_env_program={}\n_kube_env_dir={}\n{}\n{completion}",
            quoted(&program.to_string_lossy()),
            quoted(listable(folder)?),
            include_str!("kube_env.sh"),
        ))
    }
}

/// The variables that `kube_env` sets. It serializes under their names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub struct Variables {
    /// The kubeconfig's absolute path.
    pub kubeconfig: String,
    /// The service, as it was asked for.
    pub k8s_service: String,
    /// The cluster or alias, as it was asked for.
    pub k8s_cluster: String,
    /// The service's namespace; `kube-system` for an admin.
    pub tiller_namespace: String,
}

impl Variables {
    /// One `export` command.
    pub fn to_script(&self) -> String {
        format!(
            "export KUBECONFIG={} K8S_SERVICE={} K8S_CLUSTER={} TILLER_NAMESPACE={}\n",
            quoted(&self.kubeconfig),
            quoted(&self.k8s_service),
            quoted(&self.k8s_cluster),
            quoted(&self.tiller_namespace),
        )
    }
}

/// `path` as an item of `KUBECONFIG`, where a colon would split it into two other paths.
pub(crate) fn listable(path: &Path) -> Result<&str, Fault> {
    path.to_str().filter(|path| !path.contains(':')).ok_or_else(|| {
        Fault::invalid(format!("KUBECONFIG cannot name {}", path.display()))
            .remedy("use a UTF-8 path without a colon, or pass the file as `kubeconfig`")
    })
}

/// One word that the shell expands nothing in.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
