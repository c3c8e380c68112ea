//! The credentials that a run takes out of use, and that go on signing in.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::fleet::inventory::Identity;
use crate::fleet::output_folder::layout;
use crate::fleet::output_folder::layout::PairFiles;
use crate::fleet::output_folder::state::{Retired, Written};
use crate::fleet::planning::situation::Situation;
use crate::fleet::planning::survey::Survey;
use crate::fleet::planning::trust::server_of;
use crate::fleet::planning::work::Work;
use crate::pki::Chain;
use crate::text::jwt::Claims;

/// What this run retires.
pub(crate) fn newly_retired(survey: &Survey<'_>, work: &Work<'_>) -> Vec<Retired> {
    let inventory = survey.situation.inventory;
    let mut reasons = Vec::new();
    for (index, identity) in inventory.identities.iter().enumerate() {
        let Some(renewal) = survey.verdicts[index].renewal() else { continue };
        if work.held.identities.contains(&index) || !(renewal.is_rotation || renewal.changes_groups)
        {
            continue;
        }
        let reason = if renewal.is_rotation { rotated(identity) } else { "its groups changed" };
        reasons.push((
            &identity.files.certificate,
            renewal.replaced.as_deref(),
            reason.into(),
            None,
        ));
    }
    for leftover in &work.retirement.leftovers {
        let is_pair = !layout::is_kubeconfig(&leftover.record);
        // Without a reason to delete it, it stays, or is another inventory's too.
        if let Some(reason) = leftover.reason_to_delete.filter(|_| is_pair) {
            reasons.push((&leftover.record, None, reason.into(), None));
        }
    }
    let records = records(survey);
    reasons
        .extend(superseded(survey, work).map(|(file, reason)| (file, None, reason.into(), None)));
    let retired_whole: HashSet<_> = reasons.iter().map(|(file, ..)| *file).collect();
    for (file, cluster) in left_clusters(survey, work, &records) {
        if !retired_whole.contains(file) {
            let reason = format!("its kubeconfig for the cluster {cluster:?} was deleted");
            reasons.push((file, None, reason, Some(cluster)));
        }
    }
    if reasons.is_empty() {
        return Vec::new();
    }

    let mut clusters = HashMap::<&String, BTreeSet<&String>>::new();
    for config in records.iter().flat_map(|written| written.kubeconfigs.values()) {
        for file in config.certificates().filter(|_| !config.cluster.is_empty()) {
            clusters.entry(file).or_default().insert(&config.cluster);
        }
    }
    let mut retired = Vec::new();
    for (file, replaced, reason, only_cluster) in reasons {
        let contents = replaced.or(survey.situation.observed.contents(file)).unwrap_or_default();
        let chain = Chain::parse(contents).ok();
        let claims = Claims::of(&String::from_utf8_lossy(contents));
        let record = records.iter().find_map(|written| written.certificates.get(file));
        let end = record.and_then(|record| record.last_end());
        let end = end.max(chain.as_ref().map(Chain::not_after));
        let Some(not_after) = end.filter(|end| *end > survey.situation.now) else { continue };
        let subject = chain.as_ref().map(|chain| chain.leaf().subject());
        let user = match (subject, &claims) {
            (Some(subject), _) => Some(subject.user.as_str()),
            (None, Some(claims)) => claims.text("sub"),
            (None, None) => PairFiles::with_file(file).map(|(user, _)| user),
        };
        retired.push(Retired {
            file: file.clone(),
            user: user.unwrap_or_default().into(),
            groups: subject.map(|subject| subject.groups.clone()).unwrap_or_default(),
            clusters: match only_cluster {
                Some(cluster) => vec![cluster.clone()],
                None => clusters.get(file).into_iter().flatten().copied().cloned().collect(),
            },
            reason,
            not_after,
        });
    }
    retired
}

/// Each credential that stays as an orphan, while its kubeconfig is rotated or acts as someone else.
fn superseded<'a>(
    survey: &Survey<'a>,
    work: &Work<'_>,
) -> impl Iterator<Item = (&'a String, &'static str)> {
    let situation @ Situation { inventory, observed, .. } = survey.situation;
    let orphans = work.retirement.leftovers.iter().filter(|left| left.reason_to_delete.is_none());
    let orphans: HashSet<_> = orphans.map(|orphan| &orphan.record).collect();
    let mut reasons = BTreeMap::new();
    for config in inventory.configs.iter().filter(|_| !orphans.is_empty()) {
        let old = situation.written().kubeconfigs.get(&config.file);
        let file = old.and_then(|old| old.certificate.as_ref());
        let Some(file) = file.filter(|file| orphans.contains(file)) else { continue };
        let Some(index) = config.identity else { continue };
        let old = observed.contents(file).and_then(|pem| Chain::parse(pem).ok());
        if survey.verdicts[index].renewal().is_some_and(|renewal| renewal.is_rotation) {
            reasons.insert(file, rotated(survey.identity(index)));
        } else if old.is_some_and(|old| *old.leaf().subject() != survey.identity(index).subject) {
            reasons.insert(file, "its kubeconfig got another user or other groups");
        }
    }
    reasons.into_iter()
}

fn rotated(identity: &Identity) -> &'static str {
    if identity.token.is_some() { "it was rotated" } else { "its key was rotated" }
}

/// The file of each credential whose last kubeconfig for a cluster is deleted, with that cluster.
fn left_clusters<'a>(
    survey: &Survey<'_>,
    work: &Work<'_>,
    records: &[&'a Written],
) -> BTreeSet<(&'a String, &'a String)> {
    let (inventory, observed) = (survey.situation.inventory, survey.situation.observed);
    let mut deleted = Vec::new();
    for leftover in work.retirement.leftovers.iter().filter(|left| left.reason_to_delete.is_some())
    {
        let record = records.iter().find_map(|written| written.kubeconfigs.get(&leftover.record));
        if let Some(record) = record.filter(|record| !record.cluster.is_empty()) {
            deleted.extend(
                record.certificate.iter().map(|file| (&leftover.record, file, &record.cluster)),
            );
        }
    }
    if deleted.is_empty() {
        return BTreeSet::new();
    }
    // A cluster that was renamed, or has lost an alias, is known by its server.
    let servers =
        Vec::from_iter(inventory.clusters.iter().map(|cluster| server_of(&cluster.entry)));
    let (mut by_name, mut by_server) = (HashSet::new(), HashSet::new());
    for config in &inventory.configs {
        let Some(file) = &config.record.certificate else { continue };
        by_name.insert((file, &config.record.cluster));
        by_server.insert((file, servers[config.cluster].clone()));
    }
    let mut left = BTreeSet::new();
    for (kubeconfig, file, cluster) in deleted {
        let server = observed.current_cluster(kubeconfig).and_then(|(_, entry)| server_of(&entry));
        if !by_name.contains(&(file, cluster)) && !by_server.contains(&(file, server)) {
            left.insert((file, cluster));
        }
    }
    left
}

/// Everything that is on record as this inventory's.
fn records<'a>(survey: &'a Survey<'_>) -> Vec<&'a Written> {
    let mut records = vec![survey.situation.written(), &survey.recovered.written];
    records.extend(survey.owners.earlier_names.iter().map(|(_, written)| *written));
    records
}

/// Someone who answers a leak, or sees a colleague off, must not think that the old key is shut out.
pub(crate) fn warnings(retired: &[Retired]) -> Vec<String> {
    let mut alike = BTreeMap::<_, Vec<&Retired>>::new();
    for credential in retired {
        alike.entry((credential.is_token(), &credential.reason)).or_default().push(credential);
    }
    let mut warnings = Vec::new();
    for ((is_token, _), credentials) in alike {
        let Some(last) = credentials.iter().max_by_key(|credential| credential.not_after) else {
            continue;
        };
        let Retired { user, not_after, reason, .. } = last;
        let others = match credentials.len() - 1 {
            0 => String::new(),
            count => format!(" and of {count} more"),
        };
        warnings.push(if is_token {
            format!(
                "the old token of {user:?}{others} works until {not_after}, though {reason}; to \
                 shut it out sooner, delete the ServiceAccount, and if it is still needed, create \
                 it again and get a new token"
            )
        } else {
            format!(
                "the old key of {user:?}{others} works until {not_after}, though {reason}, since \
                 Kubernetes cannot revoke a certificate; to shut it out sooner, remove its \
                 bindings or change the CA"
            )
        });
    }
    warnings
}
