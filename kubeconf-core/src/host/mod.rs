//! Everything that touches this machine: files, the environment, processes and the clock.
//!
//! This module needs the `host` feature.

pub(crate) mod cancel;
pub(crate) mod credentials;
pub(crate) mod edit;
mod environment;
#[cfg(feature = "fleet")]
pub mod fleet;
#[cfg(feature = "pki")]
mod generate;
pub(crate) mod private_files;
pub(crate) mod programs;
pub(crate) mod read;
pub(crate) mod signals;
pub(crate) mod staged;
pub(crate) mod system;
pub(crate) mod waiting;

pub use cancel::Cancel;
pub use credentials::{Credential, Credentials};
pub use edit::{
    EditOptions, EditOutcome, Editor, MergeOutcome, Ownership, edit, edit_with, merge, merge_into,
};
pub use environment::{Host, load};
#[cfg(feature = "pki")]
pub use generate::{Generated, Saved, generate};
pub use programs::cache::clear_credential_cache;
pub use read::{argument_name, read, read_argument, read_secret};
pub use signals::clean_up_on_signals;

pub use crate::model::access::{Access, FileMode};
