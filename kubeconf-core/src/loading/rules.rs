//! Which files make up the configuration.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Environment, Loaded};
use crate::model::SecretData;
use crate::{Error, ErrorKind, Kubeconfig, Result};

/// Where the configuration comes from. The sources are never combined.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoadingRules {
    /// The files in `KUBECONFIG` if that is set, else `~/.kube/config`.
    #[default]
    Default,
    /// One file, which must exist: kubectl's `--kubeconfig`.
    File(PathBuf),
    /// Several files, as in `KUBECONFIG`: missing ones are skipped, and the first to define a name wins.
    Files(Vec<PathBuf>),
    /// A kubeconfig in memory. Its relative paths start at the working directory.
    Text(SecretData),
}

impl LoadingRules {
    /// The rules for a kubeconfig in memory.
    pub fn text(text: impl AsRef<[u8]>) -> Self {
        Self::Text(text.as_ref().into())
    }

    /// The files to look at, strongest first, whether or not they exist.
    pub(crate) fn files_in(&self, environment: &dyn Environment) -> Vec<PathBuf> {
        let mut files = match self {
            Self::Default => match environment.variable("KUBECONFIG") {
                Some(list) => std::env::split_paths(&list).collect(),
                None => vec![environment.home().unwrap_or_default().join(".kube/config")],
            },
            Self::File(file) => return vec![file.clone()],
            Self::Files(files) => files.clone(),
            Self::Text(_) => Vec::new(),
        };
        let mut seen = HashSet::new();
        files.retain(|file| !file.as_os_str().is_empty() && seen.insert(file.clone()));
        files
    }

    /// Reads and merges the configuration, and reports the faults of every file together.
    pub fn load_in(&self, environment: impl Environment + 'static) -> Result<Loaded> {
        self.load_shared(Arc::new(environment))
    }

    pub(super) fn load_shared(&self, environment: Arc<dyn Environment>) -> Result<Loaded> {
        let mut loaded = Loaded::new(environment.clone(), self.files_in(&*environment));
        let mut faults = Vec::new();
        self.read_each(&*environment, |file, bytes| {
            let parsed = bytes.and_then(|bytes| match file {
                Some(file) => Kubeconfig::parse_file(file, bytes),
                None => Kubeconfig::parse(bytes),
            });
            match parsed {
                Ok(config) => loaded.add(config),
                Err(error) => faults.extend(error),
            }
        });
        Error::check(faults).map(|()| loaded)
    }

    /// Hands over each source that counts, strongest first, with its absolute path if it has one.
    pub(crate) fn read_each(
        &self,
        environment: &dyn Environment,
        mut visit: impl FnMut(Option<&Path>, Result<&[u8]>),
    ) {
        if let Self::Text(text) = self {
            return visit(None, Ok(text.expose()));
        }
        for file in self.files_in(environment) {
            let contents = environment.read(&file);
            let is_missing =
                contents.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
            if !is_missing || matches!(self, Self::File(_)) {
                visit(
                    Some(&environment.absolute(&file)),
                    contents.as_deref().map_err(Error::clone),
                );
            }
        }
    }
}
