//! Reading edited text back, before anyone can write it.

use super::patch::top_level;
use crate::Kubeconfig;
use crate::edit::Document;
use crate::edit::section::Section;
use crate::model::{Cluster, Context, User};
use crate::text::yaml::{Dialect, Patch, Tree};

/// Whether `text` is the old text after `patch` and no more, and reads as `intended`.
pub(crate) fn is_faithful(
    document: &Document,
    text: &str,
    patch: Patch,
    intended: &Kubeconfig,
) -> bool {
    let old = document.source.tree();
    let Ok(mut new) = Tree::parse(text, Dialect::Kubectl) else { return false };
    if new.later_document.is_some() != old.later_document.is_some()
        || !patch.leads(Some(old.root()), Some(new.root()))
    {
        return false;
    }
    // A list that was to stay has just been found unchanged, so its certificates need no decoding.
    let staying = [
        stays::<Cluster>(document, &patch, intended),
        stays::<User>(document, &patch, intended),
        stays::<Context>(document, &patch, intended),
    ];
    // After a merge it is as large as the entries that are decoded next.
    drop(patch);
    staying.into_iter().flatten().for_each(|list| new.forget(list));
    Kubeconfig::from_tree(&new).and_then(|read| read.lenient()).is_ok_and(|read| {
        let [clusters, users, contexts] = staying.map(|list| list.is_some());
        (clusters || read.clusters == intended.clusters)
            && (users || read.users == intended.users)
            && (contexts || read.contexts == intended.contexts)
            && top_level(&read) == top_level(intended)
    })
}

/// The key of `T`'s list, if neither the patch nor the intention changes it.
fn stays<T: Section>(
    document: &Document,
    patch: &Patch,
    intended: &Kubeconfig,
) -> Option<&'static str> {
    (!patch.touches(T::LIST) && T::of(&document.original) == T::of(intended)).then_some(T::LIST)
}
