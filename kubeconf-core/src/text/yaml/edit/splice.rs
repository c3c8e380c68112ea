//! From a patch to the pieces of text that it replaces.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::Value;

use super::Patch;
use super::layout::{BLANKS, BREAKS, Entry, Form, Layout, Written, indent, line_start, next_line};
use super::render::{Style, is_block, line_end};
use crate::text::yaml::emit::emit_at;
use crate::text::yaml::{Node, Tree};

pub(super) struct Splicer<'a> {
    pub(super) text: &'a str,
    pub(super) style: Style<'a>,
    layout: &'a Layout<'a>,
    tree: &'a Tree<'a>,
    splices: Vec<Splice>,
    /// The anchors whose value changes or goes.
    moving: HashMap<usize, Anchor>,
    /// Where the aliases that go start.
    dropped_aliases: HashSet<usize>,
}

struct Splice {
    range: Range<usize>,
    text: String,
    starts_line: bool,
}

struct Anchor {
    name: Range<usize>,
    /// Whether the name goes with its value, and needs no removing.
    is_discarded: bool,
}

/// What a node is the value of.
#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    Root,
    /// A key in block style, at this column.
    Key(usize),
    /// A `-` at this column.
    Dash(usize),
    /// An entry in brackets, with its margin if it starts a line.
    Flow(Option<&'a str>),
}

impl<'a> Splicer<'a> {
    pub(super) fn new(text: &'a str, tree: &'a Tree<'a>, layout: &'a Layout<'a>) -> Self {
        Self {
            text,
            style: Style::of(text, &layout.root),
            layout,
            tree,
            splices: Vec::new(),
            moving: HashMap::new(),
            dropped_aliases: HashSet::new(),
        }
    }

    pub(super) fn run(mut self, patch: &Patch) -> String {
        self.patch(&self.layout.root, Place::Root, Some(self.tree.root()), patch);
        if !self.moving.is_empty() {
            self.move_anchors(&self.layout.root, Place::Root);
        }
        if let Some(header) = self.layout.unterminated
            && !self.splices.iter().any(|splice| splice.range.contains(&header))
            && self.splices.iter().any(|splice| splice.range.start == self.text.len())
        {
            self.splice(header + 1..header + 1, "-");
            // The `-` must come before what is appended, even if the header ends the text.
            self.splices.rotate_right(1);
        }
        self.shield_keeping_scalars();
        self.join()
    }

    /// Removes the blank lines that removed entries had kept apart from a `|+` scalar.
    fn shield_keeping_scalars(&mut self) {
        let removals =
            self.splices.iter().filter(|splice| splice.text.is_empty() && !splice.range.is_empty());
        let removed: HashMap<_, _> =
            removals.map(|splice| (splice.range.start, splice.range.end)).collect();
        for start in self.layout.after_keeping.iter().filter(|at| removed.contains_key(at)) {
            let mut at = *start;
            while at < self.text.len() {
                let line = at..next_line(self.text, at);
                at = match removed.get(&at) {
                    Some(&end) => end,
                    None if self.text[line.clone()].trim().is_empty() => {
                        self.splice(line.clone(), "");
                        line.end
                    }
                    None => break,
                };
            }
        }
    }

    fn join(mut self) -> String {
        let line_end = line_end(self.text);
        // The sort is stable, and what is added to an inner collection was noted first.
        self.splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        // A new file is one piece, which may be too large to copy.
        if let ("", [only]) = (self.text, &mut self.splices[..]) {
            return std::mem::take(&mut only.text);
        }
        let added: usize = self.splices.iter().map(|splice| splice.text.len()).sum();
        let (mut out, mut done) = (String::with_capacity(self.text.len() + added), 0);
        for Splice { range, text, starts_line } in self.splices {
            out.push_str(&self.text[done..range.start.max(done)]);
            if starts_line && !out.is_empty() && !out.ends_with(BREAKS) {
                out.push_str(line_end);
            }
            for line in text.split_inclusive('\n') {
                match line.strip_suffix('\n') {
                    Some(line) => out.extend([line, line_end]),
                    None => out.push_str(line),
                }
            }
            done = done.max(range.end);
            // A comment may touch a bracket or a colon, but not what is written after that.
            if self.text[done..].starts_with('#') && text.ends_with(|c: char| !c.is_whitespace()) {
                out.push(' ');
            }
        }
        out + &self.text[done..]
    }

    pub(super) fn splice(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.splices.push(Splice { range, text: text.into(), starts_line: false });
    }

    pub(super) fn insert_lines(&mut self, at: usize, text: String) {
        self.splices.push(Splice { range: at..at, text, starts_line: true });
    }

    pub(super) fn place(&self, parent: &Written<'_>, entry: &Entry<'_>) -> Place<'a> {
        let column = || entry.start - line_start(self.text, entry.start);
        match entry.key {
            _ if parent.is_flow() => Place::Flow(indent(self.text, entry.start)),
            Some(_) => Place::Key(column()),
            None => Place::Dash(column()),
        }
    }

    pub(super) fn patch(
        &mut self,
        node: &Written<'_>,
        at: Place<'_>,
        old: Option<Node<'_>>,
        patch: &Patch,
    ) {
        if old.is_some_and(|old| self.patch_entries(node, old, patch)) {
            self.note_anchor(node, false);
        } else {
            self.discard(node);
            self.replace(node, at, "", &patch.apply_to(old));
        }
    }

    fn note_anchor(&mut self, node: &Written<'_>, is_discarded: bool) {
        self.moving
            .extend(node.anchor.clone().map(|(id, name)| (id, Anchor { name, is_discarded })));
    }

    /// Notes that `node` is leaving the text, with every anchor and alias in it.
    pub(super) fn discard(&mut self, node: &Written<'_>) {
        self.note_anchor(node, true);
        if let Form::Alias(_) = node.form {
            self.dropped_aliases.insert(node.range.start);
        }
        for entry in node.entries() {
            entry.key.iter().chain([&entry.value]).for_each(|child| self.discard(child));
        }
    }

    /// Writes `value`, after `anchor` if there is one, where `node` is.
    fn replace(&mut self, node: &Written<'_>, place: Place<'_>, anchor: &str, value: &Value) {
        let whole = node.from..node.range.end;
        let spaced = |text: &str| if text.is_empty() { String::new() } else { format!(" {text}") };
        let column = match place {
            Place::Root if !node.is_flow() => 0,
            Place::Key(column) if is_block(value) => column + if value.is_array() { 0 } else { 2 },
            Place::Dash(column) if is_block(value) && anchor.is_empty() => {
                return self.splice(whole, spaced(emit_at(value, column + 2).trim()));
            }
            Place::Dash(column) if is_block(value) => column + 2,
            _ => {
                let margin = match place {
                    Place::Flow(margin) => margin,
                    _ => Some(""),
                };
                let new = self.style.in_place_of(&self.text[node.range.clone()], value, margin);
                let new = spaced(anchor) + &spaced(&new);
                let was_block = !node.is_flow() && !node.entries().is_empty();
                return if was_block || node.range.is_empty() {
                    self.splice(whole, new)
                } else {
                    self.splice(node.range.clone(), &new[1..])
                };
            }
        };
        if !(whole.is_empty() && anchor.is_empty()) {
            self.splice(whole, spaced(anchor));
        }
        self.insert_lines(next_line(self.text, node.range.end), emit_at(value, column));
    }

    pub(super) fn anchored(&self, id: usize) -> Option<Node<'a>> {
        Some(self.tree.node(*self.tree.anchors.get(&id)?))
    }

    /// Moves each anchor whose value changed, with its old value, to the first alias that is left.
    fn move_anchors(&mut self, node: &'a Written<'a>, place: Place<'_>) {
        if let Form::Alias(id) = node.form
            && !self.dropped_aliases.contains(&node.range.start)
            && let Some(Anchor { name, is_discarded }) = self.moving.remove(&id)
            && let Some(old) = self.anchored(id)
        {
            self.replace(node, place, &self.text[name.clone()], &old.to_value());
            if !is_discarded {
                self.splice(self.text[..name.start].trim_end_matches(BLANKS).len()..name.end, "");
            }
        }
        for entry in node.entries() {
            if let Some(key) = &entry.key {
                self.move_anchors(key, Place::Flow(None));
            }
            self.move_anchors(&entry.value, self.place(node, entry));
        }
    }
}
