//! What each editing command does to the entries.

pub(super) mod cache_plugin;
pub(crate) mod declared;
pub(super) mod fields;
pub(super) mod flags;
pub(super) mod kubectl;
pub(super) mod property;
pub(super) mod warnings;
