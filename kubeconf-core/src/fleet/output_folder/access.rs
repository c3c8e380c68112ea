//! Who may read a file.

use std::sync::Arc;

pub(crate) use crate::model::access::{Access, parse_mode};

/// A file's owner and Unix group by name, and its mode.
pub(crate) type Readers = Access<Arc<str>>;

impl Readers {
    /// The readers of a key that a kubeconfig with these readers uses.
    pub(crate) fn without_others(&self) -> Self {
        Self { mode: self.mode & 0o660, ..self.clone() }
    }

    /// Those who may read both; `None` if the two have different owners.
    pub(crate) fn shared_with(&self, other: &Self) -> Option<Self> {
        let mode = self.mode & other.mode;
        let same_group = self.group == other.group || (self.mode | other.mode) & 0o060 == 0;
        (self.owner == other.owner && same_group).then(|| Self { mode, ..self.clone() })
    }
}

/// Each way in which `found` is not as `wanted`.
pub(crate) fn drift(found: Access, wanted: Access) -> impl Iterator<Item = String> {
    let account = |what: &str, found: Option<u32>, wanted: Option<u32>| {
        let (found, wanted) = found.zip(wanted).filter(|(found, wanted)| found != wanted)?;
        Some(format!("its {what} is {found}, not {wanted}"))
    };
    let mode = (found.mode != wanted.mode)
        .then(|| format!("its mode is {:04o}, not {:04o}", found.mode, wanted.mode));
    [mode, account("owner", found.owner, wanted.owner), account("group", found.group, wanted.group)]
        .into_iter()
        .flatten()
}
