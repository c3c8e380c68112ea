//! Which files make up the configuration.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{panic, thread};

use crate::loading::{Environment, Loaded};
use crate::model::SecretData;
use crate::{Error, ErrorKind, Fault, Result, text};

/// With fewer files than this, a thread would cost more than it saves.
const FILES_PER_THREAD: usize = 24;

/// Where the configuration comes from. The sources are never combined.
///
/// Files are trusted, and text is not, since it usually came from someone else. See [`trusted`](Self::trusted).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadingRules {
    place: Place,
    is_trusted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Place {
    Default,
    File(PathBuf),
    Files(Vec<PathBuf>),
    Text(SecretData),
    Nowhere,
}

impl Default for LoadingRules {
    fn default() -> Self {
        Self::Default
    }
}

#[allow(non_snake_case, non_upper_case_globals, reason = "callers choose one, as of an enum")]
impl LoadingRules {
    /// The files in `KUBECONFIG` if that is set, else `~/.kube/config`.
    pub const Default: Self = Self { place: Place::Default, is_trusted: true };

    /// One file, which must exist: kubectl's `--kubeconfig`.
    pub fn File(file: PathBuf) -> Self {
        Self { place: Place::File(file), is_trusted: true }
    }

    /// Several files, as in `KUBECONFIG`: missing ones are skipped, and the first to define a name wins.
    /// A list without a path is an error, since it is what a failed search gives.
    pub fn Files(files: Vec<PathBuf>) -> Self {
        Self { place: Place::Files(files), is_trusted: true }
    }
}

impl LoadingRules {
    /// No kubeconfig, as for a provider block that names none.
    pub(crate) const NONE: Self = Self { place: Place::Nowhere, is_trusted: true };

    /// A kubeconfig in memory, which is untrusted unless [`trusted`](Self::trusted) says otherwise.
    /// Its relative paths start at the working directory.
    pub fn text(text: impl AsRef<[u8]>) -> Self {
        Self { place: Place::Text(text.as_ref().into()), is_trusted: false }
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
        Self { is_trusted, ..self }
    }

    pub(crate) fn is_trusted(&self) -> bool {
        self.is_trusted
    }

    /// The files to look at, strongest first, whether or not they exist.
    pub(crate) fn files_in(&self, environment: &dyn Environment) -> Vec<PathBuf> {
        let mut files = match &self.place {
            Place::Default => match environment.variable("KUBECONFIG") {
                // Split at its colons, a kubeconfig's text could no longer be told from paths.
                Some(list) if text::is_contents(&list.to_string_lossy()) => vec![list.into()],
                Some(list) => std::env::split_paths(&list).collect(),
                None => vec![environment.home().unwrap_or_default().join(".kube").join("config")],
            },
            Place::File(file) => return vec![file.clone()],
            Place::Files(files) => files.clone(),
            Place::Text(_) | Place::Nowhere => Vec::new(),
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

    pub(crate) fn load_shared(&self, environment: Arc<dyn Environment>) -> Result<Loaded> {
        self.load_keeping(environment, |_, _| ()).map(|(loaded, _)| loaded)
    }

    /// Loads, and gives what `keep` makes of each source that was read, strongest first.
    pub(crate) fn load_keeping<T: Send>(
        &self,
        environment: Arc<dyn Environment>,
        keep: impl Fn(Option<&Path>, Cow<'_, [u8]>) -> T + Sync,
    ) -> Result<(Loaded, Vec<T>)> {
        let load = |files: &[PathBuf]| {
            let mut loaded = Loaded::new(environment.clone(), self.is_trusted());
            let (mut kept, mut faults) = (Vec::new(), Vec::new());
            self.read_each(files, &*environment, |file, bytes| {
                let added = bytes.and_then(|bytes| {
                    loaded.parse(file, &bytes).map(|()| kept.push(keep(file, bytes)))
                });
                faults.extend(added.err().into_iter().flatten());
            });
            (loaded, kept, faults)
        };
        let files = self.files_in(&*environment);
        let ((mut loaded, mut kept, mut faults), later) = match files.len() / FILES_PER_THREAD {
            0 | 1 => (load(&files), Vec::new()),
            most => in_threads(&files, most.min(environment.threads()), load),
        };
        for (share, its_kept, its_faults) in later {
            loaded.append(share);
            kept.extend(its_kept);
            faults.extend(its_faults);
        }
        loaded.files = files;
        Error::check(faults).map(|()| (loaded, kept))
    }

    /// Hands over the text, or else each of these rules' `files` that counts, with its absolute path.
    pub(crate) fn read_each(
        &self,
        files: &[PathBuf],
        environment: &dyn Environment,
        mut visit: impl FnMut(Option<&Path>, Result<Cow<'_, [u8]>>),
    ) {
        if let Place::Text(text) = &self.place {
            return visit(None, Ok(text.expose().into()));
        }
        if matches!(self.place, Place::Files(_)) && files.is_empty() {
            let fault = Fault::invalid("the list of kubeconfigs has no path")
                .remedy("check where it comes from, or leave it out");
            return visit(None, Err(fault.into()));
        }
        for file in files {
            let contents = environment.read(file);
            let is_missing =
                contents.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
            if !is_missing || matches!(self.place, Place::File(_)) {
                visit(Some(&environment.absolute(file)), contents.map(Cow::Owned));
            }
        }
    }
}

/// What `work` makes of the first of `count` shares of `files`, and of each later one.
fn in_threads<T: Send>(
    files: &[PathBuf],
    count: usize,
    work: impl Fn(&[PathBuf]) -> T + Sync,
) -> (T, Vec<T>) {
    let (work, mut shares) = (&work, files.chunks(files.len().div_ceil(count.max(1))));
    let first = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let start =
            |share| (share, thread::Builder::new().spawn_scoped(scope, move || work(share)));
        let threads: Vec<_> = shares.map(start).collect();
        let first = work(first);
        let later = threads.into_iter().map(|(share, thread)| match thread {
            Ok(thread) => thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)),
            // A process at its limit of threads can still load.
            Err(_) => work(share),
        });
        (first, later.collect())
    })
}
