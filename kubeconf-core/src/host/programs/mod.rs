//! Other programs: running them, credential plugins, and the cache of their replies.

pub(crate) mod cache;
pub(crate) mod cached_plugin;
pub(crate) mod child;
pub(crate) mod plugin;
pub(crate) mod standard_error;
