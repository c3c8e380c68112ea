//! Finding the fields that the model has no place for.

use std::collections::BTreeMap;

use serde::de::value::Error;
use serde::de::{DeserializeOwned, Deserializer, Error as _, Visitor};
use serde_json::Value;

use crate::model::config::is_type_key;
use crate::model::{
    AuthProvider, Entry, Exec, ExecVariable, Kubeconfig, Preferences, UnknownFields, User,
};
use crate::text::yaml::Node;

impl UnknownFields {
    fn of<T: DeserializeOwned>(mapping: Option<Node<'_>>) -> Self {
        Self::new(unknown_to::<T>(mapping), BTreeMap::new())
    }
}

impl Kubeconfig {
    /// Takes the unknown fields from the tree that this was decoded from.
    ///
    /// Few files have any, so decoding does not pay for them and this second pass is seldom made.
    pub(super) fn keep_unknown_fields(&mut self, root: Node<'_>) {
        let mut own = unknown_to::<Self>(Some(root));
        own.retain(|key, _| !is_type_key(key));
        self.unknown_fields = UnknownFields::new(own, BTreeMap::new());
        self.preferences.unknown_fields = UnknownFields::of::<Preferences>(root.get("preferences"));
        keep_in_entries(&mut self.clusters, root, |_, _| ());
        keep_in_entries(&mut self.contexts, root, |_, _| ());
        keep_in_entries(&mut self.users, root, keep_in_credentials);
    }
}

fn keep_in_entries<T: Entry>(
    entries: &mut BTreeMap<String, T>,
    root: Node<'_>,
    keep_nested: fn(&mut T, Node<'_>),
) {
    for item in root.get(T::LIST).into_iter().flat_map(Node::items) {
        let name = item.get("name").filter(|name| !name.is_null()).and_then(Node::text);
        let Some(entry) = entries.get_mut(name.unwrap_or_default()) else { continue };
        let body = item.get(T::KIND);
        *entry.unknown_fields_mut() =
            UnknownFields::new(unknown_to::<T>(body), unknown_to::<T::Item>(Some(item)));
        body.into_iter().for_each(|body| keep_nested(entry, body));
    }
}

fn keep_in_credentials(user: &mut User, written: Node<'_>) {
    if let Some(provider) = &mut user.auth_provider {
        provider.unknown_fields = UnknownFields::of::<AuthProvider>(written.get("auth-provider"));
    }
    if let Some((exec, written)) = user.exec.as_mut().zip(written.get("exec")) {
        exec.unknown_fields = UnknownFields::of::<Exec>(Some(written));
        let items = written.get("env").into_iter().flat_map(Node::items);
        for (variable, item) in exec.env.iter_mut().flatten().zip(items) {
            variable.unknown_fields = UnknownFields::of::<ExecVariable>(Some(item));
        }
    }
}

fn unknown_to<T: DeserializeOwned>(mapping: Option<Node<'_>>) -> BTreeMap<String, Value> {
    let mut known: &[&str] = &[];
    drop(T::deserialize(KeysOfStruct(&mut known)));
    let fields = mapping.into_iter().flat_map(Node::fields);
    let unknown = fields.filter(|(key, _)| !known.contains(key));
    unknown.map(|(key, value)| (key.into(), value.to_value())).collect()
}

/// Learns a struct's keys from its `Deserialize`, so that they are not listed a second time.
struct KeysOfStruct<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for KeysOfStruct<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom(""))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        *self.0 = keys;
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
