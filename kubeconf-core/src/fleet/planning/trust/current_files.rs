//! What a cluster's files trust now.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::trusted::{Trusted, server_of};

use crate::fleet::{Inventory, Observed, Options};
use crate::model::Cluster;

/// Cluster entries of kubeconfigs, by the index of the inventory's cluster.
type Entries = BTreeMap<usize, Vec<Cluster>>;

/// What the files of each cluster without `ca` now say of it.
///
/// The files of a cluster agree, so one that embeds and one that refers by path speak for them all.
pub(super) fn entries(inventory: &Inventory, observed: &Observed, options: &Options) -> Entries {
    let records = &observed.state.of(&inventory.name).kubeconfigs;
    let (mut entries, mut sampled) = (Entries::new(), HashSet::new());
    for config in &inventory.configs {
        let (cluster, kind) =
            (&inventory.clusters[config.cluster], (config.cluster, config.login.embed));
        if cluster.ca.is_some() || sampled.contains(&kind) {
            continue;
        }
        let (is_recorded, is_intact) =
            (records.contains_key(&config.file), observed.is_intact(&config.file));
        // Adopting with new keys is the way to say that what was there before does not matter.
        let counts = if is_recorded { is_intact } else { options.adopt && !options.rotate_keys };
        let found = counts.then(|| observed.current_cluster(&config.file)).flatten();
        let Some((name, entry)) = found else { continue };
        let has_server = || server_of(&entry) == server_of(&cluster.entry);
        // An alias or a component may have come over from another cluster.
        let is_this_cluster = if is_intact {
            config.record.cluster == *cluster.name || name == config.names.cluster() || has_server()
        } else {
            has_server()
                && Trusted::of_entry(&entry, observed).is_none_or(|trusted| !trusted.is_system())
        };
        if is_this_cluster {
            sampled.insert(kind);
            entries.entry(config.cluster).or_default().push(entry);
        }
    }
    add_leaving(inventory, observed, &mut entries);
    entries
}

/// What the files of each cluster with `ca` now say of it, if they refer to a CA and name another
/// server. An idle run parses none of them.
pub(super) fn at_other_servers(inventory: &Inventory, observed: &Observed) -> Vec<Cluster> {
    let (mut entries, mut sampled) = (Vec::new(), HashSet::new());
    for config in &inventory.configs {
        let cluster = &inventory.clusters[config.cluster];
        if cluster.ca.is_none() || !sampled.insert((config.cluster, config.login.embed)) {
            continue;
        }
        let contents = observed.contents(&config.file).unwrap_or_default();
        let has = |text: &str| memchr::memmem::find(contents, text.as_bytes()).is_some();
        let server = config.server.as_ref().unwrap_or(&cluster.entry.server);
        if has("certificate-authority: ") && !has(&format!("server: {server}\n")) {
            entries.extend(observed.current_cluster(&config.file).map(|(_, entry)| entry));
        }
    }
    entries
}

/// A cluster that is renamed, or whose services all are, has only files that are about to leave.
fn add_leaving(inventory: &Inventory, observed: &Observed, entries: &mut Entries) {
    let records = &observed.state.of(&inventory.name).kubeconfigs;
    let mut unseen = Vec::from_iter(inventory.clusters.iter().enumerate());
    unseen.retain(|(index, cluster)| {
        cluster.ca.is_none() && cluster.has_files && !entries.contains_key(index)
    });
    if unseen.is_empty() || records.is_empty() {
        return;
    }
    let wanted: HashSet<_> = inventory.configs.iter().map(|config| &config.file).collect();
    let mut leaving = HashMap::new();
    for (file, record) in records {
        if !record.orphaned
            && !wanted.contains(file)
            && !leaving.contains_key(&record.cluster)
            && observed.is_intact(file)
            && let Some((_, entry)) = observed.current_cluster(file)
        {
            leaving.insert(&record.cluster, entry);
        }
    }
    let by_server: HashMap<_, _> =
        leaving.values().map(|entry| (server_of(entry), entry)).collect();
    for (index, cluster) in unseen {
        let by_server = || by_server.get(&server_of(&cluster.entry)).copied();
        let entry = leaving.get(&cluster.name.value).or_else(by_server);
        entries.extend(entry.map(|entry| (index, vec![entry.clone()])));
    }
}
