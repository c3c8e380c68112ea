//! A view of several files that is fit to be saved, since each context keeps its own entries.
//!
//! `KUBECONFIG=a:b kubectl config view --flatten` is the best-known way to join files. The result no
//! longer shows which file an entry came from, so a mismatch in it could never be noticed again.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use crate::Kubeconfig;
use crate::loading::Loaded;
use crate::loading::sources::free_names::{FreeNames, host, qualified};
use crate::loading::sources::mismatch::Mismatches;
use crate::model::{Cluster, Context, Entry, User};

impl Loaded {
    /// Adds to `view` each hidden cluster or user that one of its contexts needs, under the name that
    /// a merge would give it. `with_contexts` also adds the hidden contexts that need one, or
    /// lead to another cluster.
    pub(super) fn restore_hidden(&self, view: &mut Kubeconfig, with_contexts: bool) {
        let has_contexts = with_contexts && !self.hidden.contexts.is_empty();
        if !has_contexts && !view.contexts.values().any(|context| self.may_mismatch(context)) {
            return;
        }
        let referred = self.config.contexts.values().chain(self.hidden.contexts.values().flatten());
        let (clusters, users) = referred.map(|context| (&*context.cluster, &*context.user)).unzip();
        let mut clusters = Restored::new(&mut view.clusters, clusters);
        let mut users = Restored::new(&mut view.users, users);
        let domain_of = |context| self.meant_by::<Cluster>(context).and_then(host);
        let mut point_at =
            |context: &mut Context, cluster: Option<&Cluster>, user: Option<&User>, domain| {
                clusters.point_at(&mut context.cluster, cluster, &domain);
                users.point_at(&mut context.user, user, &domain);
            };

        let mismatches = Mismatches::new(self);
        for (name, shown) in &mut view.contexts {
            let context = &self.config.contexts[name];
            let (cluster, user) = (mismatches.to_save(context), mismatches.to_save(context));
            point_at(shown, cluster, user, domain_of(context));
        }

        let mut free_names = FreeNames::default();
        for (name, contexts) in self.hidden.contexts.iter().filter(|_| with_contexts) {
            for context in contexts {
                let needs_hidden = mismatches.to_save::<Cluster>(context).is_some()
                    || mismatches.to_save::<User>(context).is_some();
                let leads_elsewhere = self.meant_by::<Cluster>(context).is_some()
                    && !self.share_server(context, &self.config.contexts[name]);
                if !(needs_hidden || leads_elsewhere) {
                    continue;
                }
                let (mut shown, domain) = (context.clone(), domain_of(context));
                let given = qualified(name, domain.as_deref());
                point_at(&mut shown, self.hidden_from(context), self.hidden_from(context), domain);
                let free = free_names.first(&given, |name| view.contexts.contains_key(name));
                view.contexts.insert(free, shown);
            }
        }
    }
}

/// A view's clusters or users, and the hidden ones that have been added to them.
struct Restored<'a, T> {
    entries: &'a mut BTreeMap<String, T>,
    /// The names that contexts use. A new entry must not take one, even if nothing defines it.
    referred: HashSet<&'a str>,
    /// The new names, by file and old name.
    added: HashMap<(Option<Box<Path>>, String), String>,
    free_names: FreeNames,
}

impl<'a, T: Entry> Restored<'a, T> {
    fn new(entries: &'a mut BTreeMap<String, T>, referred: HashSet<&'a str>) -> Self {
        Self { entries, referred, added: HashMap::new(), free_names: FreeNames::default() }
    }

    /// Points a context's `reference` at its `own` entry, if it has a hidden one.
    fn point_at(&mut self, reference: &mut String, own: Option<&T>, domain: &Option<String>) {
        let Some(own) = own else { return };
        let key = (own.origin().file().map(Into::into), reference.clone());
        let name = self.added.entry(key).or_insert_with(|| {
            let is_taken =
                |name: &str| self.entries.contains_key(name) || self.referred.contains(name);
            let name = self.free_names.first(&qualified(reference, domain.as_deref()), is_taken);
            // As written, a relative path could mean the file of the entry that hid this one.
            self.entries.insert(name.clone(), own.located(own.origin()));
            name
        });
        reference.clone_from(name);
    }
}
