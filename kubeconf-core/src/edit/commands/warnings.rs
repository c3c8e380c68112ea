//! What an edit leaves unusable. It is still made, since the next edit may complete it.

use std::collections::HashSet;

use crate::edit::section::Section;
use crate::edit::{Action, Change, Document, Kind};
use crate::loading::resolving::validate;
use crate::model::{Cluster, Context, User};
use crate::naming::is_dns_label;

/// The warnings for the `changes` of `document`, where it is one of the `files` that are in use.
pub(crate) fn warnings_among(
    document: &Document,
    changes: &[Change],
    files: &[&Document],
) -> Vec<String> {
    let mut warnings = Vec::new();
    for change in changes {
        let Change { kind, name, .. } = change;
        // A merge copies entries as they are, and has warnings of its own.
        if document.imported.contains_key(&(*kind, name.clone())) {
            continue;
        }
        let faults = match (*kind, change.action) {
            (Kind::Context, Action::Delete) => {
                warnings.extend(deleted_context(name, files));
                continue;
            }
            (_, Action::Delete) => continue,
            (Kind::Context, _) => {
                let flaws = context_flaws(&document.config.contexts[name], change, files);
                warnings.extend(flaws.map(|flaw| format!("the context {name:?} {flaw}")));
                continue;
            }
            (Kind::Cluster, _) => validate::cluster(&document.config.clusters[name]),
            (Kind::User, _) => {
                let user = &document.config.users[name];
                [validate::user(user), user.ignored_credentials()].concat()
            }
            _ => continue,
        };
        warnings.extend(faults.iter().map(|(_, fault)| format!("in the {kind} {name:?}, {fault}")));
    }
    warnings.extend(left_dangling::<Cluster>(changes, files));
    warnings.extend(left_dangling::<User>(changes, files));
    warnings
}

fn is_defined<T: Section>(name: &str, files: &[&Document]) -> bool {
    files.iter().any(|file| T::of(&file.config).contains_key(name))
}

fn undefined<T: Section>(name: &str) -> String {
    format!("refers to the {} {name:?}, which is not defined", T::KIND)
}

/// Only the fields that changed are judged, as the others may rely on files that are not in use now.
fn context_flaws(
    context: &Context,
    change: &Change,
    files: &[&Document],
) -> impl Iterator<Item = String> {
    let is_set = |key: &str| {
        change.action == Action::Create || change.fields.iter().any(|field| field == key)
    };
    let Context { cluster, user, namespace, .. } = context;
    let flaws = [
        (is_set("cluster") && !is_defined::<Cluster>(cluster, files)).then(|| match &**cluster {
            "" => "names no cluster".into(),
            _ => undefined::<Cluster>(cluster),
        }),
        (is_set("user") && !user.is_empty() && !is_defined::<User>(user, files))
            .then(|| undefined::<User>(user)),
        (is_set("namespace") && !namespace.is_empty() && !is_dns_label(namespace)).then(|| {
            let rule = "use up to 63 lower-case letters, digits and inner hyphens";
            format!("has the invalid namespace {namespace:?}; {rule}")
        }),
    ];
    flaws.into_iter().flatten()
}

fn deleted_context(name: &str, files: &[&Document]) -> Option<String> {
    if let Some(later) = files.iter().find(|file| file.config.contexts.contains_key(name)) {
        return Some(format!("{name:?} now means the context in {}", later.location(0)));
    }
    let current =
        files.iter().map(|file| &file.config.current_context).find(|name| !name.is_empty())?;
    (current == name).then(|| format!("{name:?} was the current context; choose another"))
}

fn left_dangling<T: Section>(changes: &[Change], files: &[&Document]) -> Vec<String> {
    let mut gone = HashSet::new();
    for Change { kind, action, name, .. } in changes {
        if *kind == T::ENTRY_KIND && *action == Action::Delete && !is_defined::<T>(name, files) {
            gone.insert(name);
        }
    }
    let mut warnings = Vec::new();
    if gone.is_empty() {
        return warnings;
    }
    for (name, context) in files.iter().flat_map(|file| &file.config.contexts) {
        if let Some(reference) = T::reference(&mut context.clone())
            && gone.contains(reference)
        {
            warnings.push(format!("the context {name:?} {}", undefined::<T>(reference)));
        }
    }
    warnings
}
