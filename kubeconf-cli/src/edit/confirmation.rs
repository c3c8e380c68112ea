//! What an edit prints when it is done.

use std::path::Path;

use kubeconf_core::edit::{Action, Edit};
use kubeconf_core::host::EditOutcome;
use kubeconf_core::{LoadingRules, text};

use super::writing::describe;

/// kubectl's words. Those for a whole entry hide what changed, so they are used only `as_kubectl`.
pub fn lines(
    edit: &Edit,
    outcome: &EditOutcome,
    rules: &LoadingRules,
    given_file: Option<&Path>,
    as_kubectl: bool,
) -> String {
    let deleted = || {
        let lines = outcome.changes.iter().map(|change| {
            let given = given_file.filter(|file| *file != "").map(Path::to_string_lossy);
            let file = given.as_deref().or(change.path.as_deref()).unwrap_or_default();
            let line = format!("deleted {} {} from {file}", change.kind, change.name);
            format!("{}\n", text::printable(&line))
        });
        lines.collect()
    };
    match edit {
        Edit::UseContext(name) => format!("Switched to context {name:?}.\n"),
        Edit::Set(property, _) => format!("Property {property:?} set.\n"),
        Edit::Unset(property) => format!("Property {property:?} unset.\n"),
        Edit::DeleteClusters(_) | Edit::DeleteUsers(_) => deleted(),
        _ if !as_kubectl => describe(outcome),
        Edit::DeleteContexts { .. } => deleted(),
        Edit::SetContext(name, _) => {
            let change = outcome.changes.first();
            let current = || Some(rules.load().ok()?.current_context().ok()?.into());
            let name = name.clone().or(change.map(|change| change.name.clone())).or_else(current);
            let is_new = change.is_some_and(|change| change.action == Action::Create);
            let verb = if is_new { "created" } else { "modified" };
            format!("Context {:?} {verb}.\n", name.unwrap_or_default())
        }
        Edit::SetCluster(name, _) => format!("Cluster {name:?} set.\n"),
        Edit::SetCredentials(name, _) => format!("User {name:?} set.\n"),
        Edit::RenameContext(old, new) => format!("Context {old:?} renamed to {new:?}.\n"),
        _ => describe(outcome),
    }
}
