//! What is wrong with a set of kubeconfigs, found without running a plugin or calling a server.
//!
//! This module needs the `pki` feature.
//!
//! ```
//! use kubeconf_core::lint::{self, Code, Options};
//! use kubeconf_core::{LoadingRules, loading::Snapshot};
//!
//! let rules = LoadingRules::text("
//! clusters: [{name: east, cluster: {server: 'https://east.example.org'}}]
//! contexts: [{name: east, context: {cluster: east, user: admin-east}}]
//! users: [{name: east, user: {token: hunter2}}]
//! ");
//! let report = lint::check(&rules, &Snapshot::default(), &Options::default());
//! assert_eq!((report.errors, report.warnings), (1, 0));
//! assert_eq!(report.findings[0].code, Code::DanglingUser);
//! assert_eq!(report.findings[0].location.line, Some(3));
//! ```

mod certificates;
mod code;
mod contexts;
mod entries;
pub(crate) mod expiry;
mod files;
mod keys;
mod permissions;
mod referenced;
mod report;
mod shadowing;
mod unused;

use std::borrow::Cow;
use std::collections::HashSet;
use std::time::Duration;

pub use code::{Code, Severity};
pub use report::{Finding, Report};

use crate::loading::Environment;
use crate::loading::sources::untrusted::Closed;
use crate::{Kubeconfig, LoadingRules};

/// Which findings to report.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Findings to leave out.
    pub ignore: Vec<Code>,
    /// How long before an expiry to warn. The default is a third of the lifetime, and 30 days at most.
    pub expires_within: Option<Duration>,
}

impl Options {
    /// Sets [`ignore`](#structfield.ignore).
    #[must_use]
    pub fn ignore(self, codes: impl IntoIterator<Item = Code>) -> Self {
        Self { ignore: codes.into_iter().collect(), ..self }
    }

    /// Sets [`expires_within`](#structfield.expires_within).
    #[must_use]
    pub fn expires_within(self, notice: impl Into<Option<Duration>>) -> Self {
        Self { expires_within: notice.into(), ..self }
    }
}

/// Checks every entry of every file, and what merging them does. `host::Host` is the real environment.
///
/// It cannot fail: a file that cannot be read or parsed is a finding too.
pub fn check(rules: &LoadingRules, environment: &dyn Environment, options: &Options) -> Report {
    check_each(std::slice::from_ref(rules), environment, options)
}

/// Like [`check`], for several configurations that are not used together. None hides another's entries.
///
/// ```
/// use kubeconf_core::lint::{self, Code, Options};
/// use kubeconf_core::{LoadingRules, loading::Snapshot};
///
/// let disk = Snapshot::default().file("/a", "users: [{name: me}]");
/// let each = ["/a", "/b"].map(|path| LoadingRules::File(path.into()));
/// let report = lint::check_each(&each, &disk, &Options::default());
/// assert!(report.findings.iter().any(|finding| finding.code == Code::UnreadableConfig));
/// ```
pub fn check_each(
    each: &[LoadingRules],
    environment: &dyn Environment,
    options: &Options,
) -> Report {
    let mut findings = report::Findings::default();
    let mut seen = HashSet::new();
    let is_new = |rules: &&LoadingRules| {
        let files: Vec<_> =
            rules.files_in(environment).iter().map(|file| environment.absolute(file)).collect();
        files.is_empty() || seen.insert(files)
    };
    for rules in each.iter().filter(is_new) {
        check_one(rules, environment, options, &mut findings);
    }
    findings.into_report(&options.ignore)
}

fn check_one(
    rules: &LoadingRules,
    environment: &dyn Environment,
    options: &Options,
    findings: &mut report::Findings,
) {
    let files = files::read(rules, environment, findings);
    let merged = match files.configs.as_slice() {
        [only] => Cow::Borrowed(only),
        all => Cow::Owned(as_kubectl_merges(all)),
    };
    let closed = Closed(environment.now());
    let referenced =
        referenced::Referenced::new(if rules.is_trusted() { environment } else { &closed });
    let expiry_check =
        expiry::ExpiryCheck { now: environment.now(), within: options.expires_within };
    let mut entries = entries::Entries::new(&referenced, expiry_check, rules.is_trusted());
    let mut contexts = contexts::Contexts::new(&merged, files.are_complete);
    let mut shadowing = shadowing::Shadowing::new(&merged, &referenced);
    for config in &files.configs {
        entries.check(config, &merged, findings);
        contexts.check(config, findings);
        shadowing.check(config, findings);
    }
    // A file that could not be read may have the contexts.
    if files.are_complete {
        unused::check(&files.configs, &merged, findings);
    }
}

/// The first file to define a name wins. [`Kubeconfig::merge`] would rename what that hides.
fn as_kubectl_merges(configs: &[Kubeconfig]) -> Kubeconfig {
    let mut merged = Kubeconfig::default();
    for config in configs {
        merged.absorb(config.clone(), &mut Default::default());
    }
    merged
}
