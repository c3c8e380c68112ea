//! Whose each file is, and which pairs several inventories keep together.

use std::collections::{HashMap, HashSet};

use super::situation::{Part, Situation, Target, some_of};
use crate::fleet::ca::Ca;
use crate::fleet::inventory::check_in_order;
use crate::fleet::output_folder::access;
use crate::fleet::output_folder::layout::PairFiles;
use crate::fleet::output_folder::observed::Found;
use crate::fleet::output_folder::state::{CertificateRecord, State, Written, digest};
use crate::fleet::{Inventory, Options};
use crate::pki::Chain;
use crate::{Fault, Result};

pub(crate) struct Owners<'a> {
    situation: Situation<'a>,
    /// The name of the inventory that wrote each file. What is shared counts as this one's.
    pub writers: HashMap<String, &'a str>,
    /// The identities whose pair another inventory's kubeconfigs use too.
    pub shared: HashSet<usize>,
    /// Another inventory's record of a pair that is just what this one asks for.
    joined: HashMap<usize, &'a CertificateRecord>,
    /// What this inventory wrote before it was renamed.
    pub earlier_names: Vec<(&'a str, &'a Written)>,
}

/// An inventory that adopts every kubeconfig that another still asked for is that one, renamed.
pub(crate) fn earlier_names<'a>(
    inventory: &'a Inventory,
    state: &'a State,
    options: &Options,
) -> Vec<(&'a str, &'a Written)> {
    let mut others: Vec<_> = state.others(&inventory.name).filter(|_| options.adopt).collect();
    if !others.is_empty() {
        let wanted: HashSet<&str> = inventory.files().collect();
        others.retain(|(_, Written { kubeconfigs, .. })| {
            kubeconfigs.keys().any(|file| wanted.contains(&**file))
                && kubeconfigs
                    .iter()
                    .all(|(file, record)| record.orphaned || wanted.contains(&**file))
        });
    }
    others
}

impl<'a> Owners<'a> {
    /// Fails if a file that the inventory asks for is someone else's.
    pub fn settle(situation: Situation<'a>, cas: &[Ca]) -> Result<Self> {
        let Situation { inventory, observed, options, .. } = situation;
        let (own, state) = (inventory.name.as_str(), &observed.state);
        let created = state.authorities.keys().map(|file| PairFiles::beside(file));
        let mut writers: HashMap<_, _> =
            created.flat_map(|ca| [(ca.key, own), (ca.certificate, own)]).collect();
        for (name, written) in state.others(own).chain([(own, state.of(own))]) {
            let files = written.files().filter(|file| !written.strays.contains(file));
            writers.extend(files.map(|file| (file, name)));
        }
        let mut owners = Self {
            situation,
            writers,
            shared: HashSet::new(),
            joined: HashMap::new(),
            earlier_names: earlier_names(inventory, state, options),
        };
        check_in_order([owners.share_pairs(cas), owners.files_in_the_way()].concat())?;
        Ok(owners)
    }

    pub fn is_ours(&self, file: &str) -> bool {
        self.writers.get(file).is_some_and(|writer| *writer == self.situation.inventory.name)
    }

    pub fn is_earlier_name(&self, name: &str) -> bool {
        self.earlier_names.iter().any(|(earlier, _)| *earlier == name)
    }

    /// `None` for a pair that is new, or being adopted.
    pub fn record_of(&self, identity: usize) -> Option<&'a CertificateRecord> {
        let file = &self.situation.inventory.identities[identity].files.certificate;
        let own = self.situation.written().certificates.get(file);
        own.or_else(|| self.joined.get(&identity).copied())
    }

    /// Joins in the pairs of other inventories. Refuses to change one that another still uses.
    fn share_pairs(&mut self, cas: &[Ca]) -> Vec<Fault> {
        let situation @ Situation { inventory, observed, options, .. } = self.situation;
        let others: Vec<_> = observed.state.others(&inventory.name).collect();
        if others.is_empty() {
            return vec![];
        }
        let wanted: HashSet<&str> = inventory.files().collect();
        let identities = inventory.identities.iter().enumerate();
        let identities: HashMap<_, _> =
            identities.map(|(index, identity)| (&identity.files.certificate, index)).collect();
        let mut faults = Vec::new();
        for (name, other) in others {
            let live = other.kubeconfigs.iter();
            let live =
                live.filter(|(file, record)| !record.orphaned && !wanted.contains(file.as_str()));
            let in_use: HashSet<_> =
                live.filter_map(|(_, record)| record.certificate.as_ref()).collect();
            let (mut disputed, mut changed) = (Vec::new(), Vec::new());
            for (file, record) in &other.certificates {
                let Some(&index) = identities.get(file) else { continue };
                let is_used = in_use.contains(file);
                if agrees(situation, cas, index, record) {
                    self.joined.insert(index, record);
                } else if !is_used {
                    continue;
                } else if !situation.written().certificates.contains_key(file) {
                    disputed.push(file.as_str());
                } else if !options.adopt {
                    changed.push(file.as_str());
                }
                self.shared.extend(is_used.then_some(index));
                let files = inventory.identities[index].files.all();
                self.writers.extend(files.map(|file| (file.into(), &*inventory.name)));
            }
            let cause = format!(
                "the inventory named {name:?} last asked for another CA, lifetime, groups, owner or mode for"
            );

            let remedies = [
                (disputed, "make the two agree, or give the issuer another name here"),
                (changed, "make the same change in both, and apply the first with `adopt`"),
            ];
            let found = remedies.into_iter().filter(|(files, _)| !files.is_empty());
            faults.extend(found.map(|(files, remedy)| situation.conflict(&cause, &files, remedy)));
        }
        faults
    }

    fn files_in_the_way(&self) -> Vec<Fault> {
        let situation @ Situation { inventory, observed, options, .. } = self.situation;
        let mut faults = Vec::new();
        let mut by_writer = HashMap::<Option<&str>, Vec<&str>>::new();
        for file in inventory.files() {
            let found = observed.files.get(file);
            let writer = self.writers.get(file).copied();
            if let Some(Found::Unreadable(fault)) = found {
                faults.push(Fault::clone(fault).at(&*observed.folder));
            } else if let Some(Found::Folder) = found {
                let cause = "there is a folder in place of";
                faults.push(situation.conflict(cause, &[file], "move it away"));
            } else if !options.adopt && !self.is_ours(file) && (found.is_some() || writer.is_some())
            {
                by_writer.entry(writer).or_default().push(file);
            }
        }
        faults.extend(by_writer.into_iter().map(|(writer, files)| {
            let (cause, remedy) = match writer {
                None => ("kubeconf did not write".into(), "move them away"),
                Some(writer) => (
                    format!("the inventory named {writer:?} wrote"),
                    "use other names for clusters and issuers",
                ),
            };
            let remedy = format!("{remedy}, or pass `adopt` to take them over");
            situation.conflict(&cause, &files, &remedy)
        }));
        faults
    }

    /// Names what stays with an inventory that loses kubeconfigs to this one, as it may never run again.
    pub fn warnings(&self) -> Vec<String> {
        let Situation { inventory, observed, options, .. } = self.situation;
        if !options.adopt {
            return vec![];
        }
        let wanted: HashSet<&str> = inventory.files().collect();
        let warnings = observed.state.others(&inventory.name).filter_map(|(name, other)| {
            let (taken, left): (Vec<_>, Vec<_>) = other
                .kubeconfigs
                .keys()
                .map(String::as_str)
                .partition(|file| wanted.contains(file));
            (!self.is_earlier_name(name) && !taken.is_empty()).then(|| {
                format!(
                    "the inventory named {name:?} keeps {}; if it is no longer in use, apply \
                     `{{version: 1, name: {name:?}}}` to this folder with `prune` and \
                     `max_delete` {}",
                    some_of(&left),
                    left.len()
                )
            })
        });
        warnings.collect()
    }
}

/// Whether an identity's pair was issued on this inventory's terms. Damage is no disagreement.
fn agrees(situation: Situation<'_>, cas: &[Ca], index: usize, record: &CertificateRecord) -> bool {
    let Situation { inventory, observed, .. } = situation;
    let identity = &inventory.identities[index];
    let issued = observed.contents(&identity.files.certificate);
    let issued = issued.filter(|pem| digest([*pem]) == record.certificate);
    let issued = issued.and_then(|pem| Chain::parse(pem).ok());
    let access = record.shared.or(match observed.files.get(&identity.files.key) {
        Some(Found::File { access, .. }) => Some(*access),
        _ => None,
    });
    let wanted = situation.access(Target::Identity(index, Part::Key));
    record.issuer == cas[identity.issuer].digest
        && record.lifetime == identity.lifetime.as_secs()
        && issued.is_none_or(|chain| *chain.leaf().subject() == identity.subject)
        && access.is_none_or(|access| access::drift(access, wanted).next().is_none())
}
