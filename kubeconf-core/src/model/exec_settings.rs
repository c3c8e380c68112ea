//! A plugin as inventories, options and provider blocks write it: in snake case, with `env` a mapping.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Exec, InteractiveMode, Secret, is_unset};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ExecSettings {
    api_version: String,
    command: String,
    args: Vec<String>,
    env: BTreeMap<String, Secret>,
    interactive_mode: Option<InteractiveMode>,
    #[serde(skip_serializing_if = "is_unset")]
    install_hint: String,
    #[serde(skip_serializing_if = "is_unset")]
    provide_cluster_info: bool,
}

impl ExecSettings {
    /// Reads a field of the type `Option<Exec>` in this form.
    pub(crate) fn read<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Exec>, D::Error> {
        Ok(Option::<Self>::deserialize(from)?.map(Into::into))
    }

    /// Writes such a field.
    pub(crate) fn write<S: Serializer>(exec: &Option<Exec>, to: S) -> Result<S::Ok, S::Error> {
        exec.clone().map(Self::from).serialize(to)
    }
}

impl From<ExecSettings> for Exec {
    fn from(settings: ExecSettings) -> Self {
        let exec = Self {
            provide_cluster_info: settings.provide_cluster_info,
            ..Self::new(settings.command)
                .api_version(settings.api_version)
                .args(settings.args)
                .interactive_mode(settings.interactive_mode.unwrap_or_default())
                .install_hint(settings.install_hint)
        };
        settings.env.into_iter().fold(exec, |exec, (name, value)| exec.env(name, value))
    }
}

impl From<Exec> for ExecSettings {
    fn from(exec: Exec) -> Self {
        Self {
            api_version: exec.api_version,
            command: exec.command,
            args: exec.args.unwrap_or_default(),
            env: exec
                .env
                .into_iter()
                .flatten()
                .map(|variable| (variable.name, variable.value))
                .collect(),
            interactive_mode: exec.interactive_mode,
            install_hint: exec.install_hint,
            provide_cluster_info: exec.provide_cluster_info,
        }
    }
}
