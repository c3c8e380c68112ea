//! Calling the core: without the GIL, with an ear for signals, and with its errors as exceptions.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use kubeconf_core::host::Cancel;
use kubeconf_core::{Error, Fault, FaultCode, Location, Result};
use pyo3::prelude::*;
use serde::Serialize;

/// Dicts, lists and scalars.
pub type Plain<'py> = PyResult<Bound<'py, PyAny>>;

/// The first exception that a signal handler or a callback raised during a call.
#[derive(Clone, Default)]
pub struct Interruption(Arc<OnceLock<PyErr>>);

impl Interruption {
    /// Runs Python's signal handlers whenever it is asked on the main thread.
    pub fn cancel(&self) -> Cancel {
        let this = self.clone();
        Cancel::when(move || {
            this.run(|py| py.check_signals());
            this.0.get().is_some()
        })
    }

    /// Calls `callback`, if there is one, from any thread.
    pub fn notify(&self, callback: Option<&Py<PyAny>>, value: &impl Serialize) {
        if let Some(callback) = callback {
            self.run(|py| callback.call1(py, (plain(py, value)?,)).map(drop));
        }
    }

    fn run(&self, python: impl FnOnce(Python<'_>) -> PyResult<()>) {
        if self.0.get().is_none()
            && let Some(Err(error)) = Python::try_attach(python)
        {
            let _ = self.0.set(error);
        }
    }
}

/// Runs `work` while other Python threads go on.
pub fn call<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&Interruption) -> Result<T> + Send,
) -> PyResult<T> {
    let interruption = Interruption::default();
    let outcome = py.detach(|| work(&interruption));
    match interruption.0.get() {
        Some(raised) => Err(raised.clone_ref(py)),
        // Ctrl-C reaches a plugin too, whose failure is then not the news.
        None => outcome.or_else(|error| py.check_signals().and(Err(exception(py, &error)))),
    }
}

/// Like [`call`], for work that cannot be cancelled, and so needs no [`Interruption`].
pub fn call_quick<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    py.detach(work).map_err(|error| exception(py, &error))
}

/// Like [`call`], for work that may wait for a lock.
pub fn call_waiting<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(Cancel) -> Result<T> + Send,
) -> PyResult<T> {
    call(py, |stop| stop.cancel().watch(work))
}

/// Like [`call`], for a result that crosses as plain values.
pub fn call_plain<T: Serialize + Send>(
    py: Python<'_>,
    work: impl FnOnce(&Interruption) -> Result<T> + Send,
) -> Plain<'_> {
    plain(py, &call(py, work)?)
}

pub fn plain<'py>(py: Python<'py>, value: &impl Serialize) -> Plain<'py> {
    Ok(pythonize::pythonize(py, value)?)
}

pub fn exception(py: Python<'_>, error: &Error) -> PyErr {
    let build = || {
        let arguments = (error.to_string(), plain(py, &error.faults())?);
        py.import("kubeconf._errors")?.call_method1("from_faults", arguments)
    };
    build().map_or_else(|failure| failure, PyErr::from_value)
}

/// A fault as the core prints it.
#[pyfunction]
pub fn describe_fault(
    file: Option<PathBuf>,
    line: Option<u32>,
    message: String,
    remedy: Option<String>,
) -> String {
    // The code is no part of the text.
    let fault = Fault::new(FaultCode::InvalidValue, message);
    let fault = fault.at(Location { file: file.map(Into::into), line });
    remedy.into_iter().fold(fault, Fault::remedy).to_string()
}
