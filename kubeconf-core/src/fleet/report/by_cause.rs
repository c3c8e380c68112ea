//! A long plan's changes, gathered by their causes.

use std::collections::{BTreeMap, HashMap};

use crate::fleet::{Action, Change, Plan};

/// A field with more changes of value than this has its rare ones listed together.
const MOST_VARIANTS: usize = 20;

/// The changes that have one cause. A change with several causes is listed under each.
#[derive(Debug)]
pub struct SameCause<'a> {
    /// What happens to each file.
    pub action: Action,
    /// Whether the files are kubeconfigs, and not certificates and keys.
    pub are_kubeconfigs: bool,
    /// Why.
    pub cause: String,
    /// In the order of the plan.
    pub changes: Vec<&'a Change>,
}

impl Plan {
    /// The changes by cause. The rarest come first, as those are the likeliest to be mistakes.
    #[doc(hidden)]
    pub fn by_cause(&self) -> Vec<SameCause<'_>> {
        let causes =
            || self.changes.iter().flat_map(|it| it.causes.iter().map(move |why| (it, why)));
        let mut by_field = HashMap::<_, (usize, HashMap<_, usize>)>::new();
        for (_, cause) in causes() {
            let (total, variants) = by_field.entry(&cause.field).or_default();
            *total += 1;
            *variants.entry(&cause.text).or_default() += 1;
        }
        let mut sets = BTreeMap::<_, Vec<_>>::new();
        for (change, cause) in causes() {
            let (total, variants) = &by_field[&cause.field];
            let is_one_of_many =
                variants.len() > MOST_VARIANTS && variants[&cause.text] * MOST_VARIANTS < *total;
            let text = match &cause.field {
                Some(field) if is_one_of_many => format!("{field} changes, in several ways"),
                _ => cause.text.clone(),
            };
            sets.entry((change.action, change.is_kubeconfig, text)).or_default().push(change);
        }
        let sets = sets.into_iter().map(|((action, are_kubeconfigs, cause), changes)| SameCause {
            action,
            are_kubeconfigs,
            cause,
            changes,
        });
        let mut sets = Vec::from_iter(sets);
        sets.sort_by_key(|set| set.changes.len());
        sets
    }
}
