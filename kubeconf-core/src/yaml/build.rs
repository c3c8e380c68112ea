//! From the parser's events to a [`Tree`], within the limits.

use std::borrow::Cow;
use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use super::Dialect;
use super::report::describe_key;
use super::scalar::Meaning;
use super::syntax::{fault, past_limit, syntax_fault, too_deep};
use super::tree::{NodeId, Shape, Stored, Tree};
use super::whitespace::Whitespace;
use crate::{ErrorKind, Fault, Result, limits};

/// What a node costs an alias, beside its text.
const NODE_BYTES: usize = 64;
/// Up to this many keys, comparing each pair is quicker than hashing.
const FEW_KEYS: usize = 16;

/// The parser, set up in one way for every reader of `text`.
pub(crate) fn events(text: &str) -> Parser<'_, StrInput<'_>> {
    let options = granit_parser::options! {
        // These three follow libyaml, which kubectl, Ruby and Python all descend from.
        bom_inside_document_as_content: true,
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
        emit_anchor_events: true,
    };
    Parser::new_from_str_with_options(text, options)
}

impl<'text> Tree<'text> {
    pub(crate) fn parse(text: &'text str, dialect: Dialect) -> Result<Self> {
        let mut events = events(text);
        let mut builder = Builder::new(dialect);
        let mut whitespace = Whitespace::of(text).filter(|_| dialect == Dialect::Kubectl);
        for event in &mut events {
            let (event, span) = event.map_err(|error| syntax_fault(&error, text))?;
            if let Some(whitespace) = &mut whitespace {
                whitespace.check(&event, span)?;
            }
            if matches!(event, Event::DocumentEnd { .. }) {
                break;
            }
            builder.accept(event, span.start.line() as u32)?;
        }
        let mut tree = builder.finish()?;
        tree.later_document = events.find_map(|event| match event {
            Ok((Event::Scalar { value, .. }, _)) if matches!(&*value, "" | "~") => None,
            Ok((event, span)) => event.is_node().then_some(span.start.line() as u32),
            Err(error) => Some(error.marker().line() as u32),
        });
        match tree.later_document {
            Some(line) if dialect == Dialect::Settings => Err(fault(
                line,
                "a second YAML document starts here",
                "keep one document in the file",
            )
            .into()),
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
    fn new(dialect: Dialect) -> Self {
        let tree = Tree {
            dialect,
            nodes: Vec::with_capacity(128),
            children: Vec::with_capacity(128),
            root: 0,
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

    fn finish(mut self) -> Result<Tree<'text>, Fault> {
        self.tree.root = match self.pending.first() {
            Some(&root) => root,
            None => self.store(1, Shape::Plain("".into()))?,
        };
        self.tree.anchors = self.anchors.iter().map(|(&id, target)| (id, target.node)).collect();
        Ok(self.tree)
    }

    fn accept(&mut self, event: Event<'text>, line: u32) -> Result<(), Fault> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let bytes = NODE_BYTES + value.len();
                self.bytes += bytes;
                let node = self.store(line, scalar(value, style, tag.as_deref(), line)?)?;
                if self.tree.dialect == Dialect::Kubectl
                    && matches!(self.tree.node(node).meaning(), Some(Meaning::Float(value)) if !value.is_finite())
                {
                    return Err(fault(
                        line,
                        "kubectl cannot read .inf or .nan",
                        "put the value in quotes",
                    ));
                }
                self.attach(anchor_id, Anchored { node, bytes, height: 0 });
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                self.check_nesting(1, line)?;
                self.open.push(Open {
                    line,
                    anchor: anchor_id,
                    first_child: self.pending.len(),
                    bytes_before: self.bytes,
                    height: 1,
                });
                self.bytes += NODE_BYTES;
            }
            Event::SequenceEnd { .. } => self.close(false)?,
            Event::MappingEnd { .. } => self.close(true)?,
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

    fn store(&mut self, line: u32, shape: Shape<'text>) -> Result<NodeId, Fault> {
        if self.tree.nodes.len() + self.aliases >= limits::NODES {
            return Err(past_limit(
                line,
                format!("the input has more than the limit of {} values", limits::NODES),
            ));
        }
        if self.anchors.len() > limits::ANCHORS {
            let message =
                format!("the input has more than the limit of {} anchors", limits::ANCHORS);
            return Err(past_limit(line, message));
        }
        self.tree.nodes.push(Stored { line, shape });
        Ok(self.tree.nodes.len() as NodeId - 1)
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

    fn close(&mut self, is_mapping: bool) -> Result<(), Fault> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        if is_mapping && !self.has_simple_keys(&self.pending[open.first_child..]) {
            let written = self.pending.split_off(open.first_child);
            let entries = self.resolve_keys(&written)?;
            self.pending.extend(entries.into_iter().flatten());
        }
        let start = self.tree.children.len() as u32;
        self.tree.children.extend(self.pending.drain(open.first_child..));
        let range = start..self.tree.children.len() as u32;
        let node = self.store(
            open.line,
            if is_mapping { Shape::Mapping(range) } else { Shape::List(range) },
        )?;
        self.attach(
            open.anchor,
            Anchored { node, bytes: self.bytes - open.bytes_before, height: open.height },
        );
        Ok(())
    }

    /// Whether a mapping's keys are few, distinct and all text, so that nothing needs resolving.
    fn has_simple_keys(&self, children: &[NodeId]) -> bool {
        let keys = || children.iter().step_by(2).map(|&id| self.tree.node(id));
        children.len() <= 2 * FEW_KEYS
            && keys().enumerate().all(|(index, key)| {
                key.meaning() == Some(Meaning::Text)
                    && key.text() != Some("<<")
                    && keys().take(index).all(|earlier| earlier.text() != key.text())
            })
    }

    /// Applies merges and repeated keys.
    fn resolve_keys(&mut self, written: &[NodeId]) -> Result<Vec<[NodeId; 2]>, Fault> {
        let mut assignments = Vec::with_capacity(written.len() / 2);
        for pair in written.chunks_exact(2) {
            if matches!(self.tree.node(pair[0]).shape(), Shape::Plain(key) if key == "<<") {
                assignments
                    .extend(self.merged_entries(pair[1])?.into_iter().map(|entry| (entry, true)));
            } else {
                assignments.push(([self.text_key(pair[0])?, pair[1]], false));
            }
        }
        let strict = self.tree.dialect == Dialect::Settings;
        let mut entries = Vec::<[NodeId; 2]>::with_capacity(assignments.len());
        let mut seen = HashMap::with_capacity(assignments.len());
        for (entry, merged) in assignments {
            let key = self.tree.node(entry[0]);
            let name = key.text().unwrap_or_default();
            let (index, was_written) = seen.entry(name).or_insert_with(|| {
                entries.push(entry);
                (entries.len() - 1, false)
            });
            match (strict && *was_written, merged) {
                (false, _) => entries[*index] = entry,
                (true, true) => {}
                (true, false) => {
                    let first = self.tree.node(entries[*index][0]).line();
                    let message = format!("{} is already set at line {first}", describe_key(name));
                    return Err(fault(key.line(), message, "keep one of the two"));
                }
            }
            *was_written |= !merged;
        }
        Ok(entries)
    }

    /// The entries that `<<: value` brings, the strongest last.
    fn merged_entries(&self, value: NodeId) -> Result<Vec<[NodeId; 2]>, Fault> {
        let value = self.tree.node(value);
        let sources = match value.shape() {
            Shape::List(_) => value.items().collect(),
            _ => vec![value],
        };
        if !sources.iter().all(|source| matches!(source.shape(), Shape::Mapping(_))) {
            return Err(fault(
                value.line(),
                "<< merges something that is not a mapping",
                "give it a mapping, or a list of them",
            ));
        }
        Ok(sources
            .iter()
            .rev()
            .flat_map(|source| source.entries())
            .map(|(key, value)| [key.id, value.id])
            .collect())
    }

    /// kubectl turns number and boolean keys into the text that JSON has for them.
    fn text_key(&mut self, id: NodeId) -> Result<NodeId, Fault> {
        let key = self.tree.node(id);
        let text = match key.meaning() {
            None | Some(Meaning::Null) => {
                return Err(fault(
                    key.line(),
                    "a key is empty, null, a list or a mapping",
                    "use text as the key, and expand any {{ template }} first",
                ));
            }
            Some(Meaning::Text) => return Ok(id),
            Some(_) if self.tree.dialect != Dialect::Kubectl => return Ok(id),
            Some(Meaning::Bool(value)) => value.to_string(),
            Some(Meaning::Signed(value)) => value.to_string(),
            Some(Meaning::Unsigned(value)) => value.to_string(),
            Some(Meaning::Float(value)) => (value as f32).to_string(),
        };
        self.store(key.line(), Shape::Text(text.into()))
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
        return Ok(if matches!(style, ScalarStyle::Plain { .. }) {
            Shape::Plain(value)
        } else {
            Shape::Text(value)
        });
    };
    match tag.suffix_in_namespace("tag:yaml.org,2002:").as_deref() {
        Some("null" | "bool" | "int" | "float" | "merge") => Ok(Shape::Plain(value)),
        Some("binary") => match crate::base64::decode(&value) {
            Ok(bytes) => Ok(Shape::Text(String::from_utf8_lossy(&bytes).into_owned().into())),
            Err(cause) => {
                Err(Fault::new(ErrorKind::Parse, format!("a !!binary value {cause}")).at(line))
            }
        },
        _ => Ok(Shape::Text(value)),
    }
}
