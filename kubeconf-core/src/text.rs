//! Text on its way in from files and out to terminals and programs.

use serde::Serialize;

use crate::Result;
pub(crate) use crate::decoding::decode;
pub(crate) use crate::json::json_as_yaml;
pub use crate::json::to_json;
use crate::json::unwritable;
pub use crate::shown::printable;
pub(crate) use crate::shown::{REDACTED, is_unprintable, nearest, shown_path};

/// YAML in kubectl's layout, with sorted keys.
///
/// ```
/// assert_eq!(kubeconf_core::text::to_yaml(&["no", "web"])?, "- \"no\"\n- web\n");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
pub fn to_yaml(value: &impl Serialize) -> Result<String> {
    Ok(crate::yaml::emit(&serde_json::to_value(value).map_err(unwritable)?))
}
