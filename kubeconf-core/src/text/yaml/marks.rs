//! Where the parser saw each thing, kept so that an edit need not parse its text a second time.

use std::ops::Range;

use granit_parser::{Event, ScalarStyle, Span, StructureStyle};

use super::located::NodeId;

/// What an edit needs to know of one of the parser's events.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub(super) what: Marked,
    start: u32,
    end: u32,
    /// Where the node's tag ends, or 0.
    tag_end: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Marked {
    /// The start of the document, and whether it is written as `---`.
    Document(bool),
    /// A scalar that is not written at all.
    Absent,
    /// A `|` or `>` scalar.
    Block(NodeId),
    Scalar(NodeId),
    Alias(u32),
    /// The anchor of the node before.
    Anchor(u32),
    Start {
        is_list: bool,
        is_flow: bool,
    },
    End,
}

impl Mark {
    /// `node` is what a scalar will be called in the tree.
    #[inline(always)]
    pub(super) fn of(event: &Event<'_>, span: &Span, node: NodeId) -> Option<Self> {
        let start =
            |is_list, style| Marked::Start { is_list, is_flow: style == StructureStyle::Flow };
        let what = match *event {
            Event::DocumentStart { explicit, .. } => Marked::Document(explicit),
            Event::Scalar { style, .. } => match style {
                ScalarStyle::Plain { implicit: true, .. } => Marked::Absent,
                ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } => Marked::Block(node),
                _ => Marked::Scalar(node),
            },
            Event::Alias { anchor_id, .. } => Marked::Alias(anchor_id as u32),
            Event::Anchor { anchor_id, .. } => Marked::Anchor(anchor_id as u32),
            Event::SequenceStart { style, .. } => start(true, style),
            Event::MappingStart { style, .. } => start(false, style),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => Marked::End,
            _ => return None,
        };
        let bytes = span.byte_range().unwrap_or_default();
        let tag_end = span.tag_span().and_then(|tag| tag.byte_range()).map_or(0, |tag| tag.end);
        Some(Self {
            what,
            start: bytes.start as u32,
            end: bytes.end as u32,
            tag_end: tag_end as u32,
        })
    }

    pub(super) fn bytes(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(super) fn tag_end(self) -> usize {
        self.tag_end as usize
    }
}
