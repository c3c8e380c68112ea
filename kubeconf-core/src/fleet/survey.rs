//! An inventory held against what was observed, and which of its certificates can stay.

use jiff::Timestamp;

use super::inventory::check_in_order;
use super::ownership::Owners;
use super::parallel::in_parallel;
use super::renewal::{Case, Verdict};
use super::sources::Sources;
use super::state::Written;
use super::{Inventory, Observed, Options};
use crate::{Fault, Result};

pub(crate) struct Survey<'a> {
    pub inventory: &'a Inventory,
    pub observed: &'a Observed,
    pub options: &'a Options,
    pub now: Timestamp,
    pub sources: Sources,
    pub owners: Owners<'a>,
    /// One for each identity.
    pub verdicts: Vec<Verdict>,
    /// The issuers whose CA this run has made.
    pub created: Vec<usize>,
}

impl<'a> Survey<'a> {
    /// `faults` are those already found in the inventory, to be reported with any found here.
    pub fn new(
        inventory: &'a Inventory,
        mut faults: Vec<Fault>,
        observed: &'a Observed,
        options: &'a Options,
        now: Timestamp,
    ) -> Result<Self> {
        let sources = Sources::load(inventory, observed, options, now);
        let sources = sources.map_err(|found| faults.extend(found)).ok();
        check_in_order(faults)?;
        let mut survey = Self {
            inventory,
            observed,
            options,
            now,
            sources: sources.expect("without faults there are sources"),
            owners: Owners::new(inventory, &observed.state, options),
            verdicts: vec![],
            created: vec![],
        };
        check_in_order([survey.share_pairs(), survey.files_in_the_way()].concat())?;
        survey.verdicts = survey.judge_certificates()?;
        Ok(survey)
    }

    pub fn written(&self) -> &'a Written {
        self.observed.state.of(&self.inventory.name)
    }

    pub fn is_to_create(&self, issuer: usize) -> bool {
        self.inventory.issuers[issuer].created_files().is_some()
            && self.sources.cas[issuer].authority.is_none()
    }

    fn judge_certificates(&self) -> Result<Vec<Verdict>> {
        let Self { inventory, observed, now, .. } = *self;
        let held = self.held_by_adopted();
        self.check_cas(&held)?;
        let spares = held.spares();
        let cases = inventory.identities.iter().enumerate().map(|(index, identity)| {
            let (files, record) = (&identity.files, self.record_of(index));
            let mut pair = [&files.certificate, &files.key].map(|file| observed.contents(file));
            if record.is_none() {
                // Puppet's kubeconfigs can use a copy of the certificate that has its chain too.
                let own = pair[0].unwrap_or_default().trim_ascii_end();
                let spare = spares.get(&index).filter(|[spare, _]| spare.starts_with(own));
                pair = spare.map_or(pair, |spare| spare.map(Some));
            }
            Case {
                identity,
                issuer: &inventory.issuers[identity.issuer],
                ca: &self.sources.cas[identity.issuer],
                certificate: pair[0],
                key: pair[1],
                record,
                by_path: identity.by_path || self.owners.shared.contains(&index),
                rotate_keys: self.options.rotate_keys,
                now,
            }
        });
        Ok(in_parallel(&Vec::from_iter(cases), Case::verdict))
    }
}
