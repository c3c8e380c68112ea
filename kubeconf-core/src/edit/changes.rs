//! What changed in a document, without the values, which may be secret.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};

use super::Document;
use super::rewriting::patch::{changed_keys, top_level};
use super::section::{Kind, Section};
use crate::Kubeconfig;
use crate::model::{Cluster, Context, User, redact};

/// One entry that differs from the text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What happened to it.
    pub action: Action,
    /// What sort of thing it is.
    pub kind: Kind,
    /// The entry's name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// The name that a renamed entry had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The keys that were set, changed or cleared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<String>,
    /// The file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

/// What happened to an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// It is new.
    Create,
    /// Some of its fields differ.
    Update,
    /// It has another name, and some of its fields may differ.
    Rename,
    /// It is gone.
    Delete,
}

pub(super) fn changes(document: &Document) -> Vec<Change> {
    let new = document.intended();
    let mut changes = changes_of::<Cluster>(document, &new);
    changes.extend(changes_of::<User>(document, &new));
    changes.extend(changes_of::<Context>(document, &new));
    let mut top = describe(
        document,
        Action::Update,
        Kind::Config,
        "",
        top_level(&document.original),
        top_level(&new),
    );
    top.fields.extend(document.imported_keys.keys().map(|key| redact::text(key).into()));
    changes.extend(Some(top).filter(|top| !top.fields.is_empty()));
    changes
}

fn changes_of<T: Section>(document: &Document, new: &Kubeconfig) -> Vec<Change> {
    let (old, new) = (T::of(&document.original), T::of(new));
    let change = |action, name, old: &T, new: &T| {
        describe(document, action, T::ENTRY_KIND, name, json!(old), json!(new))
    };
    if old == new {
        return Vec::new();
    }
    let mut unseen: BTreeSet<_> = new.keys().map(String::as_str).collect();
    let mut changes = Vec::new();
    for (name, entry) in old {
        changes.push(match document.name_now::<T>(name).filter(|now| unseen.remove(now)) {
            None => change(Action::Delete, name.as_str(), entry, entry),
            Some(now) if now != name => {
                Change { from: Some(name.clone()), ..change(Action::Rename, now, entry, &new[now]) }
            }
            Some(now) if *entry != new[now] => change(Action::Update, now, entry, &new[now]),
            Some(_) => continue,
        });
    }
    let create = |name| change(Action::Create, name, &T::default(), &new[name]);
    changes.extend(unseen.into_iter().map(create));
    changes
}

fn describe(
    document: &Document,
    action: Action,
    kind: Kind,
    name: &str,
    old: Value,
    new: Value,
) -> Change {
    Change {
        action,
        kind,
        name: name.into(),
        from: None,
        fields: changed_keys(&old, &old, &new).into_iter().map(|(key, _)| key).collect(),
        path: document.file().map(|file| file.to_string_lossy().into()),
    }
}
