//! Replacing credentials, so that no context of another cluster changes whom it acts as.

use std::collections::{HashMap, HashSet};

use super::incoming::Incoming;
use super::state::{Logins, Merge};
use crate::edit::Kind;
use crate::edit::identity::{Endpoint, Id, Identity, copy_credentials, impersonation};
use crate::edit::plugin_login::copy_login;
use crate::loading::sources::free_names::{FreeNames, qualified, without_number};
use crate::model::{Cluster, User};

/// A source's user, which may be a renewal.
pub(super) struct Offer<'e, 'a> {
    pub(super) user: &'e mut Incoming<'a, User>,
    pub(super) identity: Option<Identity>,
}

/// Why a user's credentials are replaced.
#[derive(Clone, Copy)]
enum Ground {
    /// They were renewed on this cluster, so they also serve its other addresses.
    Renewal(Endpoint),
    Overwrite,
}

/// The replacing of credentials in the target.
pub(super) struct Refresh<'r, 'a> {
    merge: &'r mut Merge<'a>,
    logins: &'r Logins,
    /// The credentials that the sources have on each cluster. None of these is ever replaced.
    offered: HashSet<(Endpoint, Id)>,
    /// The clusters that those are on.
    mentioned: HashSet<Endpoint>,
    /// The credentials that each of the target's users has now on each of those clusters.
    held: HashMap<(Endpoint, &'r str), Id>,
    /// The target's users by cluster and by who their credentials say that they are.
    by_holder: HashMap<(Endpoint, Id), Vec<(&'r str, Identity)>>,
    free_names: FreeNames,
}

impl<'r, 'a> Refresh<'r, 'a> {
    pub(super) fn new(
        merge: &'r mut Merge<'a>,
        logins: &'r Logins,
        offers: &[Offer<'_, '_>],
    ) -> Self {
        let mut offered = HashSet::new();
        for Offer { user, .. } in offers {
            let credentials = merge.identifier.credentials(&user.entry);
            offered.extend(user.endpoints.iter().map(|endpoint| (*endpoint, credentials)));
        }
        let mentioned: HashSet<_> = offered.iter().map(|(endpoint, _)| *endpoint).collect();
        let (mut held, mut by_holder) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (name, contexts) in logins {
            let endpoints =
                || contexts.keys().flatten().filter(|endpoint| mentioned.contains(endpoint));
            if endpoints().next().is_none() {
                continue;
            }
            let user = &merge.target.config.users[name];
            let credentials = merge.identifier.credentials(user);
            held.extend(endpoints().map(|endpoint| ((*endpoint, &**name), credentials)));
            if let Some(identity) = merge.identifier.identity(user, merge.target.file().is_some()) {
                for endpoint in endpoints() {
                    let users = by_holder.entry((*endpoint, identity.holder)).or_default();
                    users.push((&**name, identity));
                }
            }
        }
        let free_names = FreeNames::default();
        Self { merge, logins, offered, mentioned, held, by_holder, free_names }
    }

    /// Whether the target has credentials of `holder` on that cluster.
    pub(super) fn has_holder(&self, endpoint: Endpoint, holder: Id) -> bool {
        self.by_holder.contains_key(&(endpoint, holder))
    }

    fn is_replaceable(&self, endpoint: Endpoint, name: &str) -> bool {
        let held = self.held.get(&(endpoint, name));
        held.is_some_and(|credentials| !self.offered.contains(&(endpoint, *credentials)))
    }

    /// Replaces the credentials of the same holder that end sooner or, with `overwrite`, any
    /// that the new ones can stand in for.
    pub(super) fn renew(
        &mut self,
        new: &Incoming<'a, User>,
        identity: Identity,
        endpoint: Endpoint,
        overwrite: bool,
    ) {
        for (name, old) in self.by_holder[&(endpoint, identity.holder)].clone() {
            if !self.is_replaceable(endpoint, name) {
                continue;
            }
            if identity.renews(old) && self.merge.identifier.is_complete(&new.entry, true) {
                self.replace(name, new, Ground::Renewal(endpoint));
            } else if overwrite
                && !identity.is_early_for(Some(old))
                && !identity.is_spent_beside(old)
            {
                self.replace(name, new, Ground::Overwrite);
            }
        }
    }

    /// Gives an offer the target's credentials of the same holder, so that the two then match, if
    /// those are newer or its own have not started.
    pub(super) fn leave_out_outdated(&mut self, offers: &mut [Offer<'_, 'a>]) {
        let present: HashSet<_> =
            self.held.iter().map(|((endpoint, _), id)| (*endpoint, *id)).collect();
        let may_open = self.merge.target.file().is_some();
        for Offer { user: new, identity } in offers {
            let Some((endpoint, identity)) = new.endpoint().zip(*identity) else { continue };
            if present.contains(&(endpoint, self.merge.identifier.credentials(&new.entry))) {
                continue;
            }
            for &(name, own) in
                self.by_holder.get(&(endpoint, identity.holder)).into_iter().flatten()
            {
                let is_older = own.is_newer_than(identity) && !self.merge.overwrite;
                let cause = if is_older || identity.is_spent_beside(own) {
                    "is newer"
                } else if identity.is_early_for(Some(own)) {
                    "works, and this one has not started yet"
                } else {
                    continue;
                };
                let user = &self.merge.target.config.users[name];
                if new.endpoints.iter().all(|endpoint| self.is_replaceable(*endpoint, name))
                    && self.merge.identifier.is_complete(user, may_open)
                {
                    copy_credentials(user, &mut new.entry);
                    let what = format!("the credential of the user {:?} is left out", new.name);
                    self.merge.warn(new.source, format!("{what}, as yours in {name:?} {cause}"));
                    break;
                }
            }
        }
    }

    /// Whether `overwrite` may give the user `name` the credentials of `new`, which may be another's.
    fn may_overwrite(&mut self, name: &str, new: &User) -> bool {
        let Merge { target, identifier, .. } = &mut *self.merge;
        let old = &target.config.users[name];
        // No context gains a source's `as`, nor gets the credentials that were only meant for it.
        (new.as_user.is_empty() || impersonation(new) == impersonation(old))
            && !identifier.is_too_early(new, old, target.file().is_some())
    }

    /// Replaces the cluster's user that has the source's name, or one that a merge made from it.
    pub(super) fn replace_by_name(
        &mut self,
        users: Vec<(&Incoming<'a, User>, Endpoint)>,
        clusters: &[Incoming<'a, Cluster>],
    ) {
        let mut numbered = HashMap::new();
        for (name, contexts) in self.logins {
            for &endpoint in contexts.keys().flatten() {
                numbered.entry((endpoint, without_number(name))).or_insert(name);
            }
        }
        let domains = self.earlier_domains(clusters);
        for (new, endpoint) in users {
            let credentials = self.merge.identifier.credentials(&new.entry);
            let given = new.qualified_name();
            let names = [
                Some(new.name.to_owned()),
                Some(given.clone()),
                domains.get(&endpoint).map(|domain| qualified(new.name, Some(domain))),
                numbered.get(&(endpoint, &*given)).map(|name| name.to_string()),
            ];
            for name in names.into_iter().flatten() {
                let Some((name, _)) = self.logins.get_key_value(&name) else { continue };
                if self.is_replaceable(endpoint, name) && self.may_overwrite(name, &new.entry) {
                    self.replace(name, new, Ground::Overwrite);
                }
                if self.held.get(&(endpoint, &**name)) == Some(&credentials) {
                    break;
                }
            }
        }
    }

    /// An earlier merge may have had another domain, which then shows in the cluster's name.
    fn earlier_domains(&self, clusters: &[Incoming<'a, Cluster>]) -> HashMap<Endpoint, String> {
        let mut own_names = HashMap::new();
        for (name, endpoint) in &self.merge.endpoints {
            own_names.entry(*endpoint).or_insert(name);
        }
        let mut domains = HashMap::new();
        for new in clusters {
            if let Some(endpoint) = new.endpoint()
                && let Some(own_name) = own_names.get(&endpoint)
                && let Some(domain) = own_name.strip_prefix(&format!("{}-", new.name))
            {
                domains.insert(endpoint, domain.to_owned());
            }
        }
        domains
    }

    /// Gives the credentials of `new` to the contexts that use the user `name` on its clusters.
    ///
    /// Contexts of other clusters keep the entry as it is, and ours get a copy.
    fn replace(&mut self, name: &'r str, new: &Incoming<'a, User>, ground: Ground) {
        let contexts = &self.logins[name];
        let is_ours = |endpoint: Endpoint| {
            let is_other_address = match ground {
                Ground::Renewal(renewed) => {
                    renewed.shares_ca(endpoint) && !self.mentioned.contains(&endpoint)
                }
                Ground::Overwrite => false,
            };
            new.endpoints.contains(&endpoint) || is_other_address
        };
        let is_shared = !contexts.keys().all(|endpoint| endpoint.is_some_and(is_ours));
        let mut ours = new.endpoints.clone();
        ours.retain(|endpoint| contexts.contains_key(&Some(*endpoint)));
        let credentials = self.merge.identifier.credentials(&new.entry);
        self.held.extend(ours.iter().map(|endpoint| ((*endpoint, name), credentials)));
        let config = &mut self.merge.target.config;
        let mut user = config.users[name].clone();
        copy_login(&new.entry, &mut user, &self.merge.target.original.origin);
        let mut now = name.to_owned();
        if is_shared {
            let referred = &self.merge.referred[&Kind::User];
            let is_taken = |name: &str| config.users.contains_key(name) || referred.contains(name);
            now = self.free_names.first(&qualified(name, new.domain.as_deref()), is_taken);
            for context in ours.into_iter().flat_map(|endpoint| &contexts[&Some(endpoint)]) {
                config.contexts.entry(context.clone()).or_default().user.clone_from(&now);
            }
        }
        config.users.insert(now, user);
    }
}
