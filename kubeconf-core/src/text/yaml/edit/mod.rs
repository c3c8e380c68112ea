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

/// The text of `tree`, which was parsed for editing, after `patch`. The caller checks the result:
/// see [`Patch::leads`].
pub(crate) fn edit(tree: &Tree<'_>, patch: &Patch) -> String {
    let layout = layout::Layout::read(tree);
    splice::Splicer::new(tree.text, tree, &layout).run(patch)
}
