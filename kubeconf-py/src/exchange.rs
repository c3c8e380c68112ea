//! What Python's HTTP clients ask about each request.

use kubeconf_core::openshift::ConnectionOverrides;
use kubeconf_core::{Secret, bindings};
use pyo3::prelude::*;

use crate::call::call_quick;
use crate::input::Decoded;

#[pyclass(module = "kubeconf._native")]
pub struct Exchange(pub bindings::Exchange);

#[pymethods]
impl Exchange {
    fn url(&self) -> &str {
        self.0.url()
    }

    /// In seconds.
    fn pause(&self, throttle: Option<&Throttle>) -> f64 {
        self.0.pause(throttle.map(|throttle| &throttle.0)).as_secs_f64()
    }

    fn headers(&self, credentials: &RequestCredentials) -> Vec<(String, String)> {
        self.0.headers(&credentials.0)
    }

    fn repeats_after(
        &mut self,
        status: u16,
        retry_after: Option<&str>,
        location: Option<&str>,
    ) -> bool {
        self.0.repeats_after(status, retry_after, location)
    }

    fn repeats_after_loss(&mut self) -> bool {
        self.0.repeats_after_loss()
    }
}

#[pyclass(frozen, module = "kubeconf._native")]
pub struct RequestCredentials(pub bindings::RequestCredentials);

#[pymethods]
impl RequestCredentials {
    fn authorization(&self) -> Option<&str> {
        exposed(&self.0.authorization)
    }

    /// The CAs to trust, and the certificate and key to present.
    fn tls(&self) -> (Option<&str>, Option<&str>) {
        (self.0.trust.as_deref(), exposed(&self.0.identity))
    }
}

#[pyclass(frozen, module = "kubeconf._native")]
pub struct Throttle(bindings::Throttle);

#[pymethods]
impl Throttle {
    #[new]
    fn new(py: Python<'_>, overrides: Decoded<ConnectionOverrides>) -> PyResult<Self> {
        call_quick(py, || bindings::Throttle::new((&overrides.0).into())).map(Self)
    }
}

#[pyfunction]
pub fn system_cas(py: Python<'_>) -> PyResult<Option<String>> {
    call_quick(py, bindings::system_cas)
}

pub fn exposed(secret: &Option<Secret>) -> Option<&str> {
    secret.as_ref().map(Secret::expose)
}
