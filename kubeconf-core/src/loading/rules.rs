//! Which files make up the configuration.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Environment, Loaded};
use crate::model::SecretData;
use crate::{Error, ErrorKind, Kubeconfig, Result, text};

/// Where the configuration comes from. The sources are never combined.
///
/// Files are trusted, and text is not. See [`trusted`](Self::trusted).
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
    /// Other rules, and whether what they load is trusted. [`trusted`](Self::trusted) makes this.
    #[non_exhaustive]
    WithTrust(Box<Self>, bool),
}

impl LoadingRules {
    /// The rules for a kubeconfig in memory, which is untrusted unless [`trusted`](Self::trusted) says otherwise.
    pub fn text(text: impl AsRef<[u8]>) -> Self {
        Self::Text(text.as_ref().into())
    }

    /// Says whether the kubeconfig may use this machine's files, programs and identity.
    ///
    /// An untrusted one may name no local file and no plugin, and does not fall back to the pod's
    /// service account or to `KUBERNETES_MASTER`. Otherwise its author could have any of those sent
    /// to a server of their own.
    ///
    /// ```
    /// use kubeconf_core::{FaultCode, LoadingRules, Overrides, loading::Snapshot};
    ///
    /// let rules = LoadingRules::text("users: [{name: me, user: {tokenFile: /run/token}}]");
    /// let machine = Snapshot::default().file("/run/token", "hunter2");
    /// let overrides = Overrides::new().user("me").server("https://api.test");
    /// let refused = rules.load_in(machine.clone())?.resolve(&overrides).unwrap_err();
    /// assert_eq!(refused.code(), FaultCode::Untrusted);
    /// assert!(rules.trusted(true).load_in(machine)?.resolve(&overrides).is_ok());
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    #[must_use]
    pub fn trusted(self, is_trusted: bool) -> Self {
        match self {
            Self::WithTrust(rules, _) => Self::WithTrust(rules, is_trusted),
            rules => Self::WithTrust(rules.into(), is_trusted),
        }
    }

    pub(crate) fn is_trusted(&self) -> bool {
        !matches!(self, Self::Text(_) | Self::WithTrust(_, false))
    }

    /// The files to look at, strongest first, whether or not they exist.
    pub(crate) fn files_in(&self, environment: &dyn Environment) -> Vec<PathBuf> {
        let mut files = match self {
            Self::Default => match environment.variable("KUBECONFIG") {
                // Split at its colons, a kubeconfig's text could no longer be told from paths.
                Some(list) if text::is_contents(&list.to_string_lossy()) => vec![list.into()],
                Some(list) => std::env::split_paths(&list).collect(),
                None => vec![environment.home().unwrap_or_default().join(".kube").join("config")],
            },
            Self::File(file) => return vec![file.clone()],
            Self::Files(files) => files.clone(),
            Self::Text(_) => Vec::new(),
            Self::WithTrust(rules, _) => return rules.files_in(environment),
        };
        let mut seen = HashSet::new();
        files.retain(|file| !file.as_os_str().is_empty() && seen.insert(file.clone()));
        files
    }

    /// Reads and merges the configuration, and reports the faults of every file together.
    ///
    /// # Errors
    /// If a file cannot be read or parsed. A missing one is `FileNotFound` under [`File`](Self::File),
    /// and is passed over under the other rules.
    pub fn load_in(&self, environment: impl Environment + 'static) -> Result<Loaded> {
        self.load_shared(Arc::new(environment))
    }

    pub(super) fn load_shared(&self, environment: Arc<dyn Environment>) -> Result<Loaded> {
        self.load_noting(environment, |_, _| ())
    }

    /// Loads, and shows `note` each source that it reads.
    pub(super) fn load_noting(
        &self,
        environment: Arc<dyn Environment>,
        mut note: impl FnMut(Option<&Path>, &[u8]),
    ) -> Result<Loaded> {
        let mut loaded =
            Loaded::new(environment.clone(), self.files_in(&*environment), self.is_trusted());
        let mut faults = Vec::new();
        self.read_each(&*environment, |file, bytes| {
            let parsed = bytes.inspect(|bytes| note(file, bytes)).and_then(|bytes| match file {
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
        match self {
            Self::Text(text) => return visit(None, Ok(text.expose())),
            Self::WithTrust(rules, _) => return rules.read_each(environment, visit),
            _ => {}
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
