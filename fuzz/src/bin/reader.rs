//! A kubeconfig that is accepted survives emit and re-read, and no view of it shows a secret.
#![no_main]

use std::sync::LazyLock;

use kubeconf_core::loading::{Snapshot, View};
use kubeconf_core::model::Redact;
use kubeconf_core::{Kubeconfig, LoadingRules, Overrides, lint, text};
use kubeconf_fuzz::{
    SECRET, accepted, assert_printable, assert_survives_emit, environment, files, holds_secret,
};

static ENVIRONMENT: LazyLock<Snapshot> = LazyLock::new(|| environment(&files()));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let environment = ENVIRONMENT.clone().file("/config", input);
    let rules = LoadingRules::File("/config".into());
    let report = lint::check(&rules, &environment, &lint::Options::default());
    let Some(loaded) = accepted(rules.load_in(environment)) else {
        return assert!(report.errors > 0, "lint passes a file that cannot be loaded");
    };
    let config = loaded.config();
    assert_survives_emit(config);

    let mut shown = vec![format!("{config:?}"), text::to_json(&report).unwrap()];
    shown.push(config.clone().redacted().to_yaml());
    shown.push(text::to_json(&loaded.contexts(&[]).unwrap()).unwrap());
    accepted(loaded.view(&View::default().flatten(true)));
    for context in config.contexts.keys().take(3).map(String::as_str).chain([""]) {
        let minify = View::default().minify(true).context(context);
        shown.extend(accepted(loaded.view(&minify)).as_ref().map(Kubeconfig::to_yaml));
        let outcome = loaded.resolve(&Overrides::new().context(context));
        shown.push(format!("{outcome:?}"));
        if let Some(target) = accepted(outcome) {
            assert!(["http://", "https://"].iter().any(|scheme| target.server.starts_with(scheme)));
            shown.push(target.explain(&target.settings().redacted()).to_string());
        }
    }
    let shown = shown.join("\n");
    assert_printable(&shown);
    assert!(!(holds_secret(input, config) && shown.contains(SECRET)), "{shown}");
});
