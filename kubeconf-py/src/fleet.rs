//! Names, importers, plan, apply and status.

use std::path::PathBuf;

use kubeconf_core::bindings::KubeEnv;
use kubeconf_core::fleet::import::{self, HieraOptions, Imported};
use kubeconf_core::fleet::{Expiry, Options, failure_to_prometheus, to_prometheus};
use kubeconf_core::host::Cancel;
use kubeconf_core::host::fleet;
use kubeconf_core::naming::Names;
use kubeconf_core::{Fault, FaultCode, Location, Result};
use pyo3::prelude::*;

use crate::call::{Plain, call, call_plain, call_waiting, plain};
use crate::input::{Decoded, Input, Several, Span, UserPath, named};

#[pyclass(frozen, module = "kubeconf._native")]
pub struct Job {
    job: fleet::Job,
    inventory: Input,
}

#[pymethods]
impl Job {
    #[new]
    fn new(
        py: Python<'_>,
        inventory: Input,
        base: UserPath,
        out: Option<PathBuf>,
    ) -> PyResult<Self> {
        let job = call(py, |_| match inventory.file() {
            Some(file) => fleet::Job::read(file),
            None => inventory.parse(|text| fleet::Job::from_text(text, base.0)),
        })?;
        Ok(Self { job: job.out(out), inventory })
    }

    fn destination(&self, py: Python<'_>) -> PyResult<(PathBuf, &str)> {
        call(py, |_| Ok((self.located(self.job.folder())?, self.job.name())))
    }

    fn check_rivals(
        &self,
        py: Python<'_>,
        label: &str,
        others: Vec<(String, Py<Self>)>,
    ) -> PyResult<()> {
        let others = others.iter().map(|(label, other)| (label.as_str(), &other.get().job));
        call(py, |_| self.job.check_rivals(label, others))
    }

    /// The plan, and how many files are unchanged.
    fn plan<'py>(&self, py: Python<'py>, options: Decoded<Options>) -> Plain<'py> {
        let mut plan = call_waiting(py, |cancel| {
            self.located(self.job.clone().cancel(cancel).plan(&options.0))
        })?;
        self.locate_each(&mut plan.failures);
        plain(py, &(plan.unchanged, plan))
    }

    fn apply<'py>(
        &self,
        py: Python<'py>,
        options: Decoded<Options>,
        progress: Option<Py<PyAny>>,
    ) -> Plain<'py> {
        call_plain(py, |stop| {
            let notify = |step| stop.notify(progress.as_ref(), &step);
            let report = stop
                .cancel()
                .watch(|cancel| self.job.clone().cancel(cancel).apply(&options.0, &notify));
            let mut report = self.located(report)?;
            self.locate_each(&mut report.failures);
            Ok((report.done.unchanged, report))
        })
    }

    fn status(&self, py: Python<'_>, checks: Checks) -> PyResult<Status> {
        let status = |cancel: Cancel| self.job.clone().cancel(cancel).status_with(&checks.into());
        call_waiting(py, |cancel| self.located(status(cancel))).map(Status)
    }
}

impl Job {
    fn located<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| self.inventory.locate(error))
    }

    fn locate_each(&self, faults: &mut Vec<Fault>) {
        *faults = faults.drain(..).flat_map(|fault| self.inventory.locate(fault.into())).collect();
    }
}

/// Python's `live`, `timeout` and `fail_within`.
#[derive(FromPyObject)]
struct Checks(bool, Option<Span>, Option<Span>);

impl From<Checks> for fleet::StatusOptions {
    fn from(Checks(live, timeout, fail_within): Checks) -> Self {
        let mut options = Self::default().live(live);
        options.timeout = timeout.map(|span| span.0);
        options.fail_within = fail_within.map(|span| span.0);
        options
    }
}

#[pyclass(frozen, module = "kubeconf._native")]
pub struct Status(Vec<Expiry>);

#[pymethods]
impl Status {
    #[new]
    fn new(py: Python<'_>, paths: Option<Several<UserPath>>, checks: Checks) -> PyResult<Self> {
        let (paths, options) = (paths.map(Several::paths), fleet::StatusOptions::from(checks));
        let status = |cancel: Cancel| {
            fleet::kubeconfig_status_with(paths.as_deref(), &options.cancel(cancel))
        };
        call_waiting(py, status).map(Self)
    }

    #[staticmethod]
    fn failure_to_prometheus(file: Option<PathBuf>, line: Option<u32>, message: String) -> String {
        // The code is no part of the text.
        let fault = Fault::new(FaultCode::InvalidValue, message);
        failure_to_prometheus(&fault.at(Location { file: file.map(Into::into), line }).into())
    }

    fn rows<'py>(&self, py: Python<'py>, problems: bool) -> Plain<'py> {
        plain(py, &Vec::from_iter(self.0.iter().filter(|row| row.is_problem() || !problems)))
    }

    fn to_prometheus(&self) -> String {
        to_prometheus(&self.0)
    }
}

#[pyfunction]
pub fn written_kubeconfigs(py: Python<'_>, folder: UserPath) -> Plain<'_> {
    call_plain(py, |_| kubeconf_core::bindings::written_kubeconfigs(folder.0))
}

#[pyfunction]
pub fn kube_env<'py>(
    py: Python<'py>,
    folder: UserPath,
    service: &str,
    cluster: &str,
) -> Plain<'py> {
    call_plain(py, |_| KubeEnv::new(folder.0)?.select(service, cluster))
}

#[pyfunction]
pub fn names<'py>(py: Python<'py>, role: &str, domain: &str, stem: Option<&str>) -> Plain<'py> {
    call_plain(py, |_| match stem {
        Some(stem) => Names::for_service(stem, role, &domain.parse()?),
        None => Names::for_role(role, &domain.parse()?),
    })
}

#[pyfunction]
pub fn import_hiera(
    py: Python<'_>,
    sources: Several<Input>,
    options: Decoded<HieraOptions>,
) -> Plain<'_> {
    call_plain(py, |_| import::hiera(&named(&sources.0)?, &options.0).map(with_yaml))
}

#[pyfunction]
pub fn import_pillar<'py>(py: Python<'py>, pillar: Input, ssl_dir: Option<&str>) -> Plain<'py> {
    let ssl_dir = ssl_dir.unwrap_or(import::PILLAR_SSL_DIR);
    call_plain(py, |_| pillar.parse(|bytes| import::pillar(bytes, ssl_dir)).map(with_yaml))
}

fn with_yaml(imported: Imported) -> (String, Imported) {
    (imported.to_yaml(), imported)
}
