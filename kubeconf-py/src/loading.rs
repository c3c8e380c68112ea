//! Loading and overrides.

use std::path::PathBuf;

use kubeconf_core::loading::{self, PluginPolicy, ProviderBlock, View};
use kubeconf_core::values::Values;
use kubeconf_core::{LoadingRules, Overrides, Result};
use pyo3::exceptions::{PyTypeError, PyUnicodeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use crate::call::{Plain, call, call_plain, exception};
use crate::input::{Input, Several, Span, file_name};
use crate::target::Target;

/// None, a list of paths, or one [`Input`]; with the mapping, if it was one.
pub struct Rules(pub LoadingRules, Option<Values>);

impl FromPyObject<'_, '_> for Rules {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let rules = if object.is_none() {
            LoadingRules::Default
        } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
            let files: Vec<PathBuf> = object.extract()?;
            LoadingRules::Files(files.into_iter().map(file_name).collect::<PyResult<_>>()?)
        } else {
            match object.extract()? {
                Input::File(file) => LoadingRules::File(file),
                Input::Contents(bytes) => LoadingRules::text(bytes),
                Input::Mapping(values) => {
                    return Ok(Self(LoadingRules::text(values.text()), Some(values)));
                }
            }
        };
        Ok(Self(rules, None))
    }
}

#[pyclass(frozen, module = "kubeconf._native")]
pub struct Loaded(loading::Loaded, Option<Values>);

#[pymethods]
impl Loaded {
    #[new]
    fn new(py: Python<'_>, rules: Rules) -> PyResult<Self> {
        call(py, |_| Ok(Self(located(rules.0.load(), &rules.1)?, rules.1)))
    }

    fn files(&self) -> &[PathBuf] {
        self.0.files()
    }

    fn resolve(&self, py: Python<'_>, overrides: &Bound<'_, PyDict>) -> PyResult<Target> {
        let overrides = read_overrides(overrides)?;
        call(py, |_| located(self.0.resolve(&overrides), &self.1)).map(Target::from)
    }

    fn current_context(&self) -> Option<&str> {
        self.0.current_context().ok()
    }

    fn contexts<'py>(&self, py: Python<'py>) -> Plain<'py> {
        call_plain(py, |_| self.0.contexts(&[]))
    }

    fn to_dict<'py>(&self, py: Python<'py>, view: ViewOptions) -> Plain<'py> {
        call_plain(py, |_| located(self.0.view(&view_of(view)), &self.1))
    }

    fn to_yaml(&self, py: Python<'_>, view: ViewOptions) -> PyResult<String> {
        call(py, |_| Ok(located(self.0.view(&view_of(view)), &self.1)?.to_yaml()))
    }
}

/// A mapping has no lines, so its faults name their keys.
fn located<T>(outcome: Result<T>, mapping: &Option<Values>) -> Result<T> {
    outcome.map_err(|error| mapping.iter().fold(error, |error, values| values.locate(error)))
}

type ViewOptions = (bool, bool, bool, Option<String>);

fn view_of((raw, minify, flatten, context): ViewOptions) -> View {
    View { raw, minify, flatten, context: context.unwrap_or_default() }
}

#[pyfunction]
pub fn resolve_provider(block: Input, overrides: &Bound<'_, PyDict>) -> PyResult<Target> {
    let (py, overrides) = (overrides.py(), read_overrides(overrides)?);
    call(py, |_| match block.file() {
        Some(file) => ProviderBlock::parse_file(file, block.read()?)?.resolve(&overrides),
        None => block.parse(|bytes| ProviderBlock::parse(bytes)?.resolve(&overrides)),
    })
    .map(Target::from)
}

fn read_overrides(keywords: &Bound<'_, PyDict>) -> PyResult<Overrides> {
    let mut overrides = Overrides::new();
    for (name, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
        let name: String = name.extract()?;
        set_override(&mut overrides, &name, &value).map_err(|error| {
            // This one holds the text, which may be a token.
            if error.is_instance_of::<PyUnicodeError>(value.py()) {
                return PyValueError::new_err(format!("argument '{name}' is not Unicode text"));
            }
            if !error.is_instance_of::<PyTypeError>(value.py()) {
                return error;
            }
            PyTypeError::new_err(format!("argument '{name}': {}", error.value(value.py())))
        })?;
    }
    Ok(overrides)
}

fn set_override(overrides: &mut Overrides, name: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
    let path = || value.extract::<PathBuf>().map(|path| path.to_string_lossy().into_owned());
    let (cluster, user) = (&mut overrides.cluster_fields, &mut overrides.user_fields);
    match name {
        "context" => overrides.context = value.extract()?,
        "cluster" => overrides.cluster = value.extract()?,
        "user" => overrides.user = value.extract()?,
        "namespace" => overrides.namespace = value.extract()?,
        "server" => cluster.server = value.extract()?,
        "tls_server_name" => cluster.tls_server_name = value.extract()?,
        "certificate_authority" => cluster.certificate_authority = path()?,
        "insecure_skip_tls_verify" => cluster.insecure_skip_tls_verify = value.extract()?,
        "disable_compression" => cluster.disable_compression = value.extract()?,
        "proxy_url" => cluster.proxy_url = value.extract()?,
        "client_certificate" => user.client_certificate = path()?,
        "client_key" => user.client_key = path()?,
        "token" => user.token = value.extract::<String>()?.into(),
        "username" => user.username = value.extract()?,
        "password" => user.password = value.extract::<String>()?.into(),
        "as_user" => user.as_user = value.extract()?,
        "as_uid" => user.as_uid = value.extract()?,
        "as_groups" => user.as_groups = value.extract()?,
        "as_user_extra" => user.as_user_extra = value.extract()?,
        "request_timeout" => {
            overrides.timeout = match value.extract::<String>() {
                Ok(text) => {
                    loading::parse_timeout(&text).map_err(|it| exception(value.py(), &it))?
                }
                Err(_) => value.extract::<Span>()?.0,
            }
        }
        "plugin_timeout" => overrides.plugin_timeout = Some(value.extract::<Span>()?.0),
        "allow_plugins" => {
            overrides.plugin_policy = Some(match value.extract() {
                Ok(true) => PluginPolicy::AllowAll,
                Ok(false) => PluginPolicy::DenyAll,
                Err(_) => PluginPolicy::Allowlist(value.extract::<Several<_>>()?.0),
            })
        }
        _ => return Err(PyTypeError::new_err("there is no such override; see kubeconf.Overrides")),
    }
    Ok(())
}
