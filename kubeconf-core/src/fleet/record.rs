//! The state file as a run leaves it.

use std::collections::HashSet;

use super::render::{Part, Target};
use super::renewal::Verdict;
use super::retire::Retirement;
use super::state::{AuthorityRecord, CertificateRecord, State, Written};
use super::survey::Survey;

impl Survey<'_> {
    /// The observed state, with the inventory's created CAs on record.
    pub(super) fn state_with_authorities(&self, are_written: bool) -> State {
        let mut state = self.observed.state.clone();
        for (index, issuer) in self.inventory.issuers.iter().enumerate() {
            if let Some(files) = issuer.created_files() {
                let complete = are_written || !self.created.contains(&index);
                state.authorities.insert(files.certificate.clone(), AuthorityRecord { complete });
            }
        }
        state
    }

    pub(super) fn state_after_writing(&self, retirement: &Retirement<'_>) -> State {
        let inventory = self.inventory;
        let mut state = self.state_with_authorities(true);
        let mut own = state.inventories.remove(&inventory.name).unwrap_or_default();
        if self.held().is_empty() {
            for (name, _) in &self.owners.former {
                let mut former = state.inventories.remove(*name).unwrap_or_default();
                own.certificates.append(&mut former.certificates);
                own.kubeconfigs.append(&mut former.kubeconfigs);
            }
        }
        for config in inventory.configs.iter().filter(|config| self.is_ready(config.identity)) {
            let others = state.inventories.values_mut();
            let taken = others.filter_map(|other| other.kubeconfigs.remove(&config.file)).last();
            let mut record = config.record.clone();
            if let Some(old) = own.kubeconfigs.get(&config.file).or(taken.as_ref()) {
                let former =
                    old.certificates().filter(|it| Some(*it) != record.certificate.as_ref());
                record.former = former.cloned().collect();
            }
            own.kubeconfigs.insert(config.file.clone(), record);
        }
        let mut kept = HashSet::new();
        for (index, identity) in inventory.identities.iter().enumerate() {
            if let Verdict::Keep { record, .. } = &self.verdicts[index] {
                let is_shared = self.owners.shared.contains(&index);
                let shared = is_shared.then(|| self.access(Target::Identity(index, Part::Key)));
                let file = &identity.files.certificate;
                own.certificates
                    .insert(file.clone(), CertificateRecord { shared, ..record.clone() });
                kept.extend(Some(file).filter(|_| !state.inventories.is_empty()));
            }
        }
        for Written { certificates, kubeconfigs, .. } in state.inventories.values_mut() {
            // Another inventory keeps its share of a pair for as long as its kubeconfigs use it.
            let used: HashSet<_> = kubeconfigs.values().flat_map(|it| &it.certificate).collect();
            certificates.retain(|file, _| !kept.contains(file) || used.contains(file));
            for (file, record) in certificates.iter_mut().filter(|(file, _)| kept.contains(file)) {
                record.clone_from(&own.certificates[file]);
            }
        }
        for leftover in &retirement.leftovers {
            if let Some(record) = own.kubeconfigs.get_mut(leftover.record) {
                record.orphaned = true;
            }
        }
        own.strays.clone_from(&retirement.strays);
        state.inventories.insert(inventory.name.clone(), own);
        state
    }

    pub(super) fn state_after_deleting(
        &self,
        mut state: State,
        retirement: &Retirement<'_>,
    ) -> State {
        let Written { certificates, kubeconfigs, .. } =
            state.inventories.entry(self.inventory.name.clone()).or_default();
        for leftover in retirement.leftovers.iter().filter(|it| it.ends()) {
            certificates.remove(leftover.record);
            kubeconfigs.remove(leftover.record);
        }
        for record in kubeconfigs.values_mut() {
            record.former.retain(|file| certificates.contains_key(file));
        }
        state.inventories.retain(|_, written| *written != Written::default());
        state
    }
}
