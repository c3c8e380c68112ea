//! kubectl's Go templates, as in `view -o go-template`.
//!
//! This module needs the `gotemplate` feature.
//!
//! ```
//! use kubeconf_core::Kubeconfig;
//! use kubeconf_core::gotemplate::{Options, Template};
//!
//! let config = Kubeconfig::parse("contexts: [{name: a, context: {namespace: web}}, {name: b}]")?;
//! let text = r#"{{range .contexts}}{{if eq .context.namespace "web"}}{{.name}}{{end}}{{end}}"#;
//! assert_eq!(Template::parse(text, Options::default())?.render(&config)?, "a");
//! # Ok::<(), kubeconf_core::Error>(())
//! ```

mod budget;
mod functions;
mod parse;
mod prepare;

use std::sync::Arc;

use gotmpl::{MissingKey, TemplateError, Value};
use serde_json::Value as Json;

use self::budget::{Budget, Output};
use super::picking;
use crate::loading::View;
use crate::model::builders;
use crate::text::{self, key_unless_secret, unwritable};
use crate::{Fault, FaultCode, Kubeconfig, Loaded, Result};

/// How a [`Template`] treats what it finds.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Fail for a key that is missing, as `--allow-missing-template-keys=false` does.
    pub require_keys: bool,
    /// Leave control characters in values as they are. Otherwise all but tabs and line breaks are escaped.
    pub raw: bool,
}

impl Options {
    builders! { options:
        /// Says whether to fail for a key that is missing.
        require_keys(require: bool) { options.require_keys = require }
        /// Says whether to leave control characters as they are.
        raw(raw: bool) { options.raw = raw }
    }
}

/// A template of Go's `text/template`, with kubectl's functions `base64decode` and `exists`.
pub struct Template {
    bodies: gotmpl::Template,
    options: Options,
    length: usize,
}

impl Template {
    /// Reads a template, which like any file may have a byte order mark.
    ///
    /// # Errors
    /// `Malformed`, with the place of the mistake, or `LimitExceeded` for a template over 1 MiB.
    pub fn parse(template: impl AsRef<[u8]>, options: Options) -> Result<Self> {
        let text = text::decode(template.as_ref())?;
        let missing = if options.require_keys { MissingKey::Error } else { MissingKey::Invalid };
        // The budget limits loops, with regard to the configuration's size.
        let bodies = parse::template(&text)?.missing_key(missing).max_range_iters(u64::MAX);
        Ok(Self { bodies, options, length: text.len() })
    }

    /// Fills in the template. It shows what `config` has, secrets included.
    ///
    /// # Errors
    /// `InvalidValue` if an action does not fit the configuration, as with an index past a list's end.
    /// `LimitExceeded` if the template loops, recurses or makes text without measure.
    pub fn render(&self, config: &Kubeconfig) -> Result<String> {
        let raw = self.options.raw;
        let root = to_value(&serde_json::to_value(config).map_err(unwritable)?, raw);
        let budget = Arc::new(Budget::new(self.length, &root));
        let template = functions::add_to(self.bodies.clone(), &budget, raw);
        let mut output = Output { text: String::new(), budget: &budget };
        match template.execute_template_fmt(&mut output, parse::MAIN, &root) {
            Ok(()) => Ok(output.text),
            Err(TemplateError::RecursionLimit) => Err(too_much().into()),
            Err(_) if budget.is_overdrawn() => Err(too_much().into()),
            Err(error) => Err(misfit(error).into()),
        }
    }

    /// Fills in the template from the masked form of `view`, which shows no secret.
    ///
    /// # Errors
    /// As for [`render`](Self::render) and [`Loaded::view`]. `InvalidValue` if the result depends on
    /// a value that is masked here and not by kubectl, since a script would take the placeholder for it.
    pub fn render_masked(&self, loaded: &Loaded, view: &View) -> Result<String> {
        picking::masked(loaded, view, |config| self.render(config))
    }

    /// Whether `rendered`, which was made from `config`, may have one of its secrets.
    pub fn reveals_secret(&self, config: &Kubeconfig, rendered: &str) -> bool {
        picking::reveals_secret(config, rendered, |config| self.render(config))
    }
}

fn to_value(json: &Json, raw: bool) -> Value {
    let text = |text: &str| Arc::<str>::from(picking::shown(text, raw));
    match json {
        Json::Null => Value::Nil,
        Json::Bool(flag) => Value::Bool(*flag),
        // kubectl reads the configuration back from JSON, which makes every number a float.
        Json::Number(number) => number.as_f64().map_or(Value::Nil, Value::Float),
        Json::String(string) => Value::String(text(string)),
        Json::Array(items) => Value::List(items.iter().map(|item| to_value(item, raw)).collect()),
        Json::Object(entries) => {
            let entries = entries.iter().map(|(key, value)| (text(key), to_value(value, raw)));
            Value::Map(Arc::new(entries.collect()))
        }
    }
}

fn too_much() -> Fault {
    Fault::new(
        FaultCode::LimitExceeded,
        "the template takes too many steps, or makes too much text",
    )
    .remedy("nest fewer ranges and templates")
}

/// The library's messages name types and numbers, but no text from the configuration.
fn misfit(error: TemplateError) -> Fault {
    let cause = match error {
        TemplateError::Exec(cause) => cause,
        TemplateError::MissingKey { key } => {
            format!("there is no key {:?}", key_unless_secret(&key))
        }
        TemplateError::UndefinedTemplate(name) => {
            format!("it defines no template {:?}", key_unless_secret(&name))
        }
        error => error.to_string(),
    };
    Fault::invalid(format!("the template cannot be filled in: {cause}"))
}
