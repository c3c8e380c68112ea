//! Where each setting came from, and what became of it.

use serde::{Deserialize, Serialize};

use crate::Location;
use crate::loading::pickle::source::{Constant, StoredSource, constant};
use crate::model::is_unset;

/// Where a setting came from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// A line of a kubeconfig.
    File(Location),
    /// An override that came from a flag, such as `as`.
    Flag(&'static str),
    /// An override that came from a method, such as `as_user`, or from Python's keyword of that name.
    Method(String),
    /// An environment variable.
    Variable(&'static str),
    /// A field of a provider block.
    Block(&'static str, Location),
    /// The service account of the pod that this runs in.
    Pod,
    /// Nothing set it.
    Default,
}

/// Every value that was given for a setting, weakest first. Settings go by their kubeconfig keys.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Trace {
    pub(crate) assignments: Vec<Assignment>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Assignment {
    #[serde(deserialize_with = "constant")]
    pub(crate) key: Constant,
    #[serde(with = "StoredSource")]
    pub(crate) source: Source,
    pub(crate) outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Outcome {
    Effective,
    Shadowed,
    Dropped(Cause),
}

/// The setting that keeps another from being used, and the rule that says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cause {
    #[serde(deserialize_with = "constant")]
    pub(crate) key: Constant,
    #[serde(deserialize_with = "constant")]
    pub(crate) rule: Constant,
}

impl Trace {
    /// Puts `value` in `slot`, unless it is empty: empty or false never clears.
    pub(crate) fn set<T: Clone + Default + PartialEq>(
        &mut self,
        key: &'static str,
        slot: &mut T,
        value: &T,
        source: impl FnOnce() -> Source,
    ) {
        if !is_unset(value) {
            slot.clone_from(value);
            self.record(key, source());
        }
    }

    pub(crate) fn record(&mut self, key: &'static str, source: Source) {
        self.end(key, Outcome::Shadowed);
        self.assignments.push(Assignment { key, source, outcome: Outcome::Effective });
    }

    pub(crate) fn record_shadowed(&mut self, key: &'static str, source: Source) {
        self.assignments.push(Assignment { key, source, outcome: Outcome::Shadowed });
    }

    pub(crate) fn record_dropped(&mut self, key: &'static str, source: Source, cause: Cause) {
        self.assignments.push(Assignment { key, source, outcome: Outcome::Dropped(cause) });
    }

    /// Empties `slot`, and records why.
    pub(crate) fn discard<T: Default>(&mut self, key: &'static str, slot: &mut T, cause: Cause) {
        *slot = T::default();
        self.end(key, Outcome::Dropped(cause));
    }

    fn end(&mut self, key: &str, outcome: Outcome) {
        if let Some(assignment) = self
            .assignments
            .iter_mut()
            .rfind(|assignment| assignment.key == key && assignment.outcome == Outcome::Effective)
        {
            assignment.outcome = outcome;
        }
    }

    pub(crate) fn source(&self, key: &str) -> &Source {
        let assignment = self
            .assignments
            .iter()
            .rfind(|assignment| assignment.key == key && assignment.outcome == Outcome::Effective);
        assignment.map_or(&Source::Default, |assignment| &assignment.source)
    }
}
