//! Which of several documents each part of an edit goes to.

use std::collections::BTreeSet;

use super::commands::fields::Fields;
use super::commands::property::{Properties, no_single_value, split_entry, unknown};
use super::section::Section;
use super::{ContextFields, Document, PropertyValue};
use crate::loading::resolving::validate::undefined;
use crate::model::{Cluster, Context, Entry, Origin, User, is_unset, redact};
use crate::text::{key_unless_secret, nearest};
use crate::{Fault, FaultCode, Kubeconfig, Result};

/// The keys that a property can start with.
const TOP_LEVEL: [&str; 6] =
    ["current-context", "clusters", "contexts", "users", "preferences", "extensions"];

/// The documents of a `KUBECONFIG` list, and the one that new entries go to.
pub(super) struct Files<'a> {
    pub documents: &'a mut [Document],
    pub default: usize,
}

impl Files<'_> {
    /// The first document that has the entry.
    fn winner<T: Section>(&self, name: &str) -> Option<usize> {
        self.documents.iter().position(|document| T::of(&document.config).contains_key(name))
    }

    pub fn find<T: Section>(&self, name: &str) -> Result<usize, Fault> {
        self.winner::<T>(name).ok_or_else(|| {
            let entries =
                self.documents.iter().flat_map(|document| T::of(&document.config).clone());
            let fault = undefined::<T>(name, &entries.collect());
            match &*self.documents {
                [only] => fault.at(only.original.origin.location()),
                _ => fault,
            }
        })
    }

    fn current(&self) -> Option<&String> {
        self.documents
            .iter()
            .map(|document| &document.config.current_context)
            .find(|name| !name.is_empty())
    }

    fn contexts(&mut self) -> impl Iterator<Item = &mut Context> {
        self.documents.iter_mut().flat_map(|document| document.config.contexts.values_mut())
    }

    pub fn use_context(&mut self, name: &str) -> Result<()> {
        check_name::<Context>(name)?;
        self.find::<Context>(name)?;
        self.make_current(name);
        Ok(())
    }

    fn make_current(&mut self, name: &str) {
        if self.current().is_none_or(|current| current != name) {
            self.documents[self.default].config.current_context = name.into();
        }
    }

    pub fn set<T: Section>(&mut self, name: &str, fields: &impl Fields<T>) -> Result<()> {
        check_name::<T>(name)?;
        self.change(name, fields)
    }

    fn change<T: Section>(&mut self, name: &str, fields: &impl Fields<T>) -> Result<()> {
        let document = &mut self.documents[self.winner::<T>(name).unwrap_or(self.default)];
        let mut entry = T::of(&document.config).get(name).cloned().unwrap_or_default();
        let home = &document.original.origin;
        if entry.is_foreign_to(home) {
            entry = entry.relocated(home, home);
        }
        let done = fields.set_in(&mut entry, home);
        done.map_err(|error| error.under(T::KIND).under(name).under(T::LIST))?;
        T::of_mut(&mut document.config).insert(name.into(), entry);
        Ok(())
    }

    pub fn set_current(&mut self, fields: &ContextFields) -> Result<()> {
        let current = self.current().cloned().ok_or_else(|| {
            Fault::new(FaultCode::NoCurrentContext, "there is no current context")
                .remedy("name a context, or make one current")
        })?;
        self.set(&current, fields)
    }

    pub fn rename<T: Section>(&mut self, old: &str, new: &str) -> Result<()> {
        check_name::<T>(new)?;
        let index = self.find::<T>(old)?;
        if let Some(taken) = self.winner::<T>(new) {
            return Err(Fault::new(
                FaultCode::NameTaken,
                format!("there is a {} named {new:?} already", T::KIND),
            )
            .at(T::of(&self.documents[taken].config)[new].origin().location())
            .under([T::LIST, new])
            .remedy("choose another name, or remove that one first")
            .into());
        }
        self.documents[index].move_entry::<T>(old, Some(new));
        for name in self.contexts().filter_map(T::reference).filter(|name| *name == old) {
            *name = new.into();
        }
        Ok(())
    }

    pub fn rename_context(&mut self, old: &str, new: &str) -> Result<()> {
        self.rename::<Context>(old, new)?;
        if self.current().map_or("", |current| current) == old {
            self.use_context(new)?;
        }
        Ok(())
    }

    /// Removes all of the entries, or none.
    pub fn remove<T: Section>(&mut self, names: &[impl AsRef<str>]) -> Result<Vec<T>> {
        // A name that is repeated must not also remove the entry that it hid.
        let names: BTreeSet<_> = names.iter().map(AsRef::as_ref).collect();
        let places = names.iter().map(|name| self.find::<T>(name));
        let places = places.collect::<Result<Vec<_>, _>>()?;
        let entries = names.into_iter().zip(places);
        Ok(entries.filter_map(|(name, at)| self.documents[at].move_entry(name, None)).collect())
    }

    pub fn delete_contexts(&mut self, names: &[impl AsRef<str>], cascade: bool) -> Result<()> {
        let contexts = self.remove::<Context>(names)?;
        if cascade {
            self.remove_unused::<Cluster>(
                contexts.iter().map(|context| &context.cluster).collect(),
            );
            self.remove_unused::<User>(contexts.iter().map(|context| &context.user).collect());
        }
        Ok(())
    }

    /// A context that an earlier file hides counts too, since it comes back when that one is deleted.
    fn remove_unused<T: Section>(&mut self, mut names: BTreeSet<&String>) {
        for used in self.contexts().filter_map(T::reference) {
            names.remove(used);
        }
        for name in names {
            if let Some(index) = self.winner::<T>(name) {
                self.documents[index].move_entry::<T>(name, None);
            }
        }
    }

    /// Sets a property or, given no value, unsets it. It may give a warning.
    pub fn assign(
        &mut self,
        property: &str,
        value: Option<&PropertyValue>,
    ) -> Result<Option<String>> {
        value.map_or(Ok(()), PropertyValue::check)?;
        match (property.split_once('.'), property, value) {
            (Some((Cluster::LIST, path)), ..) => return self.assign_entry::<Cluster>(path, value),
            (Some((User::LIST, path)), ..) => return self.assign_entry::<User>(path, value),
            (Some((Context::LIST, path)), ..) => return self.assign_entry::<Context>(path, value),
            (Some(("preferences", key)), ..) => self.assign_preference(key, value)?,
            (_, "current-context", _) => return self.assign_current(value),
            // kubectl accepts these, and writes what it always does.
            (_, "kind" | "apiVersion", _) => {}
            (_, Cluster::LIST, None) => self.remove_all::<Cluster>(),
            (_, User::LIST, None) => self.remove_all::<User>(),
            (_, Context::LIST, None) => self.remove_all::<Context>(),
            (_, "preferences", None) => self.clear_first(|config| &mut config.preferences),
            (_, "extensions", None) => self.clear_first(|config| &mut config.extensions),
            (None, key, _) if TOP_LEVEL.contains(&key) => return Err(no_single_value(key).into()),
            (Some(("extensions", _)), ..) => return Err(no_single_value("extensions").into()),
            (parts, ..) => {
                let first = parts.map_or(property, |(first, _)| first);
                let others = TOP_LEVEL.into_iter().filter(|key| *key != first);
                return Err(unknown("name a setting", first, &Vec::from_iter(others)).into());
            }
        }
        Ok(None)
    }

    fn assign_entry<T: Section + Properties>(
        &mut self,
        path: &str,
        value: Option<&PropertyValue>,
    ) -> Result<Option<String>> {
        let lists: Vec<_> = self.documents.iter().map(|document| T::of(&document.config)).collect();
        match (split_entry(path, value.is_none(), &lists)?, value) {
            ((name, Some(key)), Some(_)) => self.set::<T>(name, &Assignment(key, value))?,
            ((name, Some(key)), None) => {
                self.find::<T>(name)?;
                self.change::<T>(name, &Assignment(key, None))?;
            }
            ((name, None), None) if self.winner::<T>(name).is_some() => {
                self.remove::<T>(&[name])?;
            }
            // An entry that is gone already is no fault, but a field with its value joined to it is.
            ((name, None), None) if key_unless_secret(name) == name => {
                let mut warning = format!("there is no {} named {name:?} to remove", T::KIND);
                let (_, last) = name.rsplit_once('.').unwrap_or_default();
                warning.extend(
                    nearest(last, T::keys())
                        .map(|key| format!("; did you mean the field {key:?}?")),
                );
                return Ok(Some(warning));
            }
            ((name, None), _) => {
                let (_, last) = name.rsplit_once('.').unwrap_or_default();
                let wanted = format!("end in a {}'s name and field", T::KIND);
                return Err(unknown(&wanted, last, &T::keys()).into());
            }
        }
        Ok(None)
    }

    /// Unlike `use_context`, this takes any name, since a script may define the context later.
    fn assign_current(&mut self, value: Option<&PropertyValue>) -> Result<Option<String>> {
        let Some(name) = value.map(PropertyValue::text).transpose()? else {
            self.clear_first(|config| &mut config.current_context);
            let later =
                self.documents.iter().find(|document| !document.config.current_context.is_empty());
            return Ok(later.map(|document| {
                format!("{} now gives the current context", document.location(0))
            }));
        };
        self.make_current(name);
        let is_undefined = self.winner::<Context>(name).is_none();
        Ok(is_undefined.then(|| format!("there is no context named {:?}", redact::text(name))))
    }

    /// A preference is set in the default file, and cleared in the first file that has it.
    fn assign_preference(&mut self, key: &str, value: Option<&PropertyValue>) -> Result<()> {
        let assigned = |document: &Document| {
            let mut preferences = document.config.preferences.clone();
            let done = preferences.assign(key, value);
            done.map(|()| preferences).map_err(|fault| fault.under(["preferences"]))
        };
        for document in &mut self.documents[self.default..] {
            let new = assigned(document)?;
            if new != document.config.preferences {
                document.config.preferences = new;
                break;
            } else if value.is_some() && new.colors {
                break;
            }
        }
        Ok(())
    }

    fn clear_first<T: Default + PartialEq>(&mut self, field: fn(&mut Kubeconfig) -> &mut T) {
        let mut fields = self.documents.iter_mut().map(|document| field(&mut document.config));
        if let Some(field) = fields.find(|field| !is_unset(&**field)) {
            *field = T::default();
        }
    }

    /// As with one entry, those that an earlier file hides stay.
    fn remove_all<T: Section>(&mut self) {
        let mut removed = BTreeSet::new();
        for document in &mut *self.documents {
            T::of_mut(&mut document.config).retain(|name, _| !removed.insert(name.clone()));
        }
    }
}

/// One field of an entry, with its new value if it is to have one.
struct Assignment<'a>(&'a str, Option<&'a PropertyValue>);

impl<T: Properties> Fields<T> for Assignment<'_> {
    fn set_in(&self, entry: &mut T, _: &Origin) -> Result<()> {
        Ok(entry.assign(self.0, self.1)?)
    }
}

pub(super) fn check_name<T: Section>(name: &str) -> Result<(), Fault> {
    if name.is_empty() {
        return Err(
            Fault::invalid(format!("the {}'s name is empty", T::KIND)).remedy("give a name")
        );
    }
    Ok(())
}
