//! What a cluster's files trust for its server, which changes only when someone writes it down.
//!
//! A cluster without `ca` takes its issuer's CA. Its kubeconfigs are the record of what that was,
//! so a change of issuer is held against them. Older folders are thus guarded with no migration.
//! Only files whose digest is intact count, so a CA that was edited by hand is repaired.

mod current_files;
mod issuer_kubeconfig;
mod other_cluster;
mod rebuilt_cluster;
mod trusted;
mod unasked_change;

use std::collections::HashMap;
use std::path::PathBuf;

pub(crate) use issuer_kubeconfig::issuer_kubeconfigs;
pub(super) use other_cluster::{borrowed_pairs, foreign_tokens, moved_files};
pub(super) use rebuilt_cluster::{ca_digests, outlived_tokens};
use trusted::ca_path;
pub(super) use trusted::{Trusted, server_of};
pub(super) use unasked_change::keep_unchanged;

use super::situation::Situation;
use super::sources::note;
use crate::Fault;
use crate::fleet::ca::Ca;
use crate::fleet::inventory::{CaSource, Cluster, Signer, path_as_text};
use crate::fleet::output_folder::observed::placed;
use crate::fleet::{Inventory, Observed, Options};
use crate::model::redact::DATA_OMITTED;
use crate::pki::{self, Certificate, portable};

/// What each cluster's files would trust, going by the inventory.
pub(super) fn resolve(
    situation: Situation<'_>,
    cas: &[Ca],
    faults: &mut Vec<Fault>,
) -> Vec<Trusted> {
    let Situation { inventory, observed, .. } = situation;
    let created = inventory.issuers.iter().zip(cas).filter_map(|(issuer, ca)| {
        Some((observed.folder.join(&issuer.created_files()?.certificate), ca))
    });
    let created: HashMap<_, _> = created.collect();
    let of_issuers = issuer_kubeconfig::entries(inventory, observed);
    let resolve = |index: usize, cluster: &Cluster| match (&cluster.ca, cluster.issuer) {
        _ if !cluster.has_files => Ok(Trusted::default()),
        (Some(sources), _) => load(situation, cluster, sources, &created),
        (None, None) => Ok(Trusted::default()),
        (None, Some(issuer)) => match &inventory.issuers[issuer].signer {
            Signer::Local([certificate, _]) => {
                load(situation, cluster, &[CaSource::File(certificate.clone())], &created)
            }
            Signer::Created(files) => Ok(Trusted::new(
                Some(observed.reference(&files.certificate)),
                created_pem(&cas[issuer]),
            )),
            _ if issuer_kubeconfig::of_cluster(inventory, cluster).is_some() => {
                Ok(issuer_kubeconfig::trusted(of_issuers.get(&index), cluster, observed))
            }
            Signer::Remote { .. } | Signer::Tokens(_) => Ok(Trusted::default()),
        },
    };
    let mut resolved = Vec::new();
    for (index, cluster) in inventory.clusters.iter().enumerate() {
        resolved.push(note(faults, resolve(index, cluster)).unwrap_or_default());
    }
    resolved
}

/// The certificate of a created CA, or a placeholder until it has been made.
pub(super) fn created_pem(ca: &Ca) -> Vec<u8> {
    ca.authority
        .as_ref()
        .map_or(DATA_OMITTED.into(), |authority| authority.certificate().to_pem().into())
}

/// `created` has the CAs that kubeconf makes, by path, since their files may not exist yet.
fn load(
    Situation { observed, now, .. }: Situation<'_>,
    cluster: &Cluster,
    sources: &[CaSource],
    created: &HashMap<PathBuf, &Ca>,
) -> Result<Trusted, Vec<Fault>> {
    let path = match sources {
        [] => return Ok(Trusted::default()),
        [CaSource::File(path)]
            if cluster.has_file_by_path && !observed.at(path).is_some_and(needs_copying) =>
        {
            Some(path_as_text(path).map_err(Vec::from_iter)?)
        }
        _ => None,
    };
    if path.is_some() && cluster.ca.is_some() && !cluster.embeds_ca() {
        return Ok(Trusted::new(path, ""));
    }
    let (mut joined, mut faults, mut is_pending) = (String::new(), Vec::new(), false);
    for source in sources {
        match source.path().and_then(|path| created.get(&path.value)) {
            Some(Ca { authority: None, .. }) => is_pending = true,
            Some(Ca { authority: Some(ca), .. }) => joined += &ca.certificate().to_pem(),
            None => match observed.certificates(source) {
                Ok(certificates) => joined.extend(certificates.iter().map(Certificate::to_pem)),
                Err(found) => faults.extend(found),
            },
        }
    }
    if !faults.is_empty() {
        return Err(faults);
    } else if is_pending {
        return Ok(Trusted::new(path, DATA_OMITTED));
    }
    // The list is judged as a whole, so that an old CA may expire beside its successor.
    let context = format!("for the cluster {:?}, ", cluster.name.value);
    let pem = pki::bundle([("", joined)], now)
        .map_err(|error| placed(error, &context, sources[0].position()))?;
    Ok(Trusted::new(path, pem))
}

/// Whether kubectl finds no CA in a file that has some, as when it has a byte order mark.
fn needs_copying(pem: &[u8]) -> bool {
    portable::authorities(pem).is_err() && Certificate::parse_trusted(pem).is_ok()
}

/// The CA files that the planner would like to have read, though no kubeconfig is to embed them.
pub(crate) fn referred_cas(
    inventory: &Inventory,
    observed: &Observed,
    options: &Options,
) -> Vec<PathBuf> {
    let of_issuers = issuer_kubeconfig::entries(inventory, observed).into_values();
    let present = current_files::entries(inventory, observed, options).into_values().flatten();
    let entries =
        of_issuers.chain(present).chain(current_files::at_other_servers(inventory, observed));
    let named = inventory.clusters.iter().filter(|cluster| cluster.has_file_by_path);
    let named = named.flat_map(|cluster| cluster.ca.iter().flatten().filter_map(CaSource::path));
    let named = named.map(|path| path.value.clone());
    // The CA of an issuer that has left the inventory can still be suggested by its path.
    let left = observed.state.authorities.keys().filter(|file| !observed.files.contains_key(*file));
    let left = left.map(|file| observed.folder.join(file));
    entries.filter_map(|entry| ca_path(&entry)).chain(left).chain(named).collect()
}
