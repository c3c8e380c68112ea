//! A resolved target, its credentials and its server.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use kubeconf_core::bindings::{self, Snapshot};
use kubeconf_core::client::{Wait, blocking};
use kubeconf_core::host::{Cancel, Credentials, Host};
use kubeconf_core::loading::Settings;
use kubeconf_core::model::Redact;
use kubeconf_core::openshift::Deployer;
use kubeconf_core::{Fault, Secret};
use pyo3::prelude::*;

use crate::call::{Plain, call, call_plain, call_quick, plain};
use crate::input::Span;

#[pyclass(frozen, module = "kubeconf._native")]
pub struct Target {
    pub target: kubeconf_core::Target,
    /// Most targets make no request, and resolving must not pay for one.
    credentials: OnceLock<Credentials>,
}

impl From<kubeconf_core::Target> for Target {
    fn from(target: kubeconf_core::Target) -> Self {
        Self { target, credentials: OnceLock::new() }
    }
}

#[pymethods]
impl Target {
    #[staticmethod]
    fn restore(py: Python<'_>, stored: &[u8]) -> PyResult<Self> {
        call_quick(py, || kubeconf_core::bindings::restore_target(stored, Host)).map(Self::from)
    }

    fn store(&self) -> Vec<u8> {
        kubeconf_core::bindings::store_target(&self.target)
    }

    fn to_kubeconfig(&self, py: Python<'_>, run_plugin: bool) -> PyResult<Vec<u8>> {
        let target = &self.target;
        let config = call(py, |stop| match run_plugin {
            true => target.to_kubeconfig_with(self.credentials(stop.cancel()).get()?),
            false => target.to_kubeconfig(),
        })?;
        Ok(config.to_yaml().into())
    }

    /// The context, cluster and user.
    fn names(&self) -> (Option<&str>, Option<&str>, Option<&str>) {
        let target = &self.target;
        (target.context.as_deref(), target.cluster.as_deref(), target.user.as_deref())
    }

    fn server(&self) -> &str {
        &self.target.server
    }

    fn namespace(&self) -> &str {
        &self.target.namespace
    }

    fn tls_server_name(&self) -> Option<&str> {
        self.target.tls_server_name.as_deref()
    }

    fn is_insecure(&self) -> bool {
        self.target.insecure_skip_tls_verify
    }

    fn timeout(&self) -> Option<Duration> {
        self.target.timeout
    }

    fn warnings(&self) -> Vec<String> {
        self.target.warnings()
    }

    fn token(&self, py: Python<'_>) -> PyResult<Option<String>> {
        let credential = call(py, |stop| self.credentials(stop.cancel()).get())?;
        Ok(exposed(credential.token))
    }

    fn proxy(&self, py: Python<'_>) -> PyResult<Option<String>> {
        Ok(exposed(call_quick(py, || bindings::proxy_url(&self.target))?))
    }

    fn headers(&self, py: Python<'_>) -> PyResult<Vec<(String, String)>> {
        let headers = self.snapshot(py)?.headers.into_iter();
        Ok(headers.map(|(name, value)| (name, value.expose().into())).collect())
    }

    /// The CAs to trust, and the certificate and key to present.
    fn tls(&self, py: Python<'_>) -> PyResult<(Option<String>, Option<String>)> {
        let Snapshot { trust, identity, .. } = self.snapshot(py)?;
        Ok((trust, exposed(identity)))
    }

    fn to_dict<'py>(&self, py: Python<'py>, raw: bool, run_plugin: bool) -> Plain<'py> {
        plain(py, &self.settings(py, raw, run_plugin)?)
    }

    fn explain<'py>(&self, py: Python<'py>, raw: bool, run_plugin: bool) -> Plain<'py> {
        let explanation = self.target.explain(&self.settings(py, raw, run_plugin)?);
        plain(py, &(&explanation, explanation.to_string()))
    }

    /// The variables for a pod, and for a shell.
    fn deployer<'py>(&self, py: Python<'py>, token_file: Option<&str>) -> Plain<'py> {
        call_plain(py, |_| {
            let deployer = Deployer::new(&self.target, token_file, &Host)?;
            Ok((deployer.for_pod(), deployer.for_shell()))
        })
    }

    fn whoami<'py>(&self, py: Python<'py>) -> Plain<'py> {
        call_plain(py, |stop| blocking::Whoami::new(&self.target).cancel(stop.cancel()).run())
    }

    fn wait<'py>(
        &self,
        py: Python<'py>,
        timeout: Option<Span>,
        interval: Option<Span>,
        successes: u32,
        nodes: u32,
        on_failure: Option<Py<PyAny>>,
    ) -> Plain<'py> {
        let mut wait = Wait::default().successes(successes).nodes(nodes);
        wait.timeout = timeout.map_or(wait.timeout, |span| span.0);
        wait.interval = interval.map_or(wait.interval, |span| span.0);
        call_plain(py, |stop| {
            let on_failure = |fault: &Fault| stop.notify(on_failure.as_ref(), fault);
            blocking::wait(&self.target, &wait.cancel(stop.cancel()), on_failure)
        })
    }
}

impl Target {
    fn credentials(&self, cancel: Cancel) -> Credentials {
        self.credentials.get_or_init(|| self.target.credentials()).clone().cancel(cancel)
    }

    fn snapshot(&self, py: Python<'_>) -> PyResult<Snapshot> {
        call(py, |stop| Snapshot::take(&self.target, &self.credentials(stop.cancel())))
    }

    fn settings(&self, py: Python<'_>, raw: bool, run_plugin: bool) -> PyResult<Settings> {
        let settings = call(py, |stop| {
            if !run_plugin {
                return Ok(self.target.settings());
            }
            self.credentials(stop.cancel()).settings()
        })?;
        Ok(if raw { settings } else { settings.redacted() })
    }
}

fn exposed(secret: Option<Secret>) -> Option<String> {
    secret.map(|secret| secret.expose().into())
}

#[pyfunction]
pub fn system_cas(py: Python<'_>) -> PyResult<Option<String>> {
    call_quick(py, bindings::system_cas)
}

#[pyfunction]
pub fn write_private_file(py: Python<'_>, folder: PathBuf, contents: &[u8]) -> PyResult<PathBuf> {
    call_quick(py, || bindings::write_private_file(&folder, contents))
}

#[pyfunction]
pub fn runtime_folder() -> Option<PathBuf> {
    bindings::usable_runtime_folder()
}
