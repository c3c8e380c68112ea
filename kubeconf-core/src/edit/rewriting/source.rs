//! A file's bytes with the text and the tree that borrow from them, so that they are held once.

use std::borrow::Cow;
use std::sync::Arc;

use self_cell::self_cell;

use super::encoding::Encoding;
use crate::text::yaml::{Node, Tree};
use crate::{Result, text};

type Text<'bytes> = Cow<'bytes, str>;

self_cell!(
    struct Decoded {
        owner: Arc<Vec<u8>>,
        #[covariant]
        dependent: Text,
    }
);

self_cell!(
    struct Parsed {
        owner: Decoded,
        #[covariant]
        dependent: Tree,
    }
);

/// What a document was read from. Clones share it.
#[derive(Clone)]
pub(crate) struct Source(Arc<Parsed>);

impl Source {
    pub(crate) fn parse(bytes: Arc<Vec<u8>>) -> Result<Self> {
        let decoded = Decoded::try_new(bytes, |bytes| text::decode(bytes))?;
        let parsed = Parsed::try_new(decoded, |decoded| {
            Tree::parse_for_editing(decoded.borrow_dependent())
        })?;
        Ok(Self(Arc::new(parsed)))
    }

    pub(crate) fn encoding(&self) -> Encoding {
        Encoding::of(self.0.borrow_owner().borrow_owner())
    }

    pub(crate) fn text(&self) -> &str {
        self.0.borrow_owner().borrow_dependent()
    }

    /// What the text says, unknown fields included.
    pub(crate) fn tree(&self) -> &Tree<'_> {
        self.0.borrow_dependent()
    }

    /// The items of a top-level list, with their names.
    pub(crate) fn items(&self, list: &str) -> impl Iterator<Item = (&str, Node<'_>)> {
        self.tree().root().get(list).into_iter().flat_map(Node::items).map(|item| {
            let name = item.get("name").filter(|name| !name.is_null());
            (name.and_then(Node::text).unwrap_or_default(), item)
        })
    }
}
