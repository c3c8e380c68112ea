//! Editing, merging and generating.

use std::slice;

use kubeconf_core::Result;
use kubeconf_core::bindings::{
    Entries, GenerateSettings, check_unmasked, ensure_absent, ensure_contents, ensure_present,
};
use kubeconf_core::edit::{self, ClusterFields, Edit, MergeOptions, PropertyValue, UserFields};
use kubeconf_core::host::{Access, Cancel, EditOptions, Editor, Host};
use kubeconf_core::loading::Environment;
use kubeconf_core::model::Redact;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::call::{Plain, call, call_plain, call_waiting, plain};
use crate::input::{Decoded, Input, Several, Span, UserPath};
use crate::loading::Rules;

/// Whether this is a dry run, and how long to wait for a lock.
type Writing = (bool, Option<Span>);

fn options((dry_run, timeout): Writing, cancel: Cancel) -> EditOptions {
    let mut options = EditOptions::default().dry_run(dry_run).cancel(cancel);
    options.lock_timeout = timeout.map(|span| span.0);
    options
}

/// One of kubectl's commands: its name, its first argument, and what else it takes.
pub struct Command(Edit);

impl FromPyObject<'_, '_> for Command {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (command, name, rest): (String, Bound<'_, PyAny>, Bound<'_, PyAny>) =
            object.extract()?;
        Ok(Self(match &*command {
            "use-context" => Edit::UseContext(name.extract()?),
            "set-context" => Edit::SetContext(name.extract()?, rest.extract::<Decoded<_>>()?.0),
            "set-cluster" => {
                let fields: ClusterFields = rest.extract::<Decoded<_>>()?.0;
                Edit::SetCluster(name.extract()?, call(object.py(), |_| fields.find_files(false))?)
            }
            "set-credentials" => {
                let fields: UserFields = rest.extract::<Decoded<_>>()?.0;
                let fields = call(object.py(), |_| fields.find_files(false))?;
                Edit::SetCredentials(name.extract()?, fields)
            }
            "rename-context" => Edit::RenameContext(name.extract()?, rest.extract()?),
            "delete-context" => {
                Edit::DeleteContexts { names: name.extract()?, cascade: rest.extract()? }
            }
            "delete-cluster" => Edit::DeleteClusters(name.extract()?),
            "delete-user" => Edit::DeleteUsers(name.extract()?),
            "set" => {
                let value = match rest.cast::<PyBytes>() {
                    Ok(bytes) => PropertyValue::Raw(bytes.as_bytes().into()),
                    Err(_) => PropertyValue::from(&*rest.extract::<String>()?),
                };
                Edit::Set(name.extract()?, value)
            }
            "unset" => Edit::Unset(name.extract()?),
            _ => return Err(PyValueError::new_err("there is no such command")),
        }))
    }
}

#[pyclass(module = "kubeconf._native")]
pub struct Document {
    document: edit::Document,
    /// It holds the file's lock.
    editor: Option<Editor>,
}

#[pymethods]
impl Document {
    #[new]
    fn new(py: Python<'_>, source: Input) -> PyResult<Self> {
        call(py, |_| parse(&source)).map(Self::from)
    }

    #[staticmethod]
    fn open(py: Python<'_>, path: UserPath, writing: Writing, repair: bool) -> PyResult<Self> {
        call_waiting(py, |cancel| {
            let open = if repair { Editor::open_to_repair } else { Editor::open };
            let editor = open(path.0, options(writing, cancel))?;
            Ok(Self { document: editor.document().clone(), editor: Some(editor) })
        })
    }

    fn commit<'py>(
        &mut self,
        py: Python<'py>,
        ownership: Decoded<Access<String, Option<String>>>,
    ) -> Plain<'py> {
        let mut editor =
            self.editor.take().ok_or_else(|| PyValueError::new_err("this edit is over"))?;
        call_plain(py, |_| {
            editor.document_mut().clone_from(&self.document);
            let Access { owner, group, mode } = ownership.0;
            let mode = mode.as_deref().map(str::parse).transpose()?;
            editor.commit_and_set_ownership(&Access { owner, group, mode })
        })
    }

    fn close(&mut self) {
        self.editor = None;
    }

    fn run(&mut self, py: Python<'_>, command: Command) -> PyResult<Vec<String>> {
        call(py, |_| command.0.apply(slice::from_mut(&mut self.document), 0))
    }

    fn rename_cluster(&mut self, py: Python<'_>, old: &str, new: &str) -> PyResult<()> {
        call(py, |_| self.document.rename_cluster(old, new))
    }

    fn rename_user(&mut self, py: Python<'_>, old: &str, new: &str) -> PyResult<()> {
        call(py, |_| self.document.rename_user(old, new))
    }

    fn ensure_contents(&mut self, py: Python<'_>, contents: Input) -> PyResult<()> {
        let file = contents.file().map(|file| Host.absolute(file));
        call(py, |_| {
            contents.parse(|text| ensure_contents(&mut self.document, text, file.as_deref()))
        })
    }

    fn ensure_present(&mut self, py: Python<'_>, entries: Input) -> PyResult<()> {
        call(py, |_| {
            entries.parse(|text| ensure_present(&mut self.document, Entries::parse(text)?))
        })
    }

    fn ensure_absent(&mut self, name: &str) -> Vec<String> {
        ensure_absent(&mut self.document, name)
    }

    /// Gives the warnings, and what a cluster has granted.
    fn generate<'py>(&mut self, py: Python<'py>, options: Input, dry_run: bool) -> Plain<'py> {
        call_plain(py, |stop| {
            let mut settings = options.parse(GenerateSettings::parse)?;
            settings.into = self.document.file().map(Into::into);
            let existing = Some(self.document.config());
            let (options, grant) = settings.request_options(existing, dry_run, stop.cancel())?;
            options.apply_in(&mut self.document, &Host)?;
            Ok((options.all_warnings(), grant))
        })
    }

    fn merge<'py>(
        &mut self,
        py: Python<'py>,
        sources: Several<Input>,
        options: Decoded<MergeOptions>,
    ) -> Plain<'py> {
        call_plain(py, |_| {
            let documents = sources.0.iter().map(|source| {
                let document = parse(source)?;
                // Text may come from a template. A mapping has been checked already.
                if matches!(source, Input::Contents(_)) {
                    check_unmasked(document.config())?;
                }
                Ok(document)
            });
            self.document.merge_in(&documents.collect::<Result<Vec<_>>>()?, &options.0, &Host)
        })
    }

    fn changes<'py>(&self, py: Python<'py>) -> Plain<'py> {
        call_plain(py, |_| Ok(self.document.changes()))
    }

    fn warnings(&self) -> Vec<String> {
        self.document.warnings()
    }

    fn diff(&self, py: Python<'_>) -> PyResult<String> {
        call(py, |_| self.document.diff())
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        call(py, |_| self.document.to_bytes())
    }

    fn to_dict<'py>(&self, py: Python<'py>, raw: bool) -> Plain<'py> {
        let config = self.document.config();
        if raw { plain(py, config) } else { plain(py, &config.clone().redacted()) }
    }
}

impl From<edit::Document> for Document {
    fn from(document: edit::Document) -> Self {
        Self { document, editor: None }
    }
}

fn parse(source: &Input) -> Result<edit::Document> {
    match source.file() {
        Some(file) => edit::Document::parse_file(Host.absolute(file), source.read()?),
        None => source.parse(edit::Document::parse),
    }
}

#[pyfunction]
pub fn edit_files(py: Python<'_>, rules: Rules, command: Command, writing: Writing) -> Plain<'_> {
    plain(py, &call_waiting(py, |cancel| command.0.run(&rules.0, options(writing, cancel)))?)
}
