//! The white space that kubectl's YAML 1.1 parser reads in another way than our YAML 1.2 one.

use granit_parser::{Event, ScalarStyle, Span, StructureStyle};

use crate::{Fault, FaultCode};

/// Line breaks to kubectl, and text to YAML 1.2.
const OLD_BREAKS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

/// Follows the parser's events, to refuse such white space wherever it matters.
pub(super) struct Whitespace<'text> {
    text: &'text str,
    /// How much of the text has been checked.
    done: usize,
    /// The column of each open collection; `None` in flow style.
    columns: Vec<Option<usize>>,
    /// Where the white space after the latest plain scalar ends.
    plain_end: usize,
}

impl<'text> Whitespace<'text> {
    /// `None` if the text has no such white space, as nearly every text has none.
    pub(super) fn of(text: &'text str) -> Option<Self> {
        let has_tab = memchr::memchr(b'\t', text.as_bytes()).is_some();
        (has_tab || (!text.is_ascii() && text.contains(OLD_BREAKS))).then_some(Self {
            text,
            done: 0,
            columns: Vec::new(),
            plain_end: 0,
        })
    }

    pub(super) fn check(&mut self, event: &Event<'_>, span: Span) -> Result<(), Fault> {
        let Some(range) = span.byte_range() else { return Ok(()) };
        self.check_to(range.start, Self::is_harmless_in_syntax)?;
        match event {
            Event::Scalar { style: ScalarStyle::Plain { .. }, .. } if !range.is_empty() => {
                self.plain_end = self.text.len() - self.text[range.end..].trim_start().len();
                self.check_to(range.end, |this, at, c| {
                    c == '\t' && this.is_harmless_in_syntax(at, c)
                })?;
            }
            Event::Scalar { .. } => {
                let is_quoted = self.text[range.start..].starts_with(['"', '\'']);
                self.check_to(range.end, |this, at, c| {
                    c == '\t' || (is_quoted && c != '\u{85}' && this.is_inside_word(at, c))
                })?;
            }
            // A list that is not indented under its key is reported at its first item.
            Event::SequenceStart { style: StructureStyle::Block, .. }
                if !self.text[range.start..].starts_with("- ") =>
            {
                self.columns.push(self.columns.last().copied().unwrap_or(Some(0)));
            }
            Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } => {
                self.columns.push((*style == StructureStyle::Block).then_some(span.start.col()));
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => drop(self.columns.pop()),
            _ => {}
        }
        Ok(())
    }

    fn check_to(
        &mut self,
        end: usize,
        is_harmless: impl Fn(&Self, usize, char) -> bool,
    ) -> Result<(), Fault> {
        let start = self.done;
        self.done = end.max(start);
        for (offset, c) in self.text[start..self.done].char_indices() {
            if (c == '\t' || OLD_BREAKS.contains(&c)) && !is_harmless(self, start + offset, c) {
                let (message, remedy) = match c {
                    '\t' => ("a tab is used to indent".into(), "use spaces"),
                    _ => (
                        format!("U+{:04X} is a line break to kubectl, but not to others", c as u32),
                        "remove it, or write it as a \\u escape in double quotes",
                    ),
                };
                let line = self.text[..start + offset].split('\n').count() as u32;
                return Err(Fault::new(FaultCode::Malformed, message).at(line).remedy(remedy));
            }
        }
        Ok(())
    }

    /// kubectl skips a tab anywhere but where a key of a block mapping could start.
    fn is_harmless_in_syntax(&self, at: usize, c: char) -> bool {
        if c != '\t' {
            return self.text[at + c.len_utf8()..].starts_with(['\r', '\n']);
        }
        let before = self.text[..at].trim_end_matches([' ', '-']);
        let indentation = &self.text[before.len()..at];
        let starts_line = before.is_empty() || before.ends_with(['\r', '\n']);
        match self.columns.last() {
            _ if !starts_line || indentation.starts_with("---") => true,
            Some(None) => true,
            // A plain scalar takes in the blank lines below it that are indented further.
            Some(Some(column)) => at < self.plain_end && indentation.len() > *column,
            None => false,
        }
    }

    fn is_inside_word(&self, at: usize, c: char) -> bool {
        !self.text[..at].ends_with(char::is_whitespace)
            && !self.text[at + c.len_utf8()..].starts_with(char::is_whitespace)
    }
}
