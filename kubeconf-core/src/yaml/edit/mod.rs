//! Changes to YAML text, placed by the parser's spans so that every other byte stays.

mod check;
mod collection;
mod comments;
mod layout;
mod patch;
mod render;
mod splice;

pub(crate) use comments::{Comment, add_comments, read_comments};
pub(crate) use patch::{Null, Patch};

use super::Tree;

/// `text`, which reads as `tree`, after `patch`. The caller checks the result: see [`Patch::leads`].
pub(crate) fn edit(text: &str, tree: &Tree<'_>, patch: &Patch) -> String {
    let layout = layout::Layout::read(text);
    splice::Splicer::new(text, tree, &layout).run(patch)
}
