//! What a run is asked for.

use std::collections::HashSet;

use serde::Deserialize;

use super::inventory::Identity;

/// The settings of `plan` and `apply`.
///
/// ```
/// let options = kubeconf_core::fleet::Options::default().prune(true).rotate_key(["shop"]);
/// assert!(options.prune && !options.adopt);
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Options {
    /// Ignores the owners and Unix groups that the inventory names: new files are the caller's.
    pub no_owner: bool,
    /// Deletes the files that have left the inventory.
    pub prune: bool,
    /// How many kubeconfigs pruning may delete. Without this it refuses to delete all of an
    /// inventory's, or more than four that are also more than a third of them.
    pub max_delete: Option<usize>,
    /// Takes over files that this inventory did not write, keeping valid certificates.
    pub adopt: bool,
    /// Gives every certificate a new key.
    pub rotate_keys: bool,
    /// Gives new keys to these users, each named as in its certificate.
    pub rotate_key: Vec<String>,
    /// Makes changes of server, CA, proxy or issuer without first signing in with them.
    pub offline: bool,
    /// Fills in [`Change::diff`](super::Change::diff).
    pub diff: bool,
}

impl Options {
    /// Sets [`no_owner`](#structfield.no_owner).
    #[must_use]
    pub fn no_owner(self, no_owner: bool) -> Self {
        Self { no_owner, ..self }
    }

    /// Sets [`prune`](#structfield.prune).
    #[must_use]
    pub fn prune(self, prune: bool) -> Self {
        Self { prune, ..self }
    }

    /// Sets [`max_delete`](#structfield.max_delete).
    #[must_use]
    pub fn max_delete(self, count: usize) -> Self {
        Self { max_delete: Some(count), ..self }
    }

    /// Sets [`adopt`](#structfield.adopt).
    #[must_use]
    pub fn adopt(self, adopt: bool) -> Self {
        Self { adopt, ..self }
    }

    /// Sets [`rotate_keys`](#structfield.rotate_keys).
    #[must_use]
    pub fn rotate_keys(self, rotate_keys: bool) -> Self {
        Self { rotate_keys, ..self }
    }

    /// Sets [`rotate_key`](#structfield.rotate_key).
    #[must_use]
    pub fn rotate_key(self, users: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { rotate_key: users.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets [`offline`](#structfield.offline).
    #[must_use]
    pub fn offline(self, offline: bool) -> Self {
        Self { offline, ..self }
    }

    /// Sets [`diff`](#structfield.diff).
    #[must_use]
    pub fn diff(self, diff: bool) -> Self {
        Self { diff, ..self }
    }

    /// Tells whether a new key or token is asked for an identity.
    pub(crate) fn rotates(&self) -> impl Fn(&Identity) -> bool {
        let named: HashSet<_> = self.rotate_key.iter().map(String::as_str).collect();
        move |identity| self.rotate_keys || identity.names().any(|name| named.contains(name))
    }
}
