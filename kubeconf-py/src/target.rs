//! A resolved target, its credentials and its server.

use std::path::PathBuf;
use std::time::Duration;

use kubeconf_core::Fault;
use kubeconf_core::bindings::{self, Adapter, Outgoing};
use kubeconf_core::client::{Wait, blocking};
use kubeconf_core::host::Host;
use kubeconf_core::loading::Settings;
use kubeconf_core::model::Redact;
use kubeconf_core::openshift::Deployer;
use pyo3::prelude::*;

use crate::call::{Plain, call, call_plain, call_quick, exception, plain};
use crate::exchange::{Exchange, RequestCredentials, exposed};
use crate::input::Span;

#[pyclass(frozen, module = "kubeconf._native")]
pub struct Target(Adapter);

impl From<kubeconf_core::Target> for Target {
    fn from(target: kubeconf_core::Target) -> Self {
        Self(Adapter::new(target))
    }
}

#[pymethods]
impl Target {
    #[staticmethod]
    fn restore(py: Python<'_>, stored: &[u8]) -> PyResult<Self> {
        call_quick(py, || kubeconf_core::Target::restore(stored, Host)).map(Self::from)
    }

    fn store(&self) -> Vec<u8> {
        self.0.target().store()
    }

    fn to_kubeconfig(&self, py: Python<'_>, run_plugin: bool) -> PyResult<Vec<u8>> {
        let target = self.0.target();
        let config = call(py, |stop| match run_plugin {
            true => target.to_kubeconfig_with(self.0.credentials().get_unless(&stop.cancel())?),
            false => target.to_kubeconfig(),
        })?;
        Ok(config.to_yaml().into())
    }

    /// The context, cluster and user.
    fn names(&self) -> (Option<&str>, Option<&str>, Option<&str>) {
        let target = self.0.target();
        (target.context.as_deref(), target.cluster.as_deref(), target.user.as_deref())
    }

    fn server(&self) -> &str {
        &self.0.target().server
    }

    fn namespace(&self) -> &str {
        &self.0.target().namespace
    }

    fn tls_server_name(&self) -> Option<&str> {
        self.0.target().tls_server_name.as_deref()
    }

    fn is_insecure(&self) -> bool {
        self.0.target().insecure_skip_tls_verify
    }

    fn timeout(&self) -> Option<Duration> {
        self.0.target().timeout
    }

    fn token(&self, py: Python<'_>) -> PyResult<Option<String>> {
        let credential = call(py, |stop| self.0.credentials().get_unless(&stop.cancel()))?;
        Ok(exposed(&credential.token).map(Into::into))
    }

    fn proxy(&self, py: Python<'_>) -> PyResult<Option<String>> {
        Ok(exposed(&call(py, |_| self.0.proxy())?).map(Into::into))
    }

    fn headers(&self, py: Python<'_>) -> PyResult<Vec<(String, String)>> {
        call(py, |_| self.0.headers())
    }

    fn trust(&self, py: Python<'_>) -> PyResult<Option<String>> {
        call_quick(py, || self.0.trust())
    }

    fn fetches_credentials(&self) -> bool {
        self.0.target().fetches_credentials()
    }

    fn exchange(
        &self,
        py: Python<'_>,
        method: &str,
        url: &str,
        headers: Vec<String>,
        can_repeat: bool,
        redirects: bool,
    ) -> PyResult<Exchange> {
        let request = Outgoing { method, url, headers: &headers, can_repeat, redirects };
        self.0.exchange(request).map(Exchange).map_err(|error| exception(py, &error))
    }

    fn request_credentials(
        &self,
        py: Python<'_>,
        last: Option<&RequestCredentials>,
        is_abandoned: Option<Py<PyAny>>,
    ) -> PyResult<RequestCredentials> {
        let last = last.map(|last| &last.0);
        call(py, |stop| self.0.request_credentials(last, &stop.cancel_or(is_abandoned)))
            .map(RequestCredentials)
    }

    fn note_answer(&self, py: Python<'_>, sent: &RequestCredentials, status: u16) {
        py.detach(|| self.0.note_answer(&sent.0, status));
    }

    fn to_dict<'py>(&self, py: Python<'py>, raw: bool, run_plugin: bool) -> Plain<'py> {
        plain(py, &self.settings(py, raw, run_plugin)?)
    }

    fn explain<'py>(&self, py: Python<'py>, raw: bool, run_plugin: bool) -> Plain<'py> {
        let explanation = self.0.target().explain(&self.settings(py, raw, run_plugin)?);
        plain(py, &(&explanation, explanation.to_string()))
    }

    /// The variables for a pod, and for a shell.
    fn deployer<'py>(&self, py: Python<'py>, token_file: Option<&str>) -> Plain<'py> {
        call_plain(py, |_| {
            let deployer = Deployer::new(self.0.target(), token_file, &Host)?;
            Ok((deployer.for_pod(), deployer.for_shell()))
        })
    }

    fn whoami<'py>(&self, py: Python<'py>) -> Plain<'py> {
        call_plain(py, |stop| blocking::whoami(self.0.target(), stop.cancel()))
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
        let default = Wait::default();
        let timeout = timeout.map_or(default.timeout, |span| span.0);
        let interval = interval.map_or(default.interval, |span| span.0);
        let wait = Wait { timeout, interval, successes, nodes };
        call_plain(py, |stop| {
            let on_failure = |fault: &Fault| stop.notify(on_failure.as_ref(), fault);
            blocking::wait(self.0.target(), &wait, on_failure, stop.cancel())
        })
    }
}

impl Target {
    fn settings(&self, py: Python<'_>, raw: bool, run_plugin: bool) -> PyResult<Settings> {
        let settings = call(py, |stop| {
            if !run_plugin {
                return Ok(self.0.target().settings());
            }
            self.0.credentials().get_unless(&stop.cancel())?;
            self.0.credentials().settings()
        })?;
        Ok(if raw { settings } else { settings.redacted() })
    }
}

#[pyfunction]
pub fn write_private_file(py: Python<'_>, folder: PathBuf, contents: &[u8]) -> PyResult<PathBuf> {
    call_quick(py, || bindings::write_private_file(&folder, contents))
}

#[pyfunction]
pub fn runtime_folder() -> Option<PathBuf> {
    bindings::usable_runtime_folder()
}
