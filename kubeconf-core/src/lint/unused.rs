//! The clusters and users that no context names.

use std::collections::{BTreeMap, BTreeSet};

use super::Code;
use super::contexts::COMPARISONS;
use super::report::Findings;
use crate::Kubeconfig;
use crate::loading::resolving::validate::meant;
use crate::model::Entry;

/// A context that an earlier file hides counts too, as it does for `delete-context --cascade`.
pub(super) fn check(files: &[Kubeconfig], merged: &Kubeconfig, findings: &mut Findings) {
    let contexts = || files.iter().flat_map(|file| file.contexts.values());
    let clusters = contexts().map(|context| &context.cluster).collect();
    report(Code::UnusedCluster, &merged.clusters, clusters, findings);
    let users = contexts().map(|context| &context.user).collect();
    report(Code::UnusedUser, &merged.users, users, findings);
}

fn report<T: Entry>(
    code: Code,
    entries: &BTreeMap<String, T>,
    used: BTreeSet<&String>,
    findings: &mut Findings,
) {
    // A mistyped name is a finding already, and the entry that it stands for must not be deleted.
    let mistyped = used.iter().filter(|name| !name.is_empty() && !entries.contains_key(**name));
    let compared = mistyped.take(COMPARISONS / entries.len().max(1));
    let meant: BTreeSet<_> = compared.filter_map(|name| meant(name, entries)).collect();
    for (name, entry) in
        entries.iter().filter(|(name, _)| !used.contains(name) && !meant.contains(name))
    {
        let remedy = "name it in a context, or delete it";
        findings.about(name, entry).report(code, "name", "no context uses it", remedy);
    }
}
