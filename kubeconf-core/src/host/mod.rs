//! The only home of files, the environment, processes and the clock.

mod read;
pub(crate) mod staged;

pub use read::{read, read_argument};
