//! Input that comes as data from another language, and not as a file.

mod checks;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::text::yaml;
use crate::text::yaml::{Dialect, Tree};
use crate::{Error, Fault, FaultCode, Result, text};
pub use checks::check_unmasked;
pub(crate) use checks::{is_path, mask_fault, not_a_path, without_line_end};

/// A mapping, such as a Python dict or a Salt pillar, for the functions that read text.
///
/// It has no lines, so [`locate`](Self::locate) names the keys that lead to each fault.
///
/// ```
/// use kubeconf_core::{bindings::Values, loading::ProviderBlock};
///
/// let values = Values::from_json(r#"{"exec": {"comand": "login"}}"#)?;
/// let error = values.locate(ProviderBlock::parse(values.text()).unwrap_err());
/// assert_eq!(error.faults()[0].keys, ["exec".into(), "comand".into()]);
/// assert!(Values::from_json(r#"{"token": "**********"}"#).is_err());
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Values {
    text: String,
}

impl Values {
    /// Takes the data as JSON.
    ///
    /// # Errors
    /// If a value is Salt's or Puppet's mask, or a secret is not text.
    pub fn from_json(json: &str) -> Result<Self> {
        let value: Value = serde_json::from_str(json).map_err(|_| {
            Fault::new(
                FaultCode::Malformed,
                "the data is nested too deeply, or has text that is not Unicode or a number that is not finite",
            )
        })?;
        checks::check_data(&value)?;
        Ok(Self { text: text::to_json(&value)? })
    }

    /// The data as JSON, with its secrets.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The data as a `T`, in which any scalar can be text.
    ///
    /// # Errors
    /// If a key is unknown or a value has the wrong type. Each fault has its keys.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        let decode = || Tree::parse(&self.text, Dialect::Settings)?.root().decode()?.strict();
        decode().map_err(|error| self.locate(error))
    }

    /// Takes the lines of [`text`](Self::text) out of `error`, and names the keys in their place.
    pub fn locate(&self, error: Error) -> Error {
        let mut faults: Vec<_> = error.into_iter().collect();
        yaml::add_keys(self.text.as_bytes(), Dialect::Settings, &mut faults);
        by_keys(faults)
    }
}

/// The error of `faults`, of which those without a file name their keys in place of a line.
pub(crate) fn by_keys(mut faults: Vec<Fault>) -> Error {
    for fault in faults.iter_mut().filter(|fault| fault.location.file.is_none()) {
        let unnamed = fault.keys.len().saturating_sub(fault.keys_in_message);
        if fault.location.line.take().is_some() && unnamed > 0 {
            fault.message =
                format!("{}: {}", checks::dotted(&fault.keys[..unnamed]), fault.message);
        }
    }
    Error::check(faults).expect_err("an error has a fault")
}
