//! The CA that a cluster without `ca` takes from the kubeconfig of its issuer.

use std::collections::HashMap;
use std::path::Path;

use super::trusted::{Trusted, server_of};
use crate::fleet::inventory::Cluster;
use crate::fleet::{Inventory, Observed};
use crate::{Kubeconfig, model};

/// The issuer's kubeconfig and context, if they may tell a cluster without `ca` what to trust, or
/// show whose tokens it gets.
pub(super) fn of_cluster<'a>(
    inventory: &'a Inventory,
    cluster: &Cluster,
) -> Option<(&'a Path, Option<&'a String>)> {
    let issuer = &inventory.issuers[cluster.issuer.filter(|_| cluster.has_files)?];
    issuer.kubeconfig().filter(|_| cluster.ca.is_none() || issuer.csr_api().is_none())
}

/// The kubeconfigs of issuers that the planner would like to have read.
pub(crate) fn issuer_kubeconfigs(inventory: &Inventory) -> impl Iterator<Item = &Path> {
    inventory.clusters.iter().filter_map(|cluster| Some(of_cluster(inventory, cluster)?.0))
}

/// The cluster entry that each cluster's issuer connects to, by the cluster's index.
pub(super) fn entries(
    inventory: &Inventory,
    observed: &Observed,
) -> HashMap<usize, model::Cluster> {
    let mut parsed = HashMap::new();
    let entries = inventory.clusters.iter().enumerate().filter_map(|(index, cluster)| {
        let (kubeconfig, context) = of_cluster(inventory, cluster)?;
        let parse = || observed.kubeconfig_at(kubeconfig);
        let config = parsed.entry(kubeconfig).or_insert_with(parse).as_ref()?;
        Some((index, entry_of(config, context)?.clone()))
    });
    entries.collect()
}

/// The cluster entry of `context`, or of the current one.
pub(super) fn entry_of<'a>(
    config: &'a Kubeconfig,
    context: Option<&String>,
) -> Option<&'a model::Cluster> {
    let context = context.filter(|name| !name.is_empty()).unwrap_or(&config.current_context);
    config.clusters.get(&config.contexts.get(context)?.cluster)
}

pub(super) fn trusted(
    entry: Option<&model::Cluster>,
    cluster: &Cluster,
    observed: &Observed,
) -> Trusted {
    if entry.is_some_and(|entry| server_of(entry) != server_of(&cluster.entry)) {
        return Trusted::default();
    }
    match entry.and_then(|entry| Trusted::of_entry(entry, observed)) {
        // The issuer's files may be closed to those who use the kubeconfigs, so the CA is copied.
        Some(trusted) => Trusted::new(None, trusted.plain_pem()),
        None => Trusted { is_unknown: true, ..Trusted::default() },
    }
}
