//! Keys that kubectl does not read, and where they may belong.

use serde::de::DeserializeOwned;

use crate::Fault;
use crate::model::{Cluster, Context, Exec, User};
use crate::text::yaml::{Dialect, Tree, UnknownKey};

/// A right key at the wrong depth needs another indent, and not another spelling.
pub(super) fn fault(unknown: &UnknownKey) -> Fault {
    let (key, beside) = (&unknown.key, |key| unknown.is_beside(key));
    let parent = match beside("name") {
        true if beside("cluster") && has::<Cluster>(key) => "cluster",
        true if beside("user") && has::<User>(key) => "user",
        true if beside("context") && has::<Context>(key) => "context",
        false if beside("exec") && has::<Exec>(key) => "exec",
        false if key == "name" && ["server", "token", "namespace"].into_iter().any(beside) => {
            return unknown.fault().remedy("indent it less: it belongs to the item of the list");
        }
        false if beside("command") && has::<User>(key) => {
            return unknown.fault().remedy("indent it less, to stand beside `exec:`");
        }
        _ => return unknown.fault(),
    };
    unknown.fault().remedy(format!("indent it under `{parent}:`"))
}

/// Whether `key` is one of `T`'s. Only the decoder knows them, so it is asked.
fn has<T: DeserializeOwned>(key: &str) -> bool {
    let is_known =
        |tree: Tree<'_>| tree.root().decode::<T>().is_ok_and(|decoded| decoded.strict().is_ok());
    Tree::parse(&format!("{key:?}:"), Dialect::Kubectl).is_ok_and(is_known)
}
