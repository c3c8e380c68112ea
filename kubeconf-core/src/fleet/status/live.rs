//! How the rows of contexts that were tried join those that the files gave.

use std::collections::{HashMap, HashSet};

use super::ExpiryState::{Rejected, Retired, Unreachable};
use super::{Expiry, ExpiryKind};

/// Puts each of `contexts` in place of its user's row, so that a user with two contexts gets two.
pub(crate) fn replace_users(rows: &mut Vec<Expiry>, contexts: Vec<Expiry>) {
    let user = |row: &Expiry| (row.kubeconfig.clone(), row.entry.clone(), row.kind);
    let tried: HashSet<_> = contexts.iter().map(user).collect();
    let files: HashSet<_> = contexts.iter().map(|row| &row.path).collect();
    rows.retain(|row| {
        let is_filler =
            row.kind == ExpiryKind::Kubeconfig && row.entry.is_none() && !row.is_problem();
        !(tried.contains(&user(row)) || (is_filler && files.contains(&row.path)))
    });
    rows.extend(contexts);
}

/// An inventory lists each credential once, so only the `contexts` that failed are added. The
/// credential's own row fails too if it signs in nowhere.
pub(crate) fn add_failures(rows: &mut Vec<Expiry>, mut contexts: Vec<Expiry>) {
    let credential = |row: &Expiry| (row.fingerprint.clone(), row.subject.clone(), row.not_after);
    contexts.sort_by_key(|row| row.state);
    // The last for each credential stays, which is its best.
    let best: HashMap<_, _> = contexts.iter().map(|row| (credential(row), row)).collect();
    for row in rows.iter_mut().filter(|row| row.not_after.is_some() && row.state != Retired) {
        if let Some(tried) = best.get(&credential(row))
            && matches!(tried.state, Rejected | Unreachable)
            && tried.state < row.state
        {
            (row.state, row.reason) = (tried.state, tried.reason.clone());
        }
    }
    contexts.retain(|row| row.state.is_failure());
    replace_users(rows, contexts);
}
