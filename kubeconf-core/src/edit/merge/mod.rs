//! Merging that loses nothing, and that refreshes a cluster when it is merged again.
//!
//! A merge gathers the sources' entries, refreshes the target's from them, matches those that the
//! target then has, and places the rest under free names. Every step looks entries up in an index.
//! Since refreshing comes first, matching is plain equality, and a second run changes nothing.

mod extras;
mod incoming;
mod matching;
mod named;
mod options;
mod placing;
mod plugins;
mod rebuilt;
mod refresh;
mod replacing;
mod report;
mod state;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use self::incoming::{Entries, Incoming};
pub use self::options::MergeOptions;
use self::placing::{Names, Placed};
pub use self::report::{Merged, Rename};
use self::state::Merge;
use super::Document;
use super::identity::Id;
use super::section::Section;
use crate::loading::Environment;
use crate::loading::sources::free_names::{FreeNames, qualified};
use crate::model::{Cluster, Context, User};
use crate::{Error, Fault, Kubeconfig, Result};

pub(super) fn merge(
    target: &mut Document,
    sources: &[Document],
    options: &MergeOptions,
    environment: &dyn Environment,
) -> Result<Merged> {
    sources.iter().try_for_each(|source| source.config.check_undamaged())?;
    Error::check(sources.iter().filter_map(why_empty).collect())?;
    if let Cow::Owned(intended) = target.intended() {
        target.config = intended;
    }
    // Only an import by name can fail once it has begun to change the target.
    let before = options.name.is_some().then(|| target.clone());
    let merged = Merge::new(target, sources, options.overwrite, environment).run(options);
    if let (Err(_), Some(before)) = (&merged, before) {
        *target = before;
    }
    merged
}

/// A failed download leaves an empty file, or a server's complaint in JSON.
fn why_empty(source: &Document) -> Option<Fault> {
    (source.config == Kubeconfig::default()).then(|| {
        Fault::invalid("there is nothing to merge: the source has no cluster, user or context")
            .at(source.location(0))
            .remedy("check the download or command that should give it")
    })
}

impl<'a> Merge<'a> {
    fn run(mut self, options: &MergeOptions) -> Result<Merged> {
        let entries = self.gather(options)?;
        let contexts = match &options.name {
            Some(name) => self.import_as(name, entries)?,
            None => self.import_all(entries)?,
        };
        self.choose_current(&Names::of(&contexts));
        (0..self.sources.len()).for_each(|source| self.copy_top_level(source));
        Ok(self.report)
    }

    fn import_all(&mut self, mut entries: Entries<'a>) -> Result<Vec<Placed<'a>>> {
        if self.overwrite {
            self.overwrite_clusters(&entries.clusters)?;
        }
        self.recognise_plugins(&mut entries.users, None);
        self.refresh_users(&mut entries, self.overwrite);
        if self.overwrite {
            // A user that has just taken a source's new arguments has kept its additions.
            self.recognise_plugins(&mut entries.users, None);
        }
        let Entries { clusters, users, mut contexts } = entries;
        let neighbours = self.neighbours(&contexts);
        let (user_matches, known) = self.match_users(&users);
        let placed = self.place(&clusters, self.match_clusters(&clusters, &known));
        for (cluster, new) in placed.iter().zip(&clusters) {
            if cluster.is_new
                && let Some(endpoint) = new.endpoint()
            {
                self.endpoints.insert(cluster.now.clone(), endpoint);
            }
        }
        let cluster_names = Names::of(&placed);
        let user_names = Names::of(&self.place(&users, user_matches));
        let mut free_names = [FreeNames::default(), FreeNames::default()];
        for context in &mut contexts {
            let Context { cluster, user, .. } = &context.entry;
            // A context that takes nothing from the sources was written for the target's entries.
            let takes = |names: &Names<'_>, name| {
                names.first(name).or(names.get(context.source, name)).is_some()
            };
            if takes(&cluster_names, cluster) || takes(&user_names, user) {
                self.follow::<Cluster>(context, &cluster_names, &mut free_names[0]);
                self.follow::<User>(context, &user_names, &mut free_names[1]);
            }
        }
        let matches = self.match_contexts(&contexts);
        let placed = self.place(&contexts, matches);
        let mut told = HashSet::new();
        for ((new, neighbour), placed) in contexts.iter().zip(neighbours).zip(&placed) {
            let is_other_login =
                placed.is_new && new.endpoint().is_some_and(|endpoint| !known.contains(&endpoint));
            if let Some(old) = neighbour.filter(|_| is_other_login && told.insert(new.endpoint())) {
                self.tell_how_to_refresh(placed, &old, contexts.len() == 1);
            }
        }
        Ok(placed)
    }

    /// Points a context's reference at what it meant in its source.
    fn follow<T: Section>(
        &mut self,
        context: &mut Incoming<'_, Context>,
        names: &Names<'_>,
        free_names: &mut FreeNames,
    ) {
        let Some(reference) = T::reference(&mut context.entry) else { return };
        if let Some(own) = names.get(context.source, reference) {
            *reference = own.into();
            return;
        }
        let only = names.only(reference);
        // Another file's entry of that name must not lend its credentials, or receive these.
        let is_taken = |name: &str| T::of(&self.target.config).contains_key(name);
        let new = match only {
            Some(only) => only.into(),
            None if !is_taken(reference) => reference.clone(),
            None => free_names.first(&qualified(reference, context.domain.as_deref()), is_taken),
        };
        if !reference.is_empty() {
            let (name, kind) = (context.name, T::KIND);
            let outcome = match only {
                Some(_) => format!("it gets {new:?} from another source"),
                None => format!("give it a `{kind}`"),
            };
            let cause = format!(
                "context {name:?} refers to the {kind} {reference:?}, which is not in that file"
            );
            self.warn(context.source, format!("{cause}; {outcome}"));
        }
        *reference = new;
    }

    /// For each incoming context, the target's that it may have been meant to replace.
    fn neighbours(&self, incoming: &[Incoming<'_, Context>]) -> Vec<Option<String>> {
        let contexts = &self.target.config.contexts;
        let endpoint_of = |name: &str| self.endpoints.get(&contexts.get(name)?.cluster).copied();
        let mut by_server = HashMap::new();
        for name in contexts.keys() {
            if let Some(endpoint) = endpoint_of(name) {
                by_server.entry(endpoint.server).or_insert(name);
            }
        }
        let neighbour = |new: &Incoming<'_, Context>| {
            let wanted = new.endpoint()?;
            for name in [new.name.into(), new.qualified_name()] {
                if let Some(own) = endpoint_of(&name)
                    && (own.server == wanted.server || own.shares_ca(wanted))
                {
                    return Some(name);
                }
            }
            by_server.get(&wanted.server).map(|name| name.to_string())
        };
        incoming.iter().map(neighbour).collect()
    }

    fn tell_how_to_refresh(&mut self, new: &Placed<'_>, old: &str, is_alone: bool) {
        let remedy = match is_alone {
            true => format!("merge with `overwrite` and the `name` {old:?}"),
            false if self.overwrite => return,
            false => "merge with `overwrite`".into(),
        };
        let cause = match (self.holder(&new.now), self.holder(old)) {
            (Some(new), Some(old)) if new != old => "it signs in as someone else".into(),
            _ => format!("it is not provably a renewal; to refresh that one instead, {remedy}"),
        };
        let warning = format!("the context {:?} is added beside {old:?}, as {cause}", new.now);
        self.warn(new.source, warning);
    }

    /// Whose credential a context of the target has, if that says so.
    fn holder(&mut self, context: &str) -> Option<Id> {
        let config = &self.target.config;
        let user = config.users.get(&config.contexts.get(context)?.user)?;
        Some(self.identifier.identity(user, self.target.file().is_some())?.holder)
    }

    /// As in kubectl, the first file to name a current context chooses, and the first to define it wins.
    fn choose_current(&mut self, contexts: &Names<'_>) {
        let mut named =
            self.sources.iter().map(|source| &source.config.current_context).enumerate();
        let Some((source, name)) = named.find(|(_, name)| !name.is_empty()) else { return };
        if self.target.config.current_context.is_empty() {
            let now = contexts.first(name).unwrap_or(name);
            self.target.config.current_context = now.into();
            if !self.target.config.contexts.contains_key(now) {
                self.warn(source, format!("no source defines the current context {name:?}"));
            }
        }
    }
}
