//! Bringing the target's entries up to date from a newer file of the same cluster.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Merge;
use super::incoming::{Entries, Incoming};
use super::matching::route;
use crate::edit::Kind;
use crate::edit::identity::{Endpoint, Id, Identity, copy_credentials, copy_trust, impersonation};
use crate::edit::plugin_login::copy_login;
use crate::loading::sources::free_names::{FreeNames, qualified, without_number};
use crate::model::{Cluster, User};
use crate::{Error, Fault, FaultCode, Result};

/// For each of the target's users, its contexts by their cluster. `None` is another file's cluster.
pub(super) type Logins = BTreeMap<String, BTreeMap<Option<Endpoint>, Vec<String>>>;

impl<'a> Merge<'a> {
    pub(super) fn logins(&self) -> Logins {
        let (config, mut logins) = (&self.target.config, Logins::new());
        for (name, context) in &config.contexts {
            if config.users.contains_key(&context.user) {
                let (user, endpoint) = (context.user.clone(), self.endpoints.get(&context.cluster));
                let contexts = logins.entry(user).or_default().entry(endpoint.copied());
                contexts.or_default().push(name.clone());
            }
        }
        logins
    }

    /// Gives a rebuilt cluster its new CA, and a moved one its new server.
    pub(super) fn overwrite_clusters(&mut self, incoming: &[Incoming<'a, Cluster>]) -> Result<()> {
        let offered: HashSet<_> = incoming.iter().filter_map(Incoming::endpoint).collect();
        let offered_servers: HashSet<_> = offered.iter().map(|it| it.server).collect();
        let mut present: HashSet<_> = self.endpoints.values().copied().collect();
        // An entry that a source has as it is belongs to that source, and is replaced by no other.
        let mut by_server = HashMap::<_, Vec<&str>>::new();
        for (name, endpoint) in &self.endpoints {
            let names = by_server.entry(endpoint.server).or_default();
            names.extend((!offered.contains(endpoint)).then_some(&**name));
        }
        let (mut replaced, mut faults) = (BTreeMap::new(), Vec::new());
        for new in incoming {
            let Some(endpoint) = new.endpoint().filter(|it| present.insert(*it)) else { continue };
            let names = match by_server.get_mut(&endpoint.server).map(std::mem::take) {
                Some(names) => {
                    let differs = |it: &&&str| self.endpoints[**it] != self.endpoints[names[0]];
                    if let Some(other) = names.iter().find(differs) {
                        let cause = format!("and {other:?} have that server, with different CAs");
                        faults.push(self.not_replaced(names[0], &cause));
                    }
                    names
                }
                None if replaced.contains_key(new.name) => continue,
                None => match self.endpoints.get(new.name) {
                    Some(old) if offered_servers.contains(&old.server) => continue,
                    Some(old) if old.shares_ca(endpoint) => vec![new.name],
                    Some(_) => {
                        faults
                            .push(self.not_replaced(new.name, "has another server and another CA"));
                        continue;
                    }
                    None => continue,
                },
            };
            replaced.extend(names.into_iter().map(|name| (name.to_owned(), (new, endpoint))));
        }
        Error::check(faults)?;
        for (name, (new, endpoint)) in replaced {
            let cluster = self.target.config.clusters.entry(name.clone()).or_default();
            copy_trust(&new.entry, cluster);
            if self.endpoints.insert(name, endpoint).is_some_and(|it| it.server != endpoint.server)
            {
                cluster.server.clone_from(&new.entry.server);
            }
        }
        Ok(())
    }

    fn not_replaced(&self, cluster: &str, cause: &str) -> Fault {
        Fault::new(FaultCode::NameTaken, format!("the cluster {cluster:?} {cause}"))
            .at(self.target.location(self.target.config.clusters[cluster].origin.line))
            .under(["clusters", cluster])
            .remedy("say with `name` which context to add or replace, or leave out `overwrite`")
    }

    /// Renews the target's users from the sources, and a source's from a later one of another source
    /// or of the target.
    pub(super) fn refresh_users(&mut self, entries: &mut Entries<'a>, overwrite: bool) {
        let logins = self.logins();
        // Certificates are slow to read, so only those are read that have another to compare with.
        let mut counts = HashMap::<Endpoint, usize>::new();
        let own = logins.values().flat_map(BTreeMap::keys).flatten();
        for endpoint in own.chain(entries.users.iter().flat_map(|new| &new.endpoints)) {
            *counts.entry(*endpoint).or_default() += 1;
        }
        let rerouted = self.rerouted_users(entries);
        let mut offers = Vec::new();
        for user in &mut entries.users {
            if user.endpoints.iter().any(|endpoint| counts[endpoint] > 1) {
                let identity = self.identifier.identity(&user.entry, true);
                offers.push(Offer { user, identity });
            }
        }
        let latest = latest_offers(&offers);
        self.supersede(&mut offers, &latest);
        let mut refresh = Refresh::new(self, &logins, &offers);
        let mut unknown = Vec::new();
        for (at, offer) in offers.iter().enumerate() {
            for &endpoint in &offer.user.endpoints {
                let key = offer.identity.map(|identity| (endpoint, identity.holder));
                match key.filter(|key| refresh.by_holder.contains_key(key)) {
                    Some(key) if latest[&key] == at => refresh.renew(offer, key, overwrite),
                    Some(_) => {}
                    None if offer.user.is_known => {}
                    None => unknown.push((&*offer.user, endpoint)),
                }
            }
        }
        if overwrite {
            refresh.replace_by_name(unknown, &entries.clusters);
        }
        offers.retain(|offer| !rerouted.contains(offer.user.name));
        refresh.leave_out_outdated(&mut offers);
    }

    /// The names of the users that some source would send along a way that the target does not have.
    ///
    /// Anyone can write an old JWT in our name, and it must not bring our credential to their proxy.
    fn rerouted_users(&self, entries: &Entries<'a>) -> HashSet<String> {
        let mut own_ways = HashSet::new();
        for (name, endpoint) in &self.endpoints {
            own_ways.insert((*endpoint, route(&self.target.config.clusters[name])));
            own_ways.insert((*endpoint, route(&Cluster::default())));
        }
        let mut rerouted_clusters = HashSet::new();
        for new in &entries.clusters {
            let way = new.endpoint().map(|endpoint| (endpoint, route(&new.entry)));
            rerouted_clusters.extend(way.filter(|way| !own_ways.contains(way)).map(|way| way.0));
        }
        let mut users = HashSet::new();
        for context in &entries.contexts {
            let user = &context.entry.user;
            if context.endpoint().is_none_or(|endpoint| rerouted_clusters.contains(&endpoint))
                || !self.sources[context.source].config.users.contains_key(user)
            {
                users.insert(user.clone());
            }
        }
        users
    }

    fn supersede(&mut self, offers: &mut [Offer<'_, 'a>], latest: &Latest) {
        for at in 0..offers.len() {
            let Some((endpoint, own)) = offers[at].user.endpoint().zip(offers[at].identity) else {
                continue;
            };
            let Ok([old, new]) = offers.get_disjoint_mut([at, latest[&(endpoint, own.holder)]])
            else {
                continue;
            };
            if old.user.source != new.user.source
                && new.identity.is_some_and(|new| new.renews(own))
                && old.user.endpoints.is_subset(&new.user.endpoints)
                && self.identifier.is_complete(&new.user.entry, true)
            {
                copy_credentials(&new.user.entry, &mut old.user.entry);
                let (name, later) = (old.user.name, self.sources[new.user.source].location(0));
                let warning =
                    format!("the user {name:?} gets its renewed credentials from {later}");
                self.warn(old.user.source, warning);
            }
        }
    }
}

/// A source's user, which may be a renewal.
struct Offer<'e, 'a> {
    user: &'e mut Incoming<'a, User>,
    identity: Option<Identity>,
}

/// For each holder on each cluster, the position of the offer that lasts longest, and can be used.
type Latest = HashMap<(Endpoint, Id), usize>;

fn latest_offers(offers: &[Offer<'_, '_>]) -> Latest {
    let mut latest = Latest::new();
    for (at, offer) in offers.iter().enumerate() {
        let Some(identity) = offer.identity else { continue };
        for endpoint in &offer.user.endpoints {
            let best = latest.entry((*endpoint, identity.holder)).or_insert(at);
            let is_better =
                |best: Identity| identity.renews(best) || best.is_early_for(Some(identity));
            if offers[*best].identity.is_some_and(is_better) {
                *best = at;
            }
        }
    }
    latest
}

/// Why a user's credentials are replaced.
#[derive(Clone, Copy)]
enum Ground {
    /// They were renewed on this cluster, so they also serve its other addresses.
    Renewal(Endpoint),
    Overwrite,
}

/// The replacing of credentials in the target.
struct Refresh<'r, 'a> {
    merge: &'r mut Merge<'a>,
    logins: &'r Logins,
    /// The credentials that the sources have on each cluster. None of these is ever replaced.
    offered: HashSet<(Endpoint, Id)>,
    /// The clusters that those are on.
    mentioned: HashSet<Endpoint>,
    /// The credentials that each of the target's users has now on each of those clusters.
    held: HashMap<(Endpoint, &'r str), Id>,
    by_holder: HashMap<(Endpoint, Id), Vec<(&'r str, Identity)>>,
    free_names: FreeNames,
}

impl<'r, 'a> Refresh<'r, 'a> {
    fn new(merge: &'r mut Merge<'a>, logins: &'r Logins, offers: &[Offer<'_, '_>]) -> Self {
        let mut offered = HashSet::new();
        for Offer { user, .. } in offers {
            let credentials = merge.identifier.credentials(&user.entry);
            offered.extend(user.endpoints.iter().map(|endpoint| (*endpoint, credentials)));
        }
        let mentioned: HashSet<_> = offered.iter().map(|(endpoint, _)| *endpoint).collect();
        let (mut held, mut by_holder) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (name, contexts) in logins {
            let endpoints = || contexts.keys().flatten().filter(|it| mentioned.contains(it));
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

    fn is_replaceable(&self, endpoint: Endpoint, name: &str) -> bool {
        self.held.get(&(endpoint, name)).is_some_and(|it| !self.offered.contains(&(endpoint, *it)))
    }

    /// Replaces the credentials of the same holder that end sooner or, with `overwrite`, all of them.
    fn renew(&mut self, offer: &Offer<'_, 'a>, key: (Endpoint, Id), overwrite: bool) {
        let new = &*offer.user;
        for (name, old) in self.by_holder[&key].clone() {
            let Some(identity) = offer.identity.filter(|_| self.is_replaceable(key.0, name)) else {
                continue;
            };
            if identity.renews(old) && self.merge.identifier.is_complete(&new.entry, true) {
                self.replace(name, new, Ground::Renewal(key.0));
            } else if overwrite && !identity.is_early_for(Some(old)) {
                self.replace(name, new, Ground::Overwrite);
            }
        }
    }

    /// Gives an offer the target's credentials of the same holder, so that the two then match, if
    /// those are newer or its own have not started.
    fn leave_out_outdated(&mut self, offers: &mut [Offer<'_, 'a>]) {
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
                let cause = if own.is_newer_than(identity) && !self.merge.overwrite {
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
    fn replace_by_name(
        &mut self,
        users: Vec<(&Incoming<'a, User>, Endpoint)>,
        clusters: &[Incoming<'a, Cluster>],
    ) {
        let mut numbered = HashMap::new();
        for (name, contexts) in self.logins.iter().rev() {
            let keys = contexts.keys().flatten().map(|it| (*it, without_number(name)));
            numbered.extend(keys.map(|key| (key, name.clone())));
        }
        // An earlier merge may have had another domain, which then shows in the cluster's name.
        let own: HashMap<_, _> = self.merge.endpoints.iter().rev().map(|(a, b)| (*b, a)).collect();
        let earlier_domain = |new: &Incoming<'_, Cluster>| {
            let domain = own.get(&new.endpoint()?)?.strip_prefix(new.name)?.strip_prefix('-')?;
            Some((new.endpoint()?, domain.to_owned()))
        };
        let domains: HashMap<_, _> = clusters.iter().filter_map(earlier_domain).collect();
        for (new, endpoint) in users {
            let (credentials, given) =
                (self.merge.identifier.credentials(&new.entry), new.qualified_name());
            let names = [
                Some(new.name.to_owned()),
                Some(given.clone()),
                domains.get(&endpoint).map(|domain| qualified(new.name, Some(domain))),
                numbered.get(&(endpoint, &*given)).cloned(),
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

    /// Gives the credentials of `new` to the contexts that use the user `name` on its clusters.
    ///
    /// Contexts of other clusters keep the entry as it is, and ours get a copy.
    fn replace(&mut self, name: &'r str, new: &Incoming<'a, User>, ground: Ground) {
        let contexts = &self.logins[name];
        let is_ours = |endpoint: Endpoint| {
            new.endpoints.contains(&endpoint)
                || matches!(ground, Ground::Renewal(it) if it.shares_ca(endpoint))
                    && !self.mentioned.contains(&endpoint)
        };
        let is_shared = !contexts.keys().all(|endpoint| endpoint.is_some_and(is_ours));
        let ours: BTreeSet<_> =
            new.endpoints.iter().filter(|it| contexts.contains_key(&Some(**it))).collect();
        let credentials = self.merge.identifier.credentials(&new.entry);
        self.held.extend(ours.iter().map(|endpoint| ((**endpoint, name), credentials)));
        let config = &mut self.merge.target.config;
        let mut user = config.users[name].clone();
        copy_login(&new.entry, &mut user, &self.merge.target.original.origin);
        let mut now = name.to_owned();
        if is_shared {
            let referred = &self.merge.referred[&Kind::User];
            let is_taken = |it: &str| config.users.contains_key(it) || referred.contains(it);
            now = self.free_names.first(&qualified(name, new.domain.as_deref()), is_taken);
            for context in ours.into_iter().flat_map(|endpoint| &contexts[&Some(*endpoint)]) {
                config.contexts.entry(context.clone()).or_default().user.clone_from(&now);
            }
        }
        config.users.insert(now, user);
    }
}
