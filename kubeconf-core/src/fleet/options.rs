//! What a run is asked for.

use serde::Deserialize;

/// The settings of `plan` and `apply`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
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
