//! The certificates in files that are taken over, and the guard against a CA that no cluster trusts.

use std::collections::HashMap;
use std::path::PathBuf;

use super::ownership::Owners;
use super::situation::Situation;
use crate::fleet::ca::Ca;
use crate::fleet::output_folder::observed::pair_paths;
use crate::pki::Chain;
use crate::{FaultCode, Result};

/// What the kubeconfigs that are being adopted log in with. Other tools keep certificates in their
/// kubeconfigs, or elsewhere, and not in `pki/`.
pub(super) struct AdoptedPairs<'a>(Vec<AdoptedPair<'a>>);

struct AdoptedPair<'a> {
    kubeconfig: &'a str,
    identity: usize,
    certificate: Vec<u8>,
    key: Option<Vec<u8>>,
}

impl AdoptedPairs<'_> {
    /// The first certificate and key of each identity that has both.
    pub fn by_identity(&self) -> HashMap<usize, [&[u8]; 2]> {
        let mut first = HashMap::new();
        for AdoptedPair { identity, certificate, key, .. } in &self.0 {
            if let Some(key) = key {
                first.entry(*identity).or_insert([&certificate[..], &key[..]]);
            }
        }
        first
    }
}

pub(super) fn adopted_pairs<'a>(situation: Situation<'a>, owners: &Owners<'_>) -> AdoptedPairs<'a> {
    let Situation { inventory, observed, options, .. } = situation;
    let bytes = |data: &[u8], path: Option<PathBuf>| match path {
        Some(path) if data.is_empty() => observed.at(&path).map(Vec::from),
        _ => (!data.is_empty()).then(|| data.into()),
    };
    let adopted =
        inventory.configs.iter().filter(|config| options.adopt && !owners.is_ours(&config.file));
    let pairs = adopted.filter_map(|config| {
        let user = observed.current_user(&config.file)?;
        let [certificate, key] = pair_paths(&user);
        Some(AdoptedPair {
            kubeconfig: &config.file,
            identity: config.identity?,
            certificate: bytes(&user.client_certificate_data, certificate)?,
            key: bytes(user.client_key_data.expose(), key),
        })
    });
    AdoptedPairs(pairs.collect())
}

/// Refuses to replace adopted certificates by another CA's.
pub(super) fn check_cas(
    situation: Situation<'_>,
    cas: &[Ca],
    owners: &Owners<'_>,
    adopted: &AdoptedPairs<'_>,
) -> Result<()> {
    let Situation { inventory, observed, options, .. } = situation;
    if !options.adopt || options.rotate_keys {
        return Ok(());
    }
    let is_from_another_ca = |identity: usize, pem: &[u8]| {
        let ca = &cas[inventory.identities[identity].issuer];
        Chain::parse(pem).is_ok_and(|chain| ca.signed(&chain) == Some(false))
    };
    let mut files = Vec::new();
    for pair in &adopted.0 {
        if is_from_another_ca(pair.identity, &pair.certificate) {
            files.push(pair.kubeconfig);
        }
    }
    for (index, identity) in inventory.identities.iter().enumerate() {
        let file = &identity.files.certificate;
        if owners.record_of(index).is_none()
            && observed.followed(file).is_some_and(|pem| is_from_another_ca(index, pem))
        {
            files.push(file);
        }
    }
    if files.is_empty() {
        return Ok(());
    }
    let cause = "a CA other than the inventory's issued the certificates in";
    let remedy = "name that CA as the issuer, since a CA that kubeconf has just created is \
         trusted by no cluster; or pass `rotate_keys` too, to change to the new CA";
    Err(situation.conflict(cause, &files, remedy).with_code(FaultCode::TrustChange).into())
}
