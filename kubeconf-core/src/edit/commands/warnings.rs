//! What an edit leaves unusable. It is still made, since the next edit may complete it.

use std::collections::HashSet;

use crate::edit::section::Section;
use crate::edit::{Action, Change, Document, Kind};
use crate::loading::resolving::validate;
use crate::model::{Cluster, Context, User};
use crate::naming::is_dns_label;

impl Document {
    /// What the changes so far leave unusable, such as a context whose user does not exist.
    ///
    /// ```
    /// use kubeconf_core::edit::Document;
    ///
    /// let mut document = Document::parse("{users: [{name: ci}], contexts: [{context: {user: ci}}]}")?;
    /// document.remove_user("ci")?;
    /// assert_eq!(document.warnings().len(), 1);
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    pub fn warnings(&self) -> Vec<String> {
        self.warnings_among(&self.changes(), &[self])
    }

    /// The warnings for this document's `changes`, where it is one of the `files` that are in use.
    pub(crate) fn warnings_among(&self, changes: &[Change], files: &[&Self]) -> Vec<String> {
        let mut warnings = Vec::new();
        for change in changes {
            let Change { kind, name, .. } = change;
            // A merge copies entries as they are, and has warnings of its own.
            if self.imported.contains_key(&(*kind, name.clone())) {
                continue;
            }
            let faults = match (*kind, change.action) {
                (Kind::Context, Action::Delete) => {
                    warnings.extend(deleted_context(name, files));
                    continue;
                }
                (_, Action::Delete) => continue,
                (Kind::Context, _) => {
                    let flaws = context_flaws(&self.config.contexts[name], change, files);
                    warnings.extend(flaws.map(|flaw| format!("the context {name:?} {flaw}")));
                    continue;
                }
                (Kind::Cluster, _) => validate::cluster(&self.config.clusters[name]),
                (Kind::User, _) => {
                    let user = &self.config.users[name];
                    [validate::user(user), user.ignored_credentials()].concat()
                }
                _ => continue,
            };
            warnings
                .extend(faults.iter().map(|(_, fault)| format!("in the {kind} {name:?}, {fault}")));
        }
        warnings.extend(left_dangling::<Cluster>(changes, files));
        warnings.extend(left_dangling::<User>(changes, files));
        warnings
    }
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
    let is_set =
        |key: &str| change.action == Action::Create || change.fields.iter().any(|it| it == key);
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
    let current = files.iter().map(|it| &it.config.current_context).find(|it| !it.is_empty())?;
    (current == name).then(|| format!("{name:?} was the current context; choose another"))
}

fn left_dangling<T: Section>(changes: &[Change], files: &[&Document]) -> Vec<String> {
    let deleted =
        changes.iter().filter(|it| it.kind == T::ENTRY_KIND && it.action == Action::Delete);
    let gone: HashSet<_> =
        deleted.map(|it| &it.name).filter(|name| !is_defined::<T>(name, files)).collect();
    let contexts = files.iter().filter(|_| !gone.is_empty()).flat_map(|file| &file.config.contexts);
    let dangling = contexts.filter_map(|(name, context)| {
        let reference = gone.get(T::reference(&mut context.clone())?)?;
        Some(format!("the context {name:?} {}", undefined::<T>(reference)))
    });
    dangling.collect()
}
