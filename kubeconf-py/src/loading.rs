//! Loading and overrides.

use std::collections::BTreeMap;
use std::iter::repeat;
use std::path::PathBuf;

use kubeconf_core::bindings::{self, FLAGS, Setter, Sources, Values, parse_timeout};
use kubeconf_core::host::Host;
use kubeconf_core::loading::{self, PluginPolicy, ProviderBlock, View};
use kubeconf_core::{Kubeconfig, LoadingRules, Overrides, Result};
use pyo3::exceptions::{PyTypeError, PyUnicodeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyTuple};

use crate::call::{Plain, call, call_plain, call_quick, exception, plain};
use crate::input::{Input, Several, Span, UserPath};
use crate::target::Target;

/// None, a list of paths, or one [`Input`]; with the mapping, if it was one.
pub struct Rules(pub LoadingRules, Option<Values>);

impl FromPyObject<'_, '_> for Rules {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let rules = if object.is_none() {
            LoadingRules::Default
        } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
            LoadingRules::Files(object.extract::<Several<UserPath>>()?.paths())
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

impl Rules {
    /// The rules with the caller's word on trust, if there is one.
    pub fn trusted(&self, trusted: Option<bool>) -> LoadingRules {
        trusted.into_iter().fold(self.0.clone(), LoadingRules::trusted)
    }
}

#[pyclass(frozen, module = "kubeconf._native")]
pub struct Loaded(loading::Loaded, Option<Values>, Sources);

#[pymethods]
impl Loaded {
    #[new]
    fn new(py: Python<'_>, rules: Rules, trusted: Option<bool>) -> PyResult<Self> {
        let Rules(rules, mapping) = rules;
        let rules = trusted.into_iter().fold(rules, LoadingRules::trusted);
        let (loaded, sources) = call_quick(py, || located(Sources::load(&rules, Host), &mapping))?;
        Ok(Self(loaded, mapping, sources))
    }

    #[staticmethod]
    fn restore(py: Python<'_>, sources: &[u8], mapping: Option<&str>) -> PyResult<Self> {
        call_quick(py, || {
            let (loaded, sources) = Sources::restore(sources, Host)?;
            Ok(Self(loaded, mapping.map(Values::from_json).transpose()?, sources))
        })
    }

    fn store(&self) -> (Vec<u8>, Option<&str>) {
        (self.2.store(), self.1.as_ref().map(Values::text))
    }

    fn files(&self) -> &[PathBuf] {
        self.0.files()
    }

    fn resolve(&self, py: Python<'_>, overrides: &Bound<'_, PyDict>) -> PyResult<Target> {
        let overrides = read_overrides(overrides)?;
        call_quick(py, || located(self.0.resolve(&overrides), &self.1)).map(Target::from)
    }

    fn current_context(&self) -> Option<&str> {
        self.0.current_context().ok()
    }

    fn contexts<'py>(&self, py: Python<'py>) -> Plain<'py> {
        call_plain(py, |_| self.0.contexts(&[]))
    }

    fn clusters<'py>(&self, py: Python<'py>) -> Plain<'py> {
        call_plain(py, |_| Ok(bindings::cluster_summaries(&self.0)))
    }

    fn users<'py>(&self, py: Python<'py>) -> Plain<'py> {
        call_plain(py, |_| Ok(bindings::user_summaries(&self.0)))
    }

    fn to_dict<'py>(&self, py: Python<'py>, view: ViewOptions) -> Plain<'py> {
        plain(py, &self.view(py, view)?)
    }

    fn to_yaml(&self, py: Python<'_>, view: ViewOptions) -> PyResult<String> {
        let config = self.view(py, view)?;
        Ok(py.detach(move || config.to_yaml()))
    }
}

impl Loaded {
    fn view(&self, py: Python<'_>, options: ViewOptions) -> PyResult<Kubeconfig> {
        let (raw, minify, flatten, context) = options;
        let mut options = View::default().raw(raw).minify(minify).flatten(flatten);
        options.context = context;
        call_quick(py, || located(self.0.view(&options), &self.1))
    }
}

/// A mapping has no lines, so its faults name their keys.
fn located<T>(outcome: Result<T>, mapping: &Option<Values>) -> Result<T> {
    outcome.map_err(|error| mapping.iter().fold(error, |error, values| values.locate(error)))
}

type ViewOptions = (bool, bool, bool, Option<String>);

#[pyfunction]
pub fn default_file(py: Python<'_>) -> PyResult<PathBuf> {
    call_quick(py, || LoadingRules::Default.default_file())
}

#[pyfunction]
pub fn resolve_provider(
    block: Input,
    trusted: bool,
    overrides: &Bound<'_, PyDict>,
) -> PyResult<Target> {
    let (py, overrides) = (overrides.py(), read_overrides(overrides)?);
    let resolve = |mut block: ProviderBlock| {
        block.untrusted_files = !trusted;
        block.resolve(&overrides)
    };
    call(py, |_| match block.file() {
        Some(file) => resolve(ProviderBlock::parse_file(file, block.read()?)?),
        None => block.parse(|bytes| resolve(ProviderBlock::parse(bytes)?)),
    })
    .map(Target::from)
}

fn read_overrides(keywords: &Bound<'_, PyDict>) -> PyResult<Overrides> {
    let mut overrides = bindings::keyword_overrides();
    for (name, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
        let name: String = name.extract()?;
        overrides = with_override(overrides, &name, &value).map_err(|error| {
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

fn with_override(
    overrides: Overrides,
    name: &str,
    value: &Bound<'_, PyAny>,
) -> PyResult<Overrides> {
    if name == "allow_plugins" {
        return Ok(overrides.plugin_policy(match value.extract() {
            Ok(true) => PluginPolicy::AllowAll,
            Ok(false) => PluginPolicy::DenyAll,
            Err(_) => PluginPolicy::Allowlist(value.extract::<Several<UserPath>>()?.paths()),
        }));
    }
    if name == "token_file" {
        return Ok(overrides.token_file(value.extract::<UserPath>()?.0));
    }
    if let Ok(pem) = value.cast::<PyBytes>() {
        match name {
            "certificate_authority" => {
                return Ok(overrides.certificate_authority_data(pem.as_bytes()));
            }
            "client_certificate" => return Ok(overrides.client_certificate_data(pem.as_bytes())),
            "client_key" => return Ok(overrides.client_key_data(pem.as_bytes())),
            _ => {}
        }
    }
    let Some(flag) = FLAGS.iter().find(|flag| flag.keyword == name) else {
        return Err(PyTypeError::new_err("there is no such override; see kubeconf.Overrides"));
    };
    Ok(match flag.setter {
        Setter::Text(set) | Setter::Secret(set) => set(overrides, value.extract()?),
        Setter::Path(set) => set(overrides, value.extract::<UserPath>()?.0),
        Setter::Switch(set) => set(overrides, value.extract()?),
        Setter::List(set) => set(overrides, value.extract()?),
        Setter::Pairs(set) => {
            let lists: BTreeMap<String, Vec<String>> = value.extract()?;
            let pairs = lists.into_iter().flat_map(|(key, values)| repeat(key).zip(values));
            pairs.fold(overrides, |so_far, (key, value)| set(so_far, key, value))
        }
        Setter::Timeout(set) if value.is_instance_of::<PyString>() => {
            let timeout = parse_timeout(&value.extract::<String>()?);
            set(overrides, timeout.map_err(|error| exception(value.py(), &error))?)
        }
        Setter::Timeout(set) | Setter::Duration(set) => set(overrides, value.extract::<Span>()?.0),
    })
}
