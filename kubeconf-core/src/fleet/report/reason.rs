//! Why one file changes.

use std::path::Path;

use super::Cause;
use super::difference::FieldChange;
use crate::fleet::output_folder::layout;
use crate::fleet::{Action, Change};

/// Everything that a plan says about a change. It is empty for a file that can stay.
#[derive(Clone, Default)]
pub(crate) struct Reason {
    text: String,
    causes: Vec<Cause>,
    fields: Vec<FieldChange>,
    pub diff: Option<String>,
}

impl Reason {
    pub fn of(causes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut reason = Self::default();
        causes.into_iter().for_each(|cause| reason.add(cause));
        reason
    }

    pub fn is_empty(&self) -> bool {
        self.causes.is_empty()
    }

    pub fn add(&mut self, cause: impl Into<String>) {
        let text = cause.into();
        self.push(&text.clone(), Cause { text, field: None });
    }

    /// Adds a cause whose `text` differs from file to file, so that it is grouped by its `summary`.
    pub fn add_detailed(&mut self, text: &str, summary: String) {
        self.push(text, Cause { text: summary, field: None });
    }

    /// Adds a changed field. One that another cause `is_explained` by gets no words of its own.
    pub fn add_field(&mut self, change: FieldChange, is_explained: bool) {
        if !is_explained {
            let text = change.to_string();
            self.push(&text.clone(), Cause { text, field: Some(change.field.clone()) });
        }
        self.fields.push(change);
    }

    /// The changed fields that no other cause explains.
    pub fn changed_fields(&self) -> impl Iterator<Item = &str> {
        self.causes.iter().filter_map(|cause| cause.field.as_deref())
    }

    fn push(&mut self, text: &str, cause: Cause) {
        self.text.extend([if self.is_empty() { "" } else { ", and " }, text]);
        self.causes.push(cause);
    }

    pub fn into_change(self, action: Action, folder: &Path, file: &str) -> Change {
        let Self { text: reason, causes, fields, diff } = self;
        let is_kubeconfig = layout::is_kubeconfig(file);
        Change { action, path: folder.join(file), reason, fields, diff, causes, is_kubeconfig }
    }
}
