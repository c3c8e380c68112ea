//! A client's rate limit and content types.

use serde::{Deserialize, Serialize};

use crate::yaml::{Dialect, Tree};
use crate::{Result, text};

const JSON: &str = "application/json";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const QPS: f64 = 150.0;
const BURST: i32 = 300;

/// OpenShift's `ClientConnectionOverrides`, for `Target::client_with`.
///
/// ```
/// use kubeconf_core::openshift::ConnectionOverrides;
///
/// let overrides = ConnectionOverrides::parse("{qps: 20, burst: 0}")?;
/// assert_eq!(overrides.rate_limit(), (20.0, 300));
/// assert_eq!(ConnectionOverrides::protobuf().accept(), "application/json");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConnectionOverrides {
    /// Requests a second, over time; 150 unless positive.
    pub qps: f64,
    /// Requests that may go at once after a pause; 300 unless positive.
    pub burst: i32,
    /// The media types to ask for, separated by commas. See [`accept`](Self::accept).
    pub accept_content_types: String,
    /// The media type of bodies, and of replies if `accept_content_types` is empty.
    /// kube-client writes only JSON, so a body is never labelled as anything else.
    pub content_type: String,
}

impl ConnectionOverrides {
    /// Reads the block from YAML or JSON. An unknown key is an error.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Self> {
        let text = text::decode(bytes.as_ref())?;
        Tree::parse(&text, Dialect::Settings)?.root().decode()?.strict()
    }

    /// OpenShift's preset for protobuf, which has twice the default limits.
    pub fn protobuf() -> Self {
        Self {
            qps: 2.0 * QPS,
            burst: 2 * BURST,
            accept_content_types: format!("{PROTOBUF},{JSON}"),
            content_type: PROTOBUF.into(),
        }
    }

    /// The QPS and burst that apply.
    pub fn rate_limit(&self) -> (f64, u32) {
        let burst = if self.burst > 0 { self.burst } else { BURST };
        (if self.qps > 0.0 { self.qps } else { QPS }, burst.unsigned_abs())
    }

    /// The `Accept` header: the listed types that kube-client can decode, or else JSON.
    pub fn accept(&self) -> String {
        let decodable = |entry: &&str| {
            let mut parts = entry.split(';').map(str::trim);
            // `as=Table` and its like are JSON of another shape.
            parts.next().is_some_and(|media| media.eq_ignore_ascii_case(JSON))
                && !parts.any(|parameter| parameter.starts_with("as="))
        };
        let listed = Some(&self.accept_content_types).filter(|it| !it.is_empty());
        let listed = listed.unwrap_or(&self.content_type).split(',').map(str::trim);
        let kept: Vec<_> = listed.filter(decodable).collect();
        if kept.is_empty() { JSON.into() } else { kept.join(",") }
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

    #[test]
    fn only_plain_json_is_asked_for() {
        let accept = |types: &str| {
            ConnectionOverrides { accept_content_types: types.into(), ..Default::default() }
                .accept()
        };
        assert_eq!(
            accept("application/cbor, application/json;q=0.9, */*"),
            "application/json;q=0.9"
        );
        assert_eq!(accept("application/json;as=Table;v=v1,application/yaml"), JSON);
    }
}
