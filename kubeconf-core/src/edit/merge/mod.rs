//! Merging that loses nothing: entries whose names clash are renamed, and their references follow.

mod carrying;
mod placing;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::placing::{Incoming, Names, first_name};
use super::Document;
use super::section::Section;
use crate::loading::server::Server;
use crate::model::{Cluster, Context, Extensions, User};
use crate::naming::Domain;
use crate::yaml::{Comment, read_comments};
use crate::{Kubeconfig, Result};

/// How [`Document::merge`] treats a name that is taken.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct MergeOptions {
    /// Replace the target's entry, and do not rename the source's.
    pub overwrite: bool,
    /// The domain in new names, in place of the host of the entry's server.
    pub domain: Option<String>,
}

/// What a merge did besides copying entries.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Merged {
    /// The entries that have another name in the target than in their source.
    pub renames: Vec<Rename>,
    /// What may not be as the user expects.
    pub warnings: Vec<String>,
}

/// An entry whose name was taken.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Rename {
    /// `cluster`, `user` or `context`.
    pub kind: &'static str,
    /// Its name in the source.
    pub from: String,
    /// Its name in the target.
    pub to: String,
    /// The source's file, or `memory`.
    pub source: String,
}

impl Document {
    /// Adds every entry of `sources`, each context with its own server and credentials.
    ///
    /// An entry that is here already is not added again. One whose name is taken becomes
    /// `<name>-<domain>`. Unlike [`Kubeconfig::merge`], this drops nothing.
    ///
    /// ```
    /// use kubeconf_core::edit::{Document, MergeOptions};
    ///
    /// let file = |host| format!("clusters: [{{name: default, cluster: {{server: 'https://{host}'}}}}]");
    /// let mut target = Document::parse(file("east.example.org"))?;
    /// let source = Document::parse(file("api.west.example.org:6443"))?;
    /// let merged = target.merge(&[source], &MergeOptions::default())?;
    /// assert_eq!(merged.renames[0].to, "default-west.example.org");
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    pub fn merge(&mut self, sources: &[Document], options: &MergeOptions) -> Result<Merged> {
        let domain = options.domain.as_deref().map(Domain::parse).transpose()?;
        let mut merge = Merge {
            target: self,
            sources,
            comments: sources.iter().map(|it| read_comments(it.source.text())).collect(),
            overwrite: options.overwrite,
            domain: domain.map(|domain| domain.to_string()),
            report: Merged::default(),
        };
        merge.run();
        Ok(merge.report)
    }
}

struct Merge<'a> {
    target: &'a mut Document,
    sources: &'a [Document],
    /// Those of each source.
    comments: Vec<Vec<Comment>>,
    overwrite: bool,
    domain: Option<String>,
    report: Merged,
}

impl Merge<'_> {
    fn run(&mut self) {
        let clusters = self.incoming(|_, _, cluster: &Cluster| host(cluster));
        let clusters = self.place(clusters);
        let hosts: Vec<_> = self.sources.iter().map(|source| user_hosts(&source.config)).collect();
        let users = self.incoming::<User>(|at, name, _| hosts[at].get(name).cloned());
        let users = self.place(users);
        let sources = self.sources;
        let mut contexts = self.incoming(|at, _, context: &Context| {
            sources[at].config.clusters.get(&context.cluster).and_then(host)
        });
        for context in &mut contexts {
            let Context { cluster, user, .. } = &context.entry;
            // A context that takes nothing from the sources was written for the target's entries.
            let takes = |names: &Names<'_>, name| {
                names.is_defined(name) || names.get(context.source, name).is_some()
            };
            if takes(&clusters, cluster) || takes(&users, user) {
                self.follow::<Cluster>(context, &clusters);
                self.follow::<User>(context, &users);
            }
        }
        let contexts = self.place(contexts);
        if self.overwrite {
            self.warn_of_new_pairs(&clusters, &users, &contexts);
        }
        for (at, source) in sources.iter().enumerate() {
            self.add_top_level(source, contexts.get(at, &source.config.current_context));
            self.carry_top_level(source);
        }
    }

    /// Points a context's reference at what it meant in its source.
    fn follow<T: Section>(&mut self, context: &mut Incoming<'_, Context>, names: &Names<'_>) {
        let Some(reference) = T::reference(&mut context.entry) else { return };
        if let Some(own) = names.get(context.source, reference) {
            *reference = own.into();
            return;
        }
        let only = names.only(reference).filter(|_| !reference.is_empty());
        // Another file's entry of that name must not lend its credentials, or receive these.
        let is_free = |name: &str| !T::of(&self.target.config).contains_key(name);
        let new = only.map_or_else(|| first_name(reference, &context.domain, is_free), Into::into);
        if !reference.is_empty() {
            self.report.warnings.push(format!(
                "{}: context {:?} refers to the {} {reference:?}, which is not in that file; {}",
                label(&self.sources[context.source]),
                context.name,
                T::KIND,
                match only {
                    Some(_) => format!("it gets {new:?} from another source"),
                    None => format!("give it one with `set-context --{}`", T::KIND),
                }
            ));
        }
        *reference = new;
    }

    /// Overwriting half of what a context refers to sends one file's credentials to another's server.
    fn warn_of_new_pairs(&mut self, clusters: &Names<'_>, users: &Names<'_>, contexts: &Names<'_>) {
        let (old, new) = (&self.target.original, &self.target.config);
        for (name, Context { cluster, user, .. }) in &old.contexts {
            let [was, now] = [old, new].map(|it| it.clusters.get(cluster).map(|it| &it.server));
            let replaced = match (clusters.is_defined(cluster), users.is_defined(user)) {
                _ if contexts.is_defined(name) => continue,
                (true, false) if was != now => "server, and keeps its credentials",
                (false, true) if old.users.get(user) != new.users.get(user) => {
                    "credentials, and keeps its server"
                }
                _ => continue,
            };
            self.report.warnings.push(format!("the context {name:?} gets a source's {replaced}"));
        }
    }

    fn add_top_level(&mut self, source: &Document, current: Option<&str>) {
        let (target, new) = (&mut self.target.config, &source.config);
        if target.current_context.is_empty() && !new.current_context.is_empty() {
            target.current_context = current.unwrap_or_default().into();
        }
        target.preferences.colors |= new.preferences.colors;
        let mut add = |extensions: &mut Extensions, new: &Extensions| {
            for (name, extension) in new {
                // Its name is how a tool finds an extension, so it cannot be given another.
                if self.overwrite || !extensions.contains_key(name) {
                    extensions.insert(name.clone(), extension.clone());
                } else if extensions[name] != *extension {
                    self.report.warnings.push(format!(
                        "{}: the extension {name:?} is left out, as the target has another of that name",
                        label(source)
                    ));
                }
            }
        };
        add(&mut target.extensions, &new.extensions);
        add(&mut target.preferences.extensions, &new.preferences.extensions);
        self.report.warnings.extend(source.source.tree().later_document.map(|line| {
            format!(
                "{}:{line}: a second YAML document starts here, and is left out as kubectl ignores it",
                label(source)
            )
        }));
        self.report.warnings.extend(source.source.tree().repeated_keys().map(|mut fault| {
            fault.location.file = source.original.origin.location().file;
            fault.to_string()
        }));
    }
}

fn label(source: &Document) -> String {
    source.original.origin.location().to_string()
}

/// The cluster's domain, going by its server: `east.example.org` for `https://api.east.example.org:6443`.
fn host(cluster: &Cluster) -> Option<String> {
    let host = Server::parse(&cluster.server).ok()?.host();
    Some(host.strip_prefix("api.").unwrap_or(&host).into()).filter(|host: &String| !host.is_empty())
}

/// For each user, the domain of the first cluster that a context joins it to.
fn user_hosts(config: &Kubeconfig) -> BTreeMap<&str, String> {
    let contexts = config.contexts.values().rev();
    contexts.filter_map(|it| Some((&*it.user, host(config.clusters.get(&it.cluster)?)?))).collect()
}
