//! The credential cache.

use kubeconf_core::host;
use pyo3::prelude::*;

use crate::call::call;

/// Deletes every cached reply of a credential plugin, and returns how many there were.
#[pyfunction]
pub fn clear_credential_cache(py: Python<'_>) -> PyResult<usize> {
    call(py, |_| host::clear_credential_cache())
}
