//! Keeping secrets out of files that every account can read.

use std::collections::BTreeMap;
use std::path::Path;

use super::file::Opened;
use crate::edit::Document;
use crate::host::system;
use crate::model::access::{PRIVACY, how_to_forbid};
use crate::model::find_secrets;
use crate::text::yaml::{Dialect, Tree};
use crate::{Fault, Result};

/// A secret is about to be written to a world-readable file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exposure {
    /// The file has none yet, so it becomes private first.
    First,
    /// The file has others, so its mode is taken to be somebody's choice.
    Further,
}

impl Exposure {
    /// What writing `document` over `file` would expose. A dry run has no `contents` to search.
    pub fn of(file: &Opened, document: &Document, contents: Option<&[u8]>) -> Option<Self> {
        is_exposed(file).then_some(())?;
        let (old, new) = (document.original(), document.config());
        let users: Vec<_> = changed(&old.users, &new.users).collect();
        let clusters: Vec<_> = changed(&old.clusters, &new.clusters).collect();
        let is_added = users.iter().any(|user| find_secrets::in_user(user).is_some())
            || clusters.iter().any(|cluster| find_secrets::in_cluster(cluster).is_some());
        if find_secrets::in_config(old) {
            return is_added.then_some(Self::Further);
        }
        // A merged entry may bring one in a comment, an extension or an unknown field.
        let in_text = |text: Option<&[u8]>| text.and_then(find_secrets::in_text).is_some();
        let has_entries = !users.is_empty() || !clusters.is_empty();
        (is_added || (has_entries && in_text(contents) && !in_text(file.old())))
            .then_some(Self::First)
    }

    pub fn warning(self, file: impl std::fmt::Display, is_dry_run: bool) -> String {
        let is = if is_dry_run { "would be" } else { "is now" };
        match self {
            Self::First => {
                let (what, private) = PRIVACY;
                format!(
                    "{file} was world-readable; its {what} {is} {private}, since it gets its first secret"
                )
            }
            Self::Further => format!(
                "{file} is world-readable, so every account can read its secrets; {}",
                how_to_forbid('r')
            ),
        }
    }
}

fn changed<'a, T: PartialEq>(
    old: &'a BTreeMap<String, T>,
    new: &'a BTreeMap<String, T>,
) -> impl Iterator<Item = &'a T> {
    new.iter().filter(|(name, entry)| old.get(*name) != Some(entry)).map(|(_, entry)| entry)
}

pub(super) fn is_exposed(file: &Opened) -> bool {
    system::mode(&file.real).as_ref().is_some_and(is_world_readable)
}

fn is_world_readable(mode: &u32) -> bool {
    mode & 0o004 != 0
}

/// To be called before a result is printed. If that has a secret and standard output is an empty,
/// world-readable file, the file becomes private. Gives what to tell the user.
pub fn protect_standard_output(has_secret: impl FnOnce() -> bool) -> Result<Option<String>> {
    let [Some(file), errors] = system::standard_files() else { return Ok(None) };
    if system::mode_of(&file).filter(is_world_readable).is_none() || !has_secret() {
        return Ok(None);
    }
    let is_empty = file.metadata().is_ok_and(|metadata| metadata.len() == 0);
    let exposure = if is_empty { Exposure::First } else { Exposure::Further };
    if exposure == Exposure::First {
        system::make_private(&file).map_err(|error| {
            Fault::io("set the mode of", Path::new("standard output"), &error)
                .remedy("it is world-readable and would hold a secret; print to a file of your own")
        })?;
    }
    // After `> file 2>&1` the message would spoil the result.
    let identity = |file| system::identity_of(file).ok();
    let is_shared = errors.as_ref().is_some_and(|errors| identity(errors) == identity(&file));
    let is_told = !is_shared || exposure == Exposure::Further;
    Ok(is_told.then(|| exposure.warning("the file on standard output", false)))
}

/// Whether `text`, which is a target's settings or other text but no kubeconfig, has a secret.
pub fn holds_secret(text: &str) -> bool {
    let as_entries = || {
        let fields = Tree::parse(text, Dialect::Kubectl).ok()?;
        let cluster = fields.root().decode().ok()?.lenient().ok()?;
        let user = fields.root().decode().ok()?.lenient().ok()?;
        find_secrets::in_cluster(&cluster).or(find_secrets::in_user(&user))
    };
    find_secrets::in_text(text.as_bytes()).is_some() || as_entries().is_some()
}
