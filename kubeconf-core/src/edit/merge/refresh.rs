//! Deciding which of the sources' credentials are renewals, and of what.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Merge;
use super::incoming::Entries;
use super::matching::route;
use super::replacing::{Offer, Refresh};
use crate::edit::identity::{Endpoint, Id, Identity, copy_credentials};
use crate::model::Cluster;

impl<'a> Merge<'a> {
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
                if let Some(identity) = offer.identity
                    && refresh.has_holder(endpoint, identity.holder)
                {
                    if latest[&(endpoint, identity.holder)] == at {
                        refresh.renew(offer.user, identity, endpoint, overwrite);
                    }
                } else if !offer.user.is_known {
                    unknown.push((&*offer.user, endpoint));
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
            if let Some(endpoint) = new.endpoint()
                && !own_ways.contains(&(endpoint, route(&new.entry)))
            {
                rerouted_clusters.insert(endpoint);
            }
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

    /// Gives a source's user the renewed credentials that another source has for it.
    fn supersede(&mut self, offers: &mut [Offer<'_, 'a>], latest: &Latest) {
        for at in 0..offers.len() {
            let Some((endpoint, own)) = offers[at].user.endpoint().zip(offers[at].identity) else {
                continue;
            };
            let best = latest[&(endpoint, own.holder)];
            let Ok([old, new]) = offers.get_disjoint_mut([at, best]) else { continue };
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
