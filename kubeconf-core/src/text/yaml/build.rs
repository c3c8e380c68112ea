//! From the parser's events to a [`Tree`], within the limits.

use std::borrow::Cow;
use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle, Span, StructureStyle, Tag};

use super::input::Text;
use super::located::NodeId;
use super::marks::Mark;
use super::position::item_key;
use super::scalar::{Meaning, meaning};
use super::syntax::{fault, past_limit, syntax_fault, too_deep};
use super::tree::{Shape, Tree};
use super::whitespace::Whitespace;
use super::{Dialect, Joined, flow};
use crate::text::mangled;
use crate::{Fault, FaultCode, Key, Result, limits, text};

/// What a node costs an alias, beside its text.
const NODE_BYTES: usize = 64;

/// The parser, set up in one way for every reader of `text`.
pub(crate) fn events(text: &str) -> Parser<'_, Text<'_>> {
    let options = granit_parser::options! {
        // These three follow libyaml, which kubectl, Ruby and Python all descend from.
        bom_inside_document_as_content: true,
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
        emit_anchor_events: true,
    };
    Parser::with_options(Text::new(text), options)
}

impl<'text> Tree<'text> {
    pub(crate) fn parse(text: &'text str, dialect: Dialect) -> Result<Self> {
        Self::read(text, dialect, false)
    }

    /// A kubeconfig's tree that also knows where each node is written, as an edit needs.
    pub(crate) fn parse_for_editing(text: &'text str) -> Result<Self> {
        if u32::try_from(text.len()).is_err() {
            return Err(limits::too_large().into());
        }
        Self::read(text, Dialect::Kubectl, true)
    }

    fn read(text: &'text str, dialect: Dialect, keeps_marks: bool) -> Result<Self> {
        let mut events = events(text);
        let mut builder = Builder::new(text, dialect);
        let mut whitespace = Whitespace::of(text).filter(|_| dialect == Dialect::Kubectl);
        // An event is large, so it is borrowed and not moved.
        while let Some(event) = &mut events.next() {
            let (event, span) = event.as_mut().map_err(|error| syntax_fault(error, text))?;
            if let Some(whitespace) = &mut whitespace {
                whitespace.check(event, *span)?;
            }
            if matches!(event, Event::DocumentEnd { .. }) {
                break;
            }
            if keeps_marks {
                let Tree { marks, nodes, .. } = &mut builder.tree;
                marks.extend(Mark::of(event, span, nodes.len() as NodeId));
            }
            let line = span.start.line() as u32;
            builder.accept(event, span).map_err(|fault| builder.explain(fault))?;
            builder.check_counts(span.start.index(), line)?;
        }
        let mut tree = builder.finish();
        tree.later_document = events.find_map(|event| match event {
            Ok((Event::Scalar { value, .. }, _)) if matches!(&*value, "" | "~") => None,
            Ok((event, span)) => event.is_node().then_some(span.start.line() as u32),
            Err(error) => Some(error.marker().line() as u32),
        });
        match tree.later_document {
            Some(line) if dialect == Dialect::Settings => {
                // A mangled first line reads as a whole document, which a comment then ends.
                let root = tree.root();
                let cause = root.text().and_then(|_| mangled::near(text, root.line()));
                let second = || {
                    fault(
                        line,
                        "a second YAML document starts here",
                        "keep one document in the file",
                    )
                };
                Err(cause.unwrap_or_else(second).into())
            }
            _ => Ok(tree),
        }
    }
}

struct Builder<'text> {
    tree: Tree<'text>,
    open: Vec<Open>,
    /// The children so far of every open collection, outermost first.
    pending: Vec<NodeId>,
    anchors: HashMap<usize, Anchored>,
    /// The size of everything so far, with aliases expanded.
    bytes: usize,
    alias_bytes: usize,
    aliases: usize,
}

/// A list or mapping whose end has not come yet.
struct Open {
    is_mapping: bool,
    is_flow: bool,
    /// False for the pair in `[a: b]`, which is a mapping with no braces.
    has_brackets: bool,
    line: u32,
    anchor: usize,
    first_child: usize,
    bytes_before: usize,
    height: usize,
}

#[derive(Clone, Copy)]
struct Anchored {
    node: NodeId,
    bytes: usize,
    height: usize,
}

impl<'text> Builder<'text> {
    fn new(text: &'text str, dialect: Dialect) -> Self {
        let tree = Tree {
            text,
            joined: HashMap::new(),
            dialect,
            nodes: Vec::with_capacity(128),
            children: Vec::with_capacity(128),
            root: 0,
            marks: Vec::new(),
            overwritten: Vec::new(),
            later_document: None,
            anchors: HashMap::new(),
        };
        Self {
            tree,
            open: Vec::new(),
            pending: Vec::new(),
            anchors: HashMap::new(),
            bytes: 0,
            alias_bytes: 0,
            aliases: 0,
        }
    }

    fn finish(mut self) -> Tree<'text> {
        self.tree.root = match self.pending.first() {
            Some(&root) => root,
            None => self.tree.push(1, Shape::Plain("".into())),
        };
        self.tree.anchors = self.anchors.iter().map(|(&id, target)| (id, target.node)).collect();
        self.tree
    }

    // A call for each event would slow a load by a tenth.
    #[inline(always)]
    fn accept(&mut self, event: &mut Event<'text>, span: &Span) -> Result<(), Fault> {
        let line = span.start.line() as u32;
        match *event {
            Event::Scalar { ref mut value, style, anchor_id, ref tag, .. } => {
                let mut value = std::mem::take(value);
                if matches!(style, ScalarStyle::Plain { implicit: false, .. })
                    && self.open.last().is_some_and(|parent| parent.is_flow)
                {
                    self.follow_kubectl_in_brackets(&mut value, span)?;
                }
                let bytes = NODE_BYTES + value.len();
                self.bytes += bytes;
                let node = self.tree.push(line, scalar(value, style, tag.as_deref(), line)?);
                if self.tree.dialect == Dialect::Kubectl
                    && matches!(self.tree.node(node).meaning(), Some(Meaning::Float(value)) if !value.is_finite())
                {
                    return Err(fault(
                        line,
                        "kubectl cannot read .inf or .nan",
                        "put the value in quotes",
                    ));
                }
                if span.end.line() > span.start.line() {
                    self.note_joined_lines(node, style, span);
                }
                self.attach(anchor_id, Anchored { node, bytes, height: 0 });
            }
            Event::SequenceStart { anchor_id, style, .. }
            | Event::MappingStart { anchor_id, style, .. } => {
                self.check_nesting(1, line)?;
                self.open.push(Open {
                    is_mapping: matches!(event, Event::MappingStart { .. }),
                    is_flow: style == StructureStyle::Flow,
                    has_brackets: span.end.index() > span.start.index(),
                    line,
                    anchor: anchor_id,
                    first_child: self.pending.len(),
                    bytes_before: self.bytes,
                    height: 1,
                });
                self.bytes += NODE_BYTES;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.close()?,
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, line)?,
            Event::DocumentStart { version: Some(version), .. }
                if self.tree.dialect == Dialect::Kubectl && version.minor != 1 =>
            {
                return Err(fault(line, "kubectl reads YAML 1.1 only", "remove the %YAML line"));
            }
            _ => {}
        }
        Ok(())
    }

    fn follow_kubectl_in_brackets(
        &self,
        value: &mut Cow<'text, str>,
        span: &Span,
    ) -> Result<(), Fault> {
        let (Some(parent), Some(range), Dialect::Kubectl) =
            (self.open.last(), span.byte_range(), self.tree.dialect)
        else {
            return Ok(());
        };
        let mut rest = &self.tree.text[range.end..];
        let is_key =
            parent.is_mapping && (self.pending.len() - parent.first_child).is_multiple_of(2);
        if is_key
            && parent.has_brackets
            && let Some(key) = flow::key_in_braces(value, rest)
        {
            (*value, rest) = (key.into(), "");
        }
        flow::check(value, rest, span.start.line() as u32)
    }

    #[cold]
    fn note_joined_lines(&mut self, node: NodeId, style: ScalarStyle, span: &Span) {
        let is_block = matches!(style, ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. });
        if let Some(range) = span.byte_range().filter(|_| !is_block) {
            let (line, column) = (span.start.line() as u32, span.start.col());
            let joined = Joined::find(&self.tree.text[range], line, column);
            self.tree.joined.extend(joined.map(|joined| (node, joined)));
        }
    }

    /// Adds the keys to a fault of the value that is being read, or names what mangled the text.
    fn explain(&self, fault: Fault) -> Fault {
        let text = self.tree.text;
        let mangled = fault
            .location
            .line
            .filter(|_| fault.code == FaultCode::Malformed)
            .and_then(|line| mangled::document(text).or_else(|| mangled::near(text, line)));
        mangled.unwrap_or(fault).under(self.keys())
    }

    /// The keys that lead to the value that is being read.
    fn keys(&self) -> Vec<Key> {
        let children = |depth: usize| {
            let start = |depth| self.open.get(depth).map(|open: &Open| open.first_child);
            let end = self.pending.len();
            &self.pending[start(depth).unwrap_or(end)..start(depth + 1).unwrap_or(end)]
        };
        let text = |id| self.tree.node(id).text();
        let mut keys = Vec::new();
        for (depth, open) in self.open.iter().enumerate() {
            let key = match children(depth).chunks_exact(2).remainder() {
                _ if !open.is_mapping => {
                    let mut fields = children(depth + 1).chunks_exact(2);
                    let name = fields.find(|pair| text(pair[0]) == Some("name"));
                    let name = name.and_then(|pair| self.tree.node(pair[1]).as_name());
                    item_key(&keys, children(depth).len(), name)
                }
                [key] => text::key_unless_secret(text(*key).unwrap_or_default()).into(),
                _ => break,
            };
            keys.push(key);
        }
        keys
    }

    /// `position` is how many characters have been read.
    fn check_counts(&self, position: usize, line: u32) -> Result<(), Fault> {
        let (free, characters) = (limits::NODES, limits::CHARACTERS_PER_FURTHER_NODE);
        let limit = if self.tree.nodes.len() + self.aliases > free + position / characters {
            format!("{free} values, and one more for every {characters} characters")
        } else if self.anchors.len() > limits::ANCHORS {
            format!("{} anchors", limits::ANCHORS)
        } else {
            return Ok(());
        };
        Err(past_limit(line, format!("the input has more than the limit of {limit}")))
    }

    fn attach(&mut self, anchor: usize, child: Anchored) {
        if anchor != 0 {
            self.anchors.insert(anchor, child);
        }
        if let Some(parent) = self.open.last_mut() {
            parent.height = parent.height.max(child.height + 1);
        }
        self.pending.push(child.node);
    }

    fn check_nesting(&self, height: usize, line: u32) -> Result<(), Fault> {
        if self.open.len() + height > limits::NESTING { Err(too_deep(line)) } else { Ok(()) }
    }

    fn alias(&mut self, anchor: usize, line: u32) -> Result<(), Fault> {
        let Some(&target) = self.anchors.get(&anchor) else {
            return Err(fault(
                line,
                "an alias refers to a value that contains it",
                "write the value out",
            ));
        };
        self.check_nesting(target.height, line)?;
        self.aliases += 1;
        self.bytes += target.bytes;
        self.alias_bytes += target.bytes;
        if self.alias_bytes > limits::ALIAS_BYTES {
            return Err(past_limit(
                line,
                format!(
                    "aliases expand to more than the limit of {} MiB",
                    limits::ALIAS_BYTES >> 20
                ),
            ));
        }
        self.attach(0, target);
        Ok(())
    }

    fn close(&mut self) -> Result<(), Fault> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let is_mapping = open.is_mapping;
        if is_mapping && !self.tree.has_simple_keys(&self.pending[open.first_child..]) {
            let written = self.pending.split_off(open.first_child);
            let entries = self.tree.resolve_keys(&written)?;
            self.pending.extend(entries.into_iter().flatten());
        }
        let start = self.tree.children.len() as u32;
        self.tree.children.extend(self.pending.drain(open.first_child..));
        let range = start..self.tree.children.len() as u32;
        let node = self
            .tree
            .push(open.line, if is_mapping { Shape::Mapping(range) } else { Shape::List(range) });
        self.attach(
            open.anchor,
            Anchored { node, bytes: self.bytes - open.bytes_before, height: open.height },
        );
        Ok(())
    }
}

fn scalar<'text>(
    value: Cow<'text, str>,
    style: ScalarStyle,
    tag: Option<&Tag>,
    line: u32,
) -> Result<Shape<'text>, Fault> {
    let value =
        if matches!(style, ScalarStyle::Plain { implicit: true, .. }) { "".into() } else { value };
    let Some(tag) = tag else {
        let is_plain = matches!(style, ScalarStyle::Plain { .. });
        let means_more = is_plain && (value == "<<" || meaning(&value) != Meaning::Text);
        return Ok(if means_more { Shape::Plain(value) } else { Shape::Text(value) });
    };
    match tag.suffix_in_namespace("tag:yaml.org,2002:").as_deref() {
        Some("null" | "bool" | "int" | "float" | "merge") => Ok(Shape::Plain(value)),
        Some("binary") => match crate::text::base64::decode(&value) {
            Ok(bytes) => Ok(Shape::Text(String::from_utf8_lossy(&bytes).into_owned().into())),
            Err((cause, remedy)) => Err(fault(line, format!("a !!binary value {cause}"), remedy)),
        },
        _ => Ok(Shape::Text(value)),
    }
}
