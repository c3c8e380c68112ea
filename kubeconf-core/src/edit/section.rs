//! What clusters, users and contexts have in common, and the paths in them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf, is_separator};

use serde::Serialize;
use serde_json::{Value, json};

use crate::Kubeconfig;
use crate::model::{Cluster, Context, Entry, Origin, User, is_rooted_elsewhere};

/// What a [`Change`](super::Change) or a [`Rename`](super::Rename) is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// A cluster.
    Cluster,
    /// A user.
    User,
    /// A context.
    Context,
    /// The current context, and the other top-level fields.
    Config,
    /// The file's owner, group and mode.
    File,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

pub(crate) trait Section: Entry + Default + 'static {
    const ENTRY_KIND: Kind;

    fn of(config: &Kubeconfig) -> &BTreeMap<String, Self>;
    fn of_mut(config: &mut Kubeconfig) -> &mut BTreeMap<String, Self>;

    /// The field in which `context` names an entry of this kind.
    fn reference(_context: &mut Context) -> Option<&mut String> {
        None
    }

    /// The entry as an item of its list.
    fn item(&self, name: &str) -> Value {
        json!({"name": name, Self::KIND: self})
    }

    /// Whether the entry was read from another file than that of `home`.
    fn is_foreign_to(&self, home: &Origin) -> bool {
        self.origin().file.is_some() && self.origin().file != home.file
    }

    /// The entry for the file of `to`, where its relative paths mean what they did in its own file.
    /// One that was made in memory counts as written at `from`.
    fn relocated(&self, from: &Origin, to: &Origin) -> Self {
        let from = if self.origin().file.is_some() { self.origin() } else { from };
        let mut entry = self.clone();
        entry.origin_mut().file.clone_from(&to.file);
        let relocate = |path: &mut String| {
            if !path.is_empty()
                && !is_rooted_elsewhere(path)
                && from.resolve_path(path) != to.resolve_path(path)
            {
                *path = shorten(&from.resolve_path(path), to);
            }
        };
        let (files, command) = entry.paths();
        files.into_iter().for_each(relocate);
        if let Some(command) = command {
            relocate(command);
            keep_a_path(command);
        }
        entry
    }
}

impl Section for Cluster {
    const ENTRY_KIND: Kind = Kind::Cluster;

    fn of(config: &Kubeconfig) -> &BTreeMap<String, Self> {
        &config.clusters
    }

    fn of_mut(config: &mut Kubeconfig) -> &mut BTreeMap<String, Self> {
        &mut config.clusters
    }

    fn reference(context: &mut Context) -> Option<&mut String> {
        Some(&mut context.cluster)
    }
}

impl Section for User {
    const ENTRY_KIND: Kind = Kind::User;

    fn of(config: &Kubeconfig) -> &BTreeMap<String, Self> {
        &config.users
    }

    fn of_mut(config: &mut Kubeconfig) -> &mut BTreeMap<String, Self> {
        &mut config.users
    }

    fn reference(context: &mut Context) -> Option<&mut String> {
        Some(&mut context.user)
    }
}

impl Section for Context {
    const ENTRY_KIND: Kind = Kind::Context;

    fn of(config: &Kubeconfig) -> &BTreeMap<String, Self> {
        &config.contexts
    }

    fn of_mut(config: &mut Kubeconfig) -> &mut BTreeMap<String, Self> {
        &mut config.contexts
    }
}

pub(super) fn has_backsteps(path: &Path) -> bool {
    path.components().any(|part| part == Component::ParentDir)
}

/// As in kubectl, each `..` undoes the name before it, so that the path needs no folder that may go.
pub(crate) fn without_backsteps(path: &Path) -> PathBuf {
    if has_backsteps(path) { path_clean::clean(path) } else { path.into() }
}

/// As kubectl writes `path` in the file of `origin`: relative if it is under that file's folder.
pub(super) fn shorten(path: &Path, origin: &Origin) -> String {
    let folder = origin.file().and_then(Path::parent).map(path_clean::clean);
    let cleaned = path_clean::clean(path);
    let inside = folder.and_then(|folder| cleaned.strip_prefix(folder).ok());
    inside.filter(|inside| *inside != "").unwrap_or(path).to_string_lossy().into()
}

/// A command without a separator would be looked up in `PATH`. On Windows, kubectl counts only `\`.
pub(super) fn keep_a_path(command: &mut String) {
    if !command.contains(is_separator) {
        *command = format!(".{MAIN_SEPARATOR}{command}");
    }
}
