//! What is to change in a value.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::text::yaml::Node;
use crate::text::yaml::scalar::Meaning;
use crate::text::yaml::tree::Shape;

/// A change to a value. In a collection, `None` removes.
#[derive(Clone)]
pub(crate) enum Patch {
    Replace(Value),
    Mapping(Vec<(String, Option<Patch>)>, Null),
    List { items: BTreeMap<usize, Option<Patch>>, appended: Vec<Value> },
}

/// How a mapping's reader takes a key that is null, and so whether null can undo a `<<`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Null {
    IsAbsent,
    IsValue,
}

impl Patch {
    /// A change to some keys, unless there are none.
    pub(crate) fn mapping(keys: Vec<(String, Option<Self>)>, null: Null) -> Option<Self> {
        (!keys.is_empty()).then_some(Self::Mapping(keys, null))
    }

    /// A change to some items, unless there are none.
    pub(crate) fn list(items: BTreeMap<usize, Option<Self>>, appended: Vec<Value>) -> Option<Self> {
        (!items.is_empty() || !appended.is_empty()).then_some(Self::List { items, appended })
    }

    /// Whether this can change the value of `key`.
    pub(crate) fn touches(&self, key: &str) -> bool {
        match self {
            Self::Mapping(keys, _) => keys.iter().any(|(changed, _)| changed == key),
            _ => true,
        }
    }

    /// The same change as one value, if `old` has no entries to keep. A value is written without a copy.
    pub(crate) fn made_whole(self, old: Option<Node<'_>>) -> Self {
        match old.is_none_or(|old| old.items().len() + old.entries().len() == 0) {
            true => Self::Replace(self.into_applied(Value::Null)),
            false => self,
        }
    }

    /// The value of `node`, if there is one, after this change.
    pub(super) fn apply_to(&self, node: Option<Node<'_>>) -> Cow<'_, Value> {
        match self {
            Self::Replace(new) => Cow::Borrowed(new),
            _ => {
                Cow::Owned(self.clone().into_applied(node.map(Node::to_value).unwrap_or_default()))
            }
        }
    }

    /// `value` after this change. Null counts as an empty collection.
    pub(crate) fn into_applied(self, value: Value) -> Value {
        match self {
            Self::Replace(new) => new,
            Self::Mapping(keys, _) => {
                let mut entries = if let Value::Object(old) = value { old } else { Map::new() };
                for (key, patch) in keys {
                    let old = entries.remove(&key).unwrap_or_default();
                    entries.extend(patch.map(|patch| (key, patch.into_applied(old))));
                }
                entries.into()
            }
            Self::List { mut items, appended } => {
                let old = if let Value::Array(old) = value { old } else { Vec::new() };
                let kept =
                    old.into_iter().enumerate().filter_map(|(at, item)| match items.remove(&at) {
                        Some(patch) => patch.map(|patch| patch.into_applied(item)),
                        None => Some(item),
                    });
                kept.chain(appended).collect()
            }
        }
    }
}

impl<'a> Node<'a> {
    /// A mapping's keys, as text, and its values.
    pub(crate) fn fields(self) -> impl Iterator<Item = (&'a str, Node<'a>)> {
        self.entries().map(|(key, value)| (key.text().unwrap_or_default(), value))
    }

    pub(crate) fn to_value(self) -> Value {
        match (self.meaning(), self.shape()) {
            (Some(Meaning::Null), _) => Value::Null,
            (Some(Meaning::Bool(value)), _) => value.into(),
            (Some(Meaning::Signed(value)), _) => value.into(),
            (Some(Meaning::Unsigned(value)), _) => value.into(),
            (Some(Meaning::Float(value)), _) => value.into(),
            (Some(Meaning::Text), _) => self.text().into(),
            (None, Shape::List(_)) => self.items().map(Self::to_value).collect(),
            (None, _) => self.fields().map(|(key, value)| (key, value.to_value())).collect(),
        }
    }
}
