//! One step of a path. Its selector is standard JSONPath (RFC 9535), and the checks are kubectl's.

use serde_json::Value;
use serde_json_path::JsonPath;

use crate::text::key_unless_secret;
use crate::{Fault, FaultCode};

pub(super) enum Step {
    Select {
        /// The standard's text for it, such as `["name"]` or `..[0]`.
        segment: String,
        query: JsonPath,
        check: Check,
    },
    /// kubectl gives all that one branch finds before the next, where the standard goes value by value.
    Union(Vec<Vec<Step>>),
}

/// Where the standard selects nothing, kubectl often fails.
pub(super) enum Check {
    None,
    /// Some value must have this key, if keys are required.
    Key(String),
    /// Each value is null, or a list that has this slice.
    Slice(Option<i64>, Option<i64>),
    /// Each value is a list.
    Filter(Option<Box<Comparison>>),
}

/// Queries for the items of a list that a filter cannot judge.
pub(super) struct Comparison {
    /// Those that lack one side.
    pub missing: JsonPath,
    /// Those where a side is several values, or the sides' types differ.
    pub unlike: JsonPath,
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
    match value {
        Value::Array(items) => items.iter().map(size).sum::<usize>() + 1,
        Value::Object(entries) => entries.values().map(size).sum::<usize>() + 1,
        _ => 1,
    }
}

/// The values that `path` leads to from those in `start`.
pub(super) fn select<'a>(
    path: &[Step],
    start: &[&'a Value],
    require_keys: bool,
    budget: &mut Budget,
) -> Result<Vec<&'a Value>, Fault> {
    let mut values = start.to_vec();
    for step in path {
        let mut found = Vec::new();
        match step {
            Step::Union(branches) => {
                for branch in branches {
                    found.extend(select(branch, &values, require_keys, budget)?);
                }
            }
            Step::Select { segment, query, check } => {
                let descends = segment.starts_with("..");
                for &value in &values {
                    if !descends {
                        check.value(value, require_keys)?;
                    }
                    let selected = query.query(value).all();
                    let searches = descends || matches!(check, Check::Filter(_));
                    budget.spend(if searches { size(value) } else { 1 + selected.len() })?;
                    found.extend(selected);
                }
                if let Check::Key(key) = check
                    && require_keys
                    && found.is_empty()
                    && !values.is_empty()
                {
                    return Err(missing(&format!("the key {:?}", key_unless_secret(key))));
                }
            }
        }
        values = found;
    }
    Ok(values)
}

impl Check {
    fn value(&self, value: &Value, require_keys: bool) -> Result<(), Fault> {
        match (self, value) {
            (Self::None | Self::Key(_), _) | (Self::Slice(..), Value::Null) => Ok(()),
            (Self::Slice(start, end), Value::Array(items)) => {
                let length = items.len() as i64;
                let place = |index: i64| if index < 0 { index + length } else { index };
                let (start, end) = (start.map_or(0, place), end.map_or(length, place));
                if start == end || [0, start, end, length].is_sorted() {
                    return Ok(());
                }
                let message = format!("the template's index is outside a list of length {length}");
                Err(Fault::invalid(message).remedy("count from 0, or select every item with [*]"))
            }
            (Self::Filter(None), Value::Array(_)) => Ok(()),
            (Self::Filter(Some(comparison)), Value::Array(_)) => {
                if require_keys && !comparison.missing.query(value).is_empty() {
                    Err(missing("a key of its filter"))
                } else if !comparison.unlike.query(value).is_empty() {
                    Err(Fault::invalid("the template's filter compares unlike values").remedy(
                        "compare one value with one of its type; text has quotes, and true has none",
                    ))
                } else {
                    Ok(())
                }
            }
            _ => {
                Err(Fault::invalid("the template indexes or filters something that is not a list")
                    .remedy(
                        "check the path, and that the list has items; a mapping takes .KEY or .*",
                    ))
            }
        }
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
