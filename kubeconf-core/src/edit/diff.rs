//! Unified diffs that are safe to show.
//!
//! Lines are compared as they are and shown masked, so a changed secret is a changed line. A value
//! is shown only if [`Redact`] leaves it under the same key. That hides whatever kubectl does not
//! read as well: unknown keys, shadowed values, later documents and comments.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

use granit_parser::Event;
use serde_json::Value;
use similar::{Algorithm, DiffTag, DiffableStr};

use crate::Kubeconfig;
use crate::model::Redact;
use crate::model::redact::{self, REDACTED};
use crate::text::printable;

const CONTEXT_LINES: usize = 3;

/// The unified diff of two texts of the file at `path`; empty if they are equal.
pub(crate) fn masked_diff(old: &str, new: &str, path: &Path) -> String {
    masked_diff_with(old, new, path, |_, _| None)
}

/// Given a key and its masked value, what to show in place of the usual mask.
type Describe = fn(&str, &str) -> Option<String>;

pub(crate) fn masked_diff_with(old: &str, new: &str, path: &Path, describe: Describe) -> String {
    if old == new {
        return String::new();
    }
    let changes = similar::capture_diff_slices(
        Algorithm::Myers,
        &old.tokenize_lines(),
        &new.tokenize_lines(),
    );
    let (old, new) = (mask(old, describe), mask(new, describe));
    let (old, new) = (old.tokenize_lines(), new.tokenize_lines());
    let mut diff = format!("--- {0}\n+++ {0}\n", printable(&path.to_string_lossy()));
    for hunk in similar::group_diff_ops(changes, CONTEXT_LINES) {
        let _ = writeln!(diff, "{}", similar::udiff::UnifiedHunkHeader::new(&hunk));
        for change in hunk {
            if change.tag() == DiffTag::Equal {
                show(&mut diff, ' ', &old, change.old_range());
            } else {
                show(&mut diff, '-', &old, change.old_range());
                show(&mut diff, '+', &new, change.new_range());
            }
        }
    }
    diff
}

fn show(diff: &mut String, sign: char, lines: &[&str], range: Range<usize>) {
    for line in lines.get(range).unwrap_or_default() {
        let cells: Vec<_> =
            line.trim_end_matches(['\r', '\n']).split('\t').map(printable).collect();
        let _ = writeln!(diff, "{sign}{}", cells.join("\t"));
    }
}

/// A collection that is being read, and the key that its next value is under.
struct Open {
    key: String,
    is_mapping: bool,
    key_is_next: bool,
}

/// `text` without its secrets, line for line.
fn mask(text: &str, describe: Describe) -> String {
    let config = Kubeconfig::parse(text).unwrap_or_default().redacted();
    let config = serde_json::to_value(config).unwrap_or_default();
    let mut public = Public::default();
    public.collect("", &config);

    let (mut masked, mut done, mut open) = (String::new(), 0, Vec::<Open>::new());
    for event in crate::text::yaml::events(text) {
        let Ok((event, span)) = event else {
            let unread = text[done..].trim_start_matches([']', '}']);
            masked.push_str(&text[done..text.len() - unread.len()]);
            hide(&mut masked, unread, REDACTED);
            return masked;
        };
        if matches!(event, Event::MappingEnd { .. } | Event::SequenceEnd { .. }) {
            open.pop();
        }
        if !event.is_node() {
            continue;
        }
        let is_key = open.last().is_some_and(|parent| parent.key_is_next);
        if let Some(parent) = open.last_mut() {
            parent.key_is_next = parent.is_mapping && !is_key;
            if is_key {
                parent.key = event.scalar().map_or("", |(key, _)| key).into();
            }
        }
        let key = open.last().map_or("", |parent| &parent.key);
        match (&event, span.byte_range()) {
            (Event::Scalar { value, .. }, Some(range)) if !range.is_empty() => {
                mask_syntax(&mut masked, &text[done..range.start]);
                done = range.end;
                let has_colon = text[done..].trim_start().starts_with(':');
                let described = describe(key, value).map(|text| printable(&text).into());
                match described.or_else(|| public.stand_in(key, value)) {
                    _ if is_key && has_colon && (is_name(key) || public.0.contains_key(key)) => {
                        masked.push_str(&text[range])
                    }
                    Some(stand_in) => hide(&mut masked, &text[range], &stand_in),
                    None => masked.push_str(&text[range]),
                }
            }
            (Event::MappingStart { .. } | Event::SequenceStart { .. }, _) => {
                let is_mapping = matches!(event, Event::MappingStart { .. });
                open.push(Open { key: key.into(), is_mapping, key_is_next: is_mapping });
            }
            _ => {}
        }
    }
    mask_syntax(&mut masked, &text[done..]);
    masked
}

/// The text values of a redacted kubeconfig, by key.
#[derive(Default)]
struct Public<'a>(HashMap<&'a str, HashSet<&'a str>>);

impl<'a> Public<'a> {
    fn collect(&mut self, key: &'a str, value: &'a Value) {
        self.0.entry(key).or_default().extend(value.as_str());
        match value {
            Value::Object(entries) => {
                entries.iter().for_each(|(key, value)| self.collect(key, value))
            }
            Value::Array(items) => items.iter().for_each(|item| self.collect(key, item)),
            _ => {}
        }
    }

    /// What to show in place of `value`, unless it may be shown itself.
    fn stand_in(&self, key: &str, value: &str) -> Option<String> {
        let is_public = |value: &str| self.0.get(key).is_some_and(|known| known.contains(value));
        if is_public(value) || matches!(value, "" | "~" | "null" | "true" | "false") {
            return None;
        }
        let flag = value.split_once('=').map(|(flag, _)| format!("{flag}={REDACTED}"));
        let in_part =
            flag.into_iter().chain([redact::url(value).into()]).find(|shown| is_public(shown));
        Some(in_part.map_or(REDACTED.into(), |shown| printable(&shown).into()))
    }
}

/// Whether `word` reads as the name of a field or anchor, and not as a secret that strayed there.
fn is_name(word: &str) -> bool {
    word == "<<"
        || (word.len() <= 32
            && word.bytes().all(|byte| byte.is_ascii_alphabetic() || b"-_./".contains(&byte)))
}

/// Copies what lies between scalars, without the words of comments and tags.
fn mask_syntax(masked: &mut String, syntax: &str) {
    for line in syntax.split_inclusive(['\r', '\n']) {
        let (code, comment) = line.split_at(line.find('#').unwrap_or(line.len()));
        for word in code.split_inclusive([' ', '\t', ',', '[', ']', '{', '}']) {
            let name = word.trim_end_matches([' ', '\t', ',', ']', '}', '\r', '\n']);
            if name.starts_with(['&', '*', '!']) && !is_name(&name[1..]) && name != "!!str" {
                masked.extend([&name[..1], REDACTED, &word[name.len()..]]);
            } else {
                masked.push_str(word);
            }
        }
        hide(masked, comment, "# ...");
    }
}

/// Writes `stand_in` for each line of `secret` that is not blank.
fn hide(masked: &mut String, secret: &str, stand_in: &str) {
    for line in secret.split_inclusive(['\r', '\n']) {
        match line.trim() {
            "" => masked.push_str(line),
            words => masked.push_str(&line.replacen(words, stand_in, 1)),
        }
    }
}
