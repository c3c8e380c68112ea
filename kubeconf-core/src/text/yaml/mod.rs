//! YAML as kubectl and our other peers understand it: text to tree, tree to types, values to text.
//!
//! One reader serves every input, so limits, lines and errors that quote no value are written once.
//! serde_yaml cannot be that reader: it refuses kubectl's `yes` and repeated keys, loses lines once
//! `<<` is applied, and quotes values in its errors. It also writes `no` and `1_000` bare, which
//! kubectl cannot read back.

mod build;
mod decode;
mod edit;
mod emit;
mod flow;
mod input;
mod joined;
mod keys;
mod located;
mod marks;
mod position;
mod report;
mod scalar;
mod syntax;
mod tree;
mod whitespace;

pub(crate) use build::events;
pub(crate) use edit::{Comment, Null, Patch, add_comments, edit, read_comments};
pub use emit::to_yaml;
pub(crate) use emit::{emit, emit_string};
pub(crate) use joined::Joined;
pub(crate) use located::{BASE64, Located, Position, key_id};
pub(crate) use position::{add_keys, item_key};
pub(crate) use report::{Decoded, UnknownKey};
pub(crate) use tree::{Node, Tree};

/// Whose reading of YAML applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// Kubeconfigs and plugin replies. `no` and `123` are not text, the last of a repeated key
    /// counts, `<<` overwrites the keys above it, and later documents are ignored.
    Kubectl,
    /// Inventories, pillars and provider blocks. Any scalar can be text, exactly as written.
    /// A repeated key or a second document is an error, and written keys beat `<<`.
    Settings,
    /// Hiera. Scalars as in `Settings`; keys, merges and documents as in `Kubectl`, as Ruby has them.
    Hiera,
}
