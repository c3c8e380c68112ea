//! Any model survives being written and read.

use std::collections::BTreeMap;

use kubeconf_core::model::{
    AuthProvider, Cluster, Context, Exec, ExecVariable, Extension, Extensions, Redact, User,
};
use kubeconf_core::{Kubeconfig, text};
use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn string() -> BoxedStrategy<String> {
    let words =
        "y No ON null ~ true << = .inf .NaN --- ... 2024-01-01 1:30 0x1F 0b-1 1_0 1e3 $origin";
    let from = |letters: &str| {
        vec(proptest::sample::select(letters.chars().collect::<Vec<_>>()), 0..6)
            .prop_map(String::from_iter)
    };
    prop_oneof![
        vec(any::<char>(), 0..8).prop_map(String::from_iter),
        proptest::sample::select(words.split(' ').collect::<Vec<_>>()).prop_map(String::from),
        from("0189abexo_.+-:"),
        from("a -?:,[]{}#&*!|>'\"%@`\\/=\t\r\n\u{85}\u{a0}\u{2028}\u{feff}"),
    ]
    .boxed()
}

fn map<T: std::fmt::Debug>(
    values: impl Strategy<Value = T>,
) -> impl Strategy<Value = BTreeMap<String, T>> {
    btree_map(string(), values, 0..3)
}

fn extensions() -> BoxedStrategy<Extensions> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<i32>().prop_map(|whole| Value::from(f64::from(whole) + 0.25)),
        string().prop_map(Value::from),
    ];
    let value = scalar.prop_recursive(3, 8, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            map(inner).prop_map(Value::from_iter)
        ]
    });
    map(value.prop_map(Extension)).boxed()
}

fn strings<const N: usize>() -> impl Strategy<Value = [String; N]> {
    proptest::array::uniform(string())
}

prop_compose! {
    fn cluster()(
        [server, tls_server_name, certificate_authority, proxy_url] in strings(),
        [insecure_skip_tls_verify, disable_compression] in any::<[bool; 2]>(),
        data in vec(any::<u8>(), 0..7),
        extensions in extensions(),
    ) -> Cluster {
        let mut cluster = Cluster::new(server).tls_server_name(tls_server_name).proxy_url(proxy_url)
            .certificate_authority(certificate_authority).certificate_authority_data(data);
        cluster.insecure_skip_tls_verify = insecure_skip_tls_verify;
        (cluster.disable_compression, cluster.extensions) = (disable_compression, extensions);
        cluster
    }
}

prop_compose! {
    fn exec()(
        [command, api_version, install_hint, interactive_mode] in strings(),
        args in option::of(vec(string(), 0..3)),
        env in option::of(vec(strings().prop_map(|[name, value]| ExecVariable::new(name, value)), 0..3)),
        provide_cluster_info in any::<bool>(),
    ) -> Exec {
        let mut exec = Exec::new(command).api_version(api_version).install_hint(install_hint);
        exec.interactive_mode = (!interactive_mode.is_empty()).then(|| interactive_mode.into());
        (exec.args, exec.env, exec.provide_cluster_info) = (args, env, provide_cluster_info);
        exec
    }
}

prop_compose! {
    fn user()(
        [client_certificate, client_key, token, token_file, as_user, as_uid, username, password] in strings(),
        [certificate, key] in proptest::array::uniform(vec(any::<u8>(), 0..7)),
        as_groups in vec(string(), 0..3),
        as_user_extra in map(vec(string(), 0..3)),
        provider in option::of((string(), option::of(map(string().prop_map_into())))),
        exec in option::of(exec()),
        extensions in extensions(),
    ) -> User {
        let mut user = User::new().token(token).token_file(token_file).as_user(as_user)
            .certificate(client_certificate, client_key).certificate_data(certificate, key);
        (user.as_uid, user.as_groups, user.as_user_extra) = (as_uid, as_groups, as_user_extra);
        (user.username, user.password) = (username, password.into());
        (user.exec, user.extensions) = (exec, extensions);
        user.auth_provider = provider.map(|(name, config)| {
            let mut provider = AuthProvider::default();
            (provider.name, provider.config) = (name, config);
            provider
        });
        user
    }
}

prop_compose! {
    fn context()([cluster, user, namespace] in strings(), extensions in extensions()) -> Context {
        let mut context = Context::new(cluster, user).namespace(namespace);
        context.extensions = extensions;
        context
    }
}

prop_compose! {
    fn kubeconfig()(
        clusters in map(cluster()),
        users in map(user()),
        contexts in map(context()),
        current_context in string(),
        preferences in (any::<bool>(), extensions()),
        extensions in extensions(),
    ) -> Kubeconfig {
        let mut config = Kubeconfig::new().current_context(current_context);
        (config.clusters, config.users, config.contexts) = (clusters, users, contexts);
        (config.preferences.colors, config.preferences.extensions) = preferences;
        config.extensions = extensions;
        config
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_model_survives_yaml_json_and_serde(config in kubeconfig()) {
        let yaml = config.to_yaml();
        prop_assert!(Kubeconfig::parse(&yaml)? == config, "{yaml}");
        prop_assert!(Kubeconfig::parse(text::to_json(&config)?)? == config, "{yaml}");
        let json = serde_json::to_string(&config)?;
        prop_assert!(serde_json::from_str::<Kubeconfig>(&json)? == config, "{json}");
        prop_assert!(serde_json::from_value::<Kubeconfig>(serde_json::to_value(&config)?)? == config);
    }

    #[test]
    fn redacting_loses_no_entry(config in kubeconfig()) {
        let counts = |config: &Kubeconfig| [config.clusters.len(), config.users.len(), config.contexts.len()];
        let redacted = Kubeconfig::parse(config.clone().redacted().to_yaml())?;
        prop_assert_eq!(counts(&redacted), counts(&config));
    }

    #[test]
    fn damaged_text_is_read_or_refused_with_a_line(
        config in kubeconfig(),
        damage in vec((any::<proptest::sample::Index>(), string()), 1..4),
    ) {
        let mut yaml = config.to_yaml();
        for (place, stray) in damage {
            yaml.insert_str(yaml.floor_char_boundary(place.index(yaml.len())), &stray);
        }
        if let Err(error) = Kubeconfig::parse(&yaml) {
            prop_assert!(error.faults().iter().all(|fault| fault.location.line.is_some()), "{error}");
        }
    }
}

#[test]
fn serde_yaml_reads_and_writes_the_model() {
    let text = "
clusters: [{name: east, cluster: {server: 'https://east', certificate-authority-data: Y2E=}}]
users: [{name: ci, user: {token: t, exec: {command: login, args: null}}}]
contexts: null
current-context: east
";
    let config: Kubeconfig = serde_yaml::from_str(text).unwrap();
    assert_eq!(config, Kubeconfig::parse(text).unwrap());
    assert_eq!(config, Kubeconfig::parse(serde_yaml::to_string(&config).unwrap()).unwrap());
}

#[test]
fn unknown_fields_are_kept_at_every_level_and_never_shown_masked() {
    let zqxj = json!({"zqxj": [1, "zqxj", null]});
    let exec = json!({
        "command": "a", "args": null, "provideClusterInfo": false, "server": zqxj,
        "env": [{"name": "A", "value": "b", "valueFrom": zqxj}],
    });
    let provider = json!({"name": "oidc", "config": null, "x": zqxj});
    let written = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "", "x": zqxj,
        "preferences": {"x": zqxj},
        "clusters": [{"name": "a", "x": zqxj, "cluster": {"server": "s", "user": zqxj}}],
        "contexts": [{"name": "", "x": zqxj, "context": {"cluster": "", "user": ""}}],
        "users": [{"name": "a", "user": {"Token": zqxj, "exec": exec, "auth-provider": provider}}],
    });
    let config = Kubeconfig::parse(written.to_string()).unwrap();
    assert_eq!(serde_yaml::from_str::<Value>(&config.to_yaml()).unwrap(), written);
    assert_eq!(json!(Kubeconfig::new().merge(config.clone())), written);
    assert!(!format!("{config:?}{}", config.clone().redacted().to_yaml()).contains("zqxj"));
}
