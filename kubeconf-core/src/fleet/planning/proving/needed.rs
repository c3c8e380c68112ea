//! The changes that have to be proved: those to how a kubeconfig in use reaches its cluster, or to
//! what vouches for its credential.

use std::collections::HashSet;
use std::time::Duration;

use super::Proof;
use super::alike::{self, Member};
use crate::fleet::Observed;
use crate::fleet::ca::has_same_cas;
use crate::fleet::inventory::ConfigFile;
use crate::fleet::output_folder::observed::pair_paths;
use crate::fleet::output_folder::state::CertificateRecord;
use crate::fleet::parallel::in_parallel;
use crate::fleet::planning::trust::{Trusted, server_of};
use crate::fleet::planning::{Situation, Survey, Target, Work, render};
use crate::fleet::renewal::Verdict;
use crate::fleet::report::difference;
use crate::generate::login::renewal::reason_to_renew;
use crate::model::{Cluster, User};
use crate::pki::Chain;

/// The proofs that `work` needs. A run that is offline needs none.
pub(crate) fn needed(survey: &Survey<'_>, work: &Work<'_>) -> Vec<Proof> {
    let Situation { inventory, observed, options, .. } = survey.situation;
    if options.offline || work.writes.is_empty() {
        return Vec::new();
    }
    let changes = in_parallel(&candidates(survey, work), |&index| {
        let config = &inventory.configs[index];
        let (old, old_user) = observed.current_entries(&config.file)?;
        let change = change(survey, config, &old, &old_user)?;
        Some((change, Member::new(survey, index, &old, &old_user)))
    });
    alike::into_proofs(changes.into_iter().flatten())
}

/// The kubeconfigs that may change in such a way. A routine renewal has none, and so parses nothing.
fn candidates(survey: &Survey<'_>, work: &Work<'_>) -> Vec<usize> {
    let situation @ Situation { inventory, observed, .. } = survey.situation;
    let mut rewritten = HashSet::new();
    for write in &work.writes {
        let Target::Config(index) = write.target else { continue };
        let record = situation.written().kubeconfigs.get(write.file);
        let has_same_pair = record
            .is_some_and(|old| old.certificate == inventory.configs[index].record.certificate);
        if !has_same_pair || write.reason.changed_fields().next().is_some() {
            rewritten.insert(index);
        }
    }
    let is_candidate = |index: &usize| {
        let config = &inventory.configs[*index];
        let renewal = config.identity.and_then(|identity| survey.verdicts[identity].renewal());
        (rewritten.contains(index) || renewal.is_some_and(|renewal| renewal.changes_issuer))
            && observed.files.contains_key(&config.file)
            && !work.held.configs.contains(index)
    };
    (0..inventory.configs.len()).filter(is_candidate).collect()
}

/// The change in words, if it is one that has to be proved.
fn change(
    survey: &Survey<'_>,
    config: &ConfigFile,
    old: &Cluster,
    old_user: &User,
) -> Option<String> {
    let observed = survey.situation.observed;
    let new = render::cluster(survey, config, config.login.embed);
    let mut parts = Vec::new();
    for field in difference::in_route(old, &new) {
        if field.field != "server" || server_of(old) != server_of(&new) {
            parts.push(field.to_string());
        }
    }
    let [old_cas, new_cas] = [old, &new].map(|entry| Trusted::as_far_as_known(entry, observed));
    if !old_cas.is_same(&new_cas) {
        parts.push(format!("trust in {} → {}", old_cas.name(), new_cas.name()));
    }
    parts.extend(change_of_login(survey, config, old_user));
    (!parts.is_empty()).then(|| parts.join(", and "))
}

fn change_of_login(survey: &Survey<'_>, config: &ConfigFile, old: &User) -> Option<String> {
    let Situation { inventory, observed, now, .. } = survey.situation;
    let Some(index) = config.identity else {
        let new = render::user(survey, config, config.login.embed);
        let is_renewal = match (&chain(old, observed), chain(&new, observed)) {
            (Some(old), Some(new)) if config.login.embed && has_same_cas(old, &new) => {
                reason_to_renew(&new, old.leaf().subject(), None, Duration::ZERO, now).is_none()
            }
            _ => false,
        };
        let is_beyond_proof = runs_plugin(old) && runs_plugin(&new);
        let is_changed = *old != new && !is_renewal && !is_beyond_proof;
        return is_changed.then(|| format!("other credentials for {:?}", config.names.user()));
    };
    let identity = survey.identity(index);
    let (kind, name) = (identity.kind(), &inventory.issuers[identity.issuer].name);
    gets_another_issuer(survey, config, old)
        .then(|| format!("{kind}s from a new or changed issuer, {name:?}"))
}

/// Whether what vouches for the issued credential of `config` may not be what vouched for `old`.
pub(crate) fn gets_another_issuer(survey: &Survey<'_>, config: &ConfigFile, old: &User) -> bool {
    let Some(index) = config.identity else { return false };
    let (ca, verdict) =
        (&survey.sources.cas[survey.identity(index).issuer], &survey.verdicts[index]);
    if let Some(old) = chain(old, survey.situation.observed) {
        if let Verdict::Keep { pair, .. } = verdict
            && Chain::parse(&*pair.certificate).is_ok_and(|kept| kept.leaf() == old.leaf())
        {
            return false;
        }
        if ca.signed(&old) == Some(false) {
            return true;
        }
    }
    // The same key is not enough, since a CA can keep it under a root that no cluster trusts.
    old_pair(survey.situation, config).is_none_or(|(_, record)| record.issuer != ca.digest)
        || verdict.renewal().is_some_and(|renewal| renewal.changes_issuer)
}

pub(super) fn chain(user: &User, observed: &Observed) -> Option<Chain> {
    match pair_paths(user) {
        [Some(path), _] if user.client_certificate_data.is_empty() => {
            Chain::parse(observed.at(&path)?).ok()
        }
        _ => Chain::parse(&*user.client_certificate_data).ok(),
    }
}

fn runs_plugin(user: &User) -> bool {
    user.exec.is_some() || user.auth_provider.is_some()
}

/// The file and record of the certificate or token that the kubeconfig was last written with.
pub(super) fn old_pair<'a>(
    situation: Situation<'a>,
    config: &ConfigFile,
) -> Option<(&'a String, &'a CertificateRecord)> {
    let written = situation.written();
    written.certificates.get_key_value(written.kubeconfigs.get(&config.file)?.certificate.as_ref()?)
}
