//! Who owns a file, and its mode.

use serde::{Deserialize, Serialize};

/// A file's owner and group by number, and its mode. `None` is whatever a new file gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Access {
    pub owner: Option<u32>,
    pub group: Option<u32>,
    pub mode: u32,
}
