//! Where each setting came from, and why loading failed.

pub(super) mod attribution;
pub(super) mod explain;
pub(crate) mod near_misses;
pub(super) mod trace;
