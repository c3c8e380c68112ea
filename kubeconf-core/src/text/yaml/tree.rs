//! A document with its aliases, merges and repeated keys resolved, and each node's line.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use super::located::NodeId;
use super::marks::Mark;
use super::scalar::Meaning;
use super::{Dialect, Joined, Located, Position};

/// The first document of a text. An alias shares the node that it names.
pub(crate) struct Tree<'text> {
    pub(crate) text: &'text str,
    pub(super) dialect: Dialect,
    pub(super) nodes: Vec<Stored<'text>>,
    /// The items of every list, and the alternating keys and values of every mapping.
    pub(super) children: Vec<NodeId>,
    pub(super) root: NodeId,
    /// In the order of the text. Only [`parse_for_editing`](Self::parse_for_editing) keeps any.
    pub(super) marks: Vec<Mark>,
    /// The node of each of the parser's anchor ids.
    pub(super) anchors: HashMap<usize, NodeId>,
    /// The key of each value that a repeat of that key overwrote, and the line of the repeat.
    pub(super) overwritten: Vec<(NodeId, u32)>,
    /// The values that have taken in a wrongly indented line.
    pub(super) joined: HashMap<NodeId, Joined>,
    /// The line at which a second document starts.
    pub(crate) later_document: Option<u32>,
}

pub(super) struct Stored<'text> {
    pub(super) line: u32,
    pub(super) shape: Shape<'text>,
}

pub(super) enum Shape<'text> {
    /// A scalar whose spelling means more than text: null, a boolean, a number or `<<`.
    Plain(Cow<'text, str>),
    /// Any other scalar.
    Text(Cow<'text, str>),
    List(Range<u32>),
    Mapping(Range<u32>),
}

/// A view of one node. The accessors give nothing when the node has another shape.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub(super) tree: &'a Tree<'a>,
    pub(super) id: NodeId,
}

impl<'text> Tree<'text> {
    pub(super) fn push(&mut self, line: u32, shape: Shape<'text>) -> NodeId {
        self.nodes.push(Stored { line, shape });
        self.nodes.len() as NodeId - 1
    }

    pub(crate) fn root(&self) -> Node<'_> {
        self.node(self.root)
    }

    /// Each value that has taken in a wrongly indented line, in no order.
    pub(crate) fn joined_values(&self) -> impl ExactSizeIterator<Item = (&str, Joined)> {
        self.joined.iter().map(|(&id, joined)| (self.node(id).text().unwrap_or_default(), *joined))
    }

    /// The node at a `position` of this tree.
    pub(crate) fn at(&self, position: Position) -> Node<'_> {
        self.node(position.node)
    }

    pub(super) fn node(&self, id: NodeId) -> Node<'_> {
        Node { tree: self, id }
    }

    pub(super) fn children(&self, range: &Range<u32>) -> &[NodeId] {
        &self.children[range.start as usize..range.end as usize]
    }
}

impl<'a> Node<'a> {
    pub(super) fn shape(self) -> &'a Shape<'a> {
        &self.tree.nodes[self.id as usize].shape
    }

    /// What a scalar means; `None` for a list or mapping.
    pub(super) fn meaning(self) -> Option<Meaning> {
        match self.shape() {
            Shape::Plain(text) => Some(super::scalar::meaning(text)),
            Shape::Text(_) => Some(Meaning::Text),
            Shape::List(_) | Shape::Mapping(_) => None,
        }
    }

    pub(crate) fn line(self) -> u32 {
        self.tree.nodes[self.id as usize].line
    }

    pub(crate) fn is_null(self) -> bool {
        self.meaning() == Some(Meaning::Null)
    }

    /// A scalar as it is spelled, whatever it means.
    pub(crate) fn text(self) -> Option<&'a str> {
        match self.shape() {
            Shape::Plain(text) | Shape::Text(text) => Some(text),
            Shape::List(_) | Shape::Mapping(_) => None,
        }
    }

    pub(crate) fn items(self) -> impl ExactSizeIterator<Item = Node<'a>> {
        let items = match self.shape() {
            Shape::List(range) => self.tree.children(range),
            _ => &[],
        };
        items.iter().map(move |&id| self.tree.node(id))
    }

    /// A mapping's keys, which are distinct scalars, and its values.
    pub(crate) fn entries(self) -> impl ExactSizeIterator<Item = (Node<'a>, Node<'a>)> {
        let children = match self.shape() {
            Shape::Mapping(range) => self.tree.children(range),
            _ => &[],
        };
        children.chunks_exact(2).map(move |pair| (self.tree.node(pair[0]), self.tree.node(pair[1])))
    }

    /// What an item of a list is called, if it has a name.
    pub(super) fn name(self) -> Option<&'a str> {
        // Each fault of a huge mapping would otherwise search all of it.
        let (_, name) = self.entries().take(32).find(|(key, _)| key.text() == Some("name"))?;
        name.as_name()
    }

    /// The text of a name, unless a wrongly indented line has been joined to it.
    pub(super) fn as_name(self) -> Option<&'a str> {
        self.text().filter(|_| !self.tree.joined.contains_key(&self.id))
    }

    /// `value`, as if it were written where this node is.
    pub(crate) fn locate<T>(self, value: T) -> Located<T> {
        Located { value, line: self.line(), node: self.id }
    }

    pub(crate) fn get(self, key: &str) -> Option<Node<'a>> {
        self.entries().find(|(name, _)| name.text() == Some(key)).map(|(_, value)| value)
    }
}
