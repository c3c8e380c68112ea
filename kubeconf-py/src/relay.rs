//! The Rust client, as Python's HTTP libraries reach it.
//!
//! The methods keep the GIL. None of them waits, and no thread can then fork while one holds a lock.

use kubeconf_core::bindings;
use kubeconf_core::client::RateLimit;
use kubeconf_core::openshift::ConnectionOverrides;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::call::{call_quick, exception};
use crate::input::Decoded;
use crate::target::Target;

type Limit = Option<Decoded<ConnectionOverrides>>;
type Head<'a> = (u16, &'a str, Vec<(&'a str, &'a [u8])>);

#[pyclass(frozen, module = "kubeconf._native")]
pub struct Relay(bindings::Relay);

#[pymethods]
impl Relay {
    #[new]
    fn new(py: Python<'_>, target: &Target, limit: Limit) -> PyResult<Self> {
        let limit = limit.map(|overrides| RateLimit::from(&overrides.0));
        call_quick(py, || bindings::Relay::new(&target.target, limit)).map(Self)
    }

    fn send(
        &self,
        py: Python<'_>,
        method: &str,
        url: &str,
        headers: Vec<(PyBackedBytes, PyBackedBytes)>,
        body: &[u8],
    ) -> PyResult<Line> {
        let line = self.0.send(method, url, &headers, body.into());
        line.map(Line).map_err(|error| exception(py, &error))
    }

    fn connect(&self, py: Python<'_>, url: &str) -> PyResult<Line> {
        self.0.connect(url).map(Line).map_err(|error| exception(py, &error))
    }

    fn close(&self) {
        self.0.close();
    }
}

#[pyclass(frozen, module = "kubeconf._native")]
pub struct Line(bindings::Line);

#[pymethods]
impl Line {
    fn socket(&self) -> u64 {
        self.0.socket
    }

    /// The status, its reason and the headers.
    fn head(&self, py: Python<'_>) -> PyResult<Head<'_>> {
        let head = self.0.head().map_err(|error| exception(py, &error))?;
        let headers = head.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
        let reason = head.status.canonical_reason().unwrap_or_default();
        Ok((head.status.as_u16(), reason, headers.collect()))
    }

    /// Raises the failure that ended the socket, if one did.
    fn check(&self, py: Python<'_>) -> PyResult<()> {
        self.0.error().map_or(Ok(()), |error| Err(exception(py, error)))
    }

    fn is_unsent(&self) -> bool {
        self.0.is_unsent()
    }

    fn close(&self) {
        self.0.close();
    }
}

#[pyclass(frozen, module = "kubeconf._native")]
pub struct Listener(bindings::Listener);

#[pymethods]
impl Listener {
    #[new]
    fn new(py: Python<'_>, target: &Target, limit: Limit) -> PyResult<Self> {
        let Relay(relay) = Relay::new(py, target, limit)?;
        call_quick(py, || bindings::Listener::new(relay)).map(Self)
    }

    fn url(&self, py: Python<'_>) -> PyResult<String> {
        self.0.url().map_err(|error| exception(py, &error))
    }

    fn secret(&self) -> &str {
        self.0.secret().expose()
    }

    fn close(&self) {
        self.0.close();
    }
}

#[pyfunction]
pub fn finish_saving(py: Python<'_>) {
    py.detach(bindings::finish_saving);
}
