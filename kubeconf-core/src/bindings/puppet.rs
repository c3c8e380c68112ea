//! The calls of the Puppet module, which reaches the library through the command as JSON.
//!
//! Its Ruby parses no message. It only masks `Sensitive` values, which Puppet alone can tell apart.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::fleet::import::{HieraOptions, hiera};
use crate::fleet::{Options, Plan};
use crate::host::Host;
use crate::host::fleet::Job;
use crate::model::values::{Values, by_keys};
use crate::naming::Names;
use crate::{Error, Fault, FaultCode, Result, generate};

#[derive(Deserialize)]
#[serde(tag = "call", rename_all = "lowercase")]
enum Call {
    Names { role: String, domain: String },
    Render { options: Value },
    Import { hiera: Value },
    Plan(Run),
    Apply(Run),
}

#[derive(Deserialize)]
struct Run {
    inventory: Value,
    options: Value,
    /// The resource's own reference, and the `output_dir` and `name` of each other resource.
    label: String,
    others: BTreeMap<String, Value>,
}

/// A run that did only part of its work has both a result and an error.
#[derive(Default, Serialize)]
pub struct Answer {
    result: Value,
    warnings: Vec<String>,
    /// In the words that Python's and Salt's users get.
    pub error: Option<String>,
}

/// Carries out the call in `request`.
pub fn answer(request: &[u8]) -> Answer {
    // serde's own message could quote a secret.
    let call = serde_json::from_slice(request).and_then(|mut request| {
        restore_modes(&mut request);
        serde_json::from_value(request)
    });
    let call = call.map_err(|_| {
        Fault::new(FaultCode::Malformed, "the Puppet module's request is not understood")
            .remedy("install the module and the program of one release")
    });
    let answer = call.map_err(Error::from).and_then(Call::run);
    answer.unwrap_or_else(|error| Answer { error: Some(error.to_string()), ..Answer::default() })
}

/// Puppet has read an unquoted 0640 as the number 416, so each `mode` is spelled in octal again.
fn restore_modes(data: &mut Value) {
    match data {
        Value::Array(items) => items.iter_mut().for_each(restore_modes),
        Value::Object(entries) => {
            for (key, value) in entries {
                match (key.as_str(), value.as_u64()) {
                    // These are meant as written, since in octal they would be no usable mode.
                    ("mode", Some(400 | 404 | 440 | 444 | 460 | 464)) => {}
                    ("mode", Some(bits @ ..=0o777)) => *value = format!("{bits:04o}").into(),
                    // A plugin's variable may be called `mode`, but a service may be called `env`.
                    ("env", _) if value["mode"].is_number() => {}
                    _ => restore_modes(value),
                }
            }
        }
        _ => {}
    }
}

impl Call {
    fn run(self) -> Result<Answer> {
        let only = |result| Answer { result, ..Answer::default() };
        match self {
            Self::Names { role, domain } => {
                Ok(only(json!(Names::for_role(&role, &domain.parse()?)?)))
            }
            Self::Render { options } => render(&values(&options)?).map(|text| only(text.into())),
            Self::Import { hiera } => import(&hiera).map(only),
            Self::Plan(run) => run.answer(Job::plan),
            Self::Apply(run) => run.answer(|job, options| Ok(job.apply(options, &|_| {})?.into())),
        }
    }
}

impl Run {
    fn answer(self, run: impl Fn(&Job, &Options) -> Result<Plan>) -> Result<Answer> {
        let (inventory, options) = (values(&self.inventory)?, values(&self.options)?.decode()?);
        let job = Job::from_text(inventory.text(), "/").map_err(|error| inventory.locate(error))?;
        // What is wrong with another inventory is for its own resource to report.
        let others = Vec::from_iter(self.others.iter().filter_map(|(label, other)| {
            Some((label.as_str(), Job::from_text(other.to_string(), "/").ok()?))
        }));
        job.check_rivals(&self.label, others.iter().map(|(label, job)| (*label, job)))?;
        let mut plan = run(&job, &options).map_err(|error| inventory.locate(error))?;
        let error = Error::check(std::mem::take(&mut plan.failures)).err();
        Ok(Answer {
            warnings: std::mem::take(&mut plan.warnings),
            error: error.map(|error| inventory.locate(error).to_string()),
            result: json!(plan),
        })
    }
}

/// The inventory for Hiera data. Its warnings come again with its plan.
fn import(data: &Value) -> Result<Value> {
    let imported = hiera(&[("Hiera", data.to_string())], &HieraOptions::default());
    imported.map(|imported| imported.inventory).map_err(|error| {
        let mut faults = Vec::from_iter(error);
        faults.iter_mut().for_each(|fault| fault.location.file = None);
        by_keys(faults)
    })
}

fn values(data: &Value) -> Result<Values> {
    Values::from_json(&data.to_string())
}

/// Puppet calls a function on every compilation, even with `--noop`, so it may have no effect.
fn render(data: &Values) -> Result<String> {
    let options = generate::Options::parse(data.text()).map_err(|error| data.locate(error))?;
    let effects = [
        ("into", options.into.is_some()),
        ("ca_key", matches!(options.credential, crate::generate::Credential::Issued(_))),
    ];
    if let Some((key, _)) = effects.into_iter().find(|(_, is_set)| *is_set) {
        let cause =
            format!("kubeconf::render writes no file and makes no key, so it takes no `{key}`");
        return Err(Fault::invalid(cause).under([key]).remedy("use kubeconf_inventory").into());
    }
    Ok(options.render_in(&Host)?.to_yaml())
}
