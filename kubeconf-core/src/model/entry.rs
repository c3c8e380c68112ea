//! What clusters, users and contexts have in common as items of a list.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::named::Body;
use super::{Cluster, Context, Origin, UnknownFields, User};

/// A cluster, user or context.
pub(crate) trait Entry: Body + Clone + PartialEq + DeserializeOwned {
    /// The top-level key of their list.
    const LIST: &'static str;

    fn origin(&self) -> &Origin;

    fn unknown_fields_mut(&mut self) -> &mut UnknownFields;
}

macro_rules! entry {
    ($body:ident, $item:ident, $key:ident) => {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        pub(crate) struct $item {
            name: String,
            $key: $body,
        }

        impl Body for $body {
            const KIND: &'static str = stringify!($key);
            type Item = $item;

            fn unpack(mut item: $item, line: u32) -> (String, Self) {
                item.$key.origin.line = line;
                (item.name, item.$key)
            }

            fn beside_name(&self) -> impl Iterator<Item = (&String, &Value)> {
                self.unknown_fields.beside_name()
            }
        }

        impl Entry for $body {
            const LIST: &'static str = concat!(stringify!($key), "s");

            fn origin(&self) -> &Origin {
                &self.origin
            }

            fn unknown_fields_mut(&mut self) -> &mut UnknownFields {
                &mut self.unknown_fields
            }
        }
    };
}

entry!(Cluster, NamedCluster, cluster);
entry!(User, NamedUser, user);
entry!(Context, NamedContext, context);
