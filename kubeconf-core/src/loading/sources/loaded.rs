//! A merged configuration, and the environment that it came from.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::merge::Hidden;
use crate::loading::Environment;
use crate::model::Origin;
use crate::text::path_unless_secret;
use crate::{FaultCode, Kubeconfig, Result};

/// The result of loading, ready to be resolved any number of times.
#[derive(Clone)]
pub struct Loaded {
    pub(crate) config: Kubeconfig,
    pub(crate) hidden: Hidden,
    pub(crate) is_trusted: bool,
    pub(crate) environment: Arc<dyn Environment>,
    /// The origin of each file that has a stray line, or is mangled.
    pub(crate) damaged: Vec<Origin>,
    pub(crate) files: Vec<PathBuf>,
}

impl Loaded {
    pub(crate) fn new(environment: Arc<dyn Environment>, is_trusted: bool) -> Self {
        Self {
            config: Kubeconfig::default(),
            hidden: Hidden::default(),
            is_trusted,
            damaged: Vec::new(),
            environment,
            files: Vec::new(),
        }
    }

    /// Adds a source that is weaker than those so far.
    pub(crate) fn parse(&mut self, file: Option<&Path>, bytes: &[u8]) -> Result<()> {
        let config = match file {
            Some(file) => Kubeconfig::parse_file(file, bytes),
            None => Kubeconfig::parse(bytes),
        }?;
        self.damaged.extend(config.origin.is_damaged().then(|| config.origin.clone()));
        self.config.absorb(config, &mut self.hidden);
        Ok(())
    }

    /// Adds what was loaded from later files, as if they had been added one by one.
    pub(super) fn append(&mut self, later: Self) {
        self.damaged.extend(later.damaged);
        self.config.absorb(later.config, &mut self.hidden);
        self.hidden.append(later.hidden);
    }

    /// The merged configuration.
    pub fn config(&self) -> &Kubeconfig {
        &self.config
    }

    /// The files that were looked at, strongest first, the missing ones included.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The code for having no context to use.
    pub(crate) fn code_without_context(&self) -> FaultCode {
        match self.config.contexts.is_empty() {
            true => FaultCode::NoConfiguration,
            false => FaultCode::NoCurrentContext,
        }
    }

    /// Ends a sentence about something that was not found.
    pub(crate) fn where_it_looked(&self) -> String {
        const SHOWN: usize = 10;
        let names: Vec<_> = self
            .files
            .iter()
            .take(SHOWN)
            .map(|file| path_unless_secret(&file.to_string_lossy()).to_owned())
            .collect();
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
