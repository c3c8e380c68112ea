//! kubectl's JSONPath templates, as in `view -o jsonpath`.
//!
//! This module needs the `jsonpath` feature.
//!
//! ```
//! use kubeconf_core::Kubeconfig;
//! use kubeconf_core::jsonpath::{Options, Template};
//!
//! let config = Kubeconfig::parse("contexts: [{name: a, context: {namespace: web}}, {name: b}]")?;
//! let text = r#"{range .contexts[?(@.context.namespace=="web")]}{.name}{"\n"}{end}"#;
//! assert_eq!(Template::parse(text, Options::default())?.render(&config)?, "a\n");
//! # Ok::<(), kubeconf_core::Error>(())
//! ```

mod literal;
mod parse;
mod step;

use serde_json::Value;

use self::parse::Piece;
use self::step::{Budget, Checks, select, too_much};
use super::picking;
use crate::loading::View;
use crate::model::builders;
use crate::text::{self, json_as_yaml, unwritable};
use crate::{Kubeconfig, Loaded, Result, limits};

/// How a [`Template`] treats what it finds.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Print each expression's values as a JSON list, as `-o jsonpath-as-json` does.
    pub as_json: bool,
    /// Fail for a key that is missing, as `--allow-missing-template-keys=false` does.
    pub require_keys: bool,
    /// Leave control characters in values as they are. Otherwise all but tabs and line breaks are escaped.
    pub raw: bool,
}

impl Options {
    builders! { options:
        /// Says whether to print each expression's values as a JSON list.
        as_json(as_json: bool) { options.as_json = as_json }
        /// Says whether to fail for a key that is missing.
        require_keys(require: bool) { options.require_keys = require }
        /// Says whether to leave control characters as they are.
        raw(raw: bool) { options.raw = raw }
    }
}

/// Text with expressions in braces.
pub struct Template {
    pieces: Vec<Piece>,
    options: Options,
    length: usize,
}

impl Template {
    /// Reads a template, which like any file may have a byte order mark.
    ///
    /// # Errors
    /// `Malformed`, with the place of the mistake.
    pub fn parse(template: impl AsRef<[u8]>, options: Options) -> Result<Self> {
        let text = text::decode(template.as_ref())?;
        Ok(Self { pieces: parse::template(&text)?, options, length: text.len() })
    }

    /// Fills in the template. It shows what `config` has, secrets included.
    ///
    /// # Errors
    /// `InvalidValue` if a path does not fit the configuration, as with an index past a list's end.
    /// `LimitExceeded` if the template repeats values without measure.
    pub fn render(&self, config: &Kubeconfig) -> Result<String> {
        let root = serde_json::to_value(config).map_err(unwritable)?;
        let mut output = String::new();
        self.write(&self.pieces, &root, &mut Budget::new(self.length, &root), &mut output)?;
        Ok(output)
    }

    /// Fills in the template from the masked form of `view`, which shows no secret.
    ///
    /// # Errors
    /// As for [`render`](Self::render) and [`Loaded::view`]. `InvalidValue` if the result depends on
    /// a value that is masked here and not by kubectl, since a script would take the placeholder for it.
    pub fn render_masked(&self, loaded: &Loaded, view: &View) -> Result<String> {
        picking::masked(loaded, view, |config| self.render(config))
    }

    /// Whether `rendered`, which was made from `config`, has one of its secrets.
    pub fn reveals_secret(&self, config: &Kubeconfig, rendered: &str) -> bool {
        picking::reveals_secret(config, rendered, |config| self.render(config))
    }

    fn write(
        &self,
        pieces: &[Piece],
        current: &Value,
        budget: &mut Budget,
        output: &mut String,
    ) -> Result<()> {
        let Options { require_keys, raw, .. } = self.options;
        let checks = Checks { lists: true, keys: require_keys };
        for piece in pieces {
            budget.spend(1)?;
            match piece {
                Piece::Literal(value) => self.print(&[value], true, output)?,
                Piece::Path(path) => {
                    self.print(&select(path, &[current], checks, budget)?, raw, output)?;
                }
                Piece::Range(path, body) => {
                    for item in select(path, &[current], checks, budget)? {
                        self.write(body, item, budget, output)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn print(&self, values: &[&Value], raw: bool, output: &mut String) -> Result<()> {
        let as_json = self.options.as_json;
        for (index, value) in values.iter().enumerate() {
            match value {
                _ if as_json => {
                    output.push_str(if index == 0 { "[\n    " } else { ",\n    " });
                    let json = like_go(&text::to_json(value)?);
                    output.push_str(&json.trim_end().replace('\n', "\n    "));
                }
                _ => {
                    output.extend((index > 0).then_some(' '));
                    output.push_str(&as_text(value, raw));
                }
            }
            if output.len() > 2 * limits::INPUT_BYTES {
                return Err(too_much().into());
            }
        }
        output.extend(as_json.then_some(if values.is_empty() { "[]\n" } else { "\n]\n" }));
        Ok(())
    }
}

fn as_text(value: &Value, raw: bool) -> String {
    match value {
        Value::String(text) => picking::shown(text, raw).into(),
        _ => like_go(&json_as_yaml(value.to_string())),
    }
}

/// Go's JSON escapes the characters that HTML gives a meaning.
fn like_go(json: &str) -> String {
    json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026")
}
