//! New text, in the style of the text around it. Its line breaks are `\n`.

use serde_json::Value;

use super::layout::{BREAKS, Written, indent, next_line};
use crate::text::yaml::emit_string;
use crate::text::{is_unprintable, to_json};

/// How values between brackets are written.
#[derive(Clone, Copy)]
pub(super) enum Style<'text> {
    Yaml,
    /// With one level of indentation, unless it is all on one line.
    Json(Option<&'text str>),
}

impl<'text> Style<'text> {
    pub(super) fn of(text: &'text str, root: &Written<'_>) -> Self {
        match root.entries().first() {
            _ if !root.is_flow() => Self::Yaml,
            None => Self::Json(Some("    ")),
            Some(first) if text[first.start..].starts_with('"') => {
                Self::Json(indent(text, first.start))
            }
            Some(_) => Self::Yaml,
        }
    }

    /// `value` in brackets, for an entry whose line starts with `margin`, if it has its own line.
    pub(super) fn flow(self, value: &Value, margin: Option<&str>) -> String {
        let inner = match (self, margin) {
            (Self::Json(Some(level)), Some(margin)) => Some(format!("{margin}{level}")),
            _ => None,
        };
        let (open, close, entries): (_, _, Vec<_>) = match value {
            Value::Array(items) => (
                '[',
                ']',
                items.iter().map(|item| self.entry(None, item, inner.as_deref())).collect(),
            ),
            Value::Object(entries) => {
                let entry =
                    |(key, value): (&String, _)| self.entry(Some(key), value, inner.as_deref());
                ('{', '}', entries.iter().map(entry).collect())
            }
            Value::String(text) => return self.string(text),
            other => return other.to_string(),
        };
        let body = entries.join(&self.separator(inner.as_deref()));
        match (inner, margin) {
            (Some(inner), Some(margin)) if !body.is_empty() => {
                format!("{open}\n{inner}{body}\n{margin}{close}")
            }
            _ => format!("{open}{body}{close}"),
        }
    }

    pub(super) fn entry(self, key: Option<&str>, value: &Value, margin: Option<&str>) -> String {
        let key = key.map(|key| format!("{}: ", self.string(key)));
        key.unwrap_or_default() + &self.flow(value, margin)
    }

    pub(super) fn separator(self, margin: Option<&str>) -> String {
        margin.map_or(", ".into(), |margin| format!(",\n{margin}"))
    }

    /// Like [`flow`](Self::flow), but text keeps the quotes of the `old` that it replaces.
    pub(super) fn in_place_of(self, old: &str, value: &Value, margin: Option<&str>) -> String {
        match value.as_str() {
            Some(text) if old.starts_with('"') => Self::Json(None).string(text),
            Some(text) if old.starts_with('\'') && !text.contains(is_unprintable) => {
                format!("'{}'", text.replace('\'', "''"))
            }
            _ => self.flow(value, margin),
        }
    }

    fn string(self, text: &str) -> String {
        let mut out = String::new();
        match self {
            Self::Yaml => emit_string(&mut out, text),
            Self::Json(_) => out.push_str(to_json(&text).unwrap_or_default().trim_end()),
        }
        out
    }
}

/// The line break that `text` uses.
pub(super) fn line_end(text: &str) -> &str {
    let first_line = &text[..next_line(text, 0)];
    first_line.find(BREAKS).map_or("\n", |end| &first_line[end..])
}

/// Whether `value` takes lines of its own in block style.
pub(super) fn is_block(value: &Value) -> bool {
    value.as_object().is_some_and(|entries| !entries.is_empty())
        || value.as_array().is_some_and(|items| !items.is_empty())
}
