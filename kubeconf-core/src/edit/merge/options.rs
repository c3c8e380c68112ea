//! What the caller asks of a merge.

use serde::Deserialize;

use crate::model::builders;

/// How [`Document::merge`](crate::edit::Document::merge) treats a cluster or a name that the target has already.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct MergeOptions {
    /// Also replace the CA of the target's entry for a source's server, and that cluster's user of
    /// the source's name. With `name`, replace whatever has that name.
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

impl MergeOptions {
    builders! { options:
        /// Says whether to replace what is not provably renewed.
        overwrite(overwrite: bool) { options.overwrite = overwrite }
        /// Sets the domain in new names.
        domain(domain: impl Into<String>) { options.domain = Some(domain.into()) }
        /// Imports the sources' one context under this name.
        name(name: impl Into<String>) { options.name = Some(name.into()) }
        /// Sets the real address of the sources' one cluster.
        server(url: impl Into<String>) { options.server = Some(url.into()) }
        /// Says whether the sources may name local files and plugins.
        trusted(trusted: bool) { options.trusted = Some(trusted) }
    }
}
