//! A lifetime without a unit is seconds, but a small one was probably meant as days or hours.

use std::time::Duration;

const HOUR: Duration = Duration::from_hours(1);
const DAY: Duration = Duration::from_hours(24);

/// What is doubtful about a lifetime.
pub(crate) struct MissingUnit {
    pub cause: String,
    pub remedy: String,
    /// Whether it is too short to be meant. Otherwise it draws a warning.
    pub is_error: bool,
}

/// Judges the length of time `what`, which is written as `text`.
pub(crate) fn missing_unit(what: &str, text: &str, length: Duration) -> Option<MissingUnit> {
    (text.parse::<f64>().is_ok() && length < DAY).then(|| MissingUnit {
        cause: format!("{what} has no unit, so it is {text} seconds"),
        remedy: format!("write {text}d for days, {text}h for hours or {text}s"),
        is_error: length < HOUR,
    })
}
