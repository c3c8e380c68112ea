//! New names for the entries of one configuration that another would hide.

use std::collections::{BTreeMap, HashMap};

use super::free_names::{FreeNames, host, qualified};
use crate::Kubeconfig;
use crate::model::Entry;

/// By an entry's name, the domain of its cluster or the name that it has got.
type ByName = HashMap<String, String>;

/// Renames each entry of `later` whose name means something else in `earlier`. References follow.
pub(super) fn rename_clashing(earlier: &Kubeconfig, later: &mut Kubeconfig) {
    let mut cluster_domains = ByName::new();
    for (name, cluster) in &later.clusters {
        cluster_domains.extend(host(cluster).map(|domain| (name.clone(), domain)));
    }
    let (mut user_domains, mut context_domains) = (ByName::new(), ByName::new());
    for (name, context) in &later.contexts {
        if let Some(domain) = cluster_domains.get(&context.cluster) {
            user_domains.entry(context.user.clone()).or_insert_with(|| domain.clone());
            context_domains.insert(name.clone(), domain.clone());
        }
    }

    let clusters = rename(&earlier.clusters, &mut later.clusters, &cluster_domains);
    let users = rename(&earlier.users, &mut later.users, &user_domains);
    for context in later.contexts.values_mut() {
        follow(&mut context.cluster, &clusters);
        follow(&mut context.user, &users);
    }
    let contexts = rename(&earlier.contexts, &mut later.contexts, &context_domains);
    follow(&mut later.current_context, &contexts);
}

fn rename<T: Entry>(
    earlier: &BTreeMap<String, T>,
    later: &mut BTreeMap<String, T>,
    domains: &ByName,
) -> ByName {
    let (mut new_names, mut free_names) = (ByName::new(), FreeNames::default());
    for (name, entry) in later.clone() {
        let meaning = entry.located(entry.origin());
        let means_another = |name: &str| {
            earlier.get(name).is_some_and(|other| other.located(other.origin()) != meaning)
        };
        if means_another(&name) {
            let wanted = qualified(&name, domains.get(&name).map(String::as_str));
            let is_taken = |name: &str| means_another(name) || later.contains_key(name);
            let new_name = free_names.first(&wanted, is_taken);
            later.remove(&name);
            later.insert(new_name.clone(), entry);
            new_names.insert(name, new_name);
        }
    }
    new_names
}

fn follow(reference: &mut String, new_names: &ByName) {
    if let Some(new_name) = new_names.get(reference) {
        reference.clone_from(new_name);
    }
}
