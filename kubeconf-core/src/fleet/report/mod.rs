//! What a run answers.

pub(super) mod by_cause;
pub(super) mod difference;
pub(super) mod reason;

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use super::FieldChange;
use crate::Fault;

/// One of the reasons for a change, in words that other files' changes can share.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Cause {
    pub text: String,
    /// The kubeconfig's field that it is about, if any.
    pub field: Option<String>,
}

/// What would make an output folder match an inventory. It holds no secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// In the order in which they are made.
    pub changes: Vec<Change>,
    /// Files that this inventory wrote and no longer asks for.
    #[serde(serialize_with = "lossy_paths")]
    pub orphans: Vec<PathBuf>,
    /// The changes that `apply` signs in with before it makes them, one line each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
    /// What the operator should know, one sentence each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// What `apply` is already known to refuse, though it does the rest. After a run these are in
    /// [`Report::failures`] instead.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Fault>,
    /// How many of the inventory's files are right as they are.
    #[serde(skip)]
    pub unchanged: usize,
}

/// What `apply` did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The part of the plan that was carried out.
    #[serde(flatten)]
    pub done: Plan,
    /// Why certificates were not issued, changes not made or orphans not pruned. The files concerned
    /// are as they were.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Fault>,
}

/// A report has a plan's form, with the run's failures as the plan's.
impl From<Report> for Plan {
    fn from(report: Report) -> Self {
        Self { failures: report.failures, ..report.done }
    }
}

/// A change to one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What happens to it.
    pub action: Action,
    /// The file.
    #[serde(serialize_with = "lossy_path")]
    pub path: PathBuf,
    /// Why.
    pub reason: String,
    /// For a kubeconfig that exists, the fields that get other values.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<FieldChange>,
    /// For a kubeconfig, if [`Options::diff`](super::Options::diff) is set: a unified diff with the secrets masked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(skip)]
    pub(super) causes: Vec<Cause>,
    #[serde(skip)]
    pub(super) is_kubeconfig: bool,
}

/// What happens to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// It does not exist yet.
    Create,
    /// It gets other contents, or another mode or owner.
    Update,
    /// A certificate or key is replaced by a new one.
    Renew,
    /// It is removed.
    Delete,
}

impl Action {
    /// The name that JSON has for it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Renew => "renew",
            Self::Delete => "delete",
        }
    }
}

// JSON has no way to write a path that is not UTF-8.
pub(super) fn lossy_path<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&path.to_string_lossy())
}

fn lossy_paths<S: Serializer>(paths: &[PathBuf], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}
