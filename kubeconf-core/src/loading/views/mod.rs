//! What is shown of a configuration or a target.

pub(super) mod flatten;
pub(super) mod joined;
pub(super) mod settings;
pub(crate) mod summary;
pub(super) mod view;
