//! Files, the environment, processes and the clock. Callers know this module as `host`.

pub(crate) mod cache;
pub(crate) mod cancel;
pub(crate) mod child;
pub(crate) mod edit;
mod environment;
#[cfg(feature = "pki")]
mod generate;
pub(crate) mod messages;
pub(crate) mod plugin;
pub(crate) mod private;
pub(crate) mod read;
pub(crate) mod signals;
pub(crate) mod staged;
pub(crate) mod system;
pub(crate) mod waiting;
mod wrapper;

pub use cache::clear_credential_cache;
pub use cancel::Cancel;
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
pub use wrapper::{Relayed, run_cached};

pub use crate::model::access::{Access, FileMode};
