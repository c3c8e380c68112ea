//! From changed entries to changed text, which is read back before anyone can write it.
//!
//! An edit changes the model and the text follows, so no editing rule needs to know about layout.

pub(crate) mod encoding;
pub(super) mod patch;
pub(super) mod source;
pub(super) mod verify;
