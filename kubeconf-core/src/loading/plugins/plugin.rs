//! A credential plugin: its program, the terms on which it runs, and its faults.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::shared_run::Runs;
use crate::loading::resolving::validate::in_entry;
use crate::loading::{Environment, PluginPolicy, Source};
use crate::model::wrapper::Caching;
use crate::model::{Exec, Extension, Origin, User, redact};
use crate::{Fault, FaultCode, Result};

/// The cluster extension that is handed to a plugin.
pub(crate) const PLUGIN_EXTENSION: &str = "client.authentication.k8s.io/exec";

/// A credential plugin, and the terms on which it runs.
#[derive(Clone)]
pub struct Plugin {
    /// The entry, as it was written.
    pub exec: Exec,
    /// The program's absolute path, unless it is looked up in `PATH`.
    pub(crate) file: Option<PathBuf>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) runs: Runs,
    /// Whether its replies go through the credential cache.
    pub(crate) is_cached: bool,
    pub(crate) source: Source,
    /// The name of the selected user.
    pub(crate) user: String,
    pub(crate) policy: Option<PluginPolicy>,
    pub(crate) cluster_config: Option<Extension>,
}

impl Plugin {
    /// A plugin that no kubeconfig names, and that has no time limit. Without an `api_version`, it may answer in any.
    pub(crate) fn alone(exec: Exec, environment: &dyn Environment) -> Self {
        let plugin = Self {
            exec: Exec::default(),
            file: None,
            timeout: None,
            runs: Runs::default(),
            is_cached: false,
            source: Source::Default,
            user: String::new(),
            policy: None,
            cluster_config: None,
        };
        plugin.running(exec, environment)
    }

    /// The plugin inside any wrappers, and what they tell the cache.
    pub(crate) fn unwrapped(&self, environment: &dyn Environment) -> (Self, Caching) {
        let (mut plugin, mut caching) = (self.clone(), Caching::default());
        while let Some((wrapper, inner)) = plugin.exec.split_wrapper() {
            let told = wrapper.caching().unwrap_or_default();
            caching.watched.extend(told.watched);
            caching.ignored.extend(told.ignored);
            plugin = Self { is_cached: true, ..plugin.running(inner, environment) };
        }
        (plugin, caching)
    }

    /// The plugin directly inside this one, if this is `kubeconf credential`.
    pub(crate) fn wrapped(&self, environment: &dyn Environment) -> Option<Self> {
        Some(self.running(self.exec.wrapped()?, environment))
    }

    fn running(&self, exec: Exec, environment: &dyn Environment) -> Self {
        let file = exec.command_path(Origin::nowhere()).map(|path| environment.absolute(&path));
        Self { exec, file, ..self.clone() }
    }

    /// The program to run: an absolute path, or a name to look up in `PATH`.
    pub(crate) fn program(&self) -> &Path {
        self.file.as_deref().unwrap_or(Path::new(&self.exec.command))
    }

    /// A fault of this plugin. `cause` continues a sentence about it.
    pub(crate) fn fault(&self, cause: impl fmt::Display) -> Fault {
        self.place(self.exec.fault(cause))
    }

    /// Puts `fault` where this plugin is written.
    pub(crate) fn place(&self, fault: Fault) -> Fault {
        let is_entry = self.source.is_file();
        self.source.place(if is_entry {
            in_entry::<User>(&self.user, "exec", fault)
        } else {
            fault
        })
    }

    /// The caller's policy, or else the user's.
    pub(crate) fn policy(&self, environment: &dyn Environment) -> Result<PluginPolicy> {
        self.policy.clone().map_or_else(|| super::kuberc::plugin_policy(environment), Ok)
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Plugin").field(&self.exec).finish()
    }
}

impl Exec {
    fn fault(&self, cause: impl fmt::Display) -> Fault {
        let command = redact::command(&self.command);
        Fault::new(FaultCode::PluginFailed, format!("the plugin {command:?} {cause}"))
    }

    /// The fault when the program is not at `file` or, without one, not in `PATH`.
    pub(crate) fn not_installed(&self, file: Option<&Path>) -> Fault {
        // The rest of a pasted command line may hold a secret, so its "folder" is not shown.
        if redact::command(&self.command) != self.command {
            return self.fault("is not a program").remedy("move its arguments to args");
        }
        if self.command.starts_with(['~', '$', '%']) {
            let remedy = "no shell expands a ~ or a variable here; write the full path";
            return self.fault("is not a program").remedy(remedy);
        }
        if let Some(file) = file {
            let folder = file.parent().unwrap_or(file).display();
            return self
                .fault(format_args!("is not an executable file in {folder}"))
                .remedy("check its path and mode");
        }
        let hint =
            redact::prose(&self.install_hint).split_whitespace().collect::<Vec<_>>().join(" ");
        self.fault("is not in PATH").remedy(if hint.is_empty() { "install it" } else { &hint })
    }
}
