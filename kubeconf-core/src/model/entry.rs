//! What clusters, users and contexts have in common as items of a list.

use std::path::is_separator;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::parsing::named::Body;
use super::{Cluster, Context, Origin, UnknownFields, User, is_rooted_elsewhere};

/// A cluster, user or context.
pub(crate) trait Entry: Body + Clone + PartialEq + DeserializeOwned {
    /// The top-level key of their list.
    const LIST: &'static str;

    fn origin(&self) -> &Origin;

    fn origin_mut(&mut self) -> &mut Origin;

    fn unknown_fields_mut(&mut self) -> &mut UnknownFields;

    /// The fields that name files, and the command if that is a path.
    fn paths(&mut self) -> Paths<'_>;

    /// The entry with absolute paths, as far as `origin` has a file.
    fn located(&self, origin: &Origin) -> Self {
        let mut entry = self.clone();
        let (files, command) = entry.paths();
        for path in files.into_iter().chain(command).filter(|path| !path.is_empty()) {
            if !is_rooted_elsewhere(path) {
                *path = origin.resolve_path(path).to_string_lossy().into();
            }
        }
        entry
    }
}

type Paths<'a> = (Vec<&'a mut String>, Option<&'a mut String>);

fn cluster_paths(cluster: &mut Cluster) -> Paths<'_> {
    (vec![&mut cluster.certificate_authority], None)
}

fn user_paths(user: &mut User) -> Paths<'_> {
    let command = user.exec.as_mut().map(|exec| &mut exec.command);
    (
        vec![&mut user.client_certificate, &mut user.client_key, &mut user.token_file],
        command.filter(|command| command.contains(is_separator)),
    )
}

fn context_paths(_: &mut Context) -> Paths<'_> {
    (Vec::new(), None)
}

macro_rules! entry {
    ($body:ident, $item:ident, $key:ident, $paths:ident) => {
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

            fn origin_mut(&mut self) -> &mut Origin {
                &mut self.origin
            }

            fn unknown_fields_mut(&mut self) -> &mut UnknownFields {
                &mut self.unknown_fields
            }

            fn paths(&mut self) -> Paths<'_> {
                $paths(self)
            }
        }
    };
}

entry!(Cluster, NamedCluster, cluster, cluster_paths);
entry!(User, NamedUser, user, user_paths);
entry!(Context, NamedContext, context, context_paths);
