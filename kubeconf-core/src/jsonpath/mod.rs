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

mod kubectl_mask;
mod literal;
mod parse;
mod step;

use serde_json::Value;

use self::kubectl_mask::mask_as_kubectl;
use self::parse::Piece;
use self::step::{Budget, select, too_much};
use crate::error::setting;
use crate::loading::View;
use crate::model::{Redact, secrets};
use crate::text::{self, is_unprintable, json_as_yaml, unwritable};
use crate::{Fault, Kubeconfig, Loaded, Result, limits};

/// How a [`Template`] treats what it finds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Print each expression's values as a JSON list, as `-o jsonpath-as-json` does.
    pub as_json: bool,
    /// Fail for a key that is missing, as `--allow-missing-template-keys=false` does.
    pub require_keys: bool,
    /// Leave control characters in values as they are. Otherwise all but tabs and line breaks are escaped.
    pub raw: bool,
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
        let mut in_kubectl = loaded.kubectl_view(view)?;
        mask_as_kubectl(&mut in_kubectl);
        let masked = in_kubectl.clone().redacted();
        let output = self.render(&masked)?;
        if masked != in_kubectl && self.render(&in_kubectl).ok().as_ref() != Some(&output) {
            let fault =
                Fault::invalid("the template needs a value that is masked, as it may be a secret");
            return Err(fault.remedy(format!("add {} to get it", setting("raw"))).into());
        }
        Ok(output)
    }

    /// Whether `rendered`, which was made from `config`, has one of its secrets.
    #[doc(hidden)]
    pub fn reveals_secret(&self, config: &Kubeconfig, rendered: &str) -> bool {
        // A view masks certificates too, which anyone may read.
        let mut public = config.clone().redacted();
        let clusters = public.clusters.iter_mut().filter_map(|(name, it)| {
            let own = &config.clusters.get(name)?.certificate_authority_data;
            Some((&mut it.certificate_authority_data, own))
        });
        let users = public.users.iter_mut().filter_map(|(name, it)| {
            Some((
                &mut it.client_certificate_data,
                &config.users.get(name)?.client_certificate_data,
            ))
        });
        for (masked, own) in clusters.chain(users).filter(|(_, own)| !secrets::has_key(own)) {
            masked.clone_from(own);
        }
        self.render(&public).ok().is_none_or(|masked| masked != rendered)
            && config.shows_secret(&config.to_yaml())
    }

    fn write(
        &self,
        pieces: &[Piece],
        current: &Value,
        budget: &mut Budget,
        output: &mut String,
    ) -> Result<()> {
        let Options { require_keys, raw, .. } = self.options;
        for piece in pieces {
            budget.spend(1)?;
            match piece {
                Piece::Literal(value) => self.print(&[value], true, output)?,
                Piece::Path(path) => {
                    self.print(&select(path, &[current], require_keys, budget)?, raw, output)?;
                }
                Piece::Range(path, body) => {
                    for item in select(path, &[current], require_keys, budget)? {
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
        Value::String(text) if raw || !text.contains(is_unprintable) => text.clone(),
        Value::String(text) => {
            let escaped =
                |line: &str| Vec::from_iter(line.split('\t').map(text::printable)).join("\t");
            Vec::from_iter(text.split('\n').map(escaped)).join("\n")
        }
        _ => like_go(&json_as_yaml(value.to_string())),
    }
}

/// Go's JSON escapes the characters that HTML gives a meaning.
fn like_go(json: &str) -> String {
    json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026")
}
