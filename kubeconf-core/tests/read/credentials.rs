//! When plugins run and files are read again.

use std::{fs, thread};

use kubeconf_core::host::{Cancel, Credentials};
use kubeconf_core::loading::PluginPolicy;
use kubeconf_core::{FaultCode, LoadingRules, Overrides, Target};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::config;

fn target(folder: &TempDir, user: &str) -> Target {
    let file = folder.path().join("config");
    fs::write(&file, config("", user)).unwrap();
    let mut overrides = Overrides::new();
    overrides.plugin_policy = Some(PluginPolicy::AllowAll);
    LoadingRules::File(file).load().unwrap().resolve(&overrides).unwrap()
}

/// A plugin that runs `first`, and then answers with the number of its runs as the token.
fn counting(folder: &TempDir, first: &str, expiry: Value) -> Target {
    let version = "client.authentication.k8s.io/v1";
    let reply =
        json!({"apiVersion": version, "status": {"token": "%d", "expirationTimestamp": expiry}});
    let script = format!("cd \"$0\"; echo >> runs; {first}; printf '{reply}' $(wc -l < runs)");
    let exec = json!({
        "apiVersion": version, "interactiveMode": "Never",
        "command": "sh", "args": ["-c", script, folder.path()],
    });
    target(folder, &format!("exec: {exec}"))
}

fn token(credentials: &Credentials) -> String {
    credentials.get().unwrap().token.unwrap().expose().into()
}

#[test]
fn an_answer_is_kept_until_it_expires() {
    for (expiry, second) in [
        (json!(null), "1"),
        (json!("2999-01-01T00:00:00Z"), "1"),
        (json!("9999-12-31T23:59:59Z"), "1"),
        (json!("0001-01-01T00:00:00Z"), "1"),
        (json!("2001-01-01T00:00:00Z"), "2"),
    ] {
        let folder = TempDir::new().unwrap();
        let credentials = counting(&folder, ":", expiry).credentials();
        assert!(!folder.path().join("runs").exists());
        assert_eq!([token(&credentials), token(&credentials)], ["1", second]);
    }
}

#[test]
fn concurrent_callers_share_one_run() {
    let folder = TempDir::new().unwrap();
    let target = counting(&folder, "sleep 0.2", Value::Null);
    let callers = [(); 8]
        .map(|()| target.clone().credentials())
        .map(|own| thread::spawn(move || token(&own)));
    assert_eq!(callers.map(|caller| caller.join().unwrap()), ["1"; 8]);
}

#[test]
fn a_clone_for_another_server_has_its_own_answer() {
    let folder = TempDir::new().unwrap();
    let target = counting(&folder, ":", Value::Null);
    let mut other = target.clone();
    other.server = "https://other.test".into();
    assert_eq!(
        [&target, &target, &other].map(|target| token(&target.credentials())),
        ["1", "1", "2"]
    );
}

#[test]
fn a_caller_that_waits_for_a_run_can_give_up_or_share_its_failure() {
    let folder = TempDir::new().unwrap();
    let target = counting(&folder, "until test -e go; do sleep 0.01; done; exit 1", Value::Null);
    let (runs, go) = (folder.path().join("runs"), folder.path().join("go"));
    thread::scope(|scope| {
        scope.spawn(|| target.credentials().get().unwrap_err());
        while !runs.exists() {
            thread::sleep(std::time::Duration::from_millis(5));
        }
        let code = |cancel: Cancel| target.credentials().cancel(cancel).get().unwrap_err().code();
        assert_eq!(code(Cancel::when(|| true)), FaultCode::Cancelled);
        assert_eq!(
            code(Cancel::when(move || fs::write(&go, "").is_err())),
            FaultCode::PluginFailed
        );
    });
    assert_eq!(fs::read_to_string(runs).unwrap(), "\n");
}

#[test]
fn a_rejected_answer_is_replaced_once() {
    let folder = TempDir::new().unwrap();
    let credentials = counting(&folder, ":", Value::Null).credentials();
    let first = credentials.get().unwrap();
    for _ in 0..2 {
        credentials.reject(&first);
        assert_eq!(token(&credentials), "2");
    }
}

#[test]
fn a_failure_is_not_kept() {
    let folder = TempDir::new().unwrap();
    let credentials =
        counting(&folder, "test $(wc -l < runs) -gt 1 || exit 1", Value::Null).credentials();
    assert!(credentials.get().is_err());
    assert_eq!(token(&credentials), "2");
}

#[test]
fn files_are_read_again_and_their_last_good_contents_stand() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("all");
    fs::write(&file, "one").unwrap();
    let credentials =
        target(&folder, "tokenFile: all, client-certificate: all, client-key: all").credentials();
    let assert_all = |expected: &str| {
        let credential = credentials.get().unwrap();
        assert_eq!(credential.authorization().unwrap().expose(), format!("Bearer {expected}"));
        let pem = || expected.as_bytes().into();
        assert_eq!(credential.certificate_and_key, Some((pem(), pem())));
    };
    assert_all("one");
    for contents in ["two", ""] {
        fs::write(&file, contents).unwrap();
        assert_all("two");
    }
    fs::remove_file(&file).unwrap();
    assert_all("two");
}

#[test]
fn a_written_token_stands_in_until_its_file_appears() {
    let folder = TempDir::new().unwrap();
    let credentials = target(&folder, "token: written, tokenFile: token").credentials();
    assert_eq!(token(&credentials), "written");
    fs::write(folder.path().join("token"), "file\n").unwrap();
    assert_eq!(token(&credentials), "file");
}
