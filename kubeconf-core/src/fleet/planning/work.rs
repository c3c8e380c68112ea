//! The files to write and delete.

use super::deleting::leftovers::{Retirement, retirement};
use super::held_back::{self, Held};
use super::situation::{Part, Target};
use super::survey::Survey;
use super::{changed_files, trust};
use crate::fleet::Action;
use crate::fleet::inventory::check_in_order;
use crate::fleet::output_folder::access;
use crate::fleet::output_folder::access::Access;
use crate::fleet::output_folder::layout::PairFiles;
use crate::fleet::output_folder::observed::Found;
use crate::fleet::parallel::in_parallel;
use crate::fleet::report::reason::Reason;
use crate::{Fault, Result};

pub(crate) struct Work<'a> {
    /// CAs, then each key just before its certificate, then the kubeconfigs that need them.
    pub writes: Vec<Write<'a>>,
    pub retirement: Retirement,
    pub unchanged: usize,
    pub held: Held,
    /// Why kubeconfigs are held, unless that is their signer's fault.
    pub failures: Vec<Fault>,
}

pub(crate) struct Write<'a> {
    pub file: &'a str,
    pub target: Target,
    /// Set if the file keeps its contents, and only gets this owner and mode.
    pub repair: Option<Access>,
    pub(super) action: Action,
    pub(super) reason: Box<Reason>,
}

impl<'a> Work<'a> {
    /// Fails if the work would mix up two clusters.
    pub fn new(survey: &Survey<'a>) -> Result<Self> {
        let inventory = survey.situation.inventory;
        let parts = |files: &'a PairFiles| files.all().zip([Part::Key, Part::Certificate]);
        let mut targets = Vec::new();
        for (index, issuer) in inventory.issuers.iter().enumerate() {
            for (file, part) in issuer.created_files().into_iter().flat_map(parts) {
                targets.push((file, Target::Authority(index, part)));
            }
        }
        for (index, identity) in inventory.identities.iter().enumerate() {
            for (file, part) in parts(&identity.files) {
                targets.push((file, Target::Identity(index, part)));
            }
        }
        for (index, config) in inventory.configs.iter().enumerate() {
            targets.push((&config.file, Target::Config(index)));
        }
        let writes = in_parallel(&targets, |&(file, target)| {
            let (action, reason) = changed_files::change(survey, file, target)?;
            Some(Write { file, target, repair: None, action, reason: reason.into() })
        });
        let writes: Vec<_> = writes.into_iter().flatten().collect();
        let mut work = Self {
            unchanged: targets.len() - writes.len(),
            writes,
            retirement: retirement(survey, &[]),
            held: Held::default(),
            failures: Vec::new(),
        };
        work.keep_clusters_apart(survey)?;
        for (configs, fault) in held_back::by_new_cas(survey) {
            work.held.configs.extend(configs);
            work.failures.push(fault);
        }
        work.drop_held(survey);
        Ok(work)
    }

    fn keep_clusters_apart(&self, survey: &Survey<'_>) -> Result<()> {
        let mut moved = Vec::new();
        for write in &self.writes {
            if let Target::Config(index) = write.target
                && write.reason.changed_fields().any(|field| field == "server")
            {
                moved.push(&survey.situation.inventory.configs[index]);
            }
        }
        let mut faults = trust::foreign_tokens(survey);
        faults.extend(trust::moved_files(survey, &moved));
        faults.extend(trust::borrowed_pairs(survey, &self.retirement));
        check_in_order(faults)
    }

    /// Drops from the work whatever is [`held`](Self::held), or has to stay with that.
    pub fn drop_held(&mut self, survey: &Survey<'_>) {
        if self.held.configs.is_empty() && self.held.identities.is_empty() {
            return;
        }
        self.held.complete(survey);
        let Held { configs, identities } = &self.held;
        let writes = std::mem::take(&mut self.writes).into_iter().filter_map(|write| {
            let is_held = match write.target {
                Target::Authority(..) => false,
                Target::Identity(index, _) => identities.contains(&index),
                Target::Config(index) => configs.contains(&index),
            };
            if is_held { write.into_repair(survey) } else { Some(write) }
        });
        self.writes = writes.collect();
        let stalled = configs.iter().map(|index| &survey.situation.inventory.configs[*index]);
        self.retirement = retirement(survey, &Vec::from_iter(stalled));
    }
}

impl Write<'_> {
    /// What is left of this write if the file keeps its contents.
    fn into_repair(self, survey: &Survey<'_>) -> Option<Self> {
        let situation = survey.situation;
        let found = situation.observed.files.get(self.file);
        let found = found.filter(|_| survey.owners.is_ours(self.file));
        let Found::File { access: found, .. } = found? else { return None };
        let mut wanted = situation.access(self.target);
        if let Target::Config(index) = self.target {
            // Its old contents may embed a key, or be another user's, so it gains no such readers.
            let old = situation.written().kubeconfigs.get(self.file)?;
            wanted.mode &= found.mode | 0o660;
            if old.certificate != situation.inventory.configs[index].record.certificate {
                wanted = Access { mode: wanted.mode & (found.mode | 0o600), ..*found };
            }
        }
        let reason = Reason::of(access::drift(*found, wanted)).into();
        let repair = Self { repair: Some(wanted), action: Action::Update, reason, ..self };
        (!repair.reason.is_empty()).then_some(repair)
    }
}
