//! Proving a change against its cluster, before it replaces a kubeconfig that works.
//!
//! This says what to try and judges the answers, and so stays pure; `running` signs in. The old and
//! the new settings are tried together, so a silent server costs one timeout, and a cluster that is
//! down or out of reach holds nothing up.

mod alike;
mod connections;
mod needed;

pub(crate) use connections::Connection;
pub(crate) use needed::{gets_another_issuer, needed};

use self::connections::connections;
use super::situation::some_of;
use super::survey::Survey;
use crate::fleet::inventory::{ConfigFile, Credential};
use crate::{Fault, FaultCode, Result};

/// One change, and the kubeconfigs of one cluster that it is made to.
pub(crate) struct Proof {
    change: String,
    /// The first is the likeliest to work today, and is tried for them all.
    pub configs: Vec<usize>,
}

/// Whether the old connection signed in, and whether the new one did.
pub(crate) type Outcomes = [Result<(), Fault>; 2];

/// What becomes of a change, once the old and the new connection have been tried.
pub(crate) enum Judgement {
    Proved,
    /// It goes ahead, with this warning.
    Unchecked(String),
    Held(Fault),
}

/// The outcomes that decide each of `proofs`. `try_each` signs in with pairs of connections.
pub(crate) fn outcomes(
    survey: &Survey<'_>,
    proofs: &[Proof],
    mut try_each: impl FnMut(Vec<[Connection; 2]>) -> Result<Vec<Outcomes>>,
) -> Result<Vec<Outcomes>> {
    let samples = proofs.iter().map(|proof| connections(survey, proof.configs[0]));
    let mut outcomes = try_each(samples.collect())?;

    // A revoked token must not speak for those that work, so if it was refused they are tried too.
    let (mut numbers, mut others) = (Vec::new(), Vec::new());
    for (number, proof) in proofs.iter().enumerate() {
        if let [Err(old), Err(new)] = &outcomes[number]
            && was_reached(old)
            && was_reached(new)
            && proof.has_own_credentials(survey)
        {
            for &index in &proof.configs[1..] {
                numbers.push(number);
                others.push(connections(survey, index));
            }
        }
    }
    for (number, [old, new]) in numbers.into_iter().zip(try_each(others)?) {
        let locks_out = may_work(&old) && new.is_err();
        if locks_out || (new.is_ok() && !may_work(&outcomes[number][0])) {
            outcomes[number] = [old, new];
        }
    }
    Ok(outcomes)
}

/// Whether a server got as far as judging the credential.
fn was_reached(fault: &Fault) -> bool {
    matches!(fault.code, FaultCode::Unauthorized | FaultCode::Expired)
}

/// Whether the run's time ran out before the server had had its share.
fn was_cut_short(fault: &Fault) -> bool {
    fault.code == FaultCode::Cancelled
}

fn may_work(outcome: &Result<(), Fault>) -> bool {
    outcome.as_ref().err().is_none_or(was_cut_short)
}

fn has_plugin(config: &ConfigFile) -> bool {
    matches!(config.login.credential, Credential::Plugin(_) | Credential::Oidc(_))
}

impl Proof {
    fn sample<'a>(&self, survey: &Survey<'a>) -> &'a ConfigFile {
        &survey.situation.inventory.configs[self.configs[0]]
    }

    /// What a plan says of it.
    pub fn describe(&self, survey: &Survey<'_>) -> String {
        let cluster = &survey.situation.inventory.clusters[self.sample(survey).cluster].name.value;
        let count = self.configs.len();
        let plural = if count == 1 { "" } else { "s" };
        format!("{count} kubeconfig{plural} of the cluster {cluster:?}: {}", self.change)
    }

    /// Whether one user's refusal says nothing of the rest. That holds for a remote signer's
    /// certificates too, since two of its CAs can have one name and no key identifier.
    fn has_own_credentials(&self, survey: &Survey<'_>) -> bool {
        let sample = self.sample(survey);
        let issuer = sample.identity.map(|index| survey.identity(index).issuer);
        let issuers = &survey.situation.inventory.issuers;
        let is_from_one_ca = issuer.is_some_and(|issuer| !issuers[issuer].is_remote());
        self.configs.len() > 1 && !is_from_one_ca && !has_plugin(sample)
    }

    pub fn judge(&self, survey: &Survey<'_>, [old, new]: Outcomes) -> Judgement {
        let Err(refusal) = new else { return Judgement::Proved };
        let unchecked = |why: &str| {
            let change = self.describe(survey);
            Judgement::Unchecked(format!("this change was not checked, as {why}: {change}"))
        };
        if has_plugin(self.sample(survey)) && was_reached(&refusal) {
            return unchecked("the server answers but no plugin is run");
        }
        let configs = &survey.situation.inventory.configs;
        let may_work_for_others = self.has_own_credentials(survey)
            || self.configs.iter().any(|index| has_plugin(&configs[*index]));
        match old {
            Ok(()) if was_cut_short(&refusal) => Judgement::Held(self.out_of_time(survey)),
            Err(fault) if was_cut_short(&fault) => Judgement::Held(self.out_of_time(survey)),
            Ok(()) => Judgement::Held(self.lock_out(survey, &refusal)),
            Err(fault) if may_work_for_others && was_reached(&fault) && !was_reached(&refusal) => {
                Judgement::Held(self.lock_out(survey, &refusal))
            }
            Err(_) => unchecked(&format!(
                "neither the old nor the new settings sign in ({})",
                refusal.message
            )),
        }
    }

    fn out_of_time(&self, survey: &Survey<'_>) -> Fault {
        let cluster = &survey.situation.inventory.clusters[self.sample(survey).cluster].name;
        let change = self.describe(survey);
        let cause = format!("this change is not made, as no time was left to try it: {change}");
        let remedy = "apply again; to make it unchecked, pass `offline`";
        Fault::new(FaultCode::TimedOut, cause).about(cluster.position()).remedy(remedy)
    }

    fn lock_out(&self, survey: &Survey<'_>, refusal: &Fault) -> Fault {
        let inventory = survey.situation.inventory;
        let cluster = &inventory.clusters[self.sample(survey).cluster].name;
        let mut files = Vec::from_iter(self.configs.iter().map(|at| &*inventory.configs[*at].file));
        files.sort_unstable();
        let cause = format!(
            "a change is not made to {}, since the cluster {:?} works without it and not with it; \
             the change is {}; the answer was {}",
            some_of(&files),
            cluster.value,
            self.change,
            refusal.message
        );
        let remedy = format!(
            "{}, or undo the change; to make it unchecked, pass `offline`",
            refusal.remedy.as_deref().unwrap_or("prepare the cluster for it"),
        );
        Fault::new(FaultCode::WouldLockOut, cause).about(cluster.position()).remedy(remedy)
    }
}
