//! The entries of the sources, made ready for the target.

use std::collections::{BTreeSet, HashMap};

use super::{Merge, MergeOptions};
use crate::edit::Document;
use crate::edit::identity::Endpoint;
use crate::edit::section::Section;
use crate::loading::resolving::server::{Scheme, Server};
use crate::loading::resolving::validate::KeyedFaults;
use crate::loading::resolving::{placeholders, validate};
use crate::loading::sources::free_names::{host, qualified};
use crate::loading::sources::untrusted;
use crate::model::{Cluster, Context, User};
use crate::naming::Domain;
use crate::{Error, Fault, Result};

/// An entry of a source, with its paths as the target must have them.
pub(super) struct Incoming<'a, T> {
    pub(super) source: usize,
    pub(super) name: &'a str,
    pub(super) entry: T,
    /// What is added to its name if that is taken.
    pub(super) domain: Option<String>,
    /// The cluster that it is, or those that it is used on.
    pub(super) endpoints: BTreeSet<Endpoint>,
    /// The first of those in its source, since the set's order changes with the target.
    first_endpoint: Option<Endpoint>,
    /// Whether it is a user whose plugin the target has, so that it replaces no other.
    pub(super) is_known: bool,
}

impl<T> Incoming<'_, T> {
    pub(super) fn endpoint(&self) -> Option<Endpoint> {
        self.first_endpoint
    }

    /// The name that it gets if its own is taken.
    pub(super) fn qualified_name(&self) -> String {
        qualified(self.name, self.domain.as_deref())
    }

    fn join(&mut self, cluster: &Incoming<'_, Cluster>) {
        self.domain = self.domain.take().or_else(|| cluster.domain.clone());
        self.first_endpoint = self.first_endpoint.or(cluster.endpoint());
        self.endpoints.extend(cluster.endpoint());
    }
}

/// Each list is in the order of the sources, and then of the names.
pub(super) struct Entries<'a> {
    pub(super) clusters: Vec<Incoming<'a, Cluster>>,
    pub(super) users: Vec<Incoming<'a, User>>,
    pub(super) contexts: Vec<Incoming<'a, Context>>,
}

impl<'a> Merge<'a> {
    pub(super) fn gather(&mut self, options: &MergeOptions) -> Result<Entries<'a>> {
        let domain = options.domain.as_deref().map(Domain::parse).transpose()?;
        let domain = domain.map(|domain| domain.to_string());
        let mut entries = Entries {
            clusters: self.list(&domain),
            users: self.list(&domain),
            contexts: self.list(&domain),
        };
        if options.name.is_some() {
            self.keep_one_context(&mut entries)?;
        }
        let Entries { clusters, users, contexts } = &mut entries;
        // The result will be trusted, so a source may bring into it only what it could use by itself.
        let is_untrusted = |source: &Document| !options.trusted.unwrap_or(source.file().is_some());
        let mut faults = self.faults_in(clusters, untrusted::cluster, is_untrusted);
        faults.extend(self.faults_in(users, untrusted::user, is_untrusted));
        // A placeholder would take the place of a CA or credential that works.
        faults.extend(self.faults_in(clusters, placeholders::in_cluster, |_| true));
        faults.extend(self.faults_in(users, placeholders::in_user, |_| true));
        // Past this check only trusted sources name files, so all of those may be opened.
        Error::check(faults)?;
        if let Some(server) = &options.server {
            set_server(clusters, server).map_err(|fault| fault.under(["server"]))?;
        }
        for cluster in clusters.iter_mut() {
            cluster.domain = cluster.domain.take().or_else(|| host(&cluster.entry));
            cluster.first_endpoint = self.identifier.endpoint(&cluster.entry, true);
            cluster.endpoints.extend(cluster.first_endpoint);
        }
        let (find_cluster, find_user) = (finder(clusters), finder(users));
        for context in contexts {
            let Some(at) = find_cluster(context.source, &context.entry.cluster) else { continue };
            context.join(&clusters[at]);
            if let Some(user) = find_user(context.source, &context.entry.user) {
                users[user].join(&clusters[at]);
            }
        }
        Ok(entries)
    }

    /// What `check` finds in the entries of the sources that it `applies` to, as they are written.
    fn faults_in<T: Section>(
        &self,
        list: &[Incoming<'a, T>],
        check: fn(&T) -> KeyedFaults,
        applies: impl Fn(&Document) -> bool,
    ) -> Vec<Fault> {
        let mut faults = Vec::new();
        for new in list {
            let source = &self.sources[new.source];
            if applies(source) {
                let entry = &T::of(&source.config)[new.name];
                for mut fault in untrusted::faults_of(new.name, entry, check) {
                    fault.location.file = source.location(0).file;
                    faults.push(fault);
                }
            }
        }
        faults
    }

    fn list<T: Section>(&self, domain: &Option<String>) -> Vec<Incoming<'a, T>> {
        let mut incoming = Vec::new();
        for (source, document) in self.sources.iter().enumerate() {
            incoming.extend(T::of(&document.config).iter().map(|(name, entry)| Incoming {
                source,
                name,
                entry: entry.relocated(&document.original.origin, &self.target.original.origin),
                domain: domain.clone(),
                endpoints: BTreeSet::new(),
                first_endpoint: None,
                is_known: false,
            }));
        }
        incoming
    }

    fn keep_one_context(&self, entries: &mut Entries<'a>) -> Result<(), Fault> {
        let [context] = &entries.contexts[..] else {
            let count = entries.contexts.len();
            return Err(Fault::invalid(format!("`name` needs one context, and there are {count}"))
                .under(["name"])
                .remedy("give a source with one context, such as a raw, minified view"));
        };
        self.keep_one(&mut entries.clusters, context, &context.entry.cluster)?;
        if context.entry.user.is_empty() && !entries.users.iter().any(|user| user.name.is_empty()) {
            entries.users.clear();
            return Ok(());
        }
        self.keep_one(&mut entries.users, context, &context.entry.user)
    }

    fn keep_one<T: Section>(
        &self,
        list: &mut Vec<Incoming<'a, T>>,
        context: &Incoming<'a, Context>,
        name: &str,
    ) -> Result<(), Fault> {
        let source = &self.sources[context.source];
        let at = finder(list)(context.source, name).ok_or_else(|| {
            validate::undefined(name, T::of(&source.config))
                .at(source.location(context.entry.origin.line))
        })?;
        *list = vec![list.swap_remove(at)];
        Ok(())
    }
}

/// Finds what a source means by a name: its own entry, or else the only one of that name.
fn finder<'a, T>(list: &[Incoming<'a, T>]) -> impl Fn(usize, &str) -> Option<usize> + use<'a, T> {
    let mut by_name = HashMap::<&str, Vec<_>>::new();
    for (at, new) in list.iter().enumerate() {
        by_name.entry(new.name).or_default().push((new.source, at));
    }
    move |source, name| match &by_name.get(name)?[..] {
        [(own, at)] if *own == source || !name.is_empty() => Some(*at),
        all => {
            all.binary_search_by_key(&source, |(source, _)| *source).ok().map(|found| all[found].1)
        }
    }
}

fn set_server(clusters: &mut [Incoming<'_, Cluster>], server: &str) -> Result<(), Fault> {
    if Server::parse(server)?.scheme == Scheme::Missing {
        return Err(validate::no_scheme());
    }
    let [cluster] = clusters else {
        let count = clusters.len();
        return Err(Fault::invalid(format!("`server` needs one cluster, and there are {count}"))
            .remedy("merge one cluster's file at a time"));
    };
    cluster.entry.server = server.into();
    Ok(())
}
