//! A client's rate limit, as OpenShift's configuration writes it.

use serde::{Deserialize, Serialize};

use crate::text::yaml::{Dialect, Tree};
use crate::{Result, text};

const QPS: f64 = 150.0;
const BURST: i32 = 300;

/// OpenShift's `ClientConnectionOverrides`, for `Target::client_with`.
///
/// ```
/// use kubeconf_core::openshift::ConnectionOverrides;
///
/// let overrides = ConnectionOverrides::parse("{qps: 20, burst: 0}")?;
/// assert_eq!(overrides.rate_limit(), (20.0, 300));
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConnectionOverrides {
    /// Requests a second, over time; 150 unless positive.
    pub qps: f64,
    /// Requests that may go at once after a pause; 300 unless positive.
    pub burst: i32,
    /// Read, so that OpenShift's files parse, and ignored: the client speaks JSON alone.
    pub accept_content_types: String,
    /// Ignored for the same reason.
    pub content_type: String,
}

impl ConnectionOverrides {
    /// Reads the block from YAML or JSON.
    ///
    /// # Errors
    /// If the text is malformed, or a key is unknown or has the wrong type.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Self> {
        let text = text::decode(bytes.as_ref())?;
        Tree::parse(&text, Dialect::Settings)?.root().decode()?.strict()
    }

    /// The limits of OpenShift's preset for protobuf, which are twice the defaults.
    pub fn protobuf() -> Self {
        Self { qps: 2.0 * QPS, burst: 2 * BURST, ..Self::default() }
    }

    /// The QPS and burst that apply.
    pub fn rate_limit(&self) -> (f64, u32) {
        let burst = if self.burst > 0 { self.burst } else { BURST };
        (if self.qps > 0.0 { self.qps } else { QPS }, burst.unsigned_abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_that_are_not_positive_get_the_defaults() {
        for text in ["", "{}", "{qps: 0, burst: 0}", "{qps: -1.5, burst: -1}"] {
            assert_eq!(ConnectionOverrides::parse(text).unwrap().rate_limit(), (150.0, 300));
        }
        assert_eq!(ConnectionOverrides::protobuf().rate_limit(), (300.0, 600));
    }

    #[test]
    fn a_mistyped_key_is_named() {
        let error = ConnectionOverrides::parse("qps: 1\ncontent_type: x").unwrap_err().to_string();
        assert!(error.starts_with("line 2") && error.contains("contentType"), "{error}");
    }
}
