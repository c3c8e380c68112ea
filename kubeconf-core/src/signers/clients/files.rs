//! The files that a signer's settings name.

use std::path::Path;

use crate::{Result, host};

pub(super) fn read<T>(path: &Path, parse: impl FnOnce(Vec<u8>) -> Result<T>) -> Result<T> {
    parse(host::read(path)?).map_err(|error| error.in_file(path))
}
