//! Changes that say how a document should be, for configuration management. Each can be repeated.

use std::path::Path;

use serde::Deserialize;

use crate::edit::Document;
use crate::edit::section::Section;
use crate::loading::check_token;
use crate::loading::resolving::validate;
use crate::model::values::{check_unmasked, not_a_path, without_line_end};
use crate::model::{Cluster, Context, User};
use crate::text::yaml;
use crate::text::yaml::{Dialect, Node, Tree};
use crate::{Error, Fault, Kubeconfig, Result, text};

/// Keys that a failed lookup in a template leaves empty, and whose loss locks the user out.
const VITAL: [&str; 13] = [
    "server",
    "certificate-authority",
    "certificate-authority-data",
    "client-certificate",
    "client-certificate-data",
    "client-key",
    "client-key-data",
    "token",
    "tokenFile",
    "username",
    "password",
    "auth-provider",
    "exec",
];

/// The entries of one name, under their kubeconfig keys. Relative paths start at the document.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Entries {
    /// The name of all of them.
    pub name: String,
    /// The whole cluster.
    pub cluster: Option<Cluster>,
    /// The whole user.
    pub user: Option<User>,
    /// The whole context, which by default refers to `cluster` and `user`. With both of those, one
    /// is made in any case.
    pub context: Option<Context>,
    /// Whether the context of this name is the current one.
    pub current: bool,
}

impl Entries {
    /// Reads YAML or JSON. An unknown key is an error, and so is a credential without a value.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Self> {
        let text = text::decode(bytes.as_ref())?;
        let tree = Tree::parse(&text, Dialect::Settings)?;
        let entries = tree.root().decode()?.strict()?;
        let bodies = ["cluster", "user"].into_iter().filter_map(|kind| tree.root().get(kind));
        Error::check(bodies.flat_map(|body| empty_keys(body, &VITAL)).collect()).map(|()| entries)
    }
}

/// Makes the document say what the kubeconfig `contents` says, and nothing else. Comments stay.
///
/// It is read as by [`Entries::parse`], and must have an entry. Its relative paths start at its
/// `file`, or without one at the document.
pub fn ensure_contents(
    document: &mut Document,
    contents: impl AsRef<[u8]>,
    file: Option<&Path>,
) -> Result<()> {
    let text = text::decode(contents.as_ref())?;
    let tree = Tree::parse(&text, Dialect::Settings)?;
    let mut config = Kubeconfig::from_tree(&tree)?.strict()?;
    if config.clusters.is_empty() && config.users.is_empty() && config.contexts.is_empty() {
        let fault = Fault::invalid("the contents have no cluster, user or context");
        return Err(fault.remedy("check where they come from").into());
    }
    let lists = ["clusters", "users"].into_iter().filter_map(|list| tree.root().get(list));
    let empty = lists.flat_map(Node::items).flat_map(|item| {
        let bodies = ["cluster", "user"].into_iter().filter_map(move |kind| item.get(kind));
        let inside = bodies.flat_map(|body| empty_keys(body, &VITAL));
        empty_keys(item, &["cluster", "user"]).chain(inside)
    });
    let mut empty: Vec<_> = empty.collect();
    yaml::add_keys(text.as_bytes(), Dialect::Settings, &mut empty);
    Error::check(empty)?;
    check_unmasked(&config)?;
    let mut faults = Vec::new();
    for (name, cluster) in &config.clusters {
        faults.extend(listed::<Cluster>(name, cluster_faults(cluster)));
    }
    for (name, user) in &mut config.users {
        faults.extend(listed::<User>(name, make_usable(user)));
    }
    Error::check(faults)?;
    if let Some(file) = file {
        config = config.with_file(file);
    }
    document.config = Kubeconfig { origin: document.config.origin.clone(), ..config };
    Ok(())
}

/// Makes the given entries exactly so, and leaves all others alone.
///
/// ```
/// use kubeconf_core::Document;
/// use kubeconf_core::bindings::{Entries, ensure_absent, ensure_present};
///
/// let entries = r#"{"name": "ci", "cluster": {"server": "https://a.test"}, "user": {}}"#;
/// let mut document = Document::parse("")?;
/// ensure_present(&mut document, Entries::parse(entries)?)?;
/// assert_eq!(document.config().contexts["ci"].user, "ci");
/// ensure_absent(&mut document, "ci");
/// assert!(!document.is_changed());
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
pub fn ensure_present(document: &mut Document, entries: Entries) -> Result<()> {
    let Entries { name, cluster, mut user, mut context, current } = entries;
    if name.is_empty() || (cluster.is_none() && user.is_none() && context.is_none()) {
        let fault = Fault::invalid("there is no entry to write");
        return Err(fault.remedy("give a name, and a cluster, user or context").into());
    }
    check_unmasked(&serde_json::json!({"cluster": cluster, "user": user, "context": context}))?;
    let mut faults = cluster.as_ref().map(cluster_faults).unwrap_or_default();
    faults.extend(user.iter_mut().flat_map(make_usable));
    Error::check(faults)?;
    let (has_cluster, has_user) = (cluster.is_some(), user.is_some());
    if has_cluster && has_user {
        // The namespace that someone chose in it is not ours to undo.
        let old = document.config.contexts.get(&name).cloned().unwrap_or_default();
        context.get_or_insert(Context { cluster: name.clone(), user: name.clone(), ..old });
    }
    if let Some(Context { cluster, user, .. }) = &mut context {
        for (reference, is_given) in [(cluster, has_cluster), (user, has_user)] {
            if is_given && reference.is_empty() {
                reference.clone_from(&name);
            }
        }
    }
    document.config.contexts.extend(context.map(|context| (name.clone(), context)));
    if current {
        document.use_context(&name)?;
    }
    document.config.clusters.extend(cluster.map(|cluster| (name.clone(), cluster)));
    document.config.users.extend(user.map(|user| (name, user)));
    Ok(())
}

/// Removes the context, cluster and user of this name, where there are any.
///
/// A cluster or user that another context refers to stays, and the warnings say so.
pub fn ensure_absent(document: &mut Document, name: &str) -> Vec<String> {
    document.move_entry::<Context>(name, None);
    if document.config.current_context == name {
        document.config.current_context.clear();
    }
    let kept = [remove_unused::<Cluster>(document, name), remove_unused::<User>(document, name)];
    kept.into_iter().flatten().collect()
}

fn remove_unused<T: Section>(document: &mut Document, name: &str) -> Option<String> {
    T::of(&document.config).get(name)?;
    for (other, context) in &mut document.config.contexts {
        if T::reference(context).is_some_and(|reference| reference == name) {
            let kind = T::KIND;
            return Some(format!("the {kind} {name:?} stays, as the context {other:?} uses it"));
        }
    }
    document.move_entry::<T>(name, None);
    None
}

/// A fault for each of `keys` that `mapping` has without a value.
fn empty_keys(mapping: Node<'_>, keys: &'static [&str]) -> impl Iterator<Item = Fault> {
    mapping.entries().filter_map(|(key, value)| {
        let name = key.text().filter(|name| keys.contains(name))?;
        let is_empty = value.is_null() || value.text().is_some_and(|text| text.trim().is_empty());
        is_empty.then(|| {
            Fault::invalid(format!("{name} is empty"))
                .about(key.locate(()).position())
                .remedy("check where it comes from, or leave the key out")
        })
    })
}

/// The faults that would keep every client from using `cluster`.
fn cluster_faults(cluster: &Cluster) -> Vec<Fault> {
    let found = [validate::cluster(cluster), validate::cluster_over_tls(cluster)];
    placed(cluster, found, &[("certificate-authority", &cluster.certificate_authority)])
}

/// Drops the line break after a secret, and finds the faults that would still make `user` useless.
fn make_usable(user: &mut User) -> Vec<Fault> {
    (user.token, user.password) = (without_line_end(&user.token), without_line_end(&user.password));
    let mut found = [validate::user(user), validate::user_over_tls(user)];
    found[0].extend(check_token(&user.token).err().map(|fault| ("token", fault)));
    let paths = [
        ("client-certificate", &user.client_certificate),
        ("client-key", &user.client_key),
        ("tokenFile", &user.token_file),
    ];
    placed(user, found, &paths)
}

/// The faults that were `found` in `entry` and those of its `paths`, each with its line and keys.
fn placed<T: Section>(
    entry: &T,
    found: [validate::KeyedFaults; 2],
    paths: &[(&'static str, &String)],
) -> Vec<Fault> {
    let paths = paths.iter().filter_map(|&(key, path)| Some((key, not_a_path(key, path)?)));
    let place = |(key, fault): (&str, Fault)| {
        fault.at(entry.origin().location_of(key)).under([T::KIND].into_iter().chain(key.split('.')))
    };
    found.into_iter().flatten().chain(paths).map(place).collect()
}

fn listed<T: Section>(name: &str, faults: Vec<Fault>) -> impl Iterator<Item = Fault> {
    faults.into_iter().map(move |fault| fault.under([T::LIST, text::key_unless_secret(name)]))
}
