//! kubectl's two functions, and those that keep Go's own within the budget.

use std::fmt::Write;
use std::sync::Arc;

use gotmpl::{Result, Template, TemplateError, Value};

use super::budget::{BYTES_PER_STEP, Budget, Output};
use crate::formats::picking;
use crate::text::{REDACTED, base64};

/// No template can call these three itself, since their names have a space.
pub(super) const SPEND_STEPS: &str = "spend steps";
pub(super) const SPEND_ON_COMPARING: &str = "spend on comparing";
pub(super) const SPEND_ON_COPY: &str = "spend on copy";

pub(super) const COMPARISONS: [&str; 6] = ["eq", "ne", "lt", "le", "gt", "ge"];
const FORMATTERS: [&str; 6] = ["print", "printf", "println", "html", "js", "urlquery"];
const OTHERS: [&str; 9] =
    ["and", "or", "not", "len", "index", "slice", "call", "base64decode", "exists"];

/// The library pads a value to no more than this width.
const WIDEST: usize = 1 << 16;
/// An escape such as `\u003c` makes this many bytes of one.
const ESCAPE_GROWTH: usize = 6;
/// A formatter's call takes about as long as this many steps.
const FORMATTING_STEPS: usize = 16;

pub(super) fn is_defined(name: &str) -> bool {
    COMPARISONS.contains(&name) || FORMATTERS.contains(&name) || OTHERS.contains(&name)
}

pub(super) fn add_to(mut template: Template, budget: &Arc<Budget>, raw: bool) -> Template {
    for name in FORMATTERS {
        let budget = budget.clone();
        template = template.func(name, move |arguments| format(name, arguments, &budget));
    }
    for name in [SPEND_STEPS, SPEND_ON_COMPARING, SPEND_ON_COPY] {
        let budget = budget.clone();
        template = template.func(name, move |arguments| {
            let value = arguments.first().cloned().unwrap_or(Value::Nil);
            spend(name, &value, &budget).map(|()| value)
        });
    }
    let budget = budget.clone();
    template
        .func("base64decode", move |arguments| base64decode(arguments, raw, &budget))
        .func("exists", exists)
        .func("index", index)
}

fn spend(name: &str, value: &Value, budget: &Budget) -> Result<()> {
    match (name, value) {
        (SPEND_STEPS, Value::Int(steps)) => budget.spend_steps(*steps as usize),
        (SPEND_ON_COMPARING, Value::String(text)) => {
            budget.spend_steps(text.len() / BYTES_PER_STEP)
        }
        (SPEND_ON_COPY, Value::String(text)) => budget.spend_bytes(text.len()),
        (SPEND_ON_COPY, Value::List(items)) => budget.spend_bytes(size_of_val(&**items)),
        _ => Ok(()),
    }
}

/// Calls the library's own function `name`, unless the text that it makes could be too long.
fn format(name: &str, arguments: &[Value], budget: &Budget) -> Result<Value> {
    budget.spend_steps(FORMATTING_STEPS * (arguments.len() + 1))?;
    let mut printed = Output { text: String::new(), budget };
    for argument in arguments {
        write!(printed, "{argument}")?;
    }
    let mut longest = printed.text.len().saturating_mul(ESCAPE_GROWTH);
    if name == "printf" {
        // The library's own error would quote the value.
        let pattern = arguments.first().and_then(Value::as_str);
        let pattern = pattern.ok_or_else(|| mistake("printf needs text as its format"))?;
        // Each verb can name the longest argument, and a width and a precision.
        let verbs = pattern.matches('%').count();
        longest = longest.saturating_add(2 * WIDEST).saturating_mul(verbs + 1);
    }
    budget.check_bytes(longest)?;

    // The library offers its functions only to templates.
    let operands = String::from_iter((0..arguments.len()).map(|n| format!(" (index . {n})")));
    let call = format!("{{{{{name}{operands}}}}}");
    let operand = |argument: &Value| match argument {
        // Go's %s takes these too.
        Value::List(_) | Value::Map(_) if name == "printf" => argument.to_string().into(),
        _ => argument.clone(),
    };
    let text = gotmpl::execute(&call, &Value::List(arguments.iter().map(operand).collect()))?;
    budget.spend_bytes(text.len())?;
    Ok(text.into())
}

fn base64decode(arguments: &[Value], raw: bool, budget: &Budget) -> Result<Value> {
    let [Value::String(encoded)] = arguments else {
        return Err(mistake("base64decode takes one text, and may have been given a missing key"));
    };
    if [REDACTED, "DATA+OMITTED"].contains(&&**encoded) {
        return Err(mistake("base64decode was given a masked value, which only --raw shows"));
    }
    budget.spend_bytes(encoded.len())?;
    let bytes = base64::decode(encoded)
        .map_err(|(flaw, _)| mistake(&format!("what base64decode was given {flaw}")))?;
    let text = String::from_utf8(bytes)
        .map_err(|_| mistake("base64decode gives bytes that are not text, so use `base64 -d`"))?;
    Ok(Value::String(picking::shown(&text, raw).into()))
}

/// Whether the keys and indexes lead to a value that is not null.
fn exists(arguments: &[Value]) -> Result<Value> {
    match arguments {
        [] => Err(mistake("exists needs a value, and the keys to look for in it")),
        [_] => Ok(Value::Bool(true)),
        _ => Ok(Value::Bool(!matches!(index(arguments), Err(_) | Ok(Value::Nil)))),
    }
}

/// Unlike the library's, Go's `index` also takes a value with no keys after it.
fn index(arguments: &[Value]) -> Result<Value> {
    let (mut value, keys) = match arguments {
        [] | [Value::Nil, ..] => return Err(mistake("index was given nothing to look in")),
        [value, keys @ ..] => (value.clone(), keys),
    };
    for key in keys {
        value = value.index(key)?;
    }
    Ok(value)
}

fn mistake(message: &str) -> TemplateError {
    TemplateError::Exec(message.into())
}
