//! From a plan and new certificates to the steps that carry it out. `running` takes those steps.
//!
//! The state file is replaced before the files that it describes. So whenever a run is killed, every
//! file that it wrote is on record, and any that it did not get to differs from its record.

mod order;
mod record;

use std::time::Duration;

pub(crate) use order::{Issued, Order};
pub(crate) use record::with_rotations;

use super::Report;
use super::ca::Ca;
use super::output_folder::access::Access;
use super::output_folder::digest_line;
use super::output_folder::state::State;
use super::planning::proving::{self, Judgement, Outcomes, Proof};
use super::planning::{Connection, Situation, Survey, Target, Work, Write, describe, render};
use super::renewal::Verdict;
use crate::pki::Authority;
use crate::{Fault, Result};

const CA_LIFETIME: Duration = Duration::from_hours(10 * 365 * 24);

/// A run of `apply`: it is started, has its orders fulfilled and its changes tried, and then gives
/// its steps.
pub(crate) struct Run<'a> {
    survey: Survey<'a>,
    work: Work<'a>,
    proofs: Vec<Proof>,
    /// Which changes go ahead though they could not be proved.
    warnings: Vec<String>,
}

/// One step of a run. Each is durable before the next starts.
pub(crate) enum Step<'a> {
    Record(State),
    Write(&'a [Write<'a>]),
    Delete(Vec<&'a str>),
}

impl<'a> Run<'a> {
    /// Plans the work, and makes in memory the CAs that are to be created.
    pub fn start(mut survey: Survey<'a>) -> Result<Self> {
        let Situation { inventory, now, .. } = survey.situation;
        let work = Work::new(&survey)?;
        for &index in &survey.new_cas {
            let authority = Authority::create(&inventory.issuers[index].name, CA_LIFETIME, now)?;
            survey.sources.cas[index] = Ca::local(authority);
        }
        if !survey.new_cas.is_empty() {
            survey.trust_new_cas();
        }
        Ok(Self { survey, work, proofs: Vec::new(), warnings: Vec::new() })
    }

    pub fn orders(&self) -> Vec<Order<'_>> {
        order::orders(&self.survey, &self.work.held.identities)
    }

    /// Takes in the new pairs, and drops from the work whatever needs one that was not issued.
    pub fn fulfil(&mut self, issued: impl IntoIterator<Item = Issued>) {
        let Self { survey, work, .. } = self;
        for Issued { index, pair, mut record, is_from_another_ca } in issued {
            let Verdict::Issue(renewal) = &mut survey.verdicts[index] else { continue };
            record.issued = Some(survey.situation.now);
            // What is retired has a record of its own.
            let old = survey.owners.record_of(index);
            let old = old.filter(|_| !renewal.is_rotation && !renewal.changes_groups);
            let end = old.and_then(|old| old.last_end());
            record.earlier_until = end.filter(|end| Some(*end) > record.not_after);
            renewal.changes_issuer |= is_from_another_ca;
            renewal.issued = Some(Box::new((pair, record)));
        }
        for (index, verdict) in survey.verdicts.iter().enumerate() {
            if verdict.pair().is_none() {
                work.held.identities.insert(index);
            }
        }
        work.drop_held(survey);
    }

    /// Has `try_each` sign in with the changes, and drops from the work what would lock users out.
    pub fn prove(
        &mut self,
        try_each: impl FnMut(Vec<[Connection; 2]>) -> Result<Vec<Outcomes>>,
    ) -> Result<()> {
        self.proofs = proving::needed(&self.survey, &self.work);
        if self.proofs.is_empty() {
            return Ok(());
        }
        let outcomes = proving::outcomes(&self.survey, &self.proofs, try_each)?;
        for (proof, outcome) in self.proofs.iter().zip(outcomes) {
            match proof.judge(&self.survey, outcome) {
                Judgement::Proved => {}
                Judgement::Unchecked(warning) => self.warnings.push(warning),
                Judgement::Held(fault) => {
                    self.work.held.configs.extend(&proof.configs);
                    self.work.failures.push(fault);
                }
            }
        }
        self.work.drop_held(&self.survey);
        Ok(())
    }

    /// There are no steps if the folder is as it should be.
    pub fn steps(&self) -> Vec<Step<'_>> {
        let Self { survey, work: work @ Work { writes, retirement, .. }, .. } = self;
        let cas = writes.partition_point(|write| matches!(write.target, Target::Authority(..)));
        let (cas, others) = writes.split_at(cas);
        let mut steps = Vec::new();
        if !cas.is_empty() {
            steps.extend([Step::Record(record::with_authorities(survey, false)), Step::Write(cas)]);
        }
        let state = record::after_writing(survey, work);
        let mut deletions = Vec::new();
        for leftover in retirement.leftovers.iter().filter(|leftover| leftover.ends()) {
            deletions.extend(leftover.files.iter().map(String::as_str));
        }
        let before_deleting = (!deletions.is_empty()).then(|| state.clone());
        let state = record::after_deleting(survey, state, work);
        match before_deleting {
            Some(before) => steps.extend([
                Step::Record(before),
                Step::Write(others),
                Step::Delete(deletions),
                Step::Record(state),
            ]),
            None => {
                let situation = survey.situation;
                let is_stale =
                    state != situation.observed.state || situation.state_drift().is_some();
                steps.extend(is_stale.then_some(Step::Record(state)));
                steps.extend((!others.is_empty()).then_some(Step::Write(others)));
            }
        }
        steps
    }

    /// What `write` puts on disk.
    pub fn output(&self, write: &Write<'_>) -> (Vec<u8>, Access) {
        let (Write { file, target, .. }, situation) = (write, self.survey.situation);
        if let Some(access) = write.repair {
            return (situation.observed.contents(file).unwrap_or_default().into(), access);
        }
        let contents = render::contents(&self.survey, *target, file);
        let is_kubeconfig = matches!(target, Target::Config(_));
        let contents = if is_kubeconfig { digest_line::append(contents) } else { contents };
        (contents, situation.access(*target))
    }

    /// The account of the run, given why signers gave no certificates.
    pub fn report(&self, mut failures: Vec<Fault>) -> Report {
        let mut done = describe(&self.survey, &self.work, &self.proofs);
        done.warnings.extend_from_slice(&self.warnings);
        failures.append(&mut done.failures);
        Report { done, failures }
    }
}
