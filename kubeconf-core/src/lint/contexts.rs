//! What each context refers to, among the entries of all files.

use std::collections::{BTreeMap, HashSet};

use super::Code;
use super::report::{EntryFindings, Findings};
use crate::loading::resolving::server::{Scheme, Server};
use crate::loading::resolving::validate;
use crate::model::{Context, Entry, User, redact};
use crate::naming::is_dns_label;
use crate::{Fault, Kubeconfig};

/// How many names are compared for suggestions. Without a bound, that work is quadratic.
pub(super) const COMPARISONS: usize = 50_000;

pub(super) struct Contexts<'a> {
    merged: &'a Kubeconfig,
    is_complete: bool,
    /// The clusters that get none of a user's credentials.
    plain: HashSet<&'a str>,
    /// The clusters whose URL has a login, which is sent even without a user.
    with_login: HashSet<&'a str>,
    comparisons_left: usize,
}

impl<'a> Contexts<'a> {
    pub fn new(merged: &'a Kubeconfig, is_complete: bool) -> Self {
        let (mut plain, mut with_login) = (HashSet::new(), HashSet::new());
        for (name, cluster) in &merged.clusters {
            match Server::parse(&cluster.server) {
                Ok(server) if server.scheme != Scheme::Https => plain.insert(name.as_str()),
                Ok(server) if server.login.is_some() => with_login.insert(name.as_str()),
                _ => false,
            };
        }
        Self { merged, is_complete, plain, with_login, comparisons_left: COMPARISONS }
    }

    pub fn check(&mut self, config: &Kubeconfig, findings: &mut Findings) {
        let current = &config.current_context;
        if !current.is_empty() && !self.merged.contexts.contains_key(current) {
            let mut fault = self.undefined(current, &config.contexts, &self.merged.contexts);
            fault.message.insert_str(0, "current-context: ");
            fault.location = config.origin.location_of("current-context");
            config.origin.blame_stray_line(&mut fault);
            let is_hidden = config.origin.file != self.merged.origin.file;
            findings.add_maybe_hidden(Code::DanglingContext, fault, is_hidden);
        }
        for (name, context) in &config.contexts {
            let about = &mut findings.about(name, context).among(&self.merged.contexts);
            if name.is_empty() {
                about.report(Code::InvalidContext, "name", "it has no name", "name it");
            } else if context.origin.unjoined(name) != *name {
                let message = "YAML joins the line below its name to the name";
                about.report(
                    Code::InvalidContext,
                    "name",
                    message,
                    "correct that line's indentation",
                );
            }
            if !context.namespace.is_empty() && !is_dns_label(&context.namespace) {
                about.report(
                    Code::InvalidContext,
                    "namespace",
                    format!("no namespace can be named {:?}", redact::text(&context.namespace)),
                    "use up to 63 lower-case letters, digits and inner hyphens",
                );
            }
            self.references(about, config);
        }
    }

    fn references(&mut self, about: &mut EntryFindings<'_, Context>, own: &Kubeconfig) {
        let (merged, Context { cluster, user, .. }) = (self.merged, about.entry);
        let has_cluster = merged.clusters.contains_key(cluster);
        if !has_cluster && cluster.is_empty() {
            about.report(Code::DanglingCluster, "cluster", "it names no cluster", "set `cluster`");
        } else if !has_cluster {
            let fault = self.undefined(cluster, &own.clusters, &merged.clusters);
            about.add(Code::DanglingCluster, "cluster", fault);
        }
        let entry = merged.users.get(user);
        if entry.is_none() && !user.is_empty() {
            let fault = self.undefined(user, &own.users, &merged.users);
            return about.add(Code::DanglingUser, "user", fault);
        }
        if let Some(entry) = entry.filter(|_| self.with_login.contains(cluster.as_str())) {
            let (_, never_used) = entry.in_use(false);
            let (_, unused) = entry.in_use(true);
            for (key, _) in &unused {
                if never_used.iter().any(|(other, _)| other == key) {
                    continue;
                }
                let message = format!(
                    "the {key} of {:?} is ignored: the login in the server's URL is sent instead",
                    redact::text(user)
                );
                about.report(Code::UnusedSetting, "user", message, "keep one of the two");
            }
        }
        match (entry.is_some_and(User::has_credentials), self.plain.contains(cluster.as_str())) {
            (true, true) => about.report(
                Code::CredentialsOverHttp,
                "cluster",
                format!(
                    "the cluster {:?} is plain http, so the credentials of {:?} are not sent",
                    redact::text(cluster),
                    redact::text(user)
                ),
                "make its server an https:// URL, or take the user out of the context",
            ),
            (false, false) if has_cluster && !self.with_login.contains(cluster.as_str()) => {
                let message = "it has no credentials, so its requests are anonymous";
                about.report(Code::NoCredentials, "user", message, "give it a user that has some");
            }
            _ => {}
        }
    }

    /// Suggests names from the context's own file first, where the right one is likeliest to be.
    fn undefined<T: Entry>(
        &mut self,
        name: &str,
        own: &BTreeMap<String, T>,
        merged: &BTreeMap<String, T>,
    ) -> Fault {
        let (candidates, none) = (if own.is_empty() { merged } else { own }, BTreeMap::new());
        let candidates = if self.comparisons_left > 0 { candidates } else { &none };
        self.comparisons_left = self.comparisons_left.saturating_sub(candidates.len());
        let mut fault = validate::undefined(name, candidates);
        if !self.is_complete {
            fault.message += " in the files that could be read";
        }
        fault
    }
}
