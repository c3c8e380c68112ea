//! Which files go once the inventory no longer asks for them, and what still signs in afterwards.

pub(super) mod leftovers;
pub(super) mod lost_state;
pub(super) mod pruning;
pub(super) mod retired_credentials;
