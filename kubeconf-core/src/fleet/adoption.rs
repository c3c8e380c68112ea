//! The certificates in files that are taken over, and the guard against a CA that no cluster trusts.

use std::collections::HashMap;
use std::path::PathBuf;

use super::Observed;
use super::survey::Survey;
use crate::model::User;
use crate::pki::Chain;
use crate::{Kubeconfig, Result};

/// Other tools keep certificates in their kubeconfigs, or elsewhere, and not in our pki/.
pub(super) struct Held<'a>(Vec<HeldPair<'a>>);

struct HeldPair<'a> {
    kubeconfig: &'a str,
    identity: usize,
    certificate: Vec<u8>,
    key: Option<Vec<u8>>,
}

impl Held<'_> {
    /// A certificate and its key for each identity that has both.
    pub fn spares(&self) -> HashMap<usize, [&[u8]; 2]> {
        let first_last = self.0.iter().rev();
        first_last
            .filter_map(|it| Some((it.identity, [&it.certificate[..], it.key.as_deref()?])))
            .collect()
    }
}

impl<'a> Survey<'a> {
    /// What the kubeconfigs of others, where the inventory's belong, log in with.
    pub(super) fn held_by_adopted(&self) -> Held<'a> {
        let bytes = |data: &[u8], path: Option<PathBuf>| match path {
            Some(path) if data.is_empty() => self.observed.input(&path).ok().map(Vec::from),
            _ => (!data.is_empty()).then(|| data.into()),
        };
        let configs = self.inventory.configs.iter();
        let adopted = configs.filter(|config| self.options.adopt && !self.is_ours(&config.file));
        let held = adopted.filter_map(|config| {
            let user = current_user(self.observed, &config.file)?;
            let [certificate, key] = pair_paths(&user);
            Some(HeldPair {
                kubeconfig: &config.file,
                identity: config.identity?,
                certificate: bytes(&user.client_certificate_data, certificate)?,
                key: bytes(user.client_key_data.expose(), key),
            })
        });
        Held(held.collect())
    }

    /// Refuses to replace adopted certificates by another CA's.
    pub(super) fn check_cas(&self, held: &Held<'_>) -> Result<()> {
        let Self { inventory, observed, .. } = *self;
        if self.options.rotate_keys {
            return Ok(());
        }
        let issuer = |identity: usize| inventory.identities[identity].issuer;
        let is_foreign = |identity: usize, pem: &[u8]| {
            let ca = &self.sources.cas[issuer(identity)];
            Chain::parse(pem).is_ok_and(|chain| ca.signed(&chain) == Some(false))
        };
        let adopted = held.0.iter().filter(|it| is_foreign(it.identity, &it.certificate));
        let mut files: Vec<&str> = adopted.map(|it| it.kubeconfig).collect();
        for (index, identity) in inventory.identities.iter().enumerate() {
            let file = &identity.files.certificate;
            if self.options.adopt
                && self.record_of(index).is_none()
                && observed.followed(file).is_some_and(|pem| is_foreign(index, pem))
            {
                files.push(file);
            }
        }
        if files.is_empty() {
            return Ok(());
        }
        let cause = "a CA other than the inventory's issued the certificates in";
        let remedy = "name that CA as the issuer, since a CA that kubeconf has just created is trusted by no cluster; \
                      or pass --rotate-keys too, to replace them anyway";
        Err(self.conflict(cause, &files, remedy).into())
    }
}

/// The user that the kubeconfig now at `file` logs in as.
pub(crate) fn current_user(observed: &Observed, file: &str) -> Option<User> {
    let contents = observed.followed(file)?;
    let mut config = Kubeconfig::parse_file(observed.folder.join(file), contents).ok()?;
    match config.contexts.get(&config.current_context) {
        Some(context) if config.users.contains_key(&context.user) => {
            config.users.remove(&context.user)
        }
        _ => config.users.into_values().next(),
    }
}

/// The certificate and key files that `user` refers to.
pub(crate) fn pair_paths(user: &User) -> [Option<PathBuf>; 2] {
    [&user.client_certificate, &user.client_key]
        .map(|path| (!path.is_empty()).then(|| user.origin.resolve_path(path)))
}
