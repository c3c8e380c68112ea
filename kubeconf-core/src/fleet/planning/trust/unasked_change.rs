//! The guard against a change in what the files of a cluster without `ca` trust.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::trusted::{Anchors, Trusted, anchors};
use super::{current_files, issuer_kubeconfig};
use crate::fleet::Observed;
use crate::fleet::ca::Ca;
use crate::fleet::inventory::{Cluster, check_in_order};
use crate::fleet::planning::situation::Situation;
use crate::model::{self, redact};
use crate::text::yaml;
use crate::{Fault, FaultCode, Result};

/// Refuses to change what the files of a cluster without `ca` trust.
pub(crate) fn keep_unchanged(
    situation: Situation<'_>,
    cas: &[Ca],
    trusted: &mut [Trusted],
) -> Result<()> {
    let Situation { inventory, observed, options, .. } = situation;
    let mut entries = current_files::entries(inventory, observed, options);
    let new_issuers = LazyCell::new(|| clusters_with_new_issuers(situation, cas));
    let files = LazyCell::new(|| files_by_anchors(observed));
    let of_issuers = LazyCell::new(|| issuer_kubeconfig::entries(inventory, observed));
    let mut faults = Vec::new();
    for (index, (cluster, new)) in inventory.clusters.iter().zip(trusted).enumerate() {
        if cluster.ca.is_some() || !cluster.has_files {
            continue;
        }
        let is_signed_by_a_cluster =
            cluster.issuer.is_some_and(|issuer| inventory.issuers[issuer].csr_api().is_some());
        let entries = entries.remove(&index).unwrap_or_default();
        let mut present =
            entries.iter().filter_map(|entry| Trusted::of_entry(entry, observed)).peekable();
        if present.peek().is_none() {
            faults.extend(new_issuers.contains(&index).then(|| unknown_trust(cluster)));
            let mut records = situation.written().kubeconfigs.values();
            if is_signed_by_a_cluster
                && new.is_system()
                && !records.any(|record| record.cluster == *cluster.name)
                && let Some(entry) = of_issuers.get(&index)
                && let Some(theirs) = Trusted::of_entry(entry, observed)
                && anchors(&theirs.pem).is_some_and(|cas| !cas.is_empty())
            {
                faults.push(other_address(cluster, entry, &as_setting(&theirs, &files)));
            }
        }
        let Some(old) = present.find(|old| !old.is_like(new)) else { continue };
        // Such files were written before the issuer's kubeconfig could be consulted.
        let is_mended = is_signed_by_a_cluster && old.is_system() && !new_issuers.contains(&index);
        if new.is_unknown {
            // Nothing is known to have changed, and the signer reports the file if it is asked.
            *new = old;
        } else if !is_mended {
            faults.push(refusal(cluster, &old, new, &as_setting(&old, &files)));
        }
    }
    check_in_order(faults)
}

/// The clusters with a kubeconfig whose certificate is on record as another issuer's.
fn clusters_with_new_issuers(situation: Situation<'_>, cas: &[Ca]) -> HashSet<usize> {
    let (inventory, written) = (situation.inventory, situation.written());
    let changed = inventory.configs.iter().filter_map(|config| {
        let cluster = &inventory.clusters[config.cluster];
        let record = written.kubeconfigs.get(&config.file)?;
        let certificate = written.certificates.get(record.certificate.as_ref()?)?;
        (record.cluster == *cluster.name && certificate.issuer != cas[cluster.issuer?].digest)
            .then_some(config.cluster)
    });
    changed.collect()
}

fn refusal(cluster: &Cluster, old: &Trusted, new: &Trusted, setting: &str) -> Fault {
    let cause = format!(
        "the files of the cluster {:?} trust {} for its server, but would now trust {}, as the \
         cluster has no `ca`",
        cluster.name.value,
        old.name(),
        new.name()
    );
    let remedy = format!(
        "if the server has a certificate from another CA, name that one; otherwise give the \
         cluster the line ca: {setting}"
    );
    Fault::new(FaultCode::TrustChange, cause).about(cluster.name.position()).remedy(remedy)
}

/// Another address may have the cluster's CA or a public one, and a wrong guess spoils every file.
fn other_address(cluster: &Cluster, of_issuer: &model::Cluster, setting: &str) -> Fault {
    let cause = format!(
        "the cluster {:?} has no `ca`, and the CA in its issuer's kubeconfig is for another \
         address, {}",
        cluster.name.value,
        redact::url(&of_issuer.server)
    );
    let remedy = format!(
        "if a public CA vouches for the cluster's `server`, write `ca: system`; if the same CA \
         does, give the cluster the line ca: {setting}"
    );
    Fault::invalid(cause).about(cluster.name.position()).remedy(remedy)
}

fn unknown_trust(cluster: &Cluster) -> Fault {
    let cause = format!(
        "the issuer of the cluster {:?} changed, and no file is left to show which CA vouches for \
         its server",
        cluster.name.value
    );
    Fault::new(FaultCode::TrustChange, cause)
        .about(cluster.name.position())
        .remedy("give the cluster the line `ca: PATH`, or `ca: system`")
}

/// The value of `ca` that keeps `trusted`: a file that holds it, if one is known, or else its PEM.
fn as_setting(trusted: &Trusted, files: &HashMap<Anchors, String>) -> String {
    if trusted.is_system() {
        return "system".into();
    }
    let path = trusted.path.as_ref().or_else(|| files.get(&anchors(&trusted.pem)?));
    match path.and_then(|path| yaml::to_yaml(path).ok()) {
        Some(path) => path.trim_end().into(),
        None => format!("{:?}", trusted.plain_pem()),
    }
}

/// A file for each set of CAs that was observed.
fn files_by_anchors(observed: &Observed) -> HashMap<Anchors, String> {
    let created = observed.state.authorities.keys().map(|file| observed.folder.join(file));
    let mut files = HashMap::new();
    for path in BTreeSet::from_iter(observed.inputs.keys().cloned().chain(created)) {
        if let (Some(cas), Some(path)) = (observed.at(&path).and_then(anchors), path.to_str()) {
            files.insert(cas, path.into());
        }
    }
    files
}
