//! Where each node of the first document is written.

use std::ops::Range;

use crate::text::yaml::Tree;
use crate::text::yaml::marks::{Mark, Marked};

pub(super) const BREAKS: [char; 2] = ['\n', '\r'];
pub(super) const BLANKS: [char; 2] = [' ', '\t'];

pub(super) struct Layout<'text> {
    pub(super) root: Written<'text>,
    /// The line after each `|+` or `>+` scalar, which would take in any blank line there.
    pub(super) after_keeping: Vec<usize>,
    /// The `|` or `>` of a scalar that ends the text with no line break, and would gain one.
    pub(super) unterminated: Option<usize>,
}

/// A node as it is written: aliases, merges and repeated keys are not resolved.
pub(super) struct Written<'text> {
    /// Just after the `:` or `-` that introduces the node.
    pub(super) from: usize,
    /// The node, with its anchor and tag.
    pub(super) range: Range<usize>,
    /// The parser's id for the anchor, and where its `&name` is.
    pub(super) anchor: Option<(usize, Range<usize>)>,
    pub(super) form: Form<'text>,
}

pub(super) enum Form<'text> {
    Scalar(&'text str),
    Alias(usize),
    Collection { is_flow: bool, entries: Vec<Entry<'text>> },
}

/// An item of a list, or a key and its value.
pub(super) struct Entry<'text> {
    /// At the `-`, the `?` or the key.
    pub(super) start: usize,
    pub(super) key: Option<Written<'text>>,
    pub(super) value: Written<'text>,
    pub(super) comma: Option<usize>,
}

impl<'text> Layout<'text> {
    /// `tree` was parsed for editing.
    pub(super) fn read(tree: &'text Tree<'text>) -> Self {
        let (text, marks) = (tree.text, &tree.marks[..]);
        let mut reader =
            Reader { text, tree, marks, after_keeping: Vec::new(), unterminated: None };
        let from = match reader.next_if(|_| true) {
            Some(mark @ Mark { what: Marked::Document(true), .. }) => mark.bytes().end,
            Some(mark) => mark.bytes().start,
            None => text.len(),
        };
        let root = reader.node(from);
        Self { root, after_keeping: reader.after_keeping, unterminated: reader.unterminated }
    }
}

impl<'text> Written<'text> {
    pub(super) fn entries(&self) -> &[Entry<'text>] {
        match &self.form {
            Form::Collection { entries, .. } => entries,
            _ => &[],
        }
    }

    pub(super) fn is_flow(&self) -> bool {
        matches!(self.form, Form::Collection { is_flow: true, .. })
    }
}

impl Entry<'_> {
    pub(super) fn end(&self) -> usize {
        self.value.range.end
    }

    /// False for the key alone that `{a, b}` and `? a` allow.
    pub(super) fn has_colon(&self) -> bool {
        self.key.as_ref().is_none_or(|key| key.range.end < self.value.from)
    }
}

struct Reader<'text> {
    text: &'text str,
    tree: &'text Tree<'text>,
    marks: &'text [Mark],
    after_keeping: Vec<usize>,
    unterminated: Option<usize>,
}

impl<'text> Reader<'text> {
    fn next_if(&mut self, wanted: fn(Marked) -> bool) -> Option<Mark> {
        let (mark, rest) = self.marks.split_first().filter(|(mark, _)| wanted(mark.what))?;
        self.marks = rest;
        Some(*mark)
    }

    /// The first position from `at` on that is neither white space nor a comment.
    fn skip(&self, mut at: usize) -> usize {
        let bytes = self.text.as_bytes();
        loop {
            match bytes.get(at) {
                Some(b' ' | b'\t' | b'\n' | b'\r') => at += 1,
                Some(b'#') => at = next_line(self.text, at),
                _ => return at,
            }
        }
    }

    /// The position after `indicator`, if that is what comes next.
    fn after(&self, indicator: char, at: usize) -> Option<usize> {
        let at = self.skip(at);
        self.text[at..].starts_with(indicator).then_some(at + 1)
    }

    fn node(&mut self, from: usize) -> Written<'text> {
        let Some(mark) = self.next_if(|_| true) else {
            return Written { from, range: from..from, anchor: None, form: Form::Scalar("") };
        };
        let anchor = match self.next_if(|what| matches!(what, Marked::Anchor(_))) {
            Some(name @ Mark { what: Marked::Anchor(id), .. }) => Some((id as usize, name.bytes())),
            _ => None,
        };
        let content = from.max(mark.tag_end()).max(anchor.as_ref().map_or(0, |(_, at)| at.end));
        let (tree, end) = (self.tree, mark.bytes().end);
        let value = |node| tree.node(node).text().unwrap_or_default();
        let (form, end) = match mark.what {
            Marked::Scalar(node) => (Form::Scalar(value(node)), end),
            Marked::Block(node) => {
                (Form::Scalar(value(node)), self.block_end(value(node), content, end))
            }
            Marked::Start { is_list, is_flow } => {
                self.collection(is_list, is_flow, if is_flow { end } else { content })
            }
            Marked::Alias(id) => (Form::Alias(id as usize), end),
            _ => (Form::Scalar(""), content),
        };
        Written { from, range: self.skip(from).min(end)..end, anchor, form }
    }

    fn block_end(&mut self, value: &str, content: usize, end: usize) -> usize {
        let start = self.skip(content);
        let scalar = &self.text[start..end];
        let header = scalar.split([' ', '\t', '\n', '\r']).next().unwrap_or_default();
        let clips = !header.contains(['+', '-']);
        if clips && end == self.text.len() && !scalar.ends_with(BREAKS) {
            self.unterminated = Some(start);
        }
        // Its span takes in the blank lines after it, which are its own only with `+`.
        let own = if header.contains('+') {
            let lines = scalar.trim_end_matches(BLANKS);
            self.after_keeping.push(start + lines.len());
            let lines = lines.strip_suffix('\n').unwrap_or(lines);
            lines.strip_suffix('\r').unwrap_or(lines)
        } else {
            without_blank_lines(scalar, value)
        };
        start + own.len()
    }

    fn collection(&mut self, is_list: bool, is_flow: bool, mut at: usize) -> (Form<'text>, usize) {
        let mut entries = Vec::<Entry<'text>>::new();
        let closing = loop {
            if let Some(mark) = self.next_if(|what| matches!(what, Marked::End)) {
                break mark.bytes();
            }
            if self.marks.is_empty() {
                break at..at;
            }
            let start = self.skip(at);
            let (key, from) = if is_list {
                (None, if is_flow { start } else { self.after('-', start).unwrap_or(start) })
            } else {
                let explicit = self.after('?', start).filter(|&at| self.skip(at) > at);
                let key = self.node(explicit.unwrap_or(start));
                let from = self.after(':', key.range.end).unwrap_or(key.range.end);
                (Some(key), from)
            };
            let value = self.node(from);
            let after_comma = is_flow.then(|| self.after(',', value.range.end)).flatten();
            at = after_comma.unwrap_or(value.range.end);
            entries.push(Entry { start, key, value, comma: after_comma.map(|after| after - 1) });
        };
        // Most collections have fewer entries than a vector first makes room for.
        entries.shrink_to_fit();
        // Only a bracket has a width: the end of a block is noticed at whatever follows it.
        let has_bracket = is_flow && !closing.is_empty();
        let end = if has_bracket { closing.end } else { entries.last().map_or(at, Entry::end) };
        (Form::Collection { is_flow, entries }, end)
    }
}

/// A block `scalar` up to the end of its `value`, of which blanks beyond the indentation are a part.
fn without_blank_lines<'text>(scalar: &'text str, value: &str) -> &'text str {
    const WHITE: [char; 4] = [' ', '\t', '\n', '\r'];
    let (written, value) = (scalar.trim_end_matches(WHITE), value.trim_end_matches('\n'));
    let visible = value.trim_end_matches(WHITE);
    if visible == value {
        return written;
    }
    let lines = value[visible.len()..].matches('\n').count() + usize::from(visible.is_empty());
    let last = (0..lines).fold(written.len(), |at, _| next_line(scalar, at));
    &scalar[..scalar[last..].find(BREAKS).map_or(scalar.len(), |length| last + length)]
}

pub(super) fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind(BREAKS).map_or(0, |end| end + 1)
}

/// The start of the line after the one that `at` is in.
pub(super) fn next_line(text: &str, at: usize) -> usize {
    match text[at..].find(BREAKS) {
        Some(length) => at + length + if text[at + length..].starts_with("\r\n") { 2 } else { 1 },
        None => text.len(),
    }
}

/// The white space before `at`, if nothing else is before it on its line.
pub(super) fn indent(text: &str, at: usize) -> Option<&str> {
    let before = text[..at].trim_end_matches(BLANKS);
    (before.is_empty() || before.ends_with(BREAKS)).then(|| &text[before.len()..at])
}
