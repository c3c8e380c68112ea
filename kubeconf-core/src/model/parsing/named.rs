//! Lists of `{name, body}` items, held as maps.

use std::collections::{BTreeMap, btree_map};
use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeOwned, Error, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::model::Extension;
use crate::text::yaml::Located;

/// The body of a list item.
pub(crate) trait Body: Serialize + Sized {
    /// The item's key for the body, which is also what messages call it.
    const KIND: &'static str;
    type Item: DeserializeOwned;

    fn unpack(item: Self::Item, line: u32) -> (String, Self);

    /// Whether a later item may take this one's name.
    fn is_placeholder(&self) -> bool {
        false
    }

    /// The unknown fields of the item, as opposed to those of its body.
    fn beside_name(&self) -> impl Iterator<Item = (&String, &Value)> {
        std::iter::empty()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct NamedExtension {
    name: String,
    extension: Extension,
}

impl Body for Extension {
    const KIND: &'static str = "extension";
    type Item = NamedExtension;

    fn unpack(item: NamedExtension, _: u32) -> (String, Self) {
        (item.name, item.extension)
    }

    fn is_placeholder(&self) -> bool {
        self.0.is_null()
    }
}

/// kubectl writes an empty list as null.
pub(crate) fn serialize<T: Body, S: Serializer>(
    entries: &BTreeMap<String, T>,
    to: S,
) -> Result<S::Ok, S::Error> {
    if entries.is_empty() {
        to.serialize_none()
    } else {
        to.collect_seq(entries.iter().map(|(name, body)| Item(name, body)))
    }
}

struct Item<'a, T>(&'a str, &'a T);

impl<T: Body> Serialize for Item<'_, T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut item = to.serialize_map(None)?;
        item.serialize_entry("name", self.0)?;
        item.serialize_entry(T::KIND, self.1)?;
        self.1.beside_name().try_for_each(|(key, value)| item.serialize_entry(key, value))?;
        item.end()
    }
}

pub(crate) fn deserialize<'de, T: Body, D: Deserializer<'de>>(
    from: D,
) -> Result<BTreeMap<String, T>, D::Error> {
    from.deserialize_option(List(PhantomData))
}

struct List<T>(PhantomData<T>);

impl<'de, T: Body> Visitor<'de> for List<T> {
    type Value = BTreeMap<String, T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a list of named {}s", T::KIND)
    }

    fn visit_none<E>(self) -> Result<Self::Value, E> {
        Ok(BTreeMap::new())
    }

    fn visit_some<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        from.deserialize_seq(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut entries = BTreeMap::<String, T>::new();
        while let Some(item) = items.next_element::<Located<T::Item>>()? {
            let (name, body) = T::unpack(item.value, item.line);
            match entries.entry(name) {
                btree_map::Entry::Occupied(earlier) if !earlier.get().is_placeholder() => {
                    return Err(A::Error::duplicate_field(T::KIND));
                }
                slot => drop(slot.insert_entry(body)),
            }
        }
        Ok(entries)
    }
}
