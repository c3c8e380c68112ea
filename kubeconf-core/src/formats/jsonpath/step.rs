//! The steps of a path, and the values that they lead to.

use std::cmp::Ordering;

use serde_json::Value;

use crate::text::key_unless_secret;
use crate::{Fault, FaultCode};

pub(super) enum Step {
    Key(String),
    /// `.*`
    Wildcard,
    /// `..`, which leads to a value and all that is inside it.
    Descend,
    /// An index is a slice of one item. A negative number counts from the end.
    Slice {
        start: Option<i64>,
        end: Option<i64>,
        stride: usize,
    },
    Filter(Filter),
    /// What stands in brackets. kubectl gives all that one branch finds before the next.
    Union(Vec<Vec<Step>>),
}

pub(super) enum Filter {
    Exists(Operand),
    Compares { left: Operand, right: Operand, accepted: &'static [Ordering] },
}

pub(super) enum Operand {
    Literal(Value),
    Path(Vec<Step>),
}

/// What is an error, where it would otherwise select nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Checks {
    /// An index or a filter that does not fit its value.
    pub lists: bool,
    /// A key that no value has.
    pub keys: bool,
}

/// The values that may still be visited. It holds time and memory to the template's length times
/// the configuration's size, where repeated unions would make them exponential.
pub(super) struct Budget(usize);

impl Budget {
    pub fn new(template_length: usize, root: &Value) -> Self {
        Self(size(root).saturating_mul(template_length).saturating_mul(4))
    }

    pub fn spend(&mut self, values: usize) -> Result<(), Fault> {
        self.0.checked_sub(values).map(|left| self.0 = left).ok_or_else(too_much)
    }
}

fn size(value: &Value) -> usize {
    1 + children(value).map(size).sum::<usize>()
}

/// The items of a list, or the values of a mapping.
fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let entries = value.as_object().into_iter().flat_map(|mapping| mapping.values());
    value.as_array().into_iter().flatten().chain(entries)
}

/// The values that `path` leads to from those in `start`.
pub(super) fn select<'a>(
    path: &[Step],
    start: &[&'a Value],
    checks: Checks,
    budget: &mut Budget,
) -> Result<Vec<&'a Value>, Fault> {
    let mut values = start.to_vec();
    let mut has_descended = false;
    for step in path {
        // `..` finds values of every type, so the next step cannot fit them all.
        let checks = Checks { lists: checks.lists && !has_descended, ..checks };
        let mut found = Vec::new();
        if let Step::Union(branches) = step {
            for branch in branches {
                found.extend(select(branch, &values, checks, budget)?);
            }
        } else {
            for value in &values {
                let before = found.len();
                take(step, value, checks, budget, &mut found)?;
                budget.spend(1 + found.len() - before)?;
            }
        }
        if let Step::Key(key) = step
            && checks.keys
            && found.is_empty()
            && !values.is_empty()
        {
            return Err(missing(&format!("the key {:?}", key_unless_secret(key))));
        }
        has_descended = matches!(step, Step::Descend);
        values = found;
    }
    Ok(values)
}

/// Adds to `found` what `step` leads to from one `value`.
fn take<'a>(
    step: &Step,
    value: &'a Value,
    checks: Checks,
    budget: &mut Budget,
    found: &mut Vec<&'a Value>,
) -> Result<(), Fault> {
    match (step, value) {
        (Step::Key(key), _) => found.extend(value.get(key)),
        (Step::Wildcard, _) => found.extend(children(value)),
        (Step::Descend, _) => {
            found.push(value);
            for child in children(value) {
                take(step, child, checks, budget, found)?;
            }
        }
        (&Step::Slice { start, end, stride }, Value::Array(items)) => {
            let length = items.len() as i64;
            let place = |index: i64| if index < 0 { index + length } else { index };
            let (start, end) = (start.map_or(0, place), end.map_or(length, place));
            if checks.lists && start != end && ![0, start, end, length].is_sorted() {
                let message = format!("the template's index is outside a list of length {length}");
                let remedy = "count from 0, or select every item with [*]";
                return Err(Fault::invalid(message).remedy(remedy));
            }
            let range = start.clamp(0, length) as usize..end.clamp(0, length) as usize;
            found.extend(items.get(range).unwrap_or_default().iter().step_by(stride));
        }
        (Step::Filter(filter), _) if value.is_array() || !checks.lists => {
            for item in children(value) {
                if filter.accepts(item, checks, budget)? {
                    found.push(item);
                }
            }
        }
        (Step::Slice { .. }, Value::Null) => {}
        _ if checks.lists => {
            let message = "the template indexes or filters something that is not a list";
            let remedy = "check the path, and that the list has items; a mapping takes .KEY or .*";
            return Err(Fault::invalid(message).remedy(remedy));
        }
        _ => {}
    }
    Ok(())
}

impl Filter {
    fn accepts(&self, item: &Value, checks: Checks, budget: &mut Budget) -> Result<bool, Fault> {
        let (left, right, accepted) = match self {
            Self::Exists(operand) => return Ok(!operand.values(item, budget)?.is_empty()),
            Self::Compares { left, right, accepted } => (left, right, accepted),
        };
        let order = match (&left.values(item, budget)?[..], &right.values(item, budget)?[..]) {
            ([], _) | (_, []) if checks.keys && checks.lists => {
                return Err(missing("a key of its filter"));
            }
            // An item that lacks a side is left out, even by `!=`.
            ([], _) | (_, []) => return Ok(false),
            ([left], [right]) => compare(left, right),
            _ => None,
        };
        if order.is_none() && checks.lists {
            let remedy =
                "compare one value with one of its type; text has quotes, and true has none";
            return Err(
                Fault::invalid("the template's filter compares unlike values").remedy(remedy)
            );
        }
        Ok(order.is_some_and(|order| accepted.contains(&order)))
    }
}

impl Operand {
    fn values<'a>(&'a self, item: &'a Value, budget: &mut Budget) -> Result<Vec<&'a Value>, Fault> {
        budget.spend(1)?;
        match self {
            Self::Literal(value) => Ok(vec![value]),
            Self::Path(path) => select(path, &[item], Checks::default(), budget),
        }
    }
}

fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        (Value::Number(left), Value::Number(right)) => left.as_f64().partial_cmp(&right.as_f64()),
        _ => (left == right).then_some(Ordering::Equal),
    }
}

fn missing(what: &str) -> Fault {
    Fault::invalid(format!("the template does not find {what}"))
        .remedy("correct it, or allow missing keys")
}

pub(super) fn too_much() -> Fault {
    Fault::new(FaultCode::LimitExceeded, "the template selects the same values too many times")
        .remedy("use fewer unions and `..`")
}
