//! From changed entries to changed text, which is read back before anyone can write it.

pub(crate) mod encoding;
pub(super) mod patch;
pub(super) mod source;
pub(super) mod verify;
