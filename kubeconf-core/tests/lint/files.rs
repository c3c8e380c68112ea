//! Findings about whole files, and about merging them.

use kubeconf_core::LoadingRules;
use kubeconf_core::lint::Code::{self, *};
use kubeconf_core::lint::{self, Options, Severity};
use serde_json::{Value, json};

use crate::{Disk, authority, config, data, plugin, sorted};

pub const SOUND: &str = "\
kind: Config
preferences: {}
clusters:
- name: a
  cluster:
    server: https://a.test
contexts:
- name: a
  context:
    cluster: a
    user: a
users:
- name: a
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: login
";

fn places(disk: &Disk, files: &[&str]) -> Vec<(String, Code)> {
    disk.lint(files).iter().map(|found| (found.location.to_string(), found.code)).collect()
}

fn two(first: Value, second: Value) -> Disk {
    Disk::new().file("/1", config(first)).file("/2", config(second))
}

#[test]
fn a_broken_file_is_a_finding_and_the_others_are_checked() {
    let disk = Disk::new()
        .file("/broken", "users: []\nclusters: 1\n")
        .file("/last", SOUND.replace("user: a", "user: b"))
        .file("/two", "users: []\n---\nusers: []\n");
    let expected = [
        ("/broken:2", ParseError),
        ("/gone", SkippedConfig),
        ("/last:11", DanglingUser),
        ("/two:3", IgnoredDocument),
    ];
    let found = places(&disk, &["broken", "gone", "last", "two", "./last", "./gone"]);
    assert_eq!(found, expected.map(|(place, code)| (place.into(), code)));
}

#[test]
fn nothing_to_check_is_an_error() {
    assert_eq!(Disk::new().file("/c", "").codes(&["/c"]), [EmptyConfig]);
    assert_eq!(Disk::new().codes(&["/c"]), [EmptyConfig, SkippedConfig]);
}

#[test]
fn near_misses_name_their_cause() {
    let disk =
        Disk::new().file("/c", json!({"kubeconfig": data(&config(json!({"apiVersion": "v1"})))}));
    let found = disk.lint(&["/c", "~/c"]);
    assert_eq!(sorted(&found), [EmptyConfig, SkippedConfig, UnknownKey]);
    assert!(
        found[0].message.contains("inside another document") && found[2].message.contains("the ~")
    );
}

#[test]
fn files_that_are_checked_each_on_its_own_hide_nothing() {
    let disk = two(json!({}), json!({"user": {"tokenFile": "gone"}}));
    let each = ["/1", "/2", "./2", "/gone"].map(|path| LoadingRules::File(path.into()));
    let report = lint::check_each(&each, &disk, &Options::default());
    assert_eq!((sorted(&report.findings), report.errors), (vec![MissingFile, UnreadableConfig], 2));
}

#[test]
fn a_second_file() {
    let other = json!({"server": "https://b.test"});
    let context = |name, to| json!([{"name": name, "context": {"cluster": to, "user": to}}]);
    let server = |url| json!({"cluster": {"server": url}});
    let cases: [(_, &[Code]); _] = [
        (json!({}), &[]),
        (json!({"cluster": {"extensions": [{"name": "tool", "extension": {"seen": 1}}]}}), &[]),
        (json!({"cluster": other, "user": {"token": "u"}}), &[ShadowedCluster, ShadowedUser]),
        (json!({"context": {"namespace": "web"}}), &[ShadowedEntry]),
        (json!({"cluster": other, "contexts": []}), &[ShadowedEntry]),
        (json!({"clusters": [], "users": [], "contexts": context("b", "a")}), &[]),
        (
            json!({"name": "b", "cluster": other, "contexts": context("a", "b")}),
            &[DanglingContext, ShadowedCluster],
        ),
        (server("HTTPS://A.test:443/"), &[]),
        (server("https://a.test:6443"), &[ShadowedCluster]),
        (server("https://a.test/A"), &[ShadowedCluster]),
        (server("https://me:pw@a.test"), &[ShadowedCluster]),
    ];
    for (change, expected) in cases {
        assert_eq!(two(json!({}), change.clone()).codes(&["/1", "/2"]), expected, "{change}");
    }
}

#[test]
fn what_changes_no_request_hides_nothing() {
    let pem = authority(999).certificate().to_pem();
    let first = json!({"cluster": {"certificate-authority": "ca"}, "user": plugin(json!({}))});
    let user = plugin(json!({"args": [], "env": [], "installHint": "Fetch it"}));
    for (ca, expected) in [
        (format!("Ours\n{pem}\n").replace('\n', "\r\n"), &[][..]),
        (pem.repeat(2), &[ShadowedCluster]),
    ] {
        let second = json!({"cluster": {"certificate-authority-data": data(&ca)}, "user": user});
        assert_eq!(two(first.clone(), second).file("/ca", &pem).codes(&["/1", "/2"]), expected);
    }
}

#[test]
fn a_hidden_fault_is_a_warning() {
    for (change, code) in [
        (json!({"current-context": "gone"}), DanglingContext),
        (json!({"context": {"user": "gone"}}), DanglingUser),
        (json!({"user": {"tokenFile": "gone"}, "contexts": []}), MissingFile),
    ] {
        let disk = two(json!({}), change);
        let severity =
            |files| disk.lint(files).iter().find(|finding| finding.code == code).unwrap().severity;
        assert_eq!(severity(&["/1", "/2"]), Severity::Warning);
        assert_eq!(severity(&["/2", "/1"]), Severity::Error);
    }
}

#[test]
fn files_joined_with_cat() {
    let disk = Disk::new().file("/c", SOUND.to_owned() + &SOUND.replace(": a\n", ": b\n"));
    assert_eq!(places(&disk, &["/c"]), [3, 7, 12].map(|line| (format!("/c:{line}"), RepeatedKey)));
}

#[test]
fn overriding_a_merged_key_repeats_nothing() {
    let text = SOUND.replace("    user: a", "    <<: {user: b}\n    user: a");
    assert_eq!(Disk::new().file("/c", text).codes(&["/c"]), []);
}

#[test]
fn a_misindented_key() {
    for (after, line, remedy) in [
        ("    user: a\n", "  namespace: web", "indent it under `context:`"),
        ("login\n", "  token: t", "indent it under `user:`"),
        (".test\n", "  proxy-url: http://p", "indent it under `cluster:`"),
        ("login\n", "    args: []", "indent it under `exec:`"),
        ("login\n", "      as: me", "indent it less"),
        ("    user: a\n", "    name: b", "indent it less"),
        ("    user: a\n", "  nmae: b", "did you mean \"name\"?"),
    ] {
        let text = SOUND.replace(after, &format!("{after}{line}\n"));
        let found = Disk::new().file("/c", text).lint(&["/c"]);
        assert_eq!(sorted(&found), [UnknownKey]);
        assert!(found[0].remedy.starts_with(remedy), "{found:?}");
    }
}
