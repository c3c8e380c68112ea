//! What the steps of one merge share.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Display;

use super::report::Merged;
use crate::edit::identity::{Endpoint, Identifier};
use crate::edit::{Document, Kind};
use crate::loading::Environment;
use crate::text::yaml::{Comment, read_comments};

/// For each of the target's users, its contexts by their cluster. `None` is another file's cluster.
pub(super) type Logins = BTreeMap<String, BTreeMap<Option<Endpoint>, Vec<String>>>;

pub(super) struct Merge<'a> {
    pub(super) target: &'a mut Document,
    pub(super) sources: &'a [Document],
    /// The comments of each source.
    pub(super) comments: Vec<Vec<Comment>>,
    pub(super) overwrite: bool,
    pub(super) identifier: Identifier<'a>,
    /// What each of the target's clusters is.
    pub(super) endpoints: BTreeMap<String, Endpoint>,
    /// By kind, the names in use that may mean entries of other files, which new ones must not hide.
    pub(super) referred: HashMap<Kind, HashSet<String>>,
    pub(super) report: Merged,
}

impl<'a> Merge<'a> {
    pub(super) fn new(
        target: &'a mut Document,
        sources: &'a [Document],
        overwrite: bool,
        environment: &'a dyn Environment,
    ) -> Self {
        let mut identifier = Identifier::new(&target.original.origin, environment);
        let (config, may_open) = (&target.config, target.file().is_some());
        let mut endpoints = BTreeMap::new();
        for (name, cluster) in &config.clusters {
            if let Some(endpoint) = identifier.endpoint(cluster, may_open) {
                endpoints.insert(name.clone(), endpoint);
            }
        }
        let (clusters, users) = config
            .contexts
            .values()
            .map(|context| (context.cluster.clone(), context.user.clone()))
            .unzip();
        let referred =
            [(Kind::Cluster, clusters), (Kind::User, users), (Kind::Context, HashSet::new())]
                .into();
        let comments = sources.iter().map(|source| read_comments(source.source.tree())).collect();
        let report = Merged::default();
        Self { target, sources, comments, overwrite, identifier, endpoints, referred, report }
    }

    pub(super) fn logins(&self) -> Logins {
        let mut logins = Logins::new();
        for (name, context) in &self.target.config.contexts {
            if self.target.config.users.contains_key(&context.user) {
                let endpoint = self.endpoints.get(&context.cluster).copied();
                let contexts = logins.entry(context.user.clone()).or_default();
                contexts.entry(endpoint).or_default().push(name.clone());
            }
        }
        logins
    }

    pub(super) fn warn(&mut self, source: usize, warning: impl Display) {
        self.report.warnings.push(format!("{}: {warning}", self.sources[source].location(0)));
    }
}
