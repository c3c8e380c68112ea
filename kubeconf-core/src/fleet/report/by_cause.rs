//! A long plan's changes, gathered by their causes.

use std::collections::{BTreeMap, HashMap};

use crate::fleet::{Action, Change, Plan};

/// A field with more changes of value than this has its rare ones listed together.
const MOST_VARIANTS: usize = 20;

/// The changes that have one cause. A change with several causes is listed under each.
#[derive(Debug)]
#[non_exhaustive]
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
    pub fn by_cause(&self) -> Vec<SameCause<'_>> {
        // How often each field changes, and how often in each way.
        let (mut totals, mut variants) = (HashMap::<_, usize>::new(), HashMap::new());
        for cause in self.changes.iter().flat_map(|change| &change.causes) {
            *totals.entry(&cause.field).or_default() += 1;
            let ways: &mut HashMap<_, usize> = variants.entry(&cause.field).or_default();
            *ways.entry(&cause.text).or_default() += 1;
        }
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for change in &self.changes {
            for cause in &change.causes {
                let (total, ways) = (totals[&cause.field], &variants[&cause.field]);
                let is_rare =
                    ways.len() > MOST_VARIANTS && ways[&cause.text] * MOST_VARIANTS < total;
                let text = match &cause.field {
                    Some(field) if is_rare => format!("{field} changes, in several ways"),
                    _ => cause.text.clone(),
                };
                alike.entry((change.action, change.is_kubeconfig, text)).or_default().push(change);
            }
        }
        let mut sets = Vec::new();
        for ((action, are_kubeconfigs, cause), changes) in alike {
            sets.push(SameCause { action, are_kubeconfigs, cause, changes });
        }
        sets.sort_by_key(|set| set.changes.len());
        sets
    }
}
