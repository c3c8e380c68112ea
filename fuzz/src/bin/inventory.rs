//! Inventories and the other files of settings: each reader is given the input, and what one
//! accepts can be used.
#![no_main]

use std::collections::HashSet;
use std::path::Component;
use std::sync::LazyLock;

use kubeconf_core::bindings::terraform;
use kubeconf_core::edit::Document;
use kubeconf_core::fleet::import::{self, HieraOptions, PILLAR_SSL_DIR};
use kubeconf_core::fleet::{self, Inventory, Observed};
use kubeconf_core::loading::{ProviderBlock, Snapshot};
use kubeconf_core::model::Redact;
use kubeconf_core::openshift::ConnectionOverrides;
use kubeconf_core::{LoadingRules, Overrides, generate};
use kubeconf_fuzz::{
    NOW, accepted, assert_printable, assert_survives_emit, environment, files, parts,
};

static FILES: LazyLock<Vec<(&str, String)>> = LazyLock::new(files);
static ENVIRONMENT: LazyLock<Snapshot> = LazyLock::new(|| environment(&FILES));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let hierarchy = Vec::from_iter(parts(input).into_iter().map(|part| ("hiera.yaml", part)));
    let imports = [
        import::hiera(&hierarchy, &HieraOptions::default()),
        import::pillar(input, PILLAR_SSL_DIR),
    ];
    for imported in imports.into_iter().filter_map(accepted) {
        plan(&Inventory::parse(imported.to_yaml(), "/").unwrap());
    }
    accepted(Inventory::parse(input, "/")).inspect(plan);
    accepted(ProviderBlock::parse(input)).inspect(resolve);
    accepted(terraform::parse_query(input)).inspect(resolve);
    accepted(generate::Options::parse(input)).inspect(generate);
    accepted(ConnectionOverrides::parse(input)).map(|overrides| overrides.rate_limit());
});

/// A plan is the same each time, and writes each file once, inside the output folder.
fn plan(inventory: &Inventory) {
    let empty = Observed::empty("/out");
    let observed = FILES.iter().fold(empty, |all, (path, text)| all.with_input(path, &**text));
    let options = fleet::Options::default().no_owner(true).diff(true);
    let Some(plan) = accepted(inventory.plan(&observed, &options, NOW)) else { return };
    assert_eq!(plan, inventory.plan(&observed, &options, NOW).unwrap());
    let mut seen = HashSet::new();
    for change in &plan.changes {
        let inside = change.path.strip_prefix("/out").unwrap();
        assert!(inside.components().all(|part| matches!(part, Component::Normal(_))), "{change:?}");
        assert!(seen.insert(inside), "{change:?}");
        assert_printable(inside.to_str().unwrap());
        assert_printable(change.diff.as_deref().unwrap_or_default());
    }
    fleet::to_prometheus(&inventory.status(&observed, &*ENVIRONMENT));
}

fn resolve(block: &ProviderBlock) {
    if let Some(target) = accepted(block.resolve_in(ENVIRONMENT.clone(), &Overrides::new())) {
        assert_printable(&target.explain(&target.settings().redacted()).to_string());
        accepted(terraform::Answer::new(&target.settings(), &*ENVIRONMENT));
    }
}

/// What is generated can be read, resolved and added to a file.
fn generate(options: &generate::Options) {
    let Some(config) = accepted(options.render_in(&*ENVIRONMENT)) else { return };
    assert_survives_emit(&config);
    let loaded =
        LoadingRules::text(config.to_yaml()).trusted(true).load_in(ENVIRONMENT.clone()).unwrap();
    loaded.resolve(&Overrides::new()).unwrap();
    let mut document = Document::parse("").unwrap();
    options.apply_in(&mut document, &*ENVIRONMENT).unwrap();
    document.to_bytes().unwrap();
}
