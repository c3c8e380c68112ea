//! What is to change in a value.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::yaml::Node;
use crate::yaml::scalar::Meaning;
use crate::yaml::tree::Shape;

/// A change to a value. In a collection, `None` removes.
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

    /// The value of `node`, if there is one, after this change.
    pub(super) fn apply_to(&self, node: Option<Node<'_>>) -> Value {
        self.apply(node.map(Node::to_value).unwrap_or_default())
    }

    /// `value` after this change. Null counts as an empty collection.
    pub(crate) fn apply(&self, value: Value) -> Value {
        match self {
            Self::Replace(new) => new.clone(),
            Self::Mapping(keys, _) => {
                let Value::Object(mut entries) = value else {
                    return self.apply(Value::Object(Default::default()));
                };
                for (key, patch) in keys {
                    let old = entries.remove(key).unwrap_or_default();
                    entries.extend(patch.as_ref().map(|patch| (key.clone(), patch.apply(old))));
                }
                entries.into()
            }
            Self::List { items, appended } => {
                let Value::Array(old) = value else { return self.apply(Value::Array(Vec::new())) };
                let kept =
                    old.into_iter().enumerate().filter_map(|(at, item)| match items.get(&at) {
                        Some(patch) => patch.as_ref().map(|patch| patch.apply(item)),
                        None => Some(item),
                    });
                kept.chain(appended.iter().cloned()).collect()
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
