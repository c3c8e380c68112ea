//! Taking comments from one text to the same entries of another.

use std::collections::HashMap;

use super::layout::{BLANKS, BREAKS, Entry, Form, Layout, Written, indent, line_start};
use super::render::line_end;
use crate::text::yaml::Tree;

/// A comment, and the entry that it is about.
#[derive(Clone)]
pub(crate) struct Comment {
    /// The keys that lead to the entry; for an item of a list, its `name` or else its position.
    pub(crate) path: Vec<String>,
    text: String,
    /// Whether it is at the end of the entry's line, and not above it.
    is_beside: bool,
}

/// The comments of the first document. One on its own line is about the entry below it, unless it
/// is indented under the entry above.
pub(crate) fn read_comments(tree: &Tree<'_>) -> Vec<Comment> {
    let (text, mut comments) = (tree.text, Vec::new());
    if !text.contains('#') {
        return comments;
    }
    let mut collect = |from: usize, to: usize, above: &[String], below: &[String]| {
        let (mut at, column) = (from, to - line_start(text, to));
        for line in text[from..to].split_inclusive(BREAKS) {
            if !above.is_empty() && (line.starts_with("---") || line.starts_with("...")) {
                break;
            }
            if let Some(hash) = line.find('#') {
                let margin = indent(text, at + hash);
                let is_above = margin.is_some_and(|margin| margin.len() <= column);
                comments.push(Comment {
                    path: if is_above { below } else { above }.to_vec(),
                    text: line[hash..].trim_end().into(),
                    is_beside: margin.is_none(),
                });
            }
            at += line.len();
        }
    };
    let (mut done, mut previous) = (0, Vec::new());
    walk(&Layout::read(tree).root, &mut Vec::new(), &mut |path, entry, _| {
        let Written { from, range, .. } = &entry.value;
        // Looking for the start of a line is slow where all the text is on one.
        if text[done.min(entry.start)..entry.start].contains('#') {
            collect(done, entry.start, &previous, path);
        }
        let is_leaf = entry.value.entries().is_empty();
        if is_leaf && text[*from..range.start].contains('#') {
            collect(*from, range.start, path, path);
        }
        done = if is_leaf { range.end } else { *from };
        previous = path.to_vec();
    });
    collect(done, text.len(), &previous, &[]);
    comments
}

/// `text` with each comment at its entry, or else at the nearest one around that. The entries must
/// be as [`emit`](crate::text::yaml::emit) writes them. Those between brackets get no comments.
pub(crate) fn add_comments(text: String, comments: &[Comment]) -> String {
    if comments.is_empty() {
        return text;
    }
    // The caller finds out that such a text does not parse.
    let Ok(tree) = Tree::parse_for_editing(&text) else { return text };
    let mut lines = HashMap::new();
    walk(&Layout::read(&tree).root, &mut Vec::new(), &mut |path, entry, is_flow| {
        if !is_flow && path.len() > 1 {
            lines.insert(path.to_vec(), line_start(&text, entry.start));
        }
    });
    drop(tree);
    let line_end = line_end(&text);
    let place = |Comment { path, text: comment, is_beside }: &Comment| {
        let start = *(1..=path.len()).rev().find_map(|length| lines.get(&path[..length]))?;
        let line = text[start..].split(BREAKS).next()?;
        let margin = &line[..line.len() - line.trim_start_matches(BLANKS).len()];
        Some(match is_beside {
            true => (start + line.len(), format!("  {comment}")),
            false => (start, format!("{margin}{comment}{line_end}")),
        })
    };
    let mut insertions: Vec<_> = comments.iter().filter_map(place).collect();
    insertions.sort_by_key(|(at, _)| *at);
    let (mut out, mut done) = (String::with_capacity(text.len()), 0);
    for (at, comment) in insertions {
        out.extend([&text[done..at], &comment]);
        done = at;
    }
    out + &text[done..]
}

/// Visits each entry in the order of the text, with its path and whether it is between brackets.
fn walk(
    node: &Written<'_>,
    path: &mut Vec<String>,
    visit: &mut impl FnMut(&[String], &Entry<'_>, bool),
) {
    for (position, entry) in node.entries().iter().enumerate() {
        let name = || {
            entry.value.entries().iter().find(|field| scalar(field.key.as_ref()) == Some("name"))
        };
        let step = scalar(entry.key.as_ref().or_else(|| Some(&name()?.value)));
        path.push(step.map_or_else(|| position.to_string(), Into::into));
        visit(path, entry, node.is_flow());
        walk(&entry.value, path, visit);
        path.pop();
    }
}

fn scalar<'a>(node: Option<&'a Written<'_>>) -> Option<&'a str> {
    match &node?.form {
        Form::Scalar(text) => Some(text),
        _ => None,
    }
}
