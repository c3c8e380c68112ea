//! The files of an output folder: their names, who may read them, and the record of them.

pub(crate) mod access;
pub(super) mod digest_line;
pub(crate) mod layout;
pub(crate) mod observed;
pub(crate) mod state;
