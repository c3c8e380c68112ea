//! The state file as a run leaves it.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;

use crate::fleet::output_folder::state::{
    AuthorityRecord, CertificateRecord, Retired, State, Written,
};
use crate::fleet::planning::{Part, Situation, Survey, Target, Work, newly_retired};

/// The observed state, with the inventory's created CAs on record.
pub(super) fn with_authorities(survey: &Survey<'_>, are_written: bool) -> State {
    let mut state = survey.situation.observed.state.clone();
    for (index, issuer) in survey.situation.inventory.issuers.iter().enumerate() {
        if let Some(files) = issuer.created_files() {
            let complete = are_written || !survey.new_cas.contains(&index);
            state.authorities.insert(files.certificate.clone(), AuthorityRecord { complete });
        }
    }
    state
}

/// The observed state with the rotations that are asked for, if any is not on record yet.
pub(crate) fn with_rotations(situation: Situation<'_>) -> Option<State> {
    let Situation { inventory, observed, options, .. } = situation;
    let (written, is_asked) = (situation.written(), options.rotates());
    let identities = inventory.identities.iter().filter(|identity| is_asked(identity));
    let mut asked = Vec::from_iter(identities.map(|identity| &identity.files.certificate));
    asked.retain(|file| {
        written.certificates.contains_key(*file) && !written.rotations.contains(*file)
    });
    if asked.is_empty() {
        return None;
    }
    let mut state = observed.state.clone();
    let written = state.inventories.entry(inventory.name.clone()).or_default();
    written.rotations.extend(asked.into_iter().cloned());
    Some(state)
}

/// The index and file of each identity whose key or token is to be replaced on request.
fn rotations<'a>(survey: &'a Survey<'_>) -> impl Iterator<Item = (usize, &'a String)> {
    survey.verdicts.iter().enumerate().filter_map(|(index, verdict)| {
        let (renewal, files) = (verdict.renewal()?, &survey.identity(index).files);
        let observed = survey.situation.observed;
        let was_issued = renewal.replaced.is_some()
            || observed.files.contains_key(&files.key)
            || observed.state.is_rotating(&files.certificate);
        (renewal.is_rotation && was_issued).then_some((index, &files.certificate))
    })
}

pub(super) fn after_writing(survey: &Survey<'_>, work: &Work<'_>) -> State {
    let (inventory, Work { retirement, held, .. }) = (survey.situation.inventory, work);
    let mut state = with_authorities(survey, true);
    let mut own = state.inventories.remove(&inventory.name).unwrap_or_default();
    own.certificates.extend(survey.recovered.written.certificates.clone());
    own.kubeconfigs.extend(survey.recovered.written.kubeconfigs.clone());
    if held.configs.is_empty() {
        for (name, _) in &survey.owners.earlier_names {
            let mut earlier = state.inventories.remove(*name).unwrap_or_default();
            own.certificates.append(&mut earlier.certificates);
            own.kubeconfigs.append(&mut earlier.kubeconfigs);
            own.retired.append(&mut earlier.retired);
            own.rotations.append(&mut earlier.rotations);
        }
    }
    for (index, config) in inventory.configs.iter().enumerate() {
        if held.configs.contains(&index) {
            continue;
        }
        let others = state.inventories.values_mut();
        let taken = others.filter_map(|other| other.kubeconfigs.remove(&config.file)).last();
        let mut record = config.record.clone();
        if config.identity.is_some() {
            record.cluster_ca.clone_from(&survey.ca_digests[config.cluster]);
        }
        if let Some(old) = own.kubeconfigs.get(&config.file).or(taken.as_ref()) {
            let former =
                old.certificates().filter(|file| Some(*file) != record.certificate.as_ref());
            record.former = former.cloned().collect();
        }
        own.kubeconfigs.insert(config.file.clone(), record);
    }
    let mut kept = HashSet::new();
    for (index, identity) in inventory.identities.iter().enumerate() {
        if let Some((_, record)) = survey.verdicts[index].pair()
            && !held.identities.contains(&index)
        {
            let is_shared = survey.owners.shared.contains(&index);
            let shared =
                is_shared.then(|| survey.situation.access(Target::Identity(index, Part::Key)));
            let file = &identity.files.certificate;
            own.certificates.insert(file.clone(), CertificateRecord { shared, ..record.clone() });
            kept.extend(Some(file).filter(|_| !state.inventories.is_empty()));
        }
    }
    for Written { certificates, kubeconfigs, .. } in state.inventories.values_mut() {
        // Another inventory keeps its share of a pair for as long as its kubeconfigs use it.
        let used: HashSet<_> =
            kubeconfigs.values().flat_map(|config| &config.certificate).collect();
        certificates.retain(|file, _| !kept.contains(file) || used.contains(file));
        for (file, record) in certificates.iter_mut().filter(|(file, _)| kept.contains(file)) {
            record.clone_from(&own.certificates[file]);
        }
    }
    for leftover in &retirement.leftovers {
        if let Some(record) = own.kubeconfigs.get_mut(&leftover.record) {
            record.orphaned = true;
        }
    }
    own.strays.clone_from(&retirement.strays);
    own.count_when_refused = retirement.count_when_refused;
    own.retired.extend(newly_retired(survey, work));
    own.retired = still_signing_in(own.retired, survey.situation.now);
    for (index, file) in rotations(survey) {
        if held.identities.contains(&index) {
            own.rotations.insert(file.clone());
        } else {
            for written in state.inventories.values_mut().chain([&mut own]) {
                written.rotations.remove(file);
            }
        }
    }
    state.inventories.insert(inventory.name.clone(), own);
    state
}

/// Of those that differ only in their end, the last speaks for all, so daily rotations add nothing.
fn still_signing_in(mut retired: Vec<Retired>, now: Timestamp) -> Vec<Retired> {
    retired.retain(|credential| credential.not_after > now);
    retired.sort_by_key(|credential| credential.not_after);
    let mut last = BTreeMap::new();
    for credential in retired {
        let Retired { file, groups, clusters, reason, .. } = credential.clone();
        last.insert((file, groups, clusters, reason), credential);
    }
    last.into_values().collect()
}

pub(super) fn after_deleting(survey: &Survey<'_>, mut state: State, work: &Work<'_>) -> State {
    let Written { certificates, kubeconfigs, rotations, .. } =
        state.inventories.entry(survey.situation.inventory.name.clone()).or_default();
    for leftover in work.retirement.leftovers.iter().filter(|leftover| leftover.ends()) {
        rotations.remove(&leftover.record);
        certificates.remove(&leftover.record);
        kubeconfigs.remove(&leftover.record);
    }
    for record in kubeconfigs.values_mut() {
        record.former.retain(|file| certificates.contains_key(file));
    }
    state.inventories.retain(|_, written| *written != Written::default());
    state
}
