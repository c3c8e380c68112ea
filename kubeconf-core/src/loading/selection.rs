//! Which context, cluster and user are meant.

use std::collections::BTreeMap;

use super::merge::CURRENT_CONTEXT;
use super::trace::{Source, Trace};
use super::validate::undefined;
use super::{Loaded, Overrides};
use crate::model::{Cluster, Context, Entry, User};
use crate::{Error, Fault, Result};

/// An entry and its name. An empty name selects the entry without one, if there is such an entry.
pub(super) struct Selected<'a, T> {
    pub(super) name: String,
    pub(super) entry: Option<&'a T>,
}

pub(super) struct Selection<'a> {
    pub(super) context: Selected<'a, Context>,
    pub(super) cluster: Selected<'a, Cluster>,
    pub(super) user: Selected<'a, User>,
}

pub(super) fn select<'a>(
    loaded: &'a Loaded,
    layers: &[&Overrides],
    trace: &mut Trace,
) -> Result<Selection<'a>> {
    let config = &loaded.config;
    for later in loaded.shadowed.iter().filter(|shadowed| shadowed.kind == CURRENT_CONTEXT) {
        trace.record_shadowed("context", Source::File(later.location.clone()));
    }
    let mut selector = Selector { loaded, layers, trace, faults: Vec::new() };
    let current =
        (&config.current_context, Source::File(config.origin.location_of(CURRENT_CONTEXT)));
    let context = selector.select(&config.contexts, Some(current), |layer| &layer.context);
    let reference = |key, name: fn(&Context) -> &String| {
        context.entry.map(|context| (name(context), Source::File(context.origin.location_of(key))))
    };
    let cluster = selector.select(
        &config.clusters,
        reference("cluster", |context| &context.cluster),
        |layer| &layer.cluster,
    );
    let user =
        selector
            .select(&config.users, reference("user", |context| &context.user), |layer| &layer.user);
    Error::check(selector.faults)?;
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
        reference: Option<(&String, Source)>,
        overridden: fn(&Overrides) -> &String,
    ) -> Selected<'a, T> {
        let mut name = String::new();
        if let Some((referenced, source)) = reference {
            self.trace.lay(T::KIND, &mut name, referenced, || source);
        }
        for layer in self.layers {
            self.trace.lay(T::KIND, &mut name, overridden(layer), || layer.source(T::KIND));
        }
        let entry = entries.get(&name);
        // kubectl lets a context's dangling reference pass, and talks to another server, or as nobody.
        if entry.is_none() && !name.is_empty() {
            let mut fault = undefined(&name, entries);
            fault.message += &self.loaded.where_it_looked();
            self.faults.push(self.trace.source(T::KIND).place(fault));
        }
        for later in self
            .loaded
            .shadowed
            .iter()
            .filter(|shadowed| shadowed.kind == T::KIND && shadowed.name == name)
        {
            self.trace.record_shadowed(T::KIND, Source::File(later.location.clone()));
        }
        Selected { name, entry }
    }
}
