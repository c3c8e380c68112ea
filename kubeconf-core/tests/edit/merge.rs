//! Every context comes through a merge with its own server and credentials.

use std::path::PathBuf;

use kubeconf_core::edit::{Document, Kind, MergeOptions, UserFields};
use kubeconf_core::model::ExecVariable;
use kubeconf_core::{FaultCode, Kubeconfig};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use crate::seeded;

/// Few names and values, so that clashes and repeats are common, even with the names that are made up.
fn file() -> impl Strategy<Value = (String, String)> {
    let name = || select(&["default", "a", "default-east", "default-east-2", "default-2"][..]);
    let clusters = btree_map(
        name(),
        (select(&["east", "api.east", "west"][..]), select(&["", "ca", "../ca"][..])),
        1..4,
    );
    let users = btree_map(
        name(),
        (
            select(&["", "one", "two"][..]),
            select(&["", "t", "/a/t"][..]),
            select(&["aws", "./login", "../login"][..]),
            btree_map(select(&["A", "B"][..]), select(&["1", "2"][..]), 0..3),
        ),
        1..4,
    );
    let contexts = btree_map(name(), any::<[Index; 2]>(), 1..4);
    (select(&["/a", "/a/b", "/c"][..]), clusters, users, contexts).prop_map(|(folder, clusters, users, contexts)| {
        let names: [Vec<_>; 2] = [clusters.keys().collect(), users.keys().collect()];
        let contexts: Vec<_> = contexts.iter().map(|(name, [cluster, user])| {
            json!({"name": name, "context": {"cluster": cluster.get(&names[0]), "user": user.get(&names[1])}})
        }).collect();
        let clusters: Vec<_> = clusters.iter().map(|(name, (host, ca))| {
            json!({"name": name, "cluster": {"server": format!("https://{host}"), "certificate-authority": ca}})
        }).collect();
        let users: Vec<_> = users.iter().map(|(name, (token, file, command, variables))| {
            let env = Vec::from_iter(variables.iter().map(|(name, value)| json!({"name": name, "value": value})));
            json!({"name": name, "user": {"token": token, "tokenFile": file, "exec": {"command": command, "env": env}}})
        }).collect();
        let config = json!({"clusters": clusters, "users": users, "contexts": contexts});
        (format!("{folder}/config"), kubeconf_core::bindings::to_yaml(&config).unwrap())
    })
}

fn meaning(config: &Kubeconfig, context: &str) -> (String, String, [Option<PathBuf>; 3]) {
    let context = &config.contexts[context];
    let (cluster, user) = (&config.clusters[&context.cluster], &config.users[&context.user]);
    let path = |path: &str| (!path.is_empty()).then(|| user.origin.resolve_path(path));
    let command = user.exec.as_ref().unwrap().command_path(&user.origin);
    let paths = [path(&cluster.certificate_authority), path(&user.token_file), command];
    (cluster.server.clone(), user.token.expose().into(), paths)
}

fn variables<'a>(config: &'a Kubeconfig, context: &str) -> &'a [ExecVariable] {
    let plugin = config.users[&config.contexts[context].user].exec.as_ref().unwrap();
    plugin.env.as_deref().unwrap_or_default()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn nothing_is_lost_and_again_changes_nothing(target in file(), sources in vec(file(), 1..4), overwrite: bool) {
        let options = MergeOptions::default().overwrite(overwrite);
        let parse = |(path, text): &(String, String)| Document::parse_file(path, text).unwrap();
        let sources: Vec<_> = sources.iter().enumerate().map(|(at, (path, text))| parse(&(format!("{path}{at}"), text.clone()))).collect();
        let mut merged = parse(&target);
        let renames = match merged.merge(&sources, &options) {
            Ok(report) => report.renames,
            Err(error) => {
                prop_assert!(overwrite && error.code() == FaultCode::NameTaken && !merged.is_changed());
                return Ok(());
            }
        };
        let mut merged = parse(&(target.0.clone(), merged.to_text().unwrap()));
        let original = parse(&target);
        let servers: Vec<_> = sources.iter().flat_map(|source| source.config().clusters.values()).map(|cluster| &cluster.server).collect();
        for name in original.config().contexts.keys() {
            let (was, now) = (meaning(original.config(), name), meaning(merged.config(), name));
            // Overwriting may change a source's cluster, or move one that has a source's CA.
            prop_assert!(was == now || overwrite && servers.contains(&&now.0) && (was.0 == now.0 || was.2[0] == now.2[0]));
        }
        for source in &sources {
            for name in source.config().contexts.keys() {
                let rename = renames.iter().find(|rename| rename.kind == Kind::Context && rename.from == *name && *rename.source == *source.file().unwrap());
                let now = rename.map_or(name, |rename| &rename.to);
                prop_assert_eq!(meaning(merged.config(), now), meaning(source.config(), name));
                let kept = variables(merged.config(), now);
                prop_assert!(variables(source.config(), name).iter().all(|given| kept.contains(given)));
            }
        }
        merged.merge(&sources, &options).unwrap();
        prop_assert!(!merged.is_changed(), "{}", merged.diff().unwrap());
    }
}

fn merge(target: &str, sources: &[&str]) -> (Document, Vec<String>) {
    let sources: Vec<_> = sources.iter().map(|text| Document::parse(text).unwrap()).collect();
    let mut target = Document::parse(target).unwrap();
    let warnings = target.merge(&sources, &MergeOptions::default()).unwrap().warnings;
    (target, warnings)
}

const NO_USER: &str = "{clusters: [{name: c, cluster: {server: 'https://east'}}], contexts: [{name: x, context: {cluster: c, user: me}}]}";
const USER: &str = "users: [{name: me, user: {token: t}}]";

#[test]
fn a_context_follows_its_files_unnamed_user() {
    let file =
        |name| format!("{{users: [{{user: {{token: {name}}}}}], contexts: [{{name: {name}}}]}}");
    let (merged, _) = merge(&file("a"), &[&file("b")]);
    let config = merged.config();
    for name in ["a", "b"] {
        assert_eq!(config.users[&config.contexts[name].user].token.expose(), name);
    }
}

#[test]
fn a_dangling_reference_captures_nothing() {
    for (target, source) in [(USER, NO_USER), (NO_USER, USER)] {
        let (merged, _) = merge(target, &[source]);
        assert!(!merged.config().users.contains_key(&merged.config().contexts["x"].user));
        assert!(!merge(&merged.to_text().unwrap(), &[source]).0.is_changed());
    }
}

#[test]
fn references_cross_sources_as_in_a_kubeconfig_list() {
    let (merged, warnings) = merge("users: [{name: me}]", &[NO_USER, USER]);
    assert_eq!(merged.config().users[&merged.config().contexts["x"].user].token.expose(), "t");
    assert_eq!(warnings.len(), 1);
}

#[test]
fn unknown_fields_come_along() {
    let (merged, _) =
        merge("users:\n- name: me\n", &["users: [{name: me, x: 1, user: {as: a, z: 2}}]"]);
    let expected = "users:\n- name: me\n- name: me-2\n  user:\n    as: a\n    z: 2\n  x: 1\n";
    assert_eq!(merged.to_text().unwrap(), expected);
}

#[test]
fn unknown_top_level_keys_come_along_once() {
    let (merged, warnings) =
        merge("users: [name: a]\nx: 1\n", &["{x: 1, w: [2], kind: Config, users: [name: a]}"]);
    let expected = "users: [name: a]\nx: 1\nw:\n- 2\n";
    assert_eq!((&*merged.to_text().unwrap(), warnings.len()), (expected, 0));
    assert_eq!(merged.changes()[0].fields, ["w"]);
    assert!(!merge(&merged.to_text().unwrap(), &["{w: [2], users: [name: a]}"]).0.is_changed());
}

#[test]
fn what_cannot_come_along_is_reported() {
    let target = "{x: 1, users: [{name: me, user: {z: 1}}]}";
    for (source, expected) in [
        ("{x: 2, users: [name: me]}", 1),
        ("users: [{name: me, user: {z: 2}}]", 1),
        ("users: [{name: me, other: [a]}]", 1),
        ("users: [{name: me, user: {z: 1, token: '', as-groups: []}}]", 0),
    ] {
        let (merged, warnings) = merge(target, &[source]);
        assert_eq!((merged.is_changed(), warnings.len()), (false, expected), "{source}");
    }
}

#[test]
fn comments_come_along_with_their_entries() {
    let source = "\
users:
# Ask Ada.
- name: me # the robot
  user: # since May
    # Rotated weekly.
    token: 'a # b'
    as: x # for audits
    # as: y
# Not new.
- name: same
---
# Another document.
";
    let target = "users:\n  - name: same\n  - name: me\n";
    let added = "  # Ask Ada.
  - name: me-2  # the robot
    user:  # since May
      # as: y
      as: x  # for audits
      # Rotated weekly.
      token: \"a # b\"
";
    for line_end in ["\n", "\r\n"] {
        let (merged, _) = merge(&target.replace('\n', line_end), &[source]);
        assert_eq!(merged.to_text().unwrap(), [target, added].concat().replace('\n', line_end));
    }
    assert!(merge("", &[source]).0.to_text().unwrap().contains("# Not new.\n- name: same"));
    let json = merge(r#"{"users": []}"#, &[source]).0.to_text().unwrap();
    assert!(serde_json::from_str::<serde_json::Value>(&json).is_ok());
}

#[test]
fn the_current_context_is_the_one_that_kubectl_would_choose() {
    let file = |user| format!("contexts: [{{name: x, context: {{user: {user}}}}}]");
    let (first, second) = (file("first"), file("second") + "\ncurrent-context: x");
    for sources in [&["current-context: x", &first, "current-context: z"][..], &[&first, &second]] {
        let (merged, _) = merge(&file("target"), sources);
        assert_eq!(merged.config().contexts[&merged.config().current_context].user, "first");
    }
    assert_eq!(merge("current-context: mine", &[&second]).0.config().current_context, "mine");
}

#[test]
fn an_untrusted_source_brings_in_no_local_file_or_plugin() {
    let user = |fields| format!("users: [{{name: t, user: {{{fields}}}}}]");
    for text in [
        "clusters: [{name: t, cluster: {certificate-authority: /ca}}]".into(),
        user("token: x, tokenFile: /run/token"),
        user("client-certificate: /crt"),
        user("client-key: /key"),
        user("exec: {command: login}"),
        user("auth-provider: {name: gcp, config: {cmd-path: login}}"),
    ] {
        let (memory, file) = (Document::parse(&text), Document::parse_file("/theirs", &text));
        let (memory, file) = ([memory.unwrap()], [file.unwrap()]);
        for (source, trusted, is_refused) in [
            (&memory, None, true),
            (&memory, Some(true), false),
            (&file, None, false),
            (&file, Some(false), true),
        ] {
            for target in [Document::parse_file("/config", ""), Document::parse("")] {
                let (mut target, mut options) = (target.unwrap(), MergeOptions::default());
                options.trusted = trusted;
                let code = target.merge(source, &options).err().map(|error| error.code());
                assert_eq!(code, is_refused.then_some(FaultCode::Untrusted), "{text}");
                assert_eq!(target.is_changed(), !is_refused);
            }
        }
    }
}

#[test]
fn a_windows_path_is_left_as_it_is() {
    let source = r"
clusters: [{name: c, cluster: {certificate-authority: 'C:\Users\me\ca.crt'}}]
users: [{name: u, user: {tokenFile: '\\share\token', exec: {command: 'c:/bin/login.exe'}}}]";
    let source = Document::parse_file("/downloads/config", source).unwrap();
    let mut target = Document::parse_file("/home/config", "").unwrap();
    target.merge(std::slice::from_ref(&source), &MergeOptions::default()).unwrap();
    assert_eq!(target.config(), source.config());
}

#[test]
fn an_entry_from_another_folder_keeps_its_files() {
    let text = "users: [{name: u, user: {client-key: key, exec: {command: ./login}}}]";
    let theirs = Kubeconfig::parse_file("/home/theirs/config", text).unwrap();
    for (file, key, command) in [
        ("/ours/config", "/home/theirs/key", "/home/theirs/login"),
        ("/home/config", "theirs/key", "theirs/login"),
        ("/home/theirs/other", "key", "./login"),
    ] {
        let mut document = Document::parse_file(file, text).unwrap();
        document.config_mut().users.insert("u".into(), theirs.users["u"].clone());
        assert_eq!(document.is_changed(), key != "key");
        let saved = Kubeconfig::parse(document.to_bytes().unwrap()).unwrap();
        let user = &saved.users["u"];
        assert_eq!((&*user.client_key, &*user.exec.as_ref().unwrap().command), (key, command));

        let fields = UserFields::default().client_key("own");
        document.set_credentials("u", &fields).unwrap();
        assert!(document.to_text().unwrap().contains("client-key: own"));
    }
}

#[test]
fn merging_values_renames_as_merging_documents_does() {
    let text = |host: &str| {
        format!(
            "clusters: [{{name: c, cluster: {{server: 'https://{host}'}}}}]\n\
             users: [{{name: admin, user: {{token: {host}}}}}]\n\
             contexts: [{{name: x, context: {{cluster: c, user: admin}}}}]"
        )
    };
    let (east, west) = (text("east"), text("api.west") + "\ncurrent-context: x");
    let mut document = Document::parse(&east).unwrap();
    document.merge(&[Document::parse(&west).unwrap()], &MergeOptions::default()).unwrap();

    let west = Kubeconfig::parse(west).unwrap();
    let merged = Kubeconfig::parse(east).unwrap().merge(west.clone());
    assert_eq!(merged, *document.config());
    assert_eq!(merged.users[&merged.contexts["x-west"].user].token.expose(), "api.west");
    assert_eq!(merged.clone().merge(west), merged);
}
