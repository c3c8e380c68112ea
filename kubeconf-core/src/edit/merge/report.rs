//! What a merge tells its caller.

use serde::Serialize;

use crate::edit::Kind;

/// What a merge did besides copying entries.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Merged {
    /// The entries that have another name in the target than in their source.
    pub renames: Vec<Rename>,
    /// What may not be as the user expects.
    pub warnings: Vec<String>,
}

/// An entry that has another name in the target than in its source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Rename {
    /// Whether it is a cluster, a user or a context.
    pub kind: Kind,
    /// Its name in the source.
    pub from: String,
    /// Its name in the target.
    pub to: String,
    /// The source's file, `standard input` or `memory`.
    pub source: String,
    /// False if the target had the entry already, under that name.
    #[serde(rename = "new")]
    pub is_new: bool,
}
