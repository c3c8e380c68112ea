//! Importing one context, with its cluster and user, under a name that the caller chose.

use super::Merge;
use super::incoming::{Entries, Incoming, host, qualified};
use super::placing::{FreeNames, Placed};
use crate::edit::files::check_name;
use crate::edit::identity::{copy_credentials, copy_trust, impersonation};
use crate::edit::section::Section;
use crate::error::setting;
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
        self.refresh_users(&mut entries, false);
        let Entries { clusters, users, mut contexts } = entries;
        let old = self.target.config.contexts.get(name).cloned();
        let is_there = old.as_ref().is_some_and(|old| {
            self.has_cluster(&old.cluster, &clusters[0])
                && users.first().map_or(old.user.is_empty(), |new| self.has_user(&old.user, new))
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

    fn has_user(&mut self, name: &str, new: &Incoming<'_, User>) -> bool {
        self.target.config.users.get(name).is_some_and(|old| {
            self.identifier.credentials(old) == self.identifier.credentials(&new.entry)
                && (new.entry.as_user.is_empty() || impersonation(old) == impersonation(&new.entry))
        })
    }

    /// Writes the three entries. On the same server this is a refresh, which keeps their settings.
    fn replace_all(
        &mut self,
        name: &str,
        cluster: &Incoming<'_, Cluster>,
        user: Option<&Incoming<'_, User>>,
        context: &Context,
    ) -> Result<()> {
        let config = &self.target.config;
        let server = cluster.endpoint().map(|it| it.server);
        let is_same_server =
            |name: &&str| self.endpoints.get(*name).is_some_and(|it| Some(it.server) == server);
        let old_context = config.contexts.get(name).filter(|it| is_same_server(&&*it.cluster));
        let keeps_server = is_same_server(&name);
        let old_cluster =
            old_context.map(|it| &*it.cluster).into_iter().chain([name]).rfind(is_same_server);
        let mut new_cluster = old_cluster.map_or(&cluster.entry, |it| &config.clusters[it]).clone();
        copy_trust(&cluster.entry, &mut new_cluster);
        let Context { cluster: cluster_name, user: user_name, .. } = context.clone();
        let context = Context {
            cluster: cluster_name,
            user: user_name,
            ..old_context.unwrap_or(context).clone()
        };

        let others =
            || config.contexts.iter().filter(|(other, _)| *other != name).map(|(_, it)| it);
        let cluster_is_needed = !keeps_server && others().any(|it| it.cluster == name);
        let user_is_needed =
            others().any(|it| it.user == name && !(keeps_server && it.cluster == name));
        let domain = config.clusters.get(name).and_then(host);
        if !self.has_cluster(name, cluster) {
            self.make_room::<Cluster>(name, cluster_is_needed, &domain)?;
            self.target.config.clusters.insert(name.into(), new_cluster);
        }
        if let Some(new) = user
            && !self.has_user(name, new)
        {
            self.make_room::<User>(name, user_is_needed, &domain)?;
            let is_refresh = keeps_server && new.entry.as_user.is_empty();
            match self.target.config.users.get_mut(name).filter(|_| is_refresh) {
                Some(old) => copy_credentials(&new.entry, old),
                None => drop(self.target.config.users.insert(name.into(), new.entry.clone())),
            }
        }
        self.target.config.contexts.insert(name.into(), context);
        Ok(())
    }

    /// An entry that `is_needed` by the contexts of another cluster stays theirs, under a new name.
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
            .remedy(format!("choose another name, or replace it with {}", setting("overwrite"))))
    }

    fn record_as<T: Section>(
        &mut self,
        incoming: &[Incoming<'a, T>],
        name: &str,
        is_new: bool,
    ) -> Vec<Placed<'a>> {
        let placed = incoming.iter().map(|it| Placed {
            source: it.source,
            was: it.name,
            now: name.into(),
            is_new,
        });
        let placed: Vec<_> = placed.collect();
        self.record(incoming, &placed);
        placed
    }
}
