//! Token clusters that have got a new CA. A cluster that was rebuilt knows none of its old tokens.

use std::collections::{HashMap, HashSet};

use super::trusted::Trusted;
use crate::fleet::inventory::Signer;
use crate::fleet::planning::situation::Situation;

/// For each cluster whose issuer gives tokens, a digest of its CAs, if they can be read.
pub(crate) fn ca_digests(situation: Situation<'_>, trusted: &[Trusted]) -> Vec<Option<String>> {
    let Situation { inventory, observed, .. } = situation;
    let mut digests = Vec::new();
    for (cluster, trusted) in inventory.clusters.iter().zip(trusted) {
        let signer = cluster.issuer.map(|index| &inventory.issuers[index].signer);
        let has_tokens = cluster.has_files && matches!(signer, Some(Signer::Tokens(_)));
        digests.push(if has_tokens { trusted.digest(observed) } else { None });
    }
    digests
}

/// The identities whose token was last written beside other CAs than those of `digests`.
pub(crate) fn outlived_tokens(
    situation: Situation<'_>,
    digests: &[Option<String>],
) -> HashSet<usize> {
    let Situation { inventory, observed, .. } = situation;
    if digests.iter().all(Option::is_none) {
        return HashSet::new();
    }
    let (mut before, mut in_files) = (HashMap::<_, Vec<String>>::new(), HashMap::new());
    for (file, record) in &situation.written().kubeconfigs {
        let Some(token) = record.certificate.as_ref().filter(|_| !record.orphaned) else {
            continue;
        };
        // Older records do not say, so one of the cluster's files is asked.
        let in_file = || {
            let (_, entry) = observed.current_cluster(file)?;
            Trusted::of_entry(&entry, observed)?.digest(observed)
        };
        let digest = match &record.cluster_ca {
            Some(digest) => Some(digest),
            None => in_files.entry(&record.cluster).or_insert_with(in_file).as_ref(),
        };
        before.entry(token).or_default().extend(digest.cloned());
    }
    let mut outlived = HashSet::new();
    for config in &inventory.configs {
        let before = config.record.certificate.as_ref().and_then(|token| before.get(token));
        if let (Some(before), Some(now)) = (before, &digests[config.cluster])
            && !before.is_empty()
            && !before.contains(now)
        {
            outlived.extend(config.identity);
        }
    }
    outlived
}
