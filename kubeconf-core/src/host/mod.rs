//! Files, the environment, processes and the clock. Callers know this module as `host`.

mod cache;
pub(crate) mod cancel;
pub(crate) mod child;
mod credentials;
pub(crate) mod edit;
mod environment;
pub(crate) mod export;
#[cfg(feature = "pki")]
mod generate;
mod messages;
mod plugin;
pub(crate) mod read;
mod sharing;
pub(crate) mod signals;
pub(crate) mod staged;
pub(crate) mod system;
pub(crate) mod waiting;

pub use cache::{Relayed, clear_credential_cache, run_cached};
pub use cancel::Cancel;
pub(crate) use credentials::Refresh;
pub use credentials::{Credential, Credentials};
pub use edit::{
    EditOptions, EditOutcome, Editor, MergeOutcome, Ownership, edit, merge, merge_into,
};
pub use environment::{Host, load};
#[cfg(feature = "pki")]
pub use generate::{Generated, Saved, generate};
pub use read::read;
#[doc(hidden)]
pub use read::{argument_name, read_argument, read_secret};
pub use signals::clean_up_on_signals;

pub use crate::model::access::{Access, FileMode};
