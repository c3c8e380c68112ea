//! Which kubeconfigs stand or fall together. One is tried for them all, so that a change costs a
//! whole fleet two requests.
//!
//! They are compared by what is in them. The words for a change will not do, since those hide a
//! password, and name only the first of several CAs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Proof;
use super::needed::{chain, old_pair};
use crate::fleet::inventory::{ConfigFile, Credential};
use crate::fleet::output_folder::layout::PairFiles;
use crate::fleet::output_folder::state::digest;
use crate::fleet::planning::trust::{Trusted, server_of};
use crate::fleet::planning::{Situation, Survey};
use crate::model::{Cluster, User};
use crate::pki::{Certificate, Chain};

/// A kubeconfig that has a change to be proved.
pub(super) struct Member {
    index: usize,
    cluster: usize,
    /// A digest of its old way to the server, and of its new address.
    route: String,
    /// What vouches for its credential. `None` is a plugin.
    voucher: Option<String>,
    promise: Promise,
}

/// Sorts higher for a kubeconfig that is likelier to work. A spoiled one must not speak for the rest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Promise {
    is_intact: bool,
    not_after: Option<Timestamp>,
    has_pair: bool,
}

impl Member {
    /// `old` and `old_user` are the entries of the kubeconfig with this `index`, as it is on disk.
    pub fn new(survey: &Survey<'_>, index: usize, old: &Cluster, old_user: &User) -> Self {
        let situation = survey.situation;
        let config = &situation.inventory.configs[index];
        Self {
            index,
            cluster: config.cluster,
            route: route(situation, config, old),
            voucher: voucher(survey, config, old_user),
            promise: promise(situation, config, old_user),
        }
    }
}

/// One proof for each set of `members` that are alike. Each comes with the words for its change.
pub(super) fn into_proofs(members: impl Iterator<Item = (String, Member)>) -> Vec<Proof> {
    let mut members = Vec::from_iter(members);
    members.sort_by_key(|(_, member)| Reverse(member.promise));
    let mut by_route = BTreeMap::<_, BTreeMap<_, Vec<usize>>>::new();
    for (change, Member { index, cluster, route, voucher, .. }) in members {
        let by_voucher = by_route.entry((cluster, change, route)).or_default();
        by_voucher.entry(voucher).or_default().push(index);
    }
    let mut proofs = Vec::new();
    for ((_, change, _), mut by_voucher) in by_route {
        // No plugin is run, so any other credential says more about their way to the server.
        let plugins = by_voucher.remove(&None).unwrap_or_default();
        let mut sets = Vec::from_iter(by_voucher.into_values());
        match sets.first_mut() {
            Some(first) => first.extend(plugins),
            None => sets.push(plugins),
        }
        proofs.extend(sets.into_iter().map(|configs| Proof { change: change.clone(), configs }));
    }
    proofs
}

fn route(situation: Situation<'_>, config: &ConfigFile, old: &Cluster) -> String {
    let trusted = Trusted::as_far_as_known(old, situation.observed);
    let unread_file = trusted.path.as_deref().filter(|_| trusted.pem.is_empty());
    digest([
        config.server.as_deref().unwrap_or_default().as_bytes(),
        server_of(old).unwrap_or_default().as_bytes(),
        old.tls_server_name.as_bytes(),
        old.proxy_url.as_bytes(),
        &trusted.pem,
        unread_file.unwrap_or_default().as_bytes(),
    ])
}

fn voucher(survey: &Survey<'_>, config: &ConfigFile, old_user: &User) -> Option<String> {
    match &config.login.credential {
        Credential::Issued(()) => Some(issuers(survey, config, old_user)),
        Credential::Files(_) | Credential::Pem(_) => Some("certificate files".into()),
        Credential::Token(_) => Some("token".into()),
        Credential::TokenFile(_) => Some("token file".into()),
        Credential::Plugin(_) | Credential::Oidc(_) => None,
    }
}

/// The old issuer, and the CAs of the old and the new certificate. A remote signer can sign with
/// several CAs under one set of settings.
fn issuers(survey: &Survey<'_>, config: &ConfigFile, old_user: &User) -> String {
    let situation = survey.situation;
    let mut issuers =
        old_pair(situation, config).map(|(_, old)| old.issuer.clone()).unwrap_or_default();
    let is_remote =
        |index: &usize| situation.inventory.issuers[survey.identity(*index).issuer].is_remote();
    if let Some(index) = config.identity.filter(is_remote) {
        let new = survey.verdicts[index].pair();
        let new = new.and_then(|(pair, _)| Chain::parse(&*pair.certificate).ok());
        for chain in [chain(old_user, situation.observed), new].into_iter().flatten() {
            issuers += &chain.leaf().describe_issuer();
            issuers += &digest(chain.certificates()[1..].iter().map(Certificate::der));
        }
    }
    issuers
}

fn promise(situation: Situation<'_>, config: &ConfigFile, old_user: &User) -> Promise {
    let observed = situation.observed;
    let is_intact = observed.is_intact(&config.file);
    let Some((file, record)) = old_pair(situation, config) else {
        let not_after = chain(old_user, observed).map(|chain| chain.not_after());
        return Promise { is_intact, not_after, has_pair: false };
    };
    let files = PairFiles::beside(file);
    let has = |file: &str, recorded: &String| {
        observed.contents(file).is_some_and(|contents| digest([contents]) == *recorded)
    };
    let has_pair = has(&files.key, &record.key) && has(&files.certificate, &record.certificate);
    let is_intact = is_intact && (has_pair || config.login.embed);
    Promise { is_intact, not_after: record.not_after, has_pair }
}
