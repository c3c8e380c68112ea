//! The changes that have to be proved: those to how a kubeconfig in use reaches its cluster, or to
//! what vouches for its credential. One kubeconfig is tried for each, so that a change costs a whole
//! fleet two requests.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;

use super::Proof;
use crate::fleet::Observed;
use crate::fleet::ca::has_same_cas;
use crate::fleet::inventory::{ConfigFile, Credential};
use crate::fleet::output_folder::layout::PairFiles;
use crate::fleet::output_folder::observed::pair_paths;
use crate::fleet::output_folder::state::{CertificateRecord, digest};
use crate::fleet::parallel::in_parallel;
use crate::fleet::planning::trust::{Trusted, server_of};
use crate::fleet::planning::{Situation, Survey, Target, Work, render};
use crate::fleet::renewal::Verdict;
use crate::fleet::report::difference;
use crate::generate::login::renewal::reason_to_renew;
use crate::model::User;
use crate::pki::Chain;

/// The proofs that `work` needs. A run that is offline needs none.
pub(crate) fn needed(survey: &Survey<'_>, work: &Work<'_>) -> Vec<Proof> {
    let Situation { inventory, options, .. } = survey.situation;
    if options.offline || work.writes.is_empty() {
        return Vec::new();
    }
    let changes = in_parallel(&candidates(survey, work), |&index| {
        let config = &inventory.configs[index];
        let change = (config.cluster, &config.server, change(survey, config)?);
        Some((change, promise(survey.situation, config), index))
    });
    let mut changes = Vec::from_iter(changes.into_iter().flatten());
    changes.sort_by_key(|(_, promise, _)| Reverse(*promise));
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for (change, _, index) in changes {
        alike.entry(change).or_default().push(index);
    }
    let mut proofs = Vec::new();
    for ((_, _, change), configs) in alike {
        for configs in by_voucher(survey.situation, configs) {
            proofs.push(Proof { change: change.clone(), configs });
        }
    }
    proofs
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
fn change(survey: &Survey<'_>, config: &ConfigFile) -> Option<String> {
    let observed = survey.situation.observed;
    let (old, old_user) = observed.current_entries(&config.file)?;
    let new = render::cluster(survey, config, config.login.embed);
    let mut parts = Vec::new();
    for field in difference::in_route(&old, &new) {
        if field.field != "server" || server_of(&old) != server_of(&new) {
            parts.push(field.to_string());
        }
    }
    let [old_cas, new_cas] = [&old, &new].map(|entry| Trusted::as_far_as_known(entry, observed));
    if !old_cas.is_same(&new_cas) {
        parts.push(format!("trust in {} → {}", old_cas.name(), new_cas.name()));
    }
    parts.extend(change_of_login(survey, config, &old_user));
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

fn chain(user: &User, observed: &Observed) -> Option<Chain> {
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

/// Parts `configs` into those that stand or fall together, as far as one request can tell.
fn by_voucher(situation: Situation<'_>, configs: Vec<usize>) -> Vec<Vec<usize>> {
    let (mut parts, mut plugins) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for index in configs {
        let config = &situation.inventory.configs[index];
        let voucher = match &config.login.credential {
            Credential::Issued(()) => {
                old_pair(situation, config).map_or("", |(_, old)| &old.issuer)
            }
            Credential::Files(_) | Credential::Pem(_) => "certificate files",
            Credential::Token(_) => "token",
            Credential::TokenFile(_) => "token file",
            Credential::Plugin(_) | Credential::Oidc(_) => {
                plugins.push(index);
                continue;
            }
        };
        parts.entry(voucher).or_default().push(index);
    }
    // No plugin is run, so any other credential says more about their way to the server.
    let mut parts = Vec::from_iter(parts.into_values());
    match parts.first_mut() {
        Some(first) => first.extend(plugins),
        None => parts.push(plugins),
    }
    parts
}

/// Sorts higher for a kubeconfig that is likelier to work. A spoiled one must not speak for the rest.
fn promise(situation: Situation<'_>, config: &ConfigFile) -> (bool, Option<Timestamp>, bool) {
    let observed = situation.observed;
    let is_intact = observed.is_intact(&config.file);
    let Some((file, record)) = old_pair(situation, config) else {
        let user = observed.current_user(&config.file);
        let end = user.and_then(|user| chain(&user, observed)).map(|chain| chain.not_after());
        return (is_intact, end, false);
    };
    let files = PairFiles::beside(file);
    let has = |file: &str, recorded: &String| {
        observed.contents(file).is_some_and(|contents| digest([contents]) == *recorded)
    };
    let has_pair = has(&files.key, &record.key) && has(&files.certificate, &record.certificate);
    (is_intact && (has_pair || config.login.embed), record.not_after, has_pair)
}
