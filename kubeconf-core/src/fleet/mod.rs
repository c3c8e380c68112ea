//! Kubeconfigs and certificates for a whole fleet, from one inventory.
//!
//! This module needs the `fleet` feature.
//!
//! Everything here is a function of values: an [`Inventory`], held against what was [`Observed`] at
//! some time, gives a [`Plan`]. `host::fleet` does the observing, and carries plans out.

pub(crate) mod applying;
mod ca;
pub mod import;
pub(crate) mod inventory;
mod options;
pub(crate) mod output_folder;
pub(crate) mod parallel;
pub(crate) mod planning;
mod renewal;
mod report;
#[cfg(feature = "host")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
pub(crate) mod running;
pub(crate) mod status;

pub use inventory::Inventory;
pub use options::Options;
pub use output_folder::observed::Observed;
pub use report::by_cause::SameCause;
pub use report::difference::FieldChange;
pub use report::{Action, Change, Plan, Report};
pub use status::{Expiry, ExpiryKind, ExpiryState, failure_to_prometheus, to_prometheus};

#[cfg(test)]
mod simulation;
