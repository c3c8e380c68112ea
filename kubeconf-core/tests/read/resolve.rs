//! What kubectl's flags cannot show: defaults, the pod, messages and explanations.

use kubeconf_core::loading::{Snapshot, View};
use kubeconf_core::{FaultCode, LoadingRules, Overrides, Result, Target};
use serde_json::json;

use crate::{ACCOUNT, config, explanation, fault, in_pod, settings};

fn resolve(environment: Snapshot, overrides: Overrides) -> Result<Target> {
    LoadingRules::Default.load_in(environment)?.resolve(&overrides)
}

fn with_file(text: impl AsRef<[u8]>) -> Snapshot {
    Snapshot::default().variable("KUBECONFIG", "/config").file("/config", text)
}

#[test]
fn overrides_apply_on_top_of_the_pod() {
    let overrides =
        Overrides::new().as_user("me").request_timeout(std::time::Duration::from_secs(5));
    assert_eq!(
        settings(&resolve(in_pod(Snapshot::default()), overrides).unwrap()),
        json!({
            "server": "https://[fd00::1]:443",
            "namespace": "of-pod",
            "certificate-authority": format!("{ACCOUNT}/ca.crt"),
            "token": "of-pod",
            "tokenFile": format!("{ACCOUNT}/token"),
            "as": "me",
            "request-timeout": "5s",
        })
    );
}

#[test]
fn a_pod_needs_both_variables() {
    for variable in ["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"] {
        let environment = in_pod(Snapshot::default()).variable(variable, "");
        assert_eq!(
            resolve(environment, Overrides::new()).unwrap_err().code(),
            FaultCode::NoConfiguration
        );
    }
}

#[test]
fn a_faulty_file_never_falls_back_to_the_pod() {
    let dangling = config("", "").replace("cluster: c,", "cluster: gone,");
    for text in ["users: [", "current-context: gone", &dangling] {
        assert!(resolve(in_pod(with_file(text)), Overrides::new()).is_err(), "{text}");
    }
}

#[test]
fn a_dangling_reference_names_its_line_and_the_nearest_entry() {
    let text =
        config("", "").replace("user: u,", "user: admin-east,").replace("name: u", "name: east");
    let error = resolve(with_file(text), Overrides::new().token("flag")).unwrap_err();
    assert_eq!(
        error.to_string(),
        r#"/config:2: there is no user named "admin-east" (looked in /config); did you mean "east"?"#
    );
}

#[test]
fn every_fault_is_reported_at_once() {
    let text = config(
        "proxy-url: 'socks5h://proxy', certificate-authority: gone",
        "token: t, username: me, as-uid: '1', exec: {env: [{}]}",
    );
    let error = resolve(with_file(text), Overrides::new()).unwrap_err();
    let lines: Vec<_> = error.faults().iter().filter_map(|fault| fault.location.line).collect();
    assert_eq!(lines, [3, 3, 4, 4, 4, 4, 4, 4], "{error}");
}

#[test]
fn defaults_lie_below_the_file_and_maps_merge_by_key() {
    let text = config(
        "proxy-url: 'http://file'",
        "as: me, as-groups: [a], as-user-extra: {j: [a], k: [a]}",
    );
    let mut overrides = Overrides::new().as_groups(["b"]).as_user_extra("k", "b");
    overrides.cluster_defaults.proxy_url = "http://default".into();
    overrides.cluster_defaults.tls_server_name = "default".into();
    let settings = settings(&resolve(with_file(text), overrides).unwrap());
    assert_eq!(settings["proxy-url"], "http://file");
    assert_eq!(settings["tls-server-name"], "default");
    assert_eq!(settings["as-groups"], json!(["b"]));
    assert_eq!(settings["as-user-extra"], json!({"j": ["a"], "k": ["b"]}));
}

#[test]
fn a_token_file_may_be_saved_in_any_usual_way() {
    let utf16: Vec<u8> = "\u{feff}abc\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let with_token = |contents: &[u8]| {
        resolve(
            with_file(config("", "tokenFile: token")).file("/token", contents),
            Overrides::new(),
        )
    };
    for contents in [&b"abc"[..], b" abc\r\n\n", b"\xef\xbb\xbfabc", &utf16] {
        assert_eq!(with_token(contents).unwrap().token().unwrap().expose(), "abc");
    }
    for contents in [&b"\n"[..], b"abc\ndef", b"\xff"] {
        assert_eq!(with_token(contents).unwrap_err().code(), FaultCode::UnusableCredential);
    }
}

#[test]
fn an_oidc_token_is_used_until_it_expires() {
    let at = |second, claims: &str| {
        let user = format!(
            "auth-provider: {{name: oidc, config: {{idp-issuer-url: a, client-id: b, id-token: e30.{claims}.c2ln}}}}"
        );
        let now = jiff::Timestamp::from_second(second).unwrap();
        resolve(with_file(config("", &user)).at(now), Overrides::new())
    };
    // {"exp":1000} and {"exp":253402300799}
    assert_eq!(
        at(999, "eyJleHAiOjEwMDB9").unwrap().token().unwrap().expose(),
        "e30.eyJleHAiOjEwMDB9.c2ln"
    );
    assert!(at(1000, "eyJleHAiOjI1MzQwMjMwMDc5OX0").is_ok());
    let error = at(1000, "eyJleHAiOjEwMDB9").unwrap_err();
    assert_eq!(fault(&error), (FaultCode::Expired, json!(["users", "u", "user", "auth-provider"])));
    assert!(error.to_string().contains("expired on 1970-01-01T00:16:40Z"));
}

#[test]
fn an_explanation_says_what_was_shadowed_and_dropped() {
    let user =
        "tokenFile: token, exec: {command: a, apiVersion: client.authentication.k8s.io/v1beta1}";
    let environment = in_pod(with_file(config("tls-server-name: inner", user)))
        .variable("KUBECONFIG", "/config:/later")
        .variable("POD_NAMESPACE", "pod")
        .file("/later", "users: [{name: u}]");
    let target = resolve(environment, Overrides::new().server("https://flag").token("t")).unwrap();
    assert_eq!(
        explanation(&target),
        "\
context: x
  from /config:1
cluster: c
  from /config:2
user: u
  from /config:2
  shadows /later:1
server: https://flag
  from `server`
  shadows /config:3
  drops tls-server-name from /config:3: it named another server
namespace: web
  from /config:2
  shadows $POD_NAMESPACE
token: REDACTED
  from `token`
  drops tokenFile from /config:4: an override replaces all credentials
  drops exec from /config:4: an override replaces all credentials
"
    );
}

#[test]
fn a_pod_does_not_stand_in_for_a_user_that_was_named() {
    let file = in_pod(with_file("users: [{name: low, user: {token: t}}]"));
    assert_eq!(
        resolve(file, Overrides::new().user("low")).unwrap_err().code(),
        FaultCode::NoConfiguration
    );
}

#[test]
fn what_is_missing_or_wrong_is_told_by_code_and_keys() {
    use FaultCode::*;
    let sound = config("", "");
    let of_user = |key: &[&str]| json!([&["users", "u", "user"], key].concat());
    for (text, code, keys) in [
        (String::new(), NoConfiguration, json!([])),
        (sound.replace("context: x", "context: ''"), NoCurrentContext, json!([])),
        (sound.replace("context: x", "context: z"), ContextNotFound, json!(["current-context"])),
        (
            sound.replace(": c,", ": d,").replacen("name: d", "name: c", 1),
            ClusterNotFound,
            json!(["contexts", "x", "context", "cluster"]),
        ),
        (
            sound.replace("user: u,", "user: v,"),
            UserNotFound,
            json!(["contexts", "x", "context", "user"]),
        ),
        (
            sound.replace("https://file", ""),
            InvalidValue,
            json!(["clusters", "c", "cluster", "server"]),
        ),
        (config("", "tokenFile: gone"), FileNotFound, of_user(&["tokenFile"])),
        (
            config("", "exec: {apiVersion: client.authentication.k8s.io/v1beta1}"),
            InvalidValue,
            of_user(&["exec", "command"]),
        ),
    ] {
        assert_eq!(fault(&resolve(with_file(text), Overrides::new()).unwrap_err()), (code, keys));
    }
    let error = resolve(with_file(sound), Overrides::new().context("z")).unwrap_err();
    assert_eq!(fault(&error), (ContextNotFound, json!([])));
    assert!(!error.to_string().contains("--"), "{error}");
    let error = LoadingRules::File("/gone".into()).load_in(Snapshot::default()).unwrap_err();
    assert_eq!(error.code(), FileNotFound);
    assert!(std::error::Error::source(&error).unwrap().is::<std::io::Error>());
}

#[test]
fn flattening_leaves_no_path_that_depends_on_the_folder() {
    for (command, expected) in [("./bin/login", "/team/bin/login"), ("login", "login")] {
        let text = config("", &format!("tokenFile: ../token, exec: {{command: {command}}}"));
        let files = Snapshot::default().file("/team/config", text);
        let loaded = LoadingRules::File("team/config".into()).load_in(files).unwrap();
        let user = &loaded.view(&View::default().flatten(true)).unwrap().users["u"];
        assert_eq!(
            (&*user.token_file, &*user.exec.as_ref().unwrap().command),
            ("/token", expected)
        );
    }
}
