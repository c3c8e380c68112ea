//! Changes to YAML text, placed by the parser's spans so that every other byte stays.

mod collection;
mod layout;
mod patch;
mod render;
mod splice;

pub(crate) use patch::Patch;

use serde_json::Value;

use crate::Result;

/// `text`, whose first document reads as `value`, after `patch`. The caller checks the result.
pub(crate) fn edit(text: &str, value: &Value, patch: &Patch) -> Result<String> {
    let layout = layout::Layout::read(text);
    splice::Splicer::new(text, &layout)?.run(value, patch)
}
