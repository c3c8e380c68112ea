//! Findings about the clusters, users and contexts of one file.

use kubeconf_core::lint::Code::{self, *};
use serde_json::{Value, json};

use crate::{Disk, codes, config, plugin};

#[track_caller]
pub fn assert_codes(cases: &[(Value, &[Code])]) {
    for (change, expected) in cases {
        assert_eq!(codes(change.clone()), *expected, "{change}");
    }
}

#[test]
fn contexts() {
    assert_codes(&[
        (json!({}), &[]),
        (json!({"current-context": "b"}), &[DanglingContext]),
        (json!({"context": {"cluster": "b"}}), &[DanglingCluster]),
        (json!({"context": {"cluster": ""}}), &[DanglingCluster, UnusedCluster]),
        (json!({"context": {"user": "admin-a"}}), &[DanglingUser]),
        (json!({"context": {"user": ""}}), &[NoCredentials, UnusedUser]),
        (json!({"context": {"namespace": "a.b"}}), &[InvalidContext]),
        (json!({"context": {"namespace": "kube-system"}}), &[]),
        (json!({"name": ""}), &[InvalidContext]),
    ]);
}

#[test]
fn clusters() {
    let (http, login) = ("http://a.test", "https://me:pw@a.test");
    assert_codes(&[
        (json!({"cluster": {"server": ""}}), &[InvalidCluster]),
        (json!({"cluster": {"proxy-url": "ftp://p.test"}}), &[InvalidCluster]),
        (json!({"cluster": {"certificate-authority-data": "DATA+OMITTED"}}), &[InvalidCluster]),
        (json!({"cluster": {"certificate-authority-data": "bm8="}}), &[InvalidPem]),
        (json!({"cluster": {"certificate-authority": "gone"}}), &[MissingFile]),
        (json!({"cluster": {"insecure-skip-tls-verify": true}}), &[InsecureTls]),
        (json!({"cluster": {"server": http}}), &[CredentialsOverHttp]),
        (json!({"cluster": {"server": "a.test:1"}}), &[CredentialsOverHttp]),
        (json!({"cluster": {"server": http}, "user": {}}), &[]),
        (
            json!({"cluster": {"server": http, "tls-server-name": "a"}, "user": {}}),
            &[UnusedSetting],
        ),
        (json!({"cluster": {"server": login}, "user": {}}), &[]),
        (json!({"cluster": {"server": login}}), &[UnusedSetting]),
    ]);
}

#[test]
fn users() {
    let omitted = "DATA+OMITTED";
    let mut unused_plugin = plugin(json!({"command": "gone"}));
    unused_plugin["token"] = "t".into();
    assert_codes(&[
        (json!({"user": {"token": "t", "username": "me"}}), &[InvalidUser]),
        (json!({"user": {"token": "t\n"}}), &[InvalidUser]),
        (json!({"user": {"token": "REDACTED"}}), &[InvalidUser]),
        (
            json!({"user": {"client-certificate-data": omitted, "client-key-data": omitted}}),
            &[InvalidUser; 2],
        ),
        (json!({"user": {"tokenfile": "t"}}), &[NoCredentials, UnknownKey]),
        (json!({"user": {"tokenFile": "gone"}}), &[MissingFile]),
        (json!({"user": {"client-certificate": "a", "client-key": "b"}}), &[MissingFile; 2]),
        (json!({"user": {"token": "t", "client-key": "gone"}}), &[UnusedSetting]),
        (json!({"user": plugin(json!({}))}), &[]),
        (json!({"user": plugin(json!({"command": "gone"}))}), &[MissingPlugin]),
        (json!({"user": unused_plugin}), &[UnusedSetting]),
        (json!({"user": {"auth-provider": {"name": "gcp"}}}), &[InvalidUser]),
    ]);
}

#[test]
fn a_finding_is_at_its_own_key() {
    for (user, key) in [
        (plugin(json!({"command": "gone"})), "command"),
        (plugin(json!({"apiVersion": "v2", "interactiveMode": "Never"})), "apiVersion"),
        (plugin(json!({"interactiveMode": "Often"})), "interactiveMode"),
        (plugin(json!({"env": [{"value": "a"}]})), "env"),
        (plugin(json!({"apiVersion": "client.authentication.k8s.io/v1"})), "exec"),
        (json!({"token": "t", "as": "me", "as-groups": ["a\nb"]}), "as-groups"),
    ] {
        let text = config(json!({"user": user}));
        let [found] = &Disk::new().file("/c", &text).lint(&["/c"])[..] else { panic!("{text}") };
        let line = text.lines().nth(found.location.line.unwrap() as usize - 1).unwrap();
        assert!(line.contains(&format!("{key:?}:")), "{key}: {line}");
    }
}

#[test]
fn every_one_of_many_dangling_references_is_reported() {
    let many = || 0..3000;
    let users = many().map(|n| json!({"name": format!("user-{n}"), "user": {"token": "t"}}));
    let context = |n| json!({"cluster": "a", "user": format!("admin-{n}")});
    let contexts = many().map(|n| json!({"name": format!("c{n}"), "context": context(n)}));
    let (users, contexts) = (Value::from_iter(users), Value::from_iter(contexts));
    let found = codes(json!({"users": users, "contexts": contexts, "current-context": ""}));
    assert_eq!(found.iter().filter(|code| **code == DanglingUser).count(), 3000);
}

#[test]
fn entries_that_no_context_uses() {
    let spare = "\
clusters: [{name: spare, cluster: {server: 'https://spare'}}]
users:
- {name: spare, user: {token: t}}
";
    let disk = Disk::new().file("/a", config(json!({}))).file("/spare", spare);
    let found = disk.lint(&["/a", "/spare"]);
    let places = Vec::from_iter(found.iter().map(|finding| (finding.code, finding.location.line)));
    assert_eq!(places, [(UnusedCluster, Some(1)), (UnusedUser, Some(3))]);

    let context = "contexts: [{name: b, context: {cluster: spare, user: spare}}]";
    assert_eq!(disk.clone().file("/b", context).codes(&["/a", "/spare", "/b"]), []);
    // The context that uses them may be in the file that cannot be read.
    assert_eq!(disk.file("/b", "a: b: c").codes(&["/a", "/spare", "/b"]), [ParseError]);
}
