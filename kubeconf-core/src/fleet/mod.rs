//! Kubeconfigs and certificates for a whole fleet, from one inventory.
//!
//! This module needs the `fleet` feature.
//!
//! Everything here is a function of values: an [`Inventory`], held against what was [`Observed`] at
//! some time, gives a [`Plan`]. `host::fleet` does the observing, and carries plans out.

pub(crate) mod access;
pub(crate) mod applying;
mod by_cause;
mod ca;
mod difference;
mod digest_line;
#[doc(hidden)]
pub mod import;
pub(crate) mod inventory;
pub(crate) mod layout;
pub(crate) mod observed;
mod options;
pub(crate) mod parallel;
pub(crate) mod planning;
mod reason;
mod renewal;
mod report;
pub(crate) mod state;
pub(crate) mod status;

pub use difference::FieldChange;
pub use inventory::Inventory;
pub use observed::Observed;
pub use options::Options;
pub use report::{Action, Change, Plan, Report};
pub use status::{Expiry, ExpiryKind, ExpiryState, failure_to_prometheus, to_prometheus};

#[cfg(test)]
mod simulation;
