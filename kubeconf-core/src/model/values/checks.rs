//! What a template or another language leaves where a credential was meant.

use serde::Serialize;
use serde_json::Value;

use crate::text::yaml::item_key;
use crate::text::{check_path, is_unprintable, key_unless_secret};
use crate::{Error, Fault, FaultCode, Key, Result, Secret};

const SALT: (&str, &str) =
    ("a masked pillar value", "read it with `unmask=True`, or name its pillar key");
const PUPPET: (&str, &str) =
    ("Puppet's mask for a Sensitive value", "pass the value itself, and not inside a string");
/// The second is the base64 of Salt's mask, as embedded data has it.
const MASKS: [(&str, (&str, &str)); 3] =
    [("**********", SALT), ("KioqKioqKioqKg==", SALT), ("Sensitive [value redacted]", PUPPET)];

/// Looks for the masks that Salt and Puppet show in place of a secret.
///
/// # Errors
/// If `data` holds one.
pub fn check_unmasked(data: &impl Serialize) -> Result<()> {
    let data = serde_json::to_value(data).unwrap_or_default();
    check_each(&data, |keys, value| mask_fault(|| dotted(keys), value.as_str()?))
}

/// Also fails for a secret that is not text: `007123` has lost its zeros by then.
pub(super) fn check_data(data: &Value) -> Result<()> {
    check_each(data, |keys, value| {
        let key = || match keys.last() {
            Some(Key::Name(key)) => key.to_ascii_lowercase(),
            _ => String::new(),
        };
        let mut secrets = ["token", "password", "secret"].into_iter();
        let is_mangled = match value {
            Value::String(text) => return mask_fault(|| dotted(keys), text),
            Value::Number(_) => secrets.any(|secret| key().ends_with(secret)),
            Value::Bool(_) => secrets.any(|secret| key() == secret),
            _ => false,
        };
        is_mangled.then(|| {
            Fault::invalid(format!("{} is not text", dotted(keys))).remedy("put it in quotes")
        })
    })
}

fn check_each(data: &Value, check: impl Fn(&[Key], &Value) -> Option<Fault>) -> Result<()> {
    let mut faults = Vec::new();
    walk(data, &mut Vec::new(), &mut |keys, value| {
        faults.extend(check(keys, value).map(|fault| fault.under(keys.iter().cloned())));
    });
    Error::check(faults)
}

/// Visits each value with the keys that lead to it.
fn walk(value: &Value, keys: &mut Vec<Key>, visit: &mut impl FnMut(&[Key], &Value)) {
    visit(keys, value);
    for (key, child) in value.as_object().into_iter().flatten() {
        keys.push(key_unless_secret(key).into());
        walk(child, keys, visit);
        keys.pop();
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        keys.push(item_key(keys, index, item["name"].as_str()));
        walk(item, keys, visit);
        keys.pop();
    }
}

/// The fault of `subject`, if its `text` has a mask in it.
pub(crate) fn mask_fault<T: std::fmt::Display>(
    subject: impl Fn() -> T,
    text: &str,
) -> Option<Fault> {
    let (_, (what, remedy)) = MASKS.into_iter().find(|(mask, _)| text.contains(mask))?;
    Some(Fault::invalid(format!("{} is {what}", subject())).remedy(remedy))
}

/// Without the line break that ends a file, or a YAML block after `|`.
pub(crate) fn without_line_end(secret: &Secret) -> Secret {
    secret.expose().trim_end_matches(['\r', '\n']).into()
}

/// False for nothing at all, and for a file's contents pasted where its path belongs.
pub(crate) fn is_path(text: &str) -> bool {
    !text.is_empty() && !text.contains(is_unprintable) && check_path(text.as_ref()).is_ok()
}

/// The fault of the setting `key`, if it is set to something other than a path.
pub(crate) fn not_a_path(key: &str, text: &str) -> Option<Fault> {
    (!text.is_empty() && !is_path(text)).then(|| {
        let message =
            format!("{key} is not a path: a file's contents were given where a path belongs");
        Fault::new(FaultCode::ContentsAsPath, message).remedy("save them in a file, and name that")
    })
}

/// Keys as Salt and Hiera write them, such as `clusters.east.server`.
pub(super) fn dotted(keys: &[Key]) -> String {
    let text = |key: &Key| match key {
        Key::Name(name) => name.clone(),
        Key::Index(index) => index.to_string(),
    };
    keys.iter().map(text).collect::<Vec<_>>().join(".")
}
