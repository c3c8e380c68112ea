//! Arguments: a path, a file's contents as bytes, or a mapping; and durations.

use std::path::{Path, PathBuf};
use std::time::Duration;

use kubeconf_core::bindings::{GenerateSettings, Values};
use kubeconf_core::text::duration;
use kubeconf_core::{Error, Result, host};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMapping, PySequence, PyString};
use serde::de::DeserializeOwned;

use crate::call::{call, exception};

pub enum Input {
    File(PathBuf),
    Contents(Vec<u8>),
    Mapping(Values),
}

impl FromPyObject<'_, '_> for Input {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(bytes) = object.cast::<PyBytes>() {
            return Ok(Self::Contents(bytes.as_bytes().into()));
        }
        match object.extract::<UserPath>() {
            Err(_) if object.is_instance_of::<PyMapping>() => values(&object).map(Self::Mapping),
            path => path.map(|path| Self::File(path.0)),
        }
    }
}

/// A `str` or `os.PathLike`, with a leading `~` expanded.
pub struct UserPath(pub PathBuf);

impl FromPyObject<'_, '_> for UserPath {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let path: PathBuf = object.extract()?;
        if !path.as_os_str().as_encoded_bytes().starts_with(b"~") {
            return Ok(Self(path));
        }
        let paths = object.py().import("kubeconf._paths")?;
        paths.call_method1("expanded", (object,))?.extract().map(Self)
    }
}

impl From<UserPath> for PathBuf {
    fn from(path: UserPath) -> Self {
        path.0
    }
}

impl Several<UserPath> {
    pub fn paths(self) -> Vec<PathBuf> {
        self.0.into_iter().map(Into::into).collect()
    }
}

impl Input {
    pub fn file(&self) -> Option<&Path> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        match self {
            Self::File(file) => host::read(file),
            Self::Contents(bytes) => Ok(bytes.clone()),
            Self::Mapping(values) => Ok(values.text().into()),
        }
    }

    pub fn parse<T>(&self, parse: impl FnOnce(Vec<u8>) -> Result<T>) -> Result<T> {
        parse(self.read()?).map_err(|error| self.locate(error))
    }

    /// Says where in this input the faults of `error` are.
    pub fn locate(&self, error: Error) -> Error {
        match self {
            Self::File(file) => error.in_file(file),
            Self::Contents(_) => error,
            Self::Mapping(values) => values.locate(error),
        }
    }
}

/// A list, or one item in place of it.
pub struct Several<T>(pub Vec<T>);

impl<'py, T: FromPyObjectOwned<'py>> FromPyObject<'_, 'py> for Several<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let is_text = object.is_instance_of::<PyString>() || object.is_instance_of::<PyBytes>();
        if object.is_instance_of::<PySequence>() && !is_text {
            return object.extract().map(Self);
        }
        object.extract::<T>().map(|item| Self(vec![item])).map_err(Into::into)
    }
}

/// The contents of `inputs`, each with a name for errors.
pub fn named(inputs: &[Input]) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let name = |input: &Input, number| {
        input.file().map_or_else(|| format!("input {number}").into(), Path::to_path_buf)
    };
    inputs.iter().zip(1..).map(|(input, number)| Ok((name(input, number), input.read()?))).collect()
}

pub fn values(mapping: &Bound<'_, PyAny>) -> PyResult<Values> {
    let py = mapping.py();
    let json: String = py.import("kubeconf._json")?.call_method1("dump", (mapping,))?.extract()?;
    call(py, |_| Values::from_json(&json))
}

/// A mapping with the keys of a `T`.
pub struct Decoded<T>(pub T);

impl<T: DeserializeOwned> FromPyObject<'_, '_> for Decoded<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        values(&object)?.decode().map(Self).map_err(|error| exception(object.py(), &error))
    }
}

/// A `timedelta`, a number of seconds, or text such as `1h30m`.
#[derive(Clone, Copy)]
pub struct Span(pub Duration);

impl FromPyObject<'_, '_> for Span {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let text = match (object.extract::<String>(), object.extract::<f64>()) {
            (Ok(text), _) => text,
            (_, Ok(seconds)) => format!("{seconds:.9}s"),
            _ => return object.extract().map(Self),
        };
        duration::parse(&text).map(Self).map_err(|error| exception(object.py(), &error))
    }
}

/// Whether `value` is a path when it is given under these keys of `generate`'s options.
#[pyfunction]
pub fn is_path_option(keys: Vec<String>, value: &Bound<'_, PyAny>) -> bool {
    let keys: Vec<_> = keys.iter().map(String::as_str).collect();
    value
        .cast::<PyString>()
        .is_ok_and(|text| GenerateSettings::is_path(&keys, &text.to_string_lossy()))
}
