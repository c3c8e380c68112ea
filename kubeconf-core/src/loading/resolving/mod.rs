//! From a merged configuration and the caller's overrides to one server and one identity.

pub(super) mod applying_overrides;
pub(super) mod authentication;
pub(crate) mod entries_on_disk;
pub(crate) mod overrides;
pub(super) mod paths;
pub(crate) mod placeholders;
pub(super) mod resolve;
pub(super) mod selection;
pub(crate) mod server;
pub(crate) mod validate;
