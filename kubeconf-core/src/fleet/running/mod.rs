//! Runs a fleet: observes its folder, has certificates signed, proves changes and commits the plan.
//!
//! This is the one part of `fleet` that is not pure. Callers find it in `host::fleet`.

mod commit;
mod folder;
mod kube_env;
mod lock;
mod observe;
mod paths;
mod progress;
mod prove;
mod rivals;
mod sign;
mod status;
mod written;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use self::folder::Output;
use self::lock::Lock;
use self::paths::{absolute, without_dots};
use self::progress::Listener;
use super::applying::{Run, with_rotations};
use super::inventory::check_in_order;
use super::planning::{Situation, Survey};
use super::{Inventory, Observed, Options, Plan, Report, planning};
use crate::host::{Cancel, system};
use crate::{Error, Fault, FaultCode, Result};
pub use kube_env::KubeEnv;
pub use progress::{Progress, Stage};
pub use status::{StatusOptions, kubeconfig_status, kubeconfig_status_with};
pub use written::{WrittenKubeconfig, written_kubeconfigs};

/// For fewer kubeconfigs than this, starting threads costs more than it saves.
const WORTH_THREADS: usize = 32;
/// More threads than this only queue for the output folder.
const MOST_THREADS: usize = 8;

/// An inventory and its output folder.
///
/// A fault in the inventory is reported by the method that is called on it, together with any in
/// the files and accounts that it names. On Windows, each fails with `Unsupported`.
///
/// ```
/// use kubeconf_core::fleet::Options;
/// use kubeconf_core::host::fleet::Job;
///
/// let scratch = tempfile::tempdir().unwrap();
/// let inventory = r#"{
///     "version": 1, "output_dir": "out", "include_admin": true,
///     "issuers": {"lab": {"local": {"create": true}}},
///     "clusters": {"east": {"server": "https://api.example.org", "issuer": "lab"}}
/// }"#;
/// let job = Job::from_text(inventory, scratch.path())?;
/// assert_eq!(job.apply(&Options::default(), &|_| {})?.done.changes.len(), 5);
/// assert!(job.plan(&Options::default())?.changes.is_empty());
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Job {
    inventory: Arc<Inventory>,
    faults: Vec<Fault>,
    /// What messages call the inventory.
    file: Option<PathBuf>,
    out: Option<PathBuf>,
    cancel: Cancel,
}

impl Job {
    /// Reads an inventory file. `-` is standard input, whose relative paths start at the working directory.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be read, and as [`from_text`](Self::from_text) does.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let base = path.parent().unwrap_or(path);
        let name = crate::host::argument_name(path);
        let job = Self::from_text(crate::host::read_argument(path)?, base)
            .map_err(|error| error.in_file(name))?;
        Ok(Self { file: Some(name.into()), ..job })
    }

    /// Takes an inventory in YAML or JSON, whose relative paths start at the folder `base`.
    ///
    /// # Errors
    ///
    /// Fails if the text is neither YAML nor JSON, or has another `version`. Other faults wait for
    /// `plan`, `apply` or `status`.
    pub fn from_text(text: impl AsRef<[u8]>, base: impl AsRef<Path>) -> Result<Self> {
        let base = absolute(base.as_ref())?;
        let (inventory, faults) =
            Inventory::examine(text.as_ref(), &|path| without_dots(&base.join(path)))?;
        Ok(Self {
            inventory: inventory.into(),
            faults,
            file: None,
            out: None,
            cancel: Cancel::default(),
        })
    }

    /// Uses `folder`, if it is given, in place of the inventory's `output_dir`.
    #[must_use]
    pub fn out(self, folder: Option<PathBuf>) -> Self {
        Self { out: folder, ..self }
    }

    /// Gives up once `cancel` says so, unless files are being put in place already.
    #[must_use]
    pub fn cancel(self, cancel: impl Into<Cancel>) -> Self {
        Self { cancel: cancel.into(), ..self }
    }

    /// What [`apply`](Self::apply) would do. It writes nothing, and asks no signer or cluster.
    ///
    /// # Errors
    ///
    /// Fails with the inventory's faults, if the output folder cannot be read, and as
    /// [`Inventory::plan`] does.
    pub fn plan(&self, options: &Options) -> Result<Plan> {
        self.run(|| {
            let observed = self.observe(options)?;
            let survey = Survey::new(self.situation(&observed, options), self.faults.clone())?;
            let mut plan = planning::plan(&survey)?;
            plan.failures = self.name_each(plan.failures);
            Ok(plan)
        })
    }

    /// Makes the output folder match the inventory. `progress` is called from several threads.
    ///
    /// Before it changes how a kubeconfig reaches its cluster, or what vouches for its credential,
    /// it signs in with the new settings, unless [`Options::offline`] is set.
    ///
    /// # Errors
    ///
    /// Fails as [`plan`](Self::plan) does, if the folder stays locked or cannot be written, or if
    /// the job is cancelled. A signer that fails, a change that would lock users out, or pruning
    /// that is refused, is no error: the rest goes ahead, so check [`Report::failures`].
    pub fn apply(&self, options: &Options, progress: &(dyn Fn(Progress) + Sync)) -> Result<Report> {
        self.run(|| {
            let listener = Listener { on_progress: progress, cancel: &self.cancel };
            let mut output = Output::open(&self.folder()?)?;
            let mut lock = Lock::if_used(&mut output, true, listener)?;
            loop {
                let observed = observe::observe(&self.inventory, &output, options)?;
                let situation = self.situation(&observed, options);
                let run = Survey::new(situation, self.faults.clone()).and_then(Run::start);
                // A rotation outlasts an issuer that is out of reach, and a run that is killed.
                if lock.is_some()
                    && run.as_ref().err().is_none_or(only_lacks_files)
                    && let Some(state) = with_rotations(situation)
                {
                    commit::record(state, &mut output, Listener::quiet(&self.cancel))?;
                }
                let mut run = run?;
                // Not even a folder or a lock file is made until the inventory has proved sound.
                if lock.is_none() {
                    let (taken, was_used) = Lock::first(&mut output, listener)?;
                    lock = Some(taken);
                    if was_used {
                        continue;
                    }
                }
                let (issued, failures) = sign::sign(&run.orders(), situation.now, listener);
                run.fulfil(issued);
                let mut time_left = prove::TIMEOUT;
                run.prove(|pairs| prove::try_each(pairs, &mut time_left, &self.cancel))?;
                commit::commit(&run, &mut output, listener)?;
                let mut report = run.report(failures);
                report.failures = self.name_each(report.failures);
                return Ok(report);
            }
        })
    }

    /// The inventory's `name`, which tells it from others in its output folder.
    pub fn name(&self) -> &str {
        &self.inventory.name
    }

    /// The output folder, as an absolute path.
    ///
    /// # Errors
    ///
    /// Fails if neither the inventory nor [`out`](Self::out) names one.
    pub fn folder(&self) -> Result<PathBuf> {
        if let Some(folder) = self.out.as_deref().or(self.inventory.output_dir()) {
            return absolute(folder);
        }
        let fault = Fault::new(FaultCode::MissingKey, "the inventory has no output_dir")
            .under(["output_dir"])
            .remedy("add one, or pass `out`");
        let faults = self.faults.iter().cloned().chain([fault]).collect();
        Err(check_in_order(faults).expect_err("a fault was just added"))
    }

    fn observe(&self, options: &Options) -> Result<Observed> {
        let mut output = Output::open(&self.folder()?)?;
        let _lock = Lock::if_used(&mut output, false, Listener::quiet(&self.cancel))?;
        observe::observe(&self.inventory, &output, options)
    }

    fn situation<'a>(&'a self, observed: &'a Observed, options: &'a Options) -> Situation<'a> {
        let now = Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default();
        Situation { inventory: &self.inventory, observed, options, now }
    }

    /// Runs `work` in a pool whose threads have ended when this returns, so callers may fork afterwards.
    fn run<T: Send>(&self, work: impl Fn() -> Result<T> + Sync) -> Result<T> {
        system::require_unix("an inventory's output folder")?;
        let mut outcome = None;
        if self.inventory.configs.len() >= WORTH_THREADS {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            let builder = rayon::ThreadPoolBuilder::new().num_threads(cores.min(MOST_THREADS));
            outcome = builder.build_scoped(|thread| thread.run(), |pool| pool.install(&work)).ok();
        }
        outcome.unwrap_or_else(work).map_err(|error| self.name_in(error))
    }

    fn name_each(&self, faults: Vec<Fault>) -> Vec<Fault> {
        Error::check(faults).err().into_iter().flat_map(|error| self.name_in(error)).collect()
    }

    fn name_in(&self, error: Error) -> Error {
        let error = self.inventory.add_keys(error);
        if let Some(file) = &self.file { error.in_file(file) } else { error }
    }
}

/// Whether the inventory is sound, and a file that it needs cannot be read, as when a mount is down.
fn only_lacks_files(error: &Error) -> bool {
    use FaultCode::{CreatedCaMissing, FileNotFound, Io, PermissionDenied};
    let is_lack = |fault: &Fault| {
        matches!(fault.code, FileNotFound | CreatedCaMissing | PermissionDenied | Io)
    };
    error.faults().iter().all(is_lack)
}
