//! The public account of a run's work: its changes, orphans and warnings.

use super::changed_files::diff;
use super::deleting::retired_credentials;
use super::deleting::retired_credentials::newly_retired;
use super::proving::Proof;
use super::situation::Situation;
use super::survey::Survey;
use super::work::Work;
use crate::fleet::output_folder::layout;
use crate::fleet::report::reason::Reason;
use crate::fleet::{Action, Plan};
use crate::generate::login::renewal::is_near;

pub(crate) fn describe(survey: &Survey<'_>, work: &Work<'_>, proofs: &[Proof]) -> Plan {
    let Situation { inventory, observed, options, .. } = survey.situation;
    let folder = &observed.folder;
    let mut plan = Plan { unchanged: work.unchanged, ..Plan::default() };
    if let Some(drift) = survey.situation.state_drift() {
        plan.changes.push(Reason::of([drift]).into_change(Action::Update, folder, layout::STATE));
    }
    for write in &work.writes {
        plan.changes.push(write.reason.clone().into_change(write.action, folder, write.file));
    }
    for leftover in &work.retirement.leftovers {
        for file in &leftover.files {
            let Some(reason) = leftover.reason_to_delete else {
                plan.orphans.push(folder.join(file));
                continue;
            };
            let mut reason = Reason::of([reason]);
            if options.diff && layout::is_kubeconfig(file) {
                reason.diff = diff(observed, file, b"");
            }
            plan.changes.push(reason.into_change(Action::Delete, folder, file));
        }
    }
    plan.warnings = [&inventory.warnings[..], &survey.sources.warnings].concat();
    plan.warnings.extend(warnings_about_cas(survey));
    plan.warnings.extend(survey.owners.warnings());
    plan.warnings.extend(retired_credentials::warnings(&newly_retired(survey, work)));
    plan.warnings.extend(survey.recovered.warning.clone());
    plan.warnings.extend_from_slice(&work.retirement.warnings);
    plan.checks = proofs.iter().map(|proof| proof.describe(survey)).collect();
    plan.failures.clone_from(&work.failures);
    plan.failures.extend(work.retirement.refusal.clone());
    plan
}

fn warnings_about_cas(survey: &Survey<'_>) -> impl Iterator<Item = String> {
    let Situation { inventory, observed, now, .. } = survey.situation;
    inventory.issuers.iter().enumerate().filter_map(move |(index, issuer)| {
        let name = &issuer.name;
        if let Some(files) = issuer.created_files().filter(|_| survey.new_cas.contains(&index)) {
            let mut clusters = inventory.clusters.iter();
            let for_servers =
                if clusters.any(|cluster| cluster.issuer == Some(index) && cluster.ca.is_none()) {
                    ", and set the clusters' `ca` unless it signs their certificates too"
                } else {
                    ""
                };
            return Some(format!(
                "the CA of {name:?} is new, so it is trusted by no cluster yet; add {} to the API \
                 servers' --client-ca-file{for_servers}",
                observed.folder.join(&files.certificate).display(),
            ));
        }
        let end = survey.sources.cas[index].authority.as_ref()?.not_after();
        is_near(end, issuer.lifetime, now).then(|| {
            format!(
                "the CA of {name:?} expires on {end}, and its certificates with it; replace it \
                 before then"
            )
        })
    })
}
