//! A template is filled in or refused, in bounded time. On a masked view it shows no secret, and
//! where it prints one from a raw view, it says so.
//!
//! The input is a template and, after a line of `@@`, perhaps a kubeconfig.
#![no_main]

use kubeconf_core::Kubeconfig;
use kubeconf_core::jsonpath::{Options, Template};
use kubeconf_core::model::Redact;
use kubeconf_fuzz::{SECRET, accepted, assert_printable, holds_secret, parts};
use serde_json::{Deserializer, Value};

const PLAIN: &[u8] = include_bytes!("../../seeds/kubeconfig/plain.yaml");

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let parts = parts(input);
    let (text, file) = (parts[0], parts.get(1).copied().unwrap_or(PLAIN));
    let Some(config) = accepted(Kubeconfig::parse(file)) else { return };
    let masked = config.clone().redacted();
    // A template can spell anything by itself, so this is what it prints where the secret differs.
    let other = Kubeconfig::parse(String::from_utf8_lossy(file).replace(SECRET, "hunter3"));
    let other = other.ok().filter(|_| holds_secret(file, &config) && file.is_ascii());

    for (as_json, require_keys) in [(false, false), (false, true), (true, false)] {
        let options = Options::default().as_json(as_json).require_keys(require_keys);
        let Some(template) = accepted(Template::parse(text, options)) else { return };
        let shown = accepted(template.render(&masked));
        if let Some(shown) = shown.as_ref().filter(|_| as_json) {
            assert_printable(shown);
            for list in Deserializer::from_str(shown).into_iter::<Value>() {
                assert!(list.unwrap().is_array(), "{shown}");
            }
        }
        let Some(other) = &other else { continue };
        assert_eq!(shown, template.render(&other.clone().redacted()).ok());
        if let (Some(raw), Ok(changed)) =
            (accepted(template.render(&config)), template.render(other))
            && raw.matches(SECRET).count() > changed.matches(SECRET).count()
            && shown.as_ref() != Some(&raw)
        {
            assert!(template.reveals_secret(&config, &raw), "{raw}");
        }
    }
});
