//! What `kubectl config view`, `current-context` and the `get-` commands show.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::flatten::{flatten, refuse_local_references};
use crate::loading::Loaded;
use crate::loading::resolving::validate::undefined;
use crate::loading::sources::merge::CURRENT_CONTEXT;
use crate::model::{Entry, Redact, redact};
use crate::{Error, Fault, Kubeconfig, Location, Result};

/// Finding a near name reads every context, so only so many unknown names are reported.
const MOST_UNKNOWN: usize = 10;

/// The options of `kubectl config view`, as in `View::default().minify(true).context("prod")`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct View {
    /// Keep the secrets and the unknown fields.
    pub raw: bool,
    /// Keep one context, with its cluster and user.
    pub minify: bool,
    /// Embed CA, certificate and key files, and make other paths absolute. The result is meant to
    /// be saved elsewhere, so this implies `raw`.
    pub flatten: bool,
    /// The context that `minify` keeps, if not the current one.
    pub context: Option<String>,
}

impl View {
    /// Sets [`raw`](Self#structfield.raw).
    #[must_use]
    pub fn raw(self, raw: bool) -> Self {
        Self { raw, ..self }
    }

    /// Sets [`minify`](Self#structfield.minify).
    #[must_use]
    pub fn minify(self, minify: bool) -> Self {
        Self { minify, ..self }
    }

    /// Sets [`flatten`](Self#structfield.flatten).
    #[must_use]
    pub fn flatten(self, flatten: bool) -> Self {
        Self { flatten, ..self }
    }

    /// Sets [`context`](Self#structfield.context).
    #[must_use]
    pub fn context(self, name: impl Into<String>) -> Self {
        Self { context: Some(name.into()), ..self }
    }

    /// Whether the view is unmasked.
    pub fn shows_secrets(&self) -> bool {
        self.raw || self.flatten
    }
}

/// A row of `get-contexts`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ContextSummary {
    /// The context's name.
    pub name: String,
    /// Whether it is the current one.
    pub current: bool,
    /// Its cluster's name.
    pub cluster: String,
    /// Its user's name.
    pub user: String,
    /// Its namespace, or empty.
    pub namespace: String,
}

impl Loaded {
    /// The merged configuration, with paths as they were written.
    ///
    /// An unmasked view may be saved, so there a context whose cluster or user another file hides
    /// gets its own back, under the name that a merge would give it. So does a hidden context that
    /// has such an entry, or leads to another cluster.
    ///
    /// ```
    /// use kubeconf_core::loading::{LoadingRules, Snapshot, View};
    ///
    /// let rules = LoadingRules::text("users: [{name: ci, user: {token: hunter2}}]");
    /// let loaded = rules.load_in(Snapshot::default())?;
    /// assert_eq!(loaded.view(&View::default())?.users["ci"].token.expose(), "REDACTED");
    /// let raw = View::default().raw(true);
    /// assert_eq!(loaded.view(&raw)?.users["ci"].token.expose(), "hunter2");
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// With `minify`, if the context or what it refers to is missing. With `flatten`, if a file
    /// cannot be read, or an untrusted kubeconfig names a file or plugin.
    pub fn view(&self, view: &View) -> Result<Kubeconfig> {
        let mut config = self.kubectl_view(view)?;
        if !view.shows_secrets() {
            return Ok(config.redacted());
        }
        self.restore_hidden(&mut config, !view.minify);
        if view.minify {
            let context = &config.contexts[&config.current_context];
            config.clusters.retain(|name, _| *name == context.cluster);
            config.users.retain(|name, _| *name == context.user);
        }
        if view.flatten {
            if !self.is_trusted {
                refuse_local_references(&config)?;
            }
            flatten(&mut config, &*self.environment).map_err(|error| self.explain(error))?;
        }
        Ok(config)
    }

    /// The entries that kubectl would show, with their secrets.
    pub(crate) fn kubectl_view(&self, view: &View) -> Result<Kubeconfig> {
        if !view.minify {
            return Ok(self.config.clone());
        }
        let context = view.context.as_deref().unwrap_or_default();
        self.minified(context).map_err(|error| self.explain(error))
    }

    /// The name of the current context, whether or not such a context exists.
    ///
    /// # Errors
    /// `NoCurrentContext` if no file sets one, or `NoConfiguration` if there are no contexts either.
    /// `InvalidValue` if a secret or a wrongly indented line has become part of it.
    pub fn current_context(&self) -> Result<&str> {
        let (name, origin) =
            (self.current_name().map_err(|error| self.explain(error))?, &self.config.origin);
        if redact::name(name, origin) == name {
            return Ok(name);
        }
        // A script would take a placeholder for the name.
        let fault = Fault::invalid("current-context holds a secret, or more than one line");
        let fault = fault.at(origin.location_of(CURRENT_CONTEXT)).under([CURRENT_CONTEXT]);
        Err(self.explain(fault.remedy("set it to a context's name").into()))
    }

    fn current_name(&self) -> Result<&str> {
        if self.config.current_context.is_empty() {
            let message = format!("current-context is not set{}", self.where_it_looked());
            return Err(Fault::new(self.code_without_context(), message)
                .remedy("set it, or name a context")
                .into());
        }
        Ok(&self.config.current_context)
    }

    /// The contexts with these names, or with no names all of them, in order of name.
    ///
    /// # Errors
    /// `ContextNotFound`, for each of the first ten names that no context has.
    pub fn contexts(&self, names: &[String]) -> Result<Vec<ContextSummary>> {
        let contexts = &self.config.contexts;
        let unknown = names.iter().filter(|name| !contexts.contains_key(*name)).take(MOST_UNKNOWN);
        let faults = unknown.map(|name| undefined(name, contexts)).collect();
        Error::check(faults).map_err(|error| self.explain(error))?;
        let names = BTreeSet::from_iter(names);
        let wanted = contexts.iter().filter(|(name, _)| names.is_empty() || names.contains(name));
        Ok(wanted
            .map(|(name, context)| ContextSummary {
                name: redact::name(name, &context.origin),
                current: *name == self.config.current_context,
                cluster: redact::name(&context.cluster, &context.origin),
                user: redact::name(&context.user, &context.origin),
                namespace: redact::name(&context.namespace, &context.origin),
            })
            .collect())
    }

    /// The names of the clusters, in order.
    pub fn cluster_names(&self) -> Vec<String> {
        names(&self.config.clusters)
    }

    /// The names of the users, in order.
    pub fn user_names(&self) -> Vec<String> {
        names(&self.config.users)
    }

    /// The names of the contexts, in order.
    pub fn context_names(&self) -> Vec<String> {
        names(&self.config.contexts)
    }

    fn minified(&self, context: &str) -> Result<Kubeconfig> {
        let config = &self.config;
        let (name, named_at) = match context {
            "" => (self.current_name()?, config.origin.location_of(CURRENT_CONTEXT)),
            name => (name, Location::default()),
        };
        let contexts = only(&config.contexts, name, named_at)?;
        let context = &contexts[name];
        Ok(Kubeconfig {
            preferences: config.preferences.clone(),
            clusters: only(
                &config.clusters,
                &context.cluster,
                context.origin.location_of("cluster"),
            )?,
            users: only(&config.users, &context.user, context.origin.location_of("user"))?,
            contexts,
            current_context: name.into(),
            extensions: config.extensions.clone(),
            unknown_fields: config.unknown_fields.clone(),
            origin: config.origin.clone(),
        })
    }
}

/// A name that holds a secret is masked.
fn names<T: Entry>(entries: &BTreeMap<String, T>) -> Vec<String> {
    entries.iter().map(|(name, entry)| redact::name(name, entry.origin())).collect()
}

fn only<T: Entry>(
    entries: &BTreeMap<String, T>,
    name: &str,
    named_at: Location,
) -> Result<BTreeMap<String, T>> {
    match entries.get(name) {
        _ if name.is_empty() => Ok(BTreeMap::new()),
        Some(entry) => Ok([(name.into(), entry.clone())].into()),
        None => Err(undefined(name, entries).at(named_at).into()),
    }
}
