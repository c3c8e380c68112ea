//! The only home of files, the environment, processes and the clock.

mod accounts;
mod credentials;
mod edit;
mod environment;
#[cfg(feature = "fleet")]
pub mod fleet;
#[cfg(feature = "pki")]
mod generate;
mod interrupt;
mod plugin;
mod read;
#[cfg(feature = "fleet")]
pub mod shell;
pub(crate) mod staged;
pub(crate) mod supervision;

pub use credentials::{Credential, Credentials};
pub use edit::{
    EditOptions, EditOutcome, Editor, MergeOutcome, Ownership, edit, merge, merge_into,
};
pub use environment::{Host, load};
#[cfg(feature = "pki")]
pub use generate::{Generated, Saved, generate};
pub use interrupt::interruptible;
pub use read::{argument_name, read, read_argument, read_secret, read_to_embed};
