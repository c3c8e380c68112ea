//! What a run leaves as it is, though the inventory asks for something else.
//!
//! A signer's failure, a failed proof and a new CA all end here, so that one rule says what has to
//! stay with a file for it to go on working.

use std::collections::HashSet;

use super::situation::{Situation, some_of};
use super::survey::Survey;
use crate::model::User;
use crate::{Fault, FaultCode};

/// Kubeconfigs and identities, by their indexes in the inventory.
#[derive(Default)]
pub(crate) struct Held {
    pub configs: HashSet<usize>,
    /// No kubeconfig that uses one of these changes.
    pub identities: HashSet<usize>,
}

impl Held {
    /// Adds what has to stay with the rest, so that each held kubeconfig goes on working.
    pub(super) fn complete(&mut self, survey: &Survey<'_>) {
        let situation @ Situation { inventory, .. } = survey.situation;
        loop {
            let (mut of_held, mut of_others) = (HashSet::new(), HashSet::new());
            for (index, config) in inventory.configs.iter().enumerate() {
                if config.identity.is_some_and(|identity| self.identities.contains(&identity)) {
                    self.configs.insert(index);
                }
                if self.configs.contains(&index) {
                    let old = situation.written().kubeconfigs.get(&config.file);
                    of_held.extend(old.and_then(|record| record.certificate.as_ref()));
                    of_held.extend(&config.record.certificate);
                } else {
                    of_others.extend(&config.record.certificate);
                }
            }
            let count = self.identities.len();
            for (index, identity) in inventory.identities.iter().enumerate() {
                let Some(renewal) = survey.verdicts[index].renewal() else { continue };
                let file = &identity.files.certificate;
                let is_needless =
                    survey.owners.record_of(index).is_none() && !of_others.contains(file);
                // A routine renewal goes ahead, and keeps the files that refer to it alive.
                if of_held.contains(file) && (renewal.changes_issuer || is_needless) {
                    self.identities.insert(index);
                }
            }
            if self.identities.len() == count {
                return;
            }
        }
    }
}

/// For each CA that this run creates, the kubeconfigs in use that it would sign for, and why they stay.
pub(super) fn by_new_cas(survey: &Survey<'_>) -> Vec<(Vec<usize>, Fault)> {
    let Situation { inventory, observed, .. } = survey.situation;
    let is_ours = |file: &str| observed.files.contains_key(file) && survey.owners.is_ours(file);
    let has_login =
        |file: &str| observed.current_user(file).is_some_and(|user| user != User::new());
    let mut found = Vec::new();
    for &new_ca in &survey.new_cas {
        let (mut configs, mut files) = (Vec::new(), Vec::new());
        for (index, config) in inventory.configs.iter().enumerate() {
            let Some(identity) = config.identity.map(|index| &inventory.identities[index]) else {
                continue;
            };
            if identity.issuer == new_ca
                && (is_ours(&config.file)
                    || has_login(&config.file)
                    || observed.files.contains_key(&identity.files.certificate))
            {
                configs.push(index);
                files.push(config.file.as_str());
            }
        }
        let issuer = &inventory.issuers[new_ca];
        let Some(ca) = issuer.created_files().filter(|_| !configs.is_empty()) else { continue };
        let cause = format!(
            "the CA of {:?} is new and trusted by no cluster yet, so it does not replace the \
             credentials of {}",
            issuer.name,
            some_of(&files)
        );
        let (way_back, next_run) = if files.iter().any(|file| is_ours(file)) {
            ("if the issuer was renamed by mistake, give it its old name", "before the next run")
        } else {
            (
                "to keep them, name the CA that issued them as the issuer",
                "and then apply again with `adopt` and `rotate_keys`",
            )
        };
        let remedy = format!(
            "{way_back}; otherwise add {} to the API servers' --client-ca-file {next_run}",
            observed.folder.join(&ca.certificate).display()
        );
        let fault = Fault::new(FaultCode::WouldLockOut, cause).about(issuer.position);
        found.push((configs, fault.remedy(remedy)));
    }
    found
}
