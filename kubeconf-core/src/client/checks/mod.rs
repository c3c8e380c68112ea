//! Questions to a cluster: whom it takes us for, and whether it is ready.

pub(super) mod nodes;
pub(super) mod probe;
pub(crate) mod sign_in;
pub(super) mod wait;
pub(super) mod whoami;
