//! Editing, merging and generating.

use std::path::PathBuf;
use std::{process, slice};

use kubeconf_core::edit::{self, Edit, Entries, MergeOptions};
use kubeconf_core::host::{EditOptions, Editor, Host, Ownership};
use kubeconf_core::model::Redact;
use kubeconf_core::{Kubeconfig, Result, generate as generating};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::call::{Plain, call, call_plain, call_waiting, plain};
use crate::input::{Decoded, Input, Span};
use crate::loading::Rules;

/// Whether this is a dry run, and how long to wait for a lock.
type Writing = (bool, Option<Span>);

fn options((dry_run, timeout): Writing) -> EditOptions {
    EditOptions { dry_run, lock_timeout: timeout.map(|span| span.0) }
}

/// One of kubectl's commands: its name, the entry's name, and what else it takes.
pub struct Command(Edit);

impl FromPyObject<'_, '_> for Command {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (command, name, rest): (String, Bound<'_, PyAny>, Bound<'_, PyAny>) =
            object.extract()?;
        Ok(Self(match &*command {
            "use-context" => Edit::UseContext(name.extract()?),
            "set-context" => Edit::SetContext(name.extract()?, rest.extract::<Decoded<_>>()?.0),
            "set-cluster" => Edit::SetCluster(name.extract()?, rest.extract::<Decoded<_>>()?.0),
            "set-credentials" => {
                Edit::SetCredentials(name.extract()?, rest.extract::<Decoded<_>>()?.0)
            }
            "rename-context" => Edit::RenameContext(name.extract()?, rest.extract()?),
            "delete-context" => {
                Edit::DeleteContext { name: name.extract()?, cascade: rest.extract()? }
            }
            _ => return Err(PyValueError::new_err("there is no such command")),
        }))
    }
}

#[pyclass(module = "kubeconf._native")]
pub struct Document {
    document: edit::Document,
    /// The file's lock, and the process that took it.
    editor: Option<(Editor, u32)>,
}

#[pymethods]
impl Document {
    #[new]
    fn new(py: Python<'_>, source: Input) -> PyResult<Self> {
        call(py, |_| parse(&source)).map(Self::from)
    }

    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf, writing: Writing) -> PyResult<Self> {
        call_waiting(py, || {
            let editor = Editor::open(path, options(writing))?;
            Ok(Self { document: editor.document().clone(), editor: Some((editor, process::id())) })
        })
    }

    fn commit<'py>(&mut self, py: Python<'py>, ownership: Decoded<Ownership>) -> Plain<'py> {
        let mut editor = self.take_editor().ok_or_else(|| {
            PyValueError::new_err("only the process that began an edit can finish it")
        })?;
        call_plain(py, |_| {
            editor.document_mut().clone_from(&self.document);
            editor.commit_with(&ownership.0)
        })
    }

    fn close(&mut self) {
        self.take_editor();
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

    fn delete_cluster(&mut self, py: Python<'_>, name: &str) -> PyResult<()> {
        call(py, |_| self.document.remove_cluster(name))
    }

    fn delete_user(&mut self, py: Python<'_>, name: &str) -> PyResult<()> {
        call(py, |_| self.document.remove_user(name))
    }

    fn ensure_contents(&mut self, py: Python<'_>, contents: Input) -> PyResult<()> {
        let config = call(py, |_| match &contents {
            Input::Mapping(values) => values.kubeconfig(),
            _ => contents.parse(Kubeconfig::parse),
        })?;
        call(py, |_| self.document.ensure_contents(config))
    }

    fn ensure_present(&mut self, py: Python<'_>, entries: Decoded<Entries>) -> PyResult<()> {
        call(py, |_| self.document.ensure_present(entries.0))
    }

    fn ensure_absent(&mut self, name: &str) -> Vec<String> {
        self.document.ensure_absent(name)
    }

    fn generate(&mut self, py: Python<'_>, options: Input) -> PyResult<()> {
        call(py, |_| options.parse(generating::Options::parse)?.apply_in(&mut self.document, &Host))
    }

    fn merge<'py>(
        &mut self,
        py: Python<'py>,
        sources: Vec<Input>,
        options: Decoded<MergeOptions>,
    ) -> Plain<'py> {
        call_plain(py, |_| {
            self.document.merge(&sources.iter().map(parse).collect::<Result<Vec<_>>>()?, &options.0)
        })
    }

    fn changes<'py>(&self, py: Python<'py>) -> Plain<'py> {
        call_plain(py, |_| Ok(self.document.changes()))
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

impl Document {
    /// The child of a fork must leave its parent's lock in place.
    fn take_editor(&mut self) -> Option<Editor> {
        let (editor, process) = self.editor.take()?;
        if process == process::id() {
            return Some(editor);
        }
        std::mem::forget(editor);
        None
    }
}

impl Drop for Document {
    fn drop(&mut self) {
        self.close();
    }
}

impl From<edit::Document> for Document {
    fn from(document: edit::Document) -> Self {
        Self { document, editor: None }
    }
}

fn parse(source: &Input) -> Result<edit::Document> {
    use kubeconf_core::loading::Environment;
    match source.file() {
        Some(file) => edit::Document::parse_file(Host.absolute(file), source.read()?),
        None => source.parse(edit::Document::parse),
    }
}

#[pyfunction]
pub fn edit_files(py: Python<'_>, rules: Rules, command: Command, writing: Writing) -> Plain<'_> {
    plain(py, &call_waiting(py, || command.0.run(&rules.0, options(writing)))?)
}
