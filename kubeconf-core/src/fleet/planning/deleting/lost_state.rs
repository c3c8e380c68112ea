//! The files of absent services that are on no record, because the state file was lost.
//!
//! A kubeconfig's last line shows that kubeconf wrote it, but not for which inventory. So a file is
//! claimed only if it leads back to an absent service, and the others are named.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use crate::fleet::Observed;
use crate::fleet::inventory::DEFAULT_NAME;
use crate::fleet::output_folder::layout;
use crate::fleet::output_folder::layout::PairFiles;
use crate::fleet::output_folder::observed::pair_paths;
use crate::fleet::output_folder::state::{CertificateRecord, ConfigRecord, Written, digest};
use crate::fleet::planning::ownership::Owners;
use crate::fleet::planning::situation::{Situation, some_of};
use crate::model::User;

#[derive(Default)]
pub(crate) struct Recovered {
    /// The records that the state file would have had.
    pub written: Written,
    pub warning: Option<String>,
}

/// The absent services, each as its cluster group and name, by what a file can show of them.
#[derive(Default)]
struct Absent<'a> {
    by_stem: HashMap<[&'a str; 2], &'a [String; 2]>,
    /// Those that list no users.
    by_namespace: HashMap<[&'a str; 2], &'a [String; 2]>,
    /// The cluster groups in which any unrecorded file may be an absent service's.
    open_groups: HashSet<&'a str>,
    users: HashSet<&'a str>,
}

pub(crate) fn recover(situation: Situation<'_>, owners: &Owners<'_>) -> Recovered {
    let Situation { inventory, observed, options, .. } = situation;
    if !options.adopt {
        return Recovered::default();
    }
    let wanted: HashSet<&str> = inventory.files().collect();
    let files = observed.files.keys().map(String::as_str);
    let unrecorded =
        files.filter(|file| !wanted.contains(file) && !owners.writers.contains_key(*file));
    let (mut configs, pair_files): (Vec<_>, Vec<_>) = unrecorded
        .filter(|file| layout::is_generated(file))
        .partition(|file| layout::is_kubeconfig(file));
    configs.sort_unstable();

    let absent = Absent::new(situation);
    let (mut written, mut unclaimed) = (Written::default(), Vec::new());
    let mut logins = HashMap::<String, Vec<(&str, User)>>::new();
    let mut in_use = HashSet::<PathBuf>::new();
    for file in configs {
        let is_intact = observed.is_intact(file);
        if is_intact && let Some((record, name, user)) = absent.claim(situation, file) {
            written.kubeconfigs.insert(file.into(), record);
            logins.entry(name).or_default().push((file, user));
            continue;
        }
        if let Some(user) = observed.current_user(file) {
            in_use.extend(pair_paths(&user).into_iter().flatten());
            in_use.insert(user.origin.resolve_path(&user.token_file));
        }
        if is_intact {
            unclaimed.push(file);
        } else if groups_and_stems(situation, file).any(|key| absent.by_stem.contains_key(&key)) {
            written.strays.insert(file.into());
        }
    }

    for file in pair_files {
        let Some((user, pair)) = PairFiles::with_file(file) else { continue };
        let logins = logins.get(user).map_or(&[][..], Vec::as_slice);
        let is_free = !in_use.contains(&observed.folder.join(&pair.key));
        match record_of_copy(observed, &pair, logins).filter(|_| is_free) {
            Some(record) => {
                for (config, _) in logins {
                    let config = written.kubeconfigs.entry((*config).into()).or_default();
                    config.former.extend(config.certificate.replace(pair.certificate.clone()));
                }
                written.certificates.insert(pair.certificate, record);
            }
            None if !logins.is_empty() || absent.users.contains(user) => {
                written.strays.insert(file.into());
            }
            None => {}
        }
    }
    let warning = (!unclaimed.is_empty()).then(|| {
        format!(
            "kubeconf wrote {}, but no record says for which inventory; delete what none asks for",
            some_of(&unclaimed)
        )
    });
    Recovered { written, warning }
}

/// A key and certificate have no digest of their own, but an intact kubeconfig may hold a copy.
fn record_of_copy(
    observed: &Observed,
    pair: &PairFiles,
    logins: &[(&str, User)],
) -> Option<CertificateRecord> {
    let (certificate, key) = (observed.contents(&pair.certificate)?, observed.contents(&pair.key)?);
    let is_copied = logins.iter().any(|(_, user)| {
        (*user.client_certificate_data == *certificate && user.client_key_data.expose() == key)
            || (!key.is_empty() && user.token.expose().as_bytes() == key)
    });
    is_copied.then(|| CertificateRecord {
        certificate: digest([certificate]),
        key: digest([key]),
        ..CertificateRecord::default()
    })
}

/// Each way to read `file` as a kubeconfig of one of the inventory's clusters: a key of `services`
/// that applies there, and the stem.
fn groups_and_stems<'a>(
    situation: Situation<'a>,
    file: &'a str,
) -> impl Iterator<Item = [&'a str; 2]> {
    layout::stems_and_clusters(file).flat_map(move |(stem, cluster)| {
        let keys = situation.inventory.service_keys.get(cluster).into_iter().flatten();
        keys.map(move |key| [key.as_str(), stem])
    })
}

impl<'a> Absent<'a> {
    fn new(Situation { inventory, observed, .. }: Situation<'a>) -> Self {
        // Inventories that share a folder have names.
        let is_alone =
            inventory.name == DEFAULT_NAME && observed.state.others(DEFAULT_NAME).next().is_none();
        let mut absent = Self::default();
        for (service, details) in &inventory.absent {
            let group = service[0].as_str();
            for [user, stem] in &details.users_and_stems {
                absent.by_stem.insert([group, stem], service);
                absent.users.insert(user);
            }
            if details.users_and_stems.is_empty() {
                absent.by_namespace.insert([group, &details.namespace], service);
                absent.open_groups.extend(is_alone.then_some(group));
            }
        }
        absent
    }

    /// The record of an intact kubeconfig, with its user's name and entry. One that only may be an
    /// absent service's gets no service, which makes it an orphan.
    fn claim(&self, situation: Situation<'_>, file: &str) -> Option<(ConfigRecord, String, User)> {
        let config = situation.observed.kubeconfig(file)?;
        let context = config.contexts.get(&config.current_context)?;
        let domain = format!("-{}", context.cluster);
        let stem = config.current_context.strip_suffix(&domain)?;
        let (_, cluster) = layout::stems_and_clusters(file).find(|(start, _)| *start == stem)?;
        let keys = situation.inventory.service_keys.get(cluster)?;
        let service = keys.iter().find_map(|key| {
            let by_namespace = self.by_namespace.get(&[key.as_str(), context.namespace.as_str()]);
            self.by_stem.get(&[key.as_str(), stem]).or(by_namespace).copied()
        });
        if service.is_none() && !keys.iter().any(|key| self.open_groups.contains(key.as_str())) {
            return None;
        }
        let record = ConfigRecord {
            stem: stem.into(),
            cluster: cluster.into(),
            namespace: context.namespace.clone(),
            service: service.cloned(),
            ..ConfigRecord::default()
        };
        let user = config.users.get(&context.user)?.clone();
        Some((record, context.user.strip_suffix(&domain)?.into(), user))
    }
}
