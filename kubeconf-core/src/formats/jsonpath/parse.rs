//! Reading kubectl's dialect of JSONPath, in which a key may have hyphens and escaped dots, and `$`
//! is the same as `@`.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::mem;

use serde_json::Value;

use super::literal;
use super::step::{Filter, Operand, Step};
use crate::model::find_secrets;
use crate::{Fault, FaultCode, limits};

pub(super) enum Piece {
    /// Plain text, or a literal in braces.
    Literal(Value),
    Path(Vec<Step>),
    /// What is printed for each value of a path.
    Range(Vec<Step>, Vec<Piece>),
}

/// The end of a sentence about an expression, and a remedy.
type Mistake = (&'static str, &'static str);

const UNCLOSED: Mistake = ("is not closed", "end it on the same line, with ] or )] and then }");
const STRAY: Mistake = (
    "has something that is neither a path nor a literal",
    "start each key with a dot, put text in quotes, and give each its own braces",
);
const INDEX: Mistake =
    ("has an invalid index", "write [0], [*], [START:END:STEP], ['KEY'] or [?(@.KEY==\"TEXT\")]");
const FILTER: Mistake =
    ("has an invalid filter", "give one path, or compare two values with ==, !=, <, <=, > or >=");

/// The template is not quoted in a fault, since the wrong file may have been named as one.
pub(super) fn template(text: &str) -> Result<Vec<Piece>, Fault> {
    if text.is_empty() {
        let fault = Fault::new(FaultCode::Malformed, "the template is empty");
        return Err(fault.remedy("give one such as {.current-context}"));
    }
    // A kubeconfig that is named as the template would be printed whole.
    if !text.contains("{.") && find_secrets::in_text(text.as_bytes()).is_some() {
        let fault = Fault::new(FaultCode::Malformed, "the template has a secret and no path");
        return Err(fault.remedy("check that it is a template, and not a kubeconfig or a key"));
    }
    let mut builder = Builder::default();
    let mut rest = text;
    loop {
        let (plain, expression) = rest.split_at(rest.find('{').unwrap_or(rest.len()));
        builder.pieces.extend((!plain.is_empty()).then(|| Piece::Literal(plain.into())));
        let Some(inside) = expression.strip_prefix('{') else { break };
        rest = builder.expression(inside).map_err(|(cause, remedy)| {
            let place = text[..text.len() - inside.len()].chars().count();
            let message = format!("the template's expression at character {place} {cause}");
            Fault::new(FaultCode::Malformed, message).remedy(remedy)
        })?;
    }
    // kubectl lets a range run to the end of the template.
    while builder.end_range() {}
    Ok(builder.pieces)
}

#[derive(Default)]
struct Builder {
    pieces: Vec<Piece>,
    /// The path of each open range, and the pieces before it.
    open: Vec<(Vec<Step>, Vec<Piece>)>,
}

impl Builder {
    /// Reads what follows a `{`, and gives what follows the `}`.
    fn expression<'a>(&mut self, text: &'a str) -> Result<&'a str, Mistake> {
        let text = text.trim_start_matches(' ');
        let (word, after_word) = text.split_at(text.find(ends_key).unwrap_or(text.len()));
        let rest = if word == "end" {
            if !self.end_range() {
                return Err(("ends no range", "start one with {range PATH}"));
            }
            after_word
        } else if word == "range" {
            if self.open.len() == limits::NESTING {
                return Err(("nests ranges too deeply", "close each with {end}"));
            }
            let (steps, rest) = path(after_word, false)?;
            self.open.push((steps, mem::take(&mut self.pieces)));
            rest
        } else if let Some((value, rest)) = literal::split(text) {
            self.pieces.push(Piece::Literal(value));
            rest
        } else {
            let (steps, rest) = path(text, false)?;
            self.pieces.push(Piece::Path(steps));
            rest
        };
        let rest = rest.trim_start_matches(' ');
        let is_cut = rest.is_empty() || rest.starts_with(['\r', '\n']);
        rest.strip_prefix('}').ok_or(if is_cut { UNCLOSED } else { STRAY })
    }

    fn end_range(&mut self) -> bool {
        let Some((steps, before)) = self.open.pop() else { return false };
        let body = mem::replace(&mut self.pieces, before);
        self.pieces.push(Piece::Range(steps, body));
        true
    }
}

fn ends_key(c: char) -> bool {
    " \t\r\n.,[]$@{}".contains(c)
}

/// The steps at the start of `text`, and what follows them. A path inside brackets has no filter.
fn path(mut text: &str, is_inner: bool) -> Result<(Vec<Step>, &str), Mistake> {
    let mut steps = Vec::new();
    loop {
        text = text.trim_start_matches([' ', '@', '$']);
        let descends = text.starts_with("..");
        if descends {
            steps.push(Step::Descend);
            text = &text[2..];
        }
        if let Some(rest) = text.strip_prefix("[?(").filter(|_| !is_inner) {
            let (condition, rest) = split_filter(rest).ok_or(UNCLOSED)?;
            steps.push(Step::Filter(filter(condition)?));
            text = rest;
        } else if let Some(rest) = text.strip_prefix('[') {
            let (inside, rest) = rest.split_once(']').ok_or(UNCLOSED)?;
            let branches = inside.split(',').map(|branch| bracket(branch.trim_matches(' ')));
            steps.push(Step::Union(branches.collect::<Result<_, _>>()?));
            text = rest;
        } else if text.starts_with('.') || descends {
            let (written, rest) = split_key(text.strip_prefix('.').unwrap_or(text));
            steps.push(match written {
                "*" => Step::Wildcard,
                "" if descends => return Err(("has no key after `..`", "write it as ..KEY")),
                _ => Step::Key(written.replace('\\', "")),
            });
            text = rest;
        } else {
            return Ok((steps, text));
        }
    }
}

fn whole_path(text: &str) -> Result<Vec<Step>, Mistake> {
    path(text, true).and_then(|(steps, rest)| if rest.is_empty() { Ok(steps) } else { Err(STRAY) })
}

/// A key ends at the first mark that has no backslash before it.
fn split_key(text: &str) -> (&str, &str) {
    let mut is_escaped = false;
    let end = text.find(|c| {
        let is_end = !is_escaped && ends_key(c);
        is_escaped = !is_escaped && c == '\\';
        is_end
    });
    text.split_at(end.unwrap_or(text.len()))
}

/// A quoted key, an index or a slice.
fn bracket(text: &str) -> Result<Vec<Step>, Mistake> {
    // For kubectl the quotes protect nothing, so `['a.b']` is two keys.
    if let Some(keys) = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        return whole_path(&format!(".{keys}"));
    }
    let mut numbers = Vec::new();
    for part in if text == "*" { ":" } else { text }.split(':') {
        numbers.push(match part {
            "" => None,
            _ => Some(i64::from(part.parse::<i32>().map_err(|_| INDEX)?)),
        });
    }
    let (start, end, stride) = match numbers[..] {
        [Some(-1)] => (Some(-1), None, 1),
        [index] => (index, Some(index.unwrap_or(0) + 1), 1),
        [start, end] | [start, end, None] => (start, end, 1),
        [start, end, Some(stride @ 1..)] => (start, end, stride as usize),
        _ => return Err(INDEX),
    };
    Ok(vec![Step::Slice { start, end, stride }])
}

/// A filter ends at the first `)` outside a string.
fn split_filter(text: &str) -> Option<(&str, &str)> {
    let mut rest = text;
    loop {
        rest = &rest[rest.find([')', '"', '\''])?..];
        if rest.starts_with(')') {
            return Some((&text[..text.len() - rest.len()], rest.strip_prefix(")]")?));
        }
        rest = literal::split(rest)?.1;
    }
}

fn filter(condition: &str) -> Result<Filter, Mistake> {
    const SIGNS: [char; 4] = ['!', '<', '>', '='];
    let (left, rest) = condition.split_at(condition.find(SIGNS).unwrap_or(condition.len()));
    let right = rest.trim_start_matches(SIGNS);
    let accepted: &[Ordering] = match &rest[..rest.len() - right.len()] {
        "" => return Ok(Filter::Exists(operand(left)?)),
        "==" => &[Equal],
        "!=" => &[Less, Greater],
        "<" => &[Less],
        "<=" => &[Less, Equal],
        ">" => &[Greater],
        ">=" => &[Greater, Equal],
        _ => return Err(FILTER),
    };
    Ok(Filter::Compares { left: operand(left)?, right: operand(right)?, accepted })
}

fn operand(text: &str) -> Result<Operand, Mistake> {
    let text = text.trim_matches(' ');
    match literal::split(text) {
        Some((value, "")) => Ok(Operand::Literal(value)),
        _ if text.is_empty() => Err(FILTER),
        _ => Ok(Operand::Path(whole_path(text)?)),
    }
}
