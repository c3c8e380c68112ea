//! Which files make up the configuration, and how they are merged.

mod clashes;
pub(super) mod environment;
pub(crate) mod equivalence;
pub(crate) mod free_names;
pub(super) mod loaded;
pub(super) mod merge;
pub(super) mod mismatch;
pub(super) mod pod;
pub(super) mod rules;
pub(crate) mod untrusted;
