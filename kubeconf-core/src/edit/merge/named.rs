//! Importing one context, with its cluster and user, under a name that the caller chose.

use super::Merge;
use super::incoming::{Entries, Incoming};
use super::placing::Placed;
use crate::edit::files::check_name;
use crate::edit::identity::{copy_trust, impersonation};
use crate::edit::plugin_login::copy_login;
use crate::edit::section::Section;
use crate::loading::sources::free_names::{FreeNames, host, qualified};
use crate::model::{Cluster, Context, User};
use crate::{Fault, FaultCode, Result};

impl<'a> Merge<'a> {
    /// `entries` has one context, one cluster and at most one user. Returns where the context is.
    pub(super) fn import_as(
        &mut self,
        name: &str,
        mut entries: Entries<'a>,
    ) -> Result<Vec<Placed<'a>>> {
        check_name::<Context>(name)?;
        if let Some(user) = self.target.config.contexts.get(name).map(|old| old.user.clone()) {
            self.recognise_plugins(&mut entries.users, Some(&user));
        }
        self.refresh_users(&mut entries, false);
        let Entries { clusters, users, mut contexts } = entries;
        let old = self.target.config.contexts.get(name).cloned();
        let is_there = old.as_ref().is_some_and(|old| {
            self.has_cluster(&old.cluster, &clusters[0])
                && users
                    .first()
                    .map_or(old.user.is_empty(), |new| self.has_user(&old.user, &new.entry, false))
        });
        let (cluster, user) = match &old {
            Some(old) if is_there => (old.cluster.clone(), old.user.clone()),
            _ => (name.into(), users.first().map(|_| name.into()).unwrap_or_default()),
        };
        (contexts[0].entry.cluster, contexts[0].entry.user) = (cluster.clone(), user.clone());
        if !is_there {
            self.check_free::<Context>(name)?;
            self.replace_all(name, &clusters[0], users.first(), &contexts[0].entry)?;
        }
        self.record_as(&clusters, &cluster, !is_there);
        self.record_as(&users, &user, !is_there);
        Ok(self.record_as(&contexts, name, !is_there))
    }

    fn has_cluster(&self, name: &str, new: &Incoming<'_, Cluster>) -> bool {
        match self.endpoints.get(name) {
            Some(endpoint) => new.endpoint() == Some(*endpoint),
            None => self.target.config.clusters.get(name) == Some(&new.entry),
        }
    }

    /// Unless it must be `exact`, the target's user may impersonate someone where `new` does not.
    fn has_user(&mut self, name: &str, new: &User, exact: bool) -> bool {
        self.target.config.users.get(name).is_some_and(|old| {
            self.identifier.credentials(old) == self.identifier.credentials(new)
                && ((new.as_user.is_empty() && !exact) || impersonation(old) == impersonation(new))
        })
    }

    /// Writes the three entries, and changes no other context. With the same server or CA this
    /// is a refresh, which keeps the settings of the old context and of its cluster and user.
    fn replace_all(
        &mut self,
        name: &str,
        cluster: &Incoming<'_, Cluster>,
        user: Option<&Incoming<'_, User>>,
        context: &Context,
    ) -> Result<()> {
        let config = &self.target.config;
        let old = config.contexts.get(name);
        let endpoints =
            old.and_then(|old| self.endpoints.get(&old.cluster)).zip(cluster.endpoint());
        let has_same_server = endpoints.is_some_and(|(own, new)| own.server == new.server);
        let has_same_ca = endpoints.is_some_and(|(own, new)| own.shares_ca(new));
        let old = old.filter(|_| has_same_server || has_same_ca);
        let old_user = old.and_then(|old| config.users.get(&old.user));
        if let Some((new, old)) = user.zip(old_user)
            && self.identifier.is_too_early(&new.entry, old, self.target.file().is_some())
        {
            let message =
                format!("this credential has not started yet, and that of {name:?} works");
            let fault = Fault::invalid(message).at(self.sources[new.source].location(0));
            return Err(fault.remedy("merge it once it has started, or check the clock").into());
        }

        let mut new_cluster =
            old.map_or(&cluster.entry, |old| &config.clusters[&old.cluster]).clone();
        copy_trust(&cluster.entry, &mut new_cluster);
        if !has_same_server {
            new_cluster.server.clone_from(&cluster.entry.server);
        }
        let new_user = user.map(|new| {
            let kept = old_user.filter(|_| new.entry.as_user.is_empty());
            let mut entry = kept.unwrap_or(&new.entry).clone();
            copy_login(&new.entry, &mut entry, &self.target.original.origin);
            entry
        });
        let new_context = Context {
            cluster: context.cluster.clone(),
            user: context.user.clone(),
            ..old.unwrap_or(context).clone()
        };

        let others = || config.contexts.iter().filter(|(other, _)| *other != name);
        let cluster_is_needed = others().any(|(_, other)| other.cluster == name);
        let user_is_needed = others().any(|(_, other)| other.user == name);
        let domain = config.clusters.get(name).and_then(host);
        if !self.has_cluster(name, cluster) {
            self.make_room::<Cluster>(name, cluster_is_needed, &domain)?;
            self.target.config.clusters.insert(name.into(), new_cluster);
        }
        if let Some(new) = new_user
            && !self.has_user(name, &new, true)
        {
            self.make_room::<User>(name, user_is_needed, &domain)?;
            self.target.config.users.insert(name.into(), new);
        }
        self.target.config.contexts.insert(name.into(), new_context);
        Ok(())
    }

    /// An entry that `is_needed` by other contexts stays theirs, under a new name.
    fn make_room<T: Section>(
        &mut self,
        name: &str,
        is_needed: bool,
        domain: &Option<String>,
    ) -> Result<()> {
        self.check_free::<T>(name)?;
        if !is_needed {
            return Ok(());
        }
        let (entries, referred) = (T::of(&self.target.config), &self.referred[&T::ENTRY_KIND]);
        if !entries.contains_key(name) {
            let message = format!("a context here refers to another file's {} {name:?}", T::KIND);
            let fault = Fault::new(FaultCode::NameTaken, message).at(self.target.location(0));
            return Err(fault.remedy("choose another name").into());
        }
        let is_taken = |name: &str| entries.contains_key(name) || referred.contains(name);
        let aside = FreeNames::default().first(&qualified(name, domain.as_deref()), is_taken);
        self.target.rename::<T>(name, &aside)
    }

    fn check_free<T: Section>(&self, name: &str) -> Result<(), Fault> {
        let Some(old) = T::of(&self.target.config).get(name).filter(|_| !self.overwrite) else {
            return Ok(());
        };
        let message =
            format!("there is a {} named {name:?}, and the source is no renewal of it", T::KIND);
        Err(Fault::new(FaultCode::NameTaken, message)
            .at(self.target.location(old.origin().line))
            .under([T::LIST, name])
            .remedy("choose another name, or replace it with `overwrite`"))
    }

    fn record_as<T: Section>(
        &mut self,
        incoming: &[Incoming<'a, T>],
        name: &str,
        is_new: bool,
    ) -> Vec<Placed<'a>> {
        let placed = incoming.iter().map(|new| Placed {
            source: new.source,
            was: new.name,
            now: name.into(),
            is_new,
        });
        let placed: Vec<_> = placed.collect();
        self.record(incoming, &placed);
        placed
    }
}
