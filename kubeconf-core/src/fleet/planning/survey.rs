//! A situation once it has been judged: whose each file is, and which certificates can stay.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::deleting::lost_state::{Recovered, recover};
use super::ownership::Owners;
use super::situation::Situation;
use super::sources::Sources;
use super::{adoption, trust};
use crate::fleet::inventory::{Identity, check_in_order};
use crate::fleet::parallel::in_parallel;
use crate::fleet::renewal::{Case, Verdict};
use crate::{Fault, FaultCode, Result};

pub(crate) struct Survey<'a> {
    pub situation: Situation<'a>,
    pub sources: Sources,
    /// What each cluster's files are to trust for its server.
    pub trusted: Vec<trust::Trusted>,
    /// For each cluster that gives tokens, a digest of that.
    pub ca_digests: Vec<Option<String>>,
    pub owners: Owners<'a>,
    pub recovered: Recovered,
    /// The verdict on each identity's certificate.
    pub verdicts: Vec<Verdict>,
    /// The issuers whose CA this run makes.
    pub new_cas: Vec<usize>,
}

impl<'a> Survey<'a> {
    /// `faults` are those already found in the inventory, to be reported with any found here.
    pub fn new(situation: Situation<'a>, mut faults: Vec<Fault>) -> Result<Self> {
        let sources = Sources::load(situation, &mut faults);
        let mut trusted = trust::resolve(situation, &sources.cas, &mut faults);
        check_in_order(faults)?;
        check_in_order(unknown_users(situation))?;
        let owners = Owners::settle(situation, &sources.cas)?;
        let adopted = adoption::adopted_pairs(situation, &owners);
        adoption::check_cas(situation, &sources.cas, &owners, &adopted)?;
        trust::keep_unchanged(situation, &sources.cas, &mut trusted)?;
        let issuers = situation.inventory.issuers.iter().zip(&sources.cas).enumerate();
        let new_cas = issuers
            .filter(|(_, (issuer, ca))| issuer.created_files().is_some() && ca.authority.is_none());
        let ca_digests = trust::ca_digests(situation, &trusted);
        let outlived = trust::outlived_tokens(situation, &ca_digests);
        Ok(Self {
            situation,
            new_cas: new_cas.map(|(index, _)| index).collect(),
            verdicts: judge_certificates(situation, &sources, &owners, &adopted, &outlived),
            recovered: recover(situation, &owners),
            sources,
            trusted,
            ca_digests,
            owners,
        })
    }

    /// Takes the CAs that this run has made into what the clusters' files trust.
    pub fn trust_new_cas(&mut self) {
        let resolved = trust::resolve(self.situation, &self.sources.cas, &mut vec![]);
        let pending = self.trusted.iter_mut().zip(resolved).filter(|(old, _)| old.is_pending());
        pending.for_each(|(old, new)| *old = new);
    }

    pub fn identity(&self, index: usize) -> &'a Identity {
        &self.situation.inventory.identities[index]
    }
}

/// A key that is thought to have leaked must not stay because of a typo.
fn unknown_users(Situation { inventory, options, .. }: Situation<'_>) -> Vec<Fault> {
    if options.rotate_key.is_empty() {
        return vec![];
    }
    let users: HashSet<_> = inventory.identities.iter().flat_map(Identity::names).collect();
    let mut faults = Vec::new();
    for user in options.rotate_key.iter().filter(|user| !users.contains(user.as_str())) {
        let cause = format!(
            "`rotate_key` names {user:?}, for whom the inventory issues no certificate or token"
        );
        let fault = Fault::new(FaultCode::UserNotFound, cause)
            .remedy("name the user as in its certificate, such as kubernetes-admin");
        faults.push(
            fault.suggest(user, inventory.identities.iter().map(|known| &known.subject.user)),
        );
    }
    faults
}

fn judge_certificates(
    situation: Situation<'_>,
    sources: &Sources,
    owners: &Owners<'_>,
    adopted: &adoption::AdoptedPairs<'_>,
    outlived_tokens: &HashSet<usize>,
) -> Vec<Verdict> {
    let Situation { inventory, observed, options, now } = situation;
    let spares = adopted.by_identity();
    let is_rotated = options.rotates();
    // Only a renewal asks, so an idle run does not search the kubeconfigs.
    let referred = LazyLock::new(|| certificates_in_use_by_path(situation));
    let identities = Vec::from_iter(inventory.identities.iter().enumerate());
    in_parallel(&identities, |&(index, identity)| {
        let (files, record) = (&identity.files, owners.record_of(index));
        let mut pair = [&files.certificate, &files.key].map(|file| observed.contents(file));
        if record.is_none() {
            // Puppet's kubeconfigs can use a copy of the certificate that has its chain too.
            let own = pair[0].unwrap_or_default().trim_ascii_end();
            let spare = spares.get(&index).filter(|[spare, _]| spare.starts_with(own));
            pair = spare.map_or(pair, |spare| spare.map(Some));
        }
        let is_read_by_path = || {
            identity.by_path
                || owners.shared.contains(&index)
                || referred.contains(&*files.certificate)
        };
        let case = Case {
            identity,
            issuer: &inventory.issuers[identity.issuer],
            ca: &sources.cas[identity.issuer],
            certificate: pair[0],
            key: pair[1],
            record,
            is_read_by_path: &is_read_by_path,
            wants_new_key: is_rotated(identity) || observed.state.is_rotating(&files.certificate),
            has_new_cluster_ca: outlived_tokens.contains(&index),
            now,
        };
        case.verdict()
    })
}

/// The certificates of the kubeconfigs that refer to a key as they are now on disk, whatever the
/// inventory is about to make of them.
fn certificates_in_use_by_path(situation: Situation<'_>) -> HashSet<&str> {
    let Situation { inventory, observed, .. } = situation;
    let embedded_key = memchr::memmem::Finder::new("client-key-data");
    let wanted = inventory.configs.iter().map(|config| (&config.file, &config.record));
    let referring = wanted.chain(&situation.written().kubeconfigs).filter(|(file, _)| {
        observed.contents(file).is_some_and(|contents| embedded_key.find(contents).is_none())
            && observed.current_user(file).is_some_and(|user| !user.client_key.is_empty())
    });
    referring.flat_map(|(_, record)| record.certificates()).map(String::as_str).collect()
}
