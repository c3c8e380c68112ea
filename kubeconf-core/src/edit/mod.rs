//! Editing and merging kubeconfigs, while comments and everything else that you did not change stay.
//!
//! Start with [`Document`], which is one file in memory, or with `host::edit`, which locks a file,
//! hands you its `Document` and saves it. An [`Edit`] is one of kubectl's commands, and finds the
//! right file among several as kubectl does.

mod changes;
pub(crate) mod commands;
mod diff;
mod document;
mod files;
mod identity;
mod merge;
mod plugin_login;
pub(crate) mod rewriting;
mod section;

pub use changes::{Action, Change};
pub use commands::flags::{ClusterFields, ContextFields, UserFields};
pub use commands::kubectl::Edit;
pub use commands::property::PropertyValue;
#[cfg(feature = "host")]
pub(crate) use commands::warnings::warnings_among;
pub(crate) use diff::{masked_diff, masked_diff_with};
pub use document::Document;
#[cfg(feature = "client")]
pub(crate) use identity::{Succession, succession};
pub use merge::{MergeOptions, Merged, Rename};
pub use section::Kind;
#[cfg(feature = "pki")]
pub(crate) use {
    identity::{copy_credentials, has_other_cas, has_other_server},
    plugin_login::copy_login,
    section::without_backsteps,
};
