//! kubectl's merge: for each name, the first file's whole entry wins.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry::{Occupied, Vacant};

use crate::model::{Cluster, Context, User};
use crate::{Kubeconfig, Location};

/// What earlier files hide, in the order of the files.
#[derive(Clone, Default)]
pub(crate) struct Hidden {
    pub clusters: BTreeMap<String, Vec<Cluster>>,
    pub users: BTreeMap<String, Vec<User>>,
    pub contexts: BTreeMap<String, Vec<Context>>,
    pub current_contexts: Vec<Location>,
}

impl Hidden {
    pub(super) fn append(&mut self, later: Self) {
        fn append<T>(own: &mut BTreeMap<String, Vec<T>>, later: BTreeMap<String, Vec<T>>) {
            later.into_iter().for_each(|(name, them)| own.entry(name).or_default().extend(them));
        }
        append(&mut self.clusters, later.clusters);
        append(&mut self.users, later.users);
        append(&mut self.contexts, later.contexts);
        self.current_contexts.extend(later.current_contexts);
    }
}

pub(crate) const CURRENT_CONTEXT: &str = "current-context";

impl Kubeconfig {
    /// Adds the entries of `later`, each context with its own server and credentials.
    ///
    /// An entry whose name is taken by a different one becomes `<name>-<domain>`, as in
    /// [`Document::merge`](crate::Document::merge), which also refreshes renewed credentials. For
    /// kubectl's rule, by which the first file wins, load the files with [`LoadingRules`](crate::LoadingRules).
    ///
    /// ```
    /// use kubeconf_core::Kubeconfig;
    ///
    /// let first = Kubeconfig::parse("users: [{name: ci, user: {token: one}}]")?;
    /// let second = Kubeconfig::parse("{users: [{name: ci}], current-context: prod}")?;
    /// let merged = first.merge(second);
    /// assert_eq!(merged.users["ci"].token.expose(), "one");
    /// assert_eq!(merged.users["ci-2"].token.expose(), "");
    /// assert_eq!(merged.current_context, "prod");
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    #[must_use]
    pub fn merge(mut self, mut later: Self) -> Self {
        super::clashes::rename_clashing(&self, &mut later);
        self.absorb(later, &mut Hidden::default());
        self
    }

    pub(crate) fn absorb(&mut self, later: Self, hidden: &mut Hidden) {
        absorb_entries(&mut self.clusters, later.clusters, &mut hidden.clusters);
        absorb_entries(&mut self.users, later.users, &mut hidden.users);
        absorb_entries(&mut self.contexts, later.contexts, &mut hidden.contexts);
        absorb(&mut self.extensions, later.extensions, |_, _| ());
        absorb(&mut self.preferences.extensions, later.preferences.extensions, |_, _| ());
        self.unknown_fields.merge(later.unknown_fields);
        self.preferences.unknown_fields.merge(later.preferences.unknown_fields);
        self.preferences.colors |= later.preferences.colors;
        if self.current_context.is_empty() {
            self.current_context = later.current_context;
            self.origin = later.origin;
        } else if !later.current_context.is_empty() {
            hidden.current_contexts.push(later.origin.location_of(CURRENT_CONTEXT));
        }
    }
}

fn absorb_entries<T>(
    entries: &mut BTreeMap<String, T>,
    later: BTreeMap<String, T>,
    hidden: &mut BTreeMap<String, Vec<T>>,
) {
    absorb(entries, later, |name, entry| hidden.entry(name.into()).or_default().push(entry));
}

fn absorb<T>(
    entries: &mut BTreeMap<String, T>,
    later: BTreeMap<String, T>,
    mut lost: impl FnMut(&str, T),
) {
    if entries.is_empty() {
        *entries = later;
        return;
    }
    for (name, entry) in later {
        match entries.entry(name) {
            Vacant(slot) => drop(slot.insert(entry)),
            Occupied(taken) => lost(taken.key(), entry),
        }
    }
}
