//! What a cluster's files trust for its server, which changes only when someone writes it down.
//!
//! A cluster without `ca` takes its issuer's CA. Its kubeconfigs are the record of what that was,
//! so a change of issuer is held against them.

mod guard;
mod issuer_kubeconfig;
mod other_cluster;
mod present;
mod rebuilt;
mod trusted;

use std::collections::HashMap;
use std::path::PathBuf;

pub(super) use guard::keep_unchanged;
pub(crate) use issuer_kubeconfig::issuer_kubeconfigs;
pub(super) use other_cluster::{borrowed_pairs, foreign_tokens, moved_files};
pub(super) use rebuilt::{ca_digests, outlived_tokens};
use trusted::ca_path;
pub(super) use trusted::{Trusted, server_of};

use super::situation::Situation;
use crate::Fault;
use crate::fleet::ca::Ca;
use crate::fleet::inventory::{CaSource, Cluster, Signer, path_as_text};
use crate::fleet::output_folder::observed::placed;
use crate::fleet::{Inventory, Observed, Options};
use crate::model::redact::DATA_OMITTED;
use crate::pki::{self, Certificate};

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
    let resolve = |(index, cluster): (usize, &Cluster)| match (&cluster.ca, cluster.issuer) {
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
    let resolved = inventory.clusters.iter().enumerate().map(resolve);
    resolved.map(|it| it.map_err(|found| faults.extend(found)).unwrap_or_default()).collect()
}

/// The certificate of a created CA, or a placeholder until it has been made.
pub(super) fn created_pem(ca: &Ca) -> Vec<u8> {
    ca.authority.as_ref().map_or(DATA_OMITTED.into(), |it| it.certificate().to_pem().into())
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
        [CaSource::File(path)] if cluster.has_file_by_path => {
            Some(path_as_text(path).map_err(Vec::from_iter)?)
        }
        _ => None,
    };
    if cluster.ca.is_some() && !cluster.embeds_ca() {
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

/// The CA files that the planner would like to have read, though no kubeconfig is to embed them.
pub(crate) fn referred_cas(
    inventory: &Inventory,
    observed: &Observed,
    options: &Options,
) -> Vec<PathBuf> {
    let of_issuers = issuer_kubeconfig::entries(inventory, observed).into_values();
    let present = present::entries(inventory, observed, options).into_values().flatten();
    let entries = of_issuers.chain(present).chain(present::at_other_servers(inventory, observed));
    let named = inventory.clusters.iter().filter(|cluster| cluster.has_file_by_path);
    let named = named.flat_map(|cluster| cluster.ca.iter().flatten().filter_map(CaSource::path));
    let named = named.map(|path| path.value.clone());
    // The CA of an issuer that has left the inventory can still be suggested by its path.
    let left = observed.state.authorities.keys().filter(|it| !observed.files.contains_key(*it));
    let left = left.map(|file| observed.folder.join(file));
    entries.filter_map(|entry| ca_path(&entry)).chain(left).chain(named).collect()
}
