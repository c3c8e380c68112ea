//! Which context, cluster and user are meant.

use std::collections::BTreeMap;

use super::validate::{KeyedFaults, in_entry, outer_key, undefined};
use crate::loading::explaining::trace::{Source, Trace};
use crate::loading::sources::merge::CURRENT_CONTEXT;
use crate::loading::{Loaded, Overrides};
use crate::model::{Cluster, Context, Entry, Origin, User, redact};
use crate::{Error, Fault, Result};

/// An entry and its name. An empty name selects the entry without one, if there is such an entry.
pub(crate) struct Selected<'a, T> {
    pub name: String,
    pub entry: Option<&'a T>,
}

pub(crate) struct Selection<'a> {
    pub context: Selected<'a, Context>,
    pub cluster: Selected<'a, Cluster>,
    pub user: Selected<'a, User>,
}

/// A name that a kubeconfig gives, with its source and the keys that lead to it.
type Reference<'a> = (&'a String, Source, &'a [&'a str]);

pub(crate) fn select<'a>(
    loaded: &'a Loaded,
    layers: &[&Overrides],
    trace: &mut Trace,
) -> Result<Selection<'a>> {
    let Loaded { config, hidden, .. } = loaded;
    for location in &hidden.current_contexts {
        trace.record_shadowed("context", Source::File(location.clone()));
    }
    let mut selector = Selector { loaded, layers, trace, faults: Vec::new() };
    let current = Source::File(config.origin.location_of(CURRENT_CONTEXT));
    let current = Some((&config.current_context, current, &[CURRENT_CONTEXT][..]));
    let context =
        selector.select(&config.contexts, &hidden.contexts, current, |layer| &layer.context);

    let context_name = context.masked_name();
    let [cluster_keys, user_keys] =
        ["cluster", "user"].map(|key| ["contexts", &context_name, "context", key]);
    let source = |entry: &Context, key| Source::File(entry.origin.location_of(key));
    let cluster =
        context.entry.map(|entry| (&entry.cluster, source(entry, "cluster"), &cluster_keys[..]));
    let cluster =
        selector.select(&config.clusters, &hidden.clusters, cluster, |layer| &layer.cluster);
    let user = context.entry.map(|entry| (&entry.user, source(entry, "user"), &user_keys[..]));
    let user = selector.select(&config.users, &hidden.users, user, |layer| &layer.user);
    Error::check(selector.faults)?;
    Error::check(loaded.mismatches(&context.name, layers))?;
    Ok(Selection { context, cluster, user })
}

struct Selector<'a> {
    loaded: &'a Loaded,
    layers: &'a [&'a Overrides],
    trace: &'a mut Trace,
    faults: Vec<Fault>,
}

impl Selector<'_> {
    fn select<'a, T: Entry>(
        &mut self,
        entries: &'a BTreeMap<String, T>,
        hidden: &BTreeMap<String, Vec<T>>,
        reference: Option<Reference<'_>>,
        overridden: fn(&Overrides) -> &String,
    ) -> Selected<'a, T> {
        let (mut name, mut keys) = (String::new(), &[][..]);
        if let Some((referenced, source, keys_of_reference)) = reference {
            self.trace.set(T::KIND, &mut name, referenced, || source);
            keys = keys_of_reference;
        }
        for layer in self.layers {
            self.trace.set(T::KIND, &mut name, overridden(layer), || layer.source(T::KIND));
        }
        let entry = entries.get(&name);
        // kubectl lets a context's dangling reference pass, and talks to another server, or as nobody.
        if entry.is_none() && !name.is_empty() {
            let (mut fault, source) = (undefined(&name, entries), self.trace.source(T::KIND));
            fault.message += &self.loaded.where_it_looked();
            if source.is_file() {
                fault = fault.under(keys.iter().copied());
            }
            self.faults.push(source.place(fault));
        }
        for later in hidden.get(&name).into_iter().flatten() {
            self.trace.record_shadowed(T::KIND, Source::File(later.origin().location()));
        }
        Selected { name, entry }
    }
}

impl<T: Entry> Selected<'_, T> {
    /// Puts the fault of the setting `key` where that was set: in this entry, or in an override.
    pub fn place(&self, key: &str, fault: Fault, trace: &Trace) -> Fault {
        let source = trace.source(outer_key(key));
        source.place(if source.is_file() {
            in_entry::<T>(&self.masked_name(), key, fault)
        } else {
            fault
        })
    }

    /// Like [`place`](Self::place), and the messages name this entry.
    pub fn place_all(&self, faults: KeyedFaults, trace: &Trace) -> impl Iterator<Item = Fault> {
        faults.into_iter().map(|(key, fault)| self.place(key, self.named_in(fault), trace))
    }

    /// The name, without any line that YAML has joined to it.
    pub fn masked_name(&self) -> String {
        redact::name(&self.name, self.entry.map_or(Origin::nowhere(), Entry::origin))
    }

    pub fn named_in(&self, mut fault: Fault) -> Fault {
        if self.entry.is_some() {
            fault.message = format!("{} {:?}: {}", T::KIND, self.masked_name(), fault.message);
        }
        fault
    }
}
