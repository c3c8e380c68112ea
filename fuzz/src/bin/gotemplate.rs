//! A Go template is filled in or refused, in bounded time and memory. No fault quotes a secret, a
//! masked view shows none, and where one is printed from a raw view, the template says so.
//!
//! The input is a template.
#![no_main]

use std::sync::LazyLock;

use kubeconf_core::Kubeconfig;
use kubeconf_core::gotemplate::{Options, Template};
use kubeconf_core::model::Redact;
use kubeconf_fuzz::{SECRET, accepted};

const PLAIN: &str = include_str!("../../seeds/kubeconfig/plain.yaml");

/// A template can spell anything by itself, so the second shows what it prints for another secret.
static CONFIGS: LazyLock<[Kubeconfig; 2]> = LazyLock::new(|| {
    [SECRET, "hunter3"].map(|secret| Kubeconfig::parse(PLAIN.replace(SECRET, secret)).unwrap())
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [config, other] = &*CONFIGS;
    let options = Options::default().require_keys(input.len() % 2 == 1);
    let Some(template) = accepted(Template::parse(input, options)) else { return };
    let shown = accepted(template.render(&config.clone().redacted()));
    assert_eq!(shown, template.render(&other.clone().redacted()).ok());

    let raw = template.render(config);
    match (&raw, template.render(other)) {
        (Err(error), Err(other_error)) => {
            let mentions = |error: &kubeconf_core::Error| error.to_string().matches(SECRET).count();
            assert_eq!(mentions(error), mentions(&other_error), "{error}");
        }
        (Ok(raw), Ok(changed)) if *raw != changed && shown.as_ref() != Some(raw) => {
            assert!(template.reveals_secret(config, raw), "{raw}");
        }
        _ => {}
    }
});
