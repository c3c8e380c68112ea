//! Why a target has the settings that it has.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::trace::{Assignment, Outcome, Source, Trace};
use crate::loading::Settings;
use crate::text::printable;

/// Each effective setting and where it came from. `Display` gives what `resolve --explain` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The names first, then the rest.
    pub settings: Vec<Explained>,
}

/// One effective setting.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Explained {
    /// Its kubeconfig key.
    pub key: String,
    /// Its value.
    pub value: Value,
    /// Where that came from.
    pub source: Source,
    /// The other places that set it, or define an entry of that name, in vain.
    pub shadowed: Vec<Source>,
    /// The other settings that it keeps from being used.
    pub dropped: Vec<Dropped>,
}

/// A setting that is not used.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Dropped {
    /// Its kubeconfig key.
    pub key: &'static str,
    /// Where it was set.
    pub source: Source,
    /// Why it is not used.
    pub reason: &'static str,
}

const FIRST_KEYS: [&str; 5] = ["context", "cluster", "user", "server", "namespace"];

impl Trace {
    pub(crate) fn explain(&self, settings: &Settings) -> Explanation {
        let values = match serde_json::to_value(settings) {
            Ok(Value::Object(values)) => values,
            _ => unreachable!("settings are a struct with text keys"),
        };
        let explained = |(key, value): (String, Value)| Explained {
            // A credential that no layer set came from the plugin.
            source: match self.source(&key) {
                Source::Default if key == "token" || key.starts_with("client-") => {
                    self.source("exec").clone()
                }
                source => source.clone(),
            },
            shadowed: Vec::new(),
            dropped: Vec::new(),
            key,
            value,
        };
        let mut settings: Vec<_> = values.into_iter().map(explained).collect();
        settings.sort_by_key(|setting| {
            FIRST_KEYS.iter().position(|key| *key == setting.key).unwrap_or(FIRST_KEYS.len())
        });
        for assignment in &self.assignments {
            let position = |key: &str| settings.iter().position(|setting| setting.key == key);
            let (cause, reason) = match (assignment.outcome, position(assignment.key)) {
                (Outcome::Effective, _) => continue,
                (Outcome::Shadowed, Some(winner)) => {
                    settings[winner].shadowed.push(assignment.source.clone());
                    continue;
                }
                (Outcome::Shadowed, None) => {
                    ("server", "it was overridden, and is not used either way")
                }
                (Outcome::Dropped(cause), _) => (cause.key, cause.rule),
            };
            // A cause that was dropped in turn was dropped because of the server.
            if let Some(cause) = position(cause).or(position("server")) {
                settings[cause].dropped.push(Dropped {
                    key: assignment.key,
                    source: assignment.source.clone(),
                    reason,
                });
            }
        }
        Explanation { settings }
    }

    pub(crate) fn warnings(&self, is_https: bool) -> Vec<String> {
        let server = self.source("server");
        let mut warnings = Vec::new();
        for Assignment { key, source, outcome } in &self.assignments {
            let Outcome::Dropped(cause) = outcome else { continue };
            if source.is_override() {
                warnings.push(format!("{source} has no effect: {}", cause.rule));
            } else if *key == "tls-server-name" && is_https && server.is_override() {
                let setting = match server {
                    Source::Flag(_) => "--tls-server-name",
                    _ => "`tls_server_name`",
                };
                let remedy = format!("give {setting} to keep it");
                warnings.push(format!("{server} drops the tls-server-name of {source}; {remedy}"));
            }
        }
        warnings
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Explained { key, value, source, shadowed, dropped } in &self.settings {
            let value = value.as_str().map_or_else(|| value.to_string(), Into::into);
            writeln!(f, "{key}: {}\n  from {source}", printable(&value))?;
            shadowed.iter().try_for_each(|source| writeln!(f, "  shadows {source}"))?;
            dropped.iter().try_for_each(|Dropped { key, source, reason }| {
                writeln!(f, "  drops {key} from {source}: {reason}")
            })?;
        }
        Ok(())
    }
}

// The values may be unredacted.
impl fmt::Debug for Explained {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Explained")
            .field("key", &self.key)
            .field("source", &self.source)
            .finish_non_exhaustive()
    }
}
