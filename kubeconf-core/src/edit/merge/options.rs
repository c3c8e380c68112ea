//! What the caller asks of a merge.

use serde::Deserialize;

/// How [`Document::merge`](crate::edit::Document::merge) treats a cluster or a name that the target has already.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct MergeOptions {
    /// Also replace the CA of the target's entry for a source's server, and that cluster's user of
    /// the source's name. With [`name`](Self::name), replace whatever has that name.
    pub overwrite: bool,
    /// The domain in new names, in place of the host of the entry's server.
    pub domain: Option<String>,
    /// Import the sources' one context, with its cluster and user, under this name.
    pub name: Option<String>,
    /// The real address of the sources' one cluster.
    pub server: Option<String>,
    /// Whether the sources may name local files and plugins. By default, those that come from a
    /// file may, and those from memory may not.
    pub trusted: Option<bool>,
}
