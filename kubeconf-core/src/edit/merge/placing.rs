//! Finding each incoming entry its name in the target.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::carrying::Placed;
use super::{Merge, Rename, label};
use crate::edit::section::Section;

/// An entry of a source, with its paths as the target must have them.
pub(super) struct Incoming<'a, T> {
    pub(super) source: usize,
    pub(super) name: &'a str,
    pub(super) domain: Option<String>,
    pub(super) entry: T,
}

/// By name and source: the name that the entry has in the target.
#[derive(Default)]
pub(super) struct Names<'a>(HashMap<&'a str, BTreeMap<usize, String>>);

impl Names<'_> {
    pub(super) fn get(&self, source: usize, name: &str) -> Option<&str> {
        Some(self.0.get(name)?.get(&source)?)
    }

    pub(super) fn is_defined(&self, name: &str) -> bool {
        !name.is_empty() && self.0.contains_key(name)
    }

    /// The entry that `name` means, if all the sources that define it agree.
    pub(super) fn only(&self, name: &str) -> Option<&str> {
        let mut names = self.0.get(name)?.values();
        names.next().filter(|first| names.all(|other| other == *first)).map(String::as_str)
    }
}

impl<'a> Merge<'a> {
    pub(super) fn incoming<T: Section>(
        &self,
        domain: impl Fn(usize, &str, &T) -> Option<String>,
    ) -> Vec<Incoming<'a, T>> {
        let mut incoming = Vec::new();
        for (source, document) in self.sources.iter().enumerate() {
            incoming.extend(T::of(&document.config).iter().map(|(name, entry)| Incoming {
                source,
                name,
                domain: self.domain.clone().or_else(|| domain(source, name, entry)),
                entry: entry.relocated(&document.original.origin, &self.target.original.origin),
            }));
        }
        incoming
    }

    pub(super) fn place<T: Section>(&mut self, incoming: Vec<Incoming<'a, T>>) -> Names<'a> {
        let origin = self.target.original.origin.clone();
        let target = &mut self.target.config;
        // The target's contexts may mean entries of other files, which new ones must not shadow.
        let referred: HashSet<String> =
            target.contexts.values_mut().filter_map(T::reference).map(|it| it.clone()).collect();
        let entries = T::of_mut(target);
        let mut located: HashMap<String, T> =
            entries.iter().map(|(name, entry)| (name.clone(), entry.located(&origin))).collect();
        let (mut names, mut clashes, mut placed) = (Names::default(), Vec::new(), Vec::new());
        let fits = |located: &HashMap<String, T>, name: &str, entry: &T| {
            located.get(name).map_or(!referred.contains(name), |there| there == entry)
        };
        let mut put =
            |located: &mut HashMap<_, _>, name: String, new: Incoming<'a, T>, entry: T| {
                if located.get(&name) != Some(&entry) {
                    located.insert(name.clone(), entry);
                    entries.insert(name.clone(), new.entry);
                }
                placed.push(Placed { source: new.source, was: new.name, now: name.clone() });
                names.0.entry(new.name).or_default().insert(new.source, name);
            };
        // Own names are given out first, so that no made-up name takes one.
        let mut seen = HashSet::new();
        for new in incoming {
            let entry = new.entry.located(&origin);
            if (self.overwrite && seen.insert(new.name)) || fits(&located, new.name, &entry) {
                put(&mut located, new.name.into(), new, entry);
            } else {
                clashes.push((new, entry));
            }
        }
        for (new, entry) in clashes {
            let name = first_name(new.name, &new.domain, |name| fits(&located, name, &entry));
            let source = label(&self.sources[new.source]);
            let rename = Rename { kind: T::KIND, from: new.name.into(), to: name.clone(), source };
            self.report.renames.push(rename);
            put(&mut located, name, new, entry);
        }
        self.carry::<T>(placed);
        names
    }
}

/// The first that `fits` of `name`, `name-domain`, `name-domain-2` and so on.
pub(super) fn first_name(
    name: &str,
    domain: &Option<String>,
    fits: impl Fn(&str) -> bool,
) -> String {
    let qualified = match domain {
        Some(domain) if name.is_empty() => domain.clone(),
        Some(domain) if !name.ends_with(domain) => format!("{name}-{domain}"),
        _ => name.into(),
    };
    let numbered = (2usize..).map(|number| format!("{qualified}-{number}"));
    let mut names = [name.into(), qualified.clone()].into_iter().chain(numbered);
    names.find(|name| fits(name)).unwrap_or_default()
}
