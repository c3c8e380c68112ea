//! Which services a cluster runs, and the mistakes that would leave it with none.

use std::collections::{HashMap, HashSet};

use crate::fleet::inventory::checker::Checker;
use crate::fleet::inventory::schema::{Cluster, Document, Text};
use crate::{Fault, text};

/// Comparing names is slow, so no more clusters than this are held against every cluster group.
const MOST_COMPARED: usize = 100;

pub(crate) fn group_of<'a>(name: &'a Text, cluster: &'a Cluster) -> &'a str {
    cluster.group.as_ref().unwrap_or(name)
}

/// The keys of `services` that name one cluster and no cluster group, each with that cluster's group.
pub(crate) fn cluster_keys(document: &Document) -> HashMap<&str, &str> {
    let groups = used_groups(document);
    let defined: HashSet<_> = document.services.keys().map(|key| key.as_str()).collect();
    let mut keys = HashMap::new();
    for (name, cluster) in &document.clusters {
        if defined.contains(name.as_str()) && !groups.contains(name.as_str()) {
            keys.insert(name.as_str(), group_of(name, cluster));
        }
    }
    keys
}

fn used_groups(document: &Document) -> HashSet<&str> {
    document.clusters.iter().map(|(name, cluster)| group_of(name, cluster)).collect()
}

/// A mistyped cluster group would make orphans of a cluster's files, and so stop their renewal.
pub(crate) fn check(document: &Document, check: &mut Checker<'_>) {
    let known = || document.services.keys().map(|group| group.as_str());
    let defined: HashSet<_> = known().collect();
    let mut used = used_groups(document);
    used.extend(cluster_keys(document).into_keys());
    let unused = document.services.iter().filter(|(group, services)| {
        !used.contains(group.as_str()) && services.values().any(|service| !service.is_absent())
    });
    let unused: Vec<_> = unused.map(|(group, _)| group.as_str()).collect();

    let clusters = document.clusters.iter();
    let without = clusters.filter(|(name, cluster)| !defined.contains(group_of(name, cluster)));
    for (number, (name, cluster)) in without.enumerate() {
        let group = cluster.group.as_ref().unwrap_or(name);
        // A cluster that names no group may well be called like one, as main-2 is.
        let compares = number < MOST_COMPARED && (cluster.group.is_some() || !unused.is_empty());
        let similar = compares.then(|| text::nearest(group, known())).flatten();
        let cause = format!(
            "`services` has no group {:?}, so the cluster {:?} gets none of its services",
            group.value, name.value
        );
        let if_meant = format!("if it runs none, add `{}: {{}}` to `services`", group.value);
        let remedy = match (similar, unused.first()) {
            (Some(similar), _) => format!("did you mean {similar:?}? Or, {if_meant}"),
            (None, Some(unused)) => {
                format!(
                    "no cluster has the group {unused:?}, so set its `group` to that or, {if_meant}"
                )
            }
            (None, None) => {
                let has_own = defined.contains(name.as_str());
                let is_odd = cluster.group.is_some() && !defined.is_empty() && !has_own;
                check.warnings.extend(is_odd.then_some(cause));
                continue;
            }
        };
        check.faults.push(Fault::invalid(cause).about(group.position()).remedy(remedy));
    }
    let warning =
        |group| format!("no cluster has the group {group:?}, so its services get no files");
    check.warnings.extend(unused.into_iter().map(warning));
}
