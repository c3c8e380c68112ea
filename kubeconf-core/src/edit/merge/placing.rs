//! Giving each incoming entry its name in the target.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::incoming::Incoming;
use super::{Merge, Rename};
use crate::edit::section::Section;
use crate::loading::sources::free_names::FreeNames;

/// For each incoming entry, the name of the target's entry that stands for it.
pub(super) type Matches = Vec<Option<String>>;

/// Where an entry of a source has gone.
pub(super) struct Placed<'a> {
    pub(super) source: usize,
    pub(super) was: &'a str,
    pub(super) now: String,
    pub(super) is_new: bool,
}

/// By an entry's name in the sources, its name in the target.
#[derive(Default)]
pub(super) struct Names<'a>(HashMap<&'a str, Sources>);

struct Sources {
    names: BTreeMap<usize, String>,
    agree: bool,
}

impl<'a> Names<'a> {
    pub(super) fn of(placed: &[Placed<'a>]) -> Self {
        let mut all = Self::default();
        for Placed { source, was, now, .. } in placed {
            let sources =
                all.0.entry(was).or_insert(Sources { names: BTreeMap::new(), agree: true });
            sources.agree &= sources.names.values().next().is_none_or(|first| first == now);
            sources.names.insert(*source, now.clone());
        }
        all
    }

    pub(super) fn get(&self, source: usize, name: &str) -> Option<&str> {
        Some(self.0.get(name)?.names.get(&source)?)
    }

    /// The entry that `name` means in the first source that defines it.
    pub(super) fn first(&self, name: &str) -> Option<&str> {
        Some(self.0.get(name).filter(|_| !name.is_empty())?.names.values().next()?)
    }

    /// The entry that `name` means, if all the sources that define it agree.
    pub(super) fn only(&self, name: &str) -> Option<&str> {
        self.first(name).filter(|_| self.0[name].agree)
    }
}

impl<'a> Merge<'a> {
    /// Adds the entries that have no match, and returns where each entry is, in their order.
    pub(super) fn place<T: Section>(
        &mut self,
        incoming: &[Incoming<'a, T>],
        mut names: Matches,
    ) -> Vec<Placed<'a>> {
        let (origin, referred) = (&self.target.original.origin, &self.referred[&T::ENTRY_KIND]);
        let entries = T::of_mut(&mut self.target.config);
        let mut are_new = vec![false; incoming.len()];
        // Own names are given out first, so that no made-up name takes one.
        for (at, new) in incoming.iter().enumerate() {
            match entries.get(new.name) {
                _ if names[at].is_some() => continue,
                Some(there) if there.located(origin) == new.entry.located(origin) => {}
                None if !referred.contains(new.name) => {
                    are_new[at] = entries.insert(new.name.into(), new.entry.clone()).is_none();
                }
                _ => continue,
            }
            names[at] = Some(new.name.into());
        }
        let mut free_names = FreeNames::default();
        // For each made-up name, the entries that have it or one of its numbers, by their contents.
        let mut families = HashMap::<String, HashMap<Value, String>>::new();
        let mut placed = Vec::new();
        for ((new, name), mut is_new) in incoming.iter().zip(names).zip(are_new) {
            let now = name.unwrap_or_else(|| {
                let contents = |entry: &T| json!(entry.located(origin));
                let given = new.qualified_name();
                let family = families.entry(given.clone()).or_default();
                let free = free_names.first(&given, |name| match entries.get(name) {
                    Some(there) => {
                        family.entry(contents(there)).or_insert_with(|| name.into());
                        true
                    }
                    None => referred.contains(name),
                });
                let same = (!family.is_empty()).then(|| family.get(&contents(&new.entry)));
                same.flatten().cloned().unwrap_or_else(|| {
                    is_new = entries.insert(free.clone(), new.entry.clone()).is_none();
                    free
                })
            });
            placed.push(Placed { source: new.source, was: new.name, now, is_new });
        }
        self.record(incoming, &placed);
        placed
    }

    /// Reports the renames, and copies or reports what else the entries have.
    pub(super) fn record<T: Section>(
        &mut self,
        incoming: &[Incoming<'a, T>],
        placed: &[Placed<'a>],
    ) {
        let renamed = placed.iter().filter(|entry| entry.was != entry.now);
        self.report.renames.extend(renamed.map(|entry| Rename {
            kind: T::ENTRY_KIND,
            from: entry.was.into(),
            to: entry.now.clone(),
            source: self.sources[entry.source].location(0).to_string(),
            is_new: entry.is_new,
        }));
        self.warn_of_settings(incoming, placed);
        self.copy_extras::<T>(placed);
    }
}
