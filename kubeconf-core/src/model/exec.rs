//! A credential plugin's command line.

use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize};

use super::{Origin, Secret, is_unset};

/// A user's `exec`.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Exec {
    /// The program: a path if it has a separator, else a name to look up in `PATH`.
    pub command: String,
    /// Its arguments. kubectl writes `None` as null, and keeps an empty list.
    pub args: Option<Vec<String>>,
    /// Variables to add to its environment; `None` as for `args`.
    pub env: Option<Vec<ExecVariable>>,
    /// The protocol that it speaks: [`Exec::V1`] or [`Exec::V1BETA1`].
    #[serde(skip_serializing_if = "is_unset")]
    pub api_version: String,
    /// What to tell a user who lacks the program.
    #[serde(skip_serializing_if = "is_unset")]
    pub install_hint: String,
    /// Whether it is told about the cluster.
    pub provide_cluster_info: bool,
    /// Whether it may use the terminal: `Never`, `IfAvailable` or `Always`.
    #[serde(skip_serializing_if = "is_unset")]
    pub interactive_mode: String,
}

/// An item of a plugin's `env`.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExecVariable {
    /// The variable's name.
    pub name: String,
    /// Its value.
    pub value: Secret,
}

impl Exec {
    /// The current plugin protocol.
    pub const V1: &str = "client.authentication.k8s.io/v1";
    /// The protocol before it, which many cloud tools still write.
    pub const V1BETA1: &str = "client.authentication.k8s.io/v1beta1";
    pub(crate) const V1ALPHA1: &str = "client.authentication.k8s.io/v1alpha1";
    /// The values of `interactive_mode`, the usual one first.
    pub(crate) const MODES: [&str; 3] = ["IfAvailable", "Never", "Always"];

    /// The file that `command` means in an entry from `origin`; `None` for a name to look up in `PATH`.
    pub fn command_path(&self, origin: &Origin) -> Option<PathBuf> {
        self.command.contains(std::path::is_separator).then(|| origin.resolve_path(&self.command))
    }

    /// kubectl fills in the mode at load for the protocols that predate it.
    pub(crate) fn fill_defaults(&mut self) {
        if self.interactive_mode.is_empty()
            && [Self::V1BETA1, Self::V1ALPHA1].contains(&self.api_version.as_str())
        {
            self.interactive_mode = "IfAvailable".into();
        }
    }
}

pub(super) fn with_defaults<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Exec>, D::Error> {
    let mut exec = Option::<Exec>::deserialize(from)?;
    exec.iter_mut().for_each(Exec::fill_defaults);
    Ok(exec)
}
