//! What is to change in a value.

use std::collections::BTreeMap;

use serde_json::Value;

/// A change to a value. In a collection, `None` removes.
pub(crate) enum Patch {
    Replace(Value),
    Mapping(Vec<(String, Option<Patch>)>),
    List { items: BTreeMap<usize, Option<Patch>>, appended: Vec<Value> },
}

impl Patch {
    /// A change to some keys, unless there are none.
    pub(crate) fn mapping(keys: Vec<(String, Option<Self>)>) -> Option<Self> {
        (!keys.is_empty()).then_some(Self::Mapping(keys))
    }

    /// A change to some items, unless there are none.
    pub(crate) fn list(items: BTreeMap<usize, Option<Self>>, appended: Vec<Value>) -> Option<Self> {
        (!items.is_empty() || !appended.is_empty()).then_some(Self::List { items, appended })
    }

    /// `value` after this change. Null counts as an empty collection.
    pub(crate) fn apply(&self, value: Value) -> Value {
        match self {
            Self::Replace(new) => new.clone(),
            Self::Mapping(keys) => {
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
