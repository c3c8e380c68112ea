//! A merged configuration, and the environment that it came from.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::merge::Shadowed;
use super::resolve::Request;
use super::{Environment, Overrides, Target};
use crate::{Kubeconfig, Result};

/// The result of loading, ready to be resolved any number of times.
#[derive(Clone)]
pub struct Loaded {
    pub(super) config: Kubeconfig,
    pub(super) shadowed: Vec<Shadowed>,
    pub(super) environment: Arc<dyn Environment>,
    files: Vec<PathBuf>,
}

impl Loaded {
    pub(super) fn new(environment: Arc<dyn Environment>, files: Vec<PathBuf>) -> Self {
        Self { config: Kubeconfig::default(), shadowed: Vec::new(), environment, files }
    }

    pub(super) fn add(&mut self, config: Kubeconfig) {
        self.config.absorb(config, &mut self.shadowed);
    }

    /// The merged configuration.
    pub fn config(&self) -> &Kubeconfig {
        &self.config
    }

    /// The files that were looked at, strongest first, the missing ones included.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The server and identity that kubectl would use, given `overrides`. No plugin is run.
    ///
    /// ```
    /// use kubeconf_core::{LoadingRules, Overrides, loading::Snapshot};
    ///
    /// let loaded = LoadingRules::text("
    /// clusters: [{name: east, cluster: {server: 'https://east.example.org'}}]
    /// contexts: [{name: prod, context: {cluster: east}}]
    /// ").load_in(Snapshot::default())?;
    /// let target = loaded.resolve(&Overrides::new().context("prod").namespace("web"))?;
    /// assert_eq!((&*target.server, &*target.namespace), ("https://east.example.org", "web"));
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    pub fn resolve(&self, overrides: &Overrides) -> Result<Target> {
        Request { loaded: self, layers: &[overrides], is_kubectl: true }.resolve()
    }

    /// Ends a sentence about something that was not found.
    pub(super) fn where_it_looked(&self) -> String {
        const SHOWN: usize = 10;
        let names: Vec<_> =
            self.files.iter().take(SHOWN).map(|file| file.to_string_lossy()).collect();
        match self.files.len() {
            0 => String::new(),
            1..=SHOWN => format!(" (looked in {})", names.join(", ")),
            count => format!(" (looked in {} and {} more)", names.join(", "), count - SHOWN),
        }
    }
}

impl fmt::Debug for Loaded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loaded")
            .field("files", &self.files)
            .field("config", &self.config)
            .finish_non_exhaustive()
    }
}
