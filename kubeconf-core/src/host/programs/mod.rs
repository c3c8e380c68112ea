//! Other programs: running them, credential plugins, and the cache of their replies.

pub(crate) mod cache;
pub(super) mod cached_plugin;
pub(crate) mod child;
pub(crate) mod plugin;
pub(crate) mod standard_error;
