//! The rules of a Terraform provider's `kubernetes` block.

use kubeconf_core::loading::{ProviderBlock, Snapshot};
use kubeconf_core::{Overrides, Result, Target};
use serde_json::{Value, json};

use crate::{config, explanation, settings};

fn resolve(block: &str, variables: &[(&str, &str)]) -> Result<Target> {
    let own = "proxy-url: 'http://file', tls-server-name: inner, certificate-authority-data: Y2E=";
    let other = config("", "token: two").replace("https://file", "https://two");
    let mut environment = Snapshot::default()
        .variable("HOME", "/home")
        .variable("KUBECONFIG", "/two")
        .variable("KUBERNETES_MASTER", "https://master")
        .file("/home/.kube/config", &other)
        .file("/home/one", config(own, "token: one"))
        .file("/two", &other)
        .file(
            "/three",
            other.replace(": x", ": x3").replace(": c,", ": c3,").replace(": u,", ": u3,"),
        );
    for (name, value) in variables {
        environment = environment.variable(*name, *value);
    }
    ProviderBlock::parse_file("/block", block)?.resolve_in(environment, &Overrides::new())
}

fn get(key: &str, block: &str, variables: &[(&str, &str)]) -> Value {
    settings(&resolve(block, variables).unwrap())[key].take()
}

fn message(block: &str, variables: &[(&str, &str)]) -> String {
    resolve(block, variables).unwrap_err().to_string()
}

#[test]
fn each_field_beats_its_variable_unless_it_is_empty() {
    let files = "config_paths: [/two, /three]";
    let host = "host: 'https://h'";
    let pem = "host: h, client_certificate: c";
    for (beside, field, variable, value, key, expected) in [
        ("", "host", "KUBE_HOST", "https://a", "server", json!("https://a")),
        (host, "insecure", "KUBE_INSECURE", "true", "insecure-skip-tls-verify", json!(true)),
        (host, "tls_server_name", "KUBE_TLS_SERVER_NAME", "a", "tls-server-name", json!("a")),
        (host, "proxy_url", "KUBE_PROXY_URL", "http://a", "proxy-url", json!("http://a")),
        (host, "username", "KUBE_USER", "a", "username", json!("a")),
        (
            "host: 'https://h', username: u",
            "password",
            "KUBE_PASSWORD",
            "a",
            "password",
            json!("a"),
        ),
        (host, "token", "KUBE_TOKEN", "a", "token", json!("a")),
        (
            "host: h, client_key: k",
            "client_certificate",
            "KUBE_CLIENT_CERT_DATA",
            "a",
            "client-certificate-data",
            json!("YQ=="),
        ),
        (pem, "client_key", "KUBE_CLIENT_KEY_DATA", "a", "client-key-data", json!("YQ==")),
        (
            host,
            "cluster_ca_certificate",
            "KUBE_CLUSTER_CA_CERT_DATA",
            "a",
            "certificate-authority-data",
            json!("YQ=="),
        ),
        ("", "config_path", "KUBE_CONFIG_PATH", "~/one", "token", json!("one")),
        (files, "config_context", "KUBE_CTX", "x3", "context", json!("x3")),
        (files, "config_context_auth_info", "KUBE_CTX_AUTH_INFO", "u3", "user", json!("u3")),
        (files, "config_context_cluster", "KUBE_CTX_CLUSTER", "c3", "cluster", json!("c3")),
    ] {
        let block = |value| format!("{{{field}: {value}, {beside}}}");
        assert_eq!(get(key, &block(format!("'{value}'")), &[(variable, "false")]), expected);
        for unset in ["''", "null"] {
            assert_eq!(get(key, &block(unset.into()), &[(variable, value)]), expected, "{field}");
        }
    }
}

#[test]
fn files_come_from_the_block_and_its_own_variables_alone() {
    let listed = ("KUBE_CONFIG_PATHS", "/gone:~/one:/two");
    assert_eq!(get("token", "", &[listed]), "one");
    assert_eq!(get("token", "config_paths: [/two, ~/one]", &[listed]), "two");
    assert_eq!(get("token", "config_paths: [/two]", &[("KUBE_CONFIG_PATH", "~/one")]), "one");
    assert!(message("", &[]).contains("the provider block selects no cluster"));
    assert!(message("config_paths: [/gone]", &[]).contains("cannot read /gone"));
    assert!(message("{config_path: a, config_paths: [b]}", &[]).contains("both set"));
    assert!(message("config_path: ~other/a", &[]).contains("cannot expand"));
    assert_eq!(get("context", "{host: 'https://h', config_context: gone}", &[]), Value::Null);
}

#[test]
fn a_bare_host_is_https_only_beside_tls_settings_and_never_loses_credentials() {
    for tls in
        ["insecure: true", "cluster_ca_certificate: a", "client_certificate: a, client_key: b"]
    {
        assert_eq!(get("server", &format!("{{host: 'h:1', {tls}}}"), &[]), "https://h:1");
    }
    assert_eq!(get("server", "host: h:1", &[]), "http://h:1");
    let plugin = "exec: {command: a, api_version: client.authentication.k8s.io/v1}";
    for credential in ["token: t", "username: u", "config_path: /two", plugin] {
        let message = message(&format!("host: h:1\n{credential}"), &[]);
        assert!(message.starts_with("/block:1:") && message.contains("put https://"), "{message}");
    }
}

#[test]
fn fields_go_on_top_of_the_file_but_the_proxy_goes_below() {
    let block = "{config_path: ~/one, host: 'https://h', insecure: true, proxy_url: 'http://p'}";
    assert_eq!(
        settings(&resolve(block, &[]).unwrap()),
        json!({
            "context": "x", "cluster": "c", "user": "u", "namespace": "default", "token": "one",
            "server": "https://h", "insecure-skip-tls-verify": true, "proxy-url": "http://file",
        })
    );
}

#[test]
fn exec_is_a_block_or_a_list_of_one() {
    let exec =
        "{api_version: client.authentication.k8s.io/v1, command: a, args: [010], env: {B: no}}";
    for written in [exec.into(), format!("[{exec}]")] {
        let block = format!("host: https://h\nexec: {written}");
        assert_eq!(
            get("exec", &block, &[]),
            json!({
                "apiVersion": "client.authentication.k8s.io/v1", "command": "a", "args": ["010"],
                "env": [{"name": "B", "value": "no"}], "interactiveMode": "IfAvailable",
                "provideClusterInfo": false,
            })
        );
        let parsed = ProviderBlock::parse(block).unwrap();
        let json = serde_json::to_string(&parsed).unwrap();
        assert_eq!(serde_json::from_str::<ProviderBlock>(&json).unwrap(), parsed);
    }
    assert!(message(&format!("exec: [{exec}, {exec}]"), &[]).contains("one block"));
    assert!(message("exec: {comand: a}", &[]).contains(r#"did you mean "command"?"#));
    assert!(message("{host: 'https://h', exec: {command: a}}", &[]).contains("no apiVersion"));
}

#[test]
fn mistakes_are_named() {
    assert!(message("hosts: a", &[]).contains(r#"did you mean "host"?"#));
    assert!(message("host: a", &[("KUBE_INSECURE", "maybe")]).contains("KUBE_INSECURE"));
}

#[test]
fn an_empty_block_falls_back_to_the_pod_but_not_to_its_namespace() {
    let pod = Snapshot::default()
        .variable("KUBERNETES_SERVICE_HOST", "pod")
        .variable("KUBERNETES_SERVICE_PORT", "1")
        .variable("POD_NAMESPACE", "pod")
        .file("/var/run/secrets/kubernetes.io/serviceaccount/token", "t");
    let target = ProviderBlock::default().resolve_in(pod, &Overrides::new()).unwrap();
    assert_eq!((&*target.server, &*target.namespace), ("https://pod:1", "default"));
}

#[test]
fn an_explanation_names_fields_and_variables() {
    let target = resolve("host: https://h", &[("KUBE_TOKEN", "t")]).unwrap();
    assert_eq!(
        explanation(&target),
        "server: https://h\n  from /block:1 (host)\nnamespace: default\n  from the default\n\
         token: REDACTED\n  from $KUBE_TOKEN\n"
    );
}
