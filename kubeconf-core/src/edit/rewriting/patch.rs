//! From what changed in the model to what must change in the text.
//!
//! Each step has three values: what is `written`, what the model made of it (`old`), and what is
//! wanted (`new`). Fields that the model does not know are in neither of the last two, so they stay.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::Kubeconfig;
use crate::edit::Document;
use crate::edit::section::Section;
use crate::model::{Cluster, Context, User};
use crate::text::yaml::{Node, Null, Patch};

pub(crate) fn patch(document: &Document, new: &Kubeconfig) -> Option<Patch> {
    if *new == document.original && document.imported_keys.is_empty() {
        return None;
    }
    let mut old_top = top_level(&document.original);
    let root = document.source.tree().root();
    if root.entries().len() == 0 {
        // A new file also says what it is.
        old_top = json!({"current-context": ""});
    }
    let lists = [
        list::<Cluster>(document, new),
        list::<User>(document, new),
        list::<Context>(document, new),
    ];
    let mut keys: Vec<_> = lists.into_iter().flatten().collect();
    let nested = ["extensions", "preferences"];
    let written = nested.into_iter().filter_map(|key| Some((key, root.get(key)?.to_value())));
    keys.extend(changed_keys(&written.collect(), &old_top, &top_level(new)));
    let imported = document.imported_keys.clone().into_iter();
    keys.extend(imported.map(|(key, value)| (key, Some(Patch::Replace(value)))));
    Some(Patch::mapping(keys, Null::IsAbsent)?.made_whole(Some(root)))
}

fn list<T: Section>(document: &Document, new: &Kubeconfig) -> Option<(String, Option<Patch>)> {
    let (old, new) = (T::of(&document.original), T::of(new));
    let change = |written: Node<'_>, was: &str, now: &str| {
        let (old, new) = (old.get(was)?, &new[now]);
        let is_changed = was != now || old != new;
        is_changed
            .then(|| between("", &written.to_value(), &old.item(was), &new.item(now)))
            .flatten()
    };
    let create = |name: &str| match document.imported.get(&(T::ENTRY_KIND, name.into())) {
        Some(imported) => as_imported(imported.item(), name, &new[name]),
        None => new[name].item(name),
    };
    let names = new.keys().map(String::as_str).collect();
    let name_now = |name| document.name_now::<T>(name);
    let patch = by_name(document.source.items(T::LIST), names, name_now, change, create)?;
    Some((T::LIST.into(), Some(patch.made_whole(document.source.tree().root().get(T::LIST)))))
}

/// The item for `entry`, with whatever else is `written` in the file that it came from.
fn as_imported<T: Section>(written: Node<'_>, name: &str, entry: &T) -> Value {
    let Ok(read) = written.decode::<T::Item>() else { return entry.item(name) };
    let ((was, read), written) = (T::unpack(read.value, 0), written.to_value());
    let (old, new) = match read == *entry {
        true => (json!({"name": was}), json!({"name": name})),
        false => (read.item(&was), entry.item(name)),
    };
    match between("", &written, &old, &new) {
        Some(patch) => patch.into_applied(written),
        None => written,
    }
}

/// All but the three lists.
pub(crate) fn top_level(config: &Kubeconfig) -> Value {
    json!(Kubeconfig {
        preferences: config.preferences.clone(),
        current_context: config.current_context.clone(),
        extensions: config.extensions.clone(),
        ..Kubeconfig::default()
    })
}

fn named(item: &Value) -> (&str, &Value) {
    (item["name"].as_str().unwrap_or_default(), item)
}

/// The patch for the value of `key`, if it needs one.
fn between(key: &str, written: &Value, old: &Value, new: &Value) -> Option<Patch> {
    match (old, new) {
        _ if old == new => None,
        // In another tool's data, null is a value.
        _ if key == "extension" => Some(Patch::Replace(new.clone())),
        (Value::Object(_), Value::Object(_)) => {
            // These two have keys of the user's choosing, which are there even if they are null.
            let is_map = matches!(key, "config" | "as-user-extra");
            let null = if is_map { Null::IsValue } else { Null::IsAbsent };
            Patch::mapping(changed_keys(written, old, new), null)
        }
        (Value::Array(old), Value::Array(new)) if key == "extensions" => {
            let [old, new] =
                [old, new].map(|list| list.iter().map(named).collect::<BTreeMap<_, _>>());
            let change = |written: &Value, name: &str, _: &str| {
                between("", written, old.get(name)?, new[name])
            };
            let written = written.as_array().into_iter().flatten().map(named);
            by_name(written, new.keys().copied().collect(), Some, change, |name| new[name].clone())
        }
        (Value::Array(old), Value::Array(new)) => by_position(written, old, new),
        _ => Some(Patch::Replace(new.clone())),
    }
}

pub(crate) fn changed_keys(
    written: &Value,
    old: &Value,
    new: &Value,
) -> Vec<(String, Option<Patch>)> {
    let keys: BTreeSet<_> = [old, new]
        .iter()
        .flat_map(|value| value.as_object())
        .flatten()
        .map(|(key, _)| key)
        .collect();
    let change = |key: &String| {
        // The default of this one field depends on the version.
        let is_stale = key == "interactiveMode" && old["apiVersion"] != new["apiVersion"];
        let old = if is_stale { &written[key] } else { &old[key] };
        if new[key].is_null() && key != "extension" {
            (!old.is_null()).then_some(None)
        } else {
            between(key, &written[key], old, &new[key]).map(Some)
        }
    };
    keys.into_iter().filter_map(|key| Some((key.clone(), change(key)?))).collect()
}

/// Changes the items whose names are still `wanted`, removes the others, and appends the rest.
fn by_name<'a, Item>(
    written: impl Iterator<Item = (&'a str, Item)>,
    mut wanted: BTreeSet<&str>,
    name_now: impl Fn(&'a str) -> Option<&'a str>,
    change: impl Fn(Item, &str, &str) -> Option<Patch>,
    create: impl Fn(&str) -> Value,
) -> Option<Patch> {
    let mut changed = BTreeMap::new();
    for (index, (name, item)) in written.enumerate() {
        match name_now(name).filter(|now| wanted.remove(*now)) {
            Some(now) => changed.extend(change(item, name, now).map(|patch| (index, Some(patch)))),
            None => drop(changed.insert(index, None)),
        }
    }
    Patch::list(changed, wanted.into_iter().map(create).collect())
}

/// Removes as many items as the list has too many, sparing those that come next in `new`.
fn by_position(written: &Value, old: &[Value], new: &[Value]) -> Option<Patch> {
    let mut surplus = old.len().saturating_sub(new.len());
    let mut new = new.iter().peekable();
    let mut changed = BTreeMap::new();
    for (index, item) in old.iter().enumerate() {
        match new.next_if(|next| surplus == 0 || *next == item) {
            Some(next) => changed
                .extend(between("", &written[index], item, next).map(|patch| (index, Some(patch)))),
            None => {
                surplus = surplus.saturating_sub(1);
                changed.insert(index, None);
            }
        }
    }
    Patch::list(changed, new.cloned().collect())
}
