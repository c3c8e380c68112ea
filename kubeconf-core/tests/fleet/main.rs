//! Inventories through the library's entry points. What needs the command or a peer is in tests/fleet.
#![cfg(all(feature = "fleet", feature = "host"))]

mod stored;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use kubeconf_core::Kubeconfig;
use kubeconf_core::bindings::written_kubeconfigs;
use kubeconf_core::fleet::{Inventory, Observed, Options};
use kubeconf_core::host::fleet::{Job, Stage};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn inventory(clusters: Value, users: Value) -> String {
    let inventory = json!({
        "version": 1, "output_dir": "out", "include_admin": true,
        "issuers": {"lab": {"local": {"create": true}}},
        "clusters": clusters,
        "services": {"main": {"shop": {"namespace": "storefront", "usernames": users}}},
    });
    inventory.to_string()
}

fn cluster(settings: Value) -> Value {
    let mut cluster = json!({"group": "main", "server": "https://api.test", "issuer": "lab"});
    cluster.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    cluster
}

#[test]
fn the_written_kubeconfigs_can_be_listed_without_the_inventory() {
    let base = tempfile::tempdir().unwrap();
    let east = cluster(json!({"aliases": ["live"], "components": {"proxy": {}}}));
    let text = inventory(json!({"east": east}), json!([{"name": "ci", "kubeconfig": "builds"}]));
    Job::from_text(text, &base).unwrap().apply(&Options::default(), &|_| {}).unwrap();
    let written = written_kubeconfigs(base.path().join("out")).unwrap();
    let rows = written
        .iter()
        .map(|config| [&config.stem, &config.cluster, &config.namespace, &config.file]);
    assert_eq!(
        Vec::from_iter(rows),
        [
            ["admin", "east", "", "admin-east.config"],
            ["admin", "live", "", "admin-live.config"],
            ["builds", "east", "storefront", "builds-east.config"],
            ["builds", "live", "storefront", "builds-live.config"],
        ]
    );
}

#[test]
fn progress_counts_every_certificate() {
    let base = tempfile::tempdir().unwrap();
    let users = (0..40).map(|number| json!({"name": format!("u{number}")})).collect();
    let job = Job::from_text(inventory(json!({"east": cluster(json!({}))}), users), &base).unwrap();
    let heard = Mutex::new(Vec::new());
    job.apply(&Options::default(), &|progress| heard.lock().unwrap().push(progress)).unwrap();
    let heard = heard.into_inner().unwrap();
    let signing = heard.iter().filter(|step| step.stage == Stage::Signing && step.total == 41);
    assert_eq!(BTreeSet::from_iter(signing.map(|step| step.done)), BTreeSet::from_iter(0..=41));
    assert!(heard.iter().any(|step| step.stage == Stage::Writing && step.done == step.total));
}

#[test]
fn a_plan_is_the_same_each_time_and_nothing_shows_a_token() {
    let text =
        inventory(json!({"east": cluster(json!({}))}), json!([{"name": "a", "token": "hunter2"}]));
    let inventory = Inventory::parse(text, "/").unwrap();
    let options = Options::default().diff(true);
    let plan =
        || inventory.plan(&Observed::empty("/out"), &options, jiff::Timestamp::UNIX_EPOCH).unwrap();
    assert_eq!(plan(), plan());
    assert!(!format!("{inventory:?} {:?}", plan()).contains("hunter2"));
}

/// Names that are likely to run into each other once they are joined, or to escape.
fn name() -> impl Strategy<Value = String> {
    prop::sample::select(vec![
        "a", "b", "a-b", "b-a", "a-a", "a-key", "no", "1", "admin", "a/..", "é",
    ])
    .prop_map(String::from)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn an_inventory_is_refused_whole_or_its_files_merge_with_nothing_shadowed(
        clusters in prop::collection::btree_map(name(), prop::option::of(name()), 1..3),
        users in prop::collection::vec((name(), prop::option::of(name())), 1..4),
    ) {
        let file_count = clusters.len() * (users.len() + 1);
        let clusters = clusters.into_iter().map(|(name, domain)| (name, cluster(json!({"domain": domain}))));
        let users = users.into_iter().map(|(name, stem)| json!({"name": name, "kubeconfig": stem}));
        let base = tempfile::tempdir().unwrap();
        let job = Job::from_text(inventory(clusters.collect(), users.collect()), &base).unwrap();
        if job.apply(&Options::default(), &|_| {}).is_err() {
            prop_assert_eq!(base.path().read_dir().unwrap().count(), 0);
            return Ok(());
        }
        let out = base.path().join("out");
        let (mut contexts, mut users) = (BTreeSet::new(), BTreeMap::new());
        for written in written_kubeconfigs(&out).unwrap() {
            let config = Kubeconfig::parse(std::fs::read(out.join(written.file)).unwrap()).unwrap();
            let name = &config.contexts[&config.current_context].user;
            let user = &config.users[name];
            prop_assert_eq!(&*users.entry(name.clone()).or_insert(user.clone()), user);
            contexts.insert(config.current_context);
        }
        prop_assert_eq!(contexts.len(), file_count);
        prop_assert!(job.plan(&Options::default()).unwrap().changes.is_empty());
    }
}
