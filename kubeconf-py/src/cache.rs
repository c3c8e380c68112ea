//! The credential cache.

use kubeconf_core::host;
use pyo3::prelude::*;

use crate::call::call;

#[pyfunction]
pub fn clear_credential_cache(py: Python<'_>) -> PyResult<usize> {
    call(py, |_| host::clear_credential_cache())
}
