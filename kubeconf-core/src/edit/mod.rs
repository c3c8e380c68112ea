//! Editing and merging kubeconfigs, while comments and everything else that you did not change stay.
//!
//! Start with [`Document`], which is one file in memory, or with `host::edit`, which locks a file,
//! hands you its `Document` and saves it. An [`Edit`] is one of kubectl's commands, and finds the
//! right file among several as kubectl does.

mod cache_plugin;
mod changes;
mod command;
pub(crate) mod declared;
mod diff;
mod document;
pub(crate) mod encoding;
mod fields;
mod files;
mod identity;
mod merge;
mod patch;
mod plugin_login;
mod property;
mod section;
mod source;
mod verify;
mod warnings;

pub use changes::{Action, Change};
pub use command::Edit;
pub(crate) use diff::{masked_diff, masked_diff_with};
pub use document::Document;
pub use fields::{ClusterFields, ContextFields, UserFields};
pub use merge::{MergeOptions, Merged, Rename};
pub use property::PropertyValue;
pub use section::Kind;
#[cfg(feature = "pki")]
pub(crate) use {
    identity::{Succession, copy_credentials, succession},
    plugin_login::copy_login,
    section::without_backsteps,
};
