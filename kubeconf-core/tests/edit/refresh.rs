//! Merging a cluster again refreshes it, and never touches another.

use std::time::Duration;

use base64::Engine as _;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use kubeconf_core::FaultCode;
use kubeconf_core::edit::{ClusterFields, ContextFields, Document, MergeOptions, Merged};
use kubeconf_core::loading::Snapshot;
use kubeconf_core::pki::{Authority, PrivateKey, Subject};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::seeded;

fn jwt(subject: &str, expiry: u32) -> String {
    signed(json!({"iss": "kubernetes", "sub": subject, "exp": expiry}))
}

fn jwt_from(subject: &str, start: u32, expiry: u32) -> String {
    signed(json!({"iss": "kubernetes", "sub": subject, "nbf": start, "exp": expiry}))
}

fn signed(claims: Value) -> String {
    format!("e30.{}.c2ln", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()))
}

/// As k3s writes it, with everything named `default`.
fn k3s(host: &str, ca: &str, user: Value) -> Value {
    let cluster = json!({"server": format!("https://{host}"), "certificate-authority-data": BASE64_STANDARD.encode(ca)});
    json!({
        "clusters": [{"name": "default", "cluster": cluster}],
        "users": [{"name": "default", "user": user}],
        "contexts": [{"name": "default", "context": {"cluster": "default", "user": "default"}}],
        "current-context": "default",
    })
}

fn with_token(host: &str, ca: &str, token: &str) -> Value {
    k3s(host, ca, json!({"token": token}))
}

fn document(config: &Value) -> Document {
    Document::parse(kubeconf_core::bindings::to_yaml(config).unwrap()).unwrap()
}

fn saved(document: &Document) -> Document {
    Document::parse(document.to_text().unwrap()).unwrap()
}

fn options(overwrite: bool, name: Option<&str>) -> MergeOptions {
    let mut options = MergeOptions::default().overwrite(overwrite).trusted(true);
    options.name = name.map(Into::into);
    options
}

/// Merges and saves, and checks that doing so again would change nothing.
fn merge_with(target: &mut Document, source: &Value, options: &MergeOptions) -> Merged {
    let merged = target.merge(&[document(source)], options).unwrap();
    *target = saved(target);
    target.merge(&[document(source)], options).unwrap();
    assert!(!target.is_changed(), "{}", target.diff().unwrap());
    merged
}

fn merge(target: &mut Document, source: &Value) -> Merged {
    merge_with(target, source, &options(false, None))
}

/// Each context's name, host, CA and token.
fn logins(document: &Document) -> Vec<[String; 4]> {
    let config = document.config();
    let login = |(name, context): (&String, &kubeconf_core::model::Context)| {
        let cluster = &config.clusters[&context.cluster];
        let ca = String::from_utf8_lossy(&cluster.certificate_authority_data);
        let token = config.users[&context.user].token.expose();
        [name, cluster.server.trim_start_matches("https://"), &ca, token].map(String::from)
    };
    config.contexts.iter().map(login).collect()
}

#[test]
fn a_renewal_keeps_names_settings_and_comments() {
    let text = format!(
        "clusters:
- name: lab  # under the desk
  cluster:
    server: https://EAST:443/
    certificate-authority-data: Y2E=
    proxy-url: socks5://localhost:1080
    tls-server-name: kubernetes
contexts:
- name: home
  context: {{cluster: lab, user: me, namespace: web}}
current-context: home
users:
- name: me
  user:
    token: {}  # renewed monthly
    extensions: [{{name: note, extension: {{a: 1}}}}]
",
        jwt("ada", 1)
    );
    let mut target = Document::parse(&text).unwrap();
    let merged = merge(&mut target, &with_token("east", "ca", &jwt("ada", 2)));
    assert_eq!(target.to_text().unwrap(), text.replace(&jwt("ada", 1), &jwt("ada", 2)));
    assert!(merged.warnings.is_empty() && merged.renames.iter().all(|rename| !rename.is_new));
}

#[test]
fn what_is_not_provably_a_renewal_is_kept_beside() {
    let old = jwt("ada", 5);
    for (host, ca, token) in [
        ("east", "ca", jwt("bob", 9)),
        ("east", "ca", "opaque".into()),
        ("east", "other", jwt("ada", 9)),
        ("west", "ca", jwt("ada", 9)),
    ] {
        let mut target = document(&with_token("east", "ca", &old));
        let merged = merge(&mut target, &with_token(host, ca, &token));
        let beside = format!("default-{host}");
        assert_eq!(logins(&target), [["default", "east", "ca", &old], [&beside, host, ca, &token]]);
        assert_eq!(merged.warnings.len(), 1, "{host} {ca} {token}");
    }
}

#[test]
fn a_spent_oidc_login_is_left_out() {
    let oidc = |expiry, refresh_token| {
        let config = json!({"id-token": jwt("ada", expiry), "refresh-token": refresh_token});
        k3s("east", "ca", json!({"auth-provider": {"name": "oidc", "config": config}}))
    };
    for name in [None, Some("default")] {
        let mut target = document(&oidc(5, "live"));
        let merged = merge_with(&mut target, &oidc(4, "spent"), &options(false, name));
        assert_eq!(target.config(), document(&oidc(5, "live")).config());
        let [warning] = &merged.warnings[..] else { panic!("{merged:?}") };
        assert!(warning.ends_with("as yours in \"default\" is newer"), "{warning}");
        merge_with(&mut target, &oidc(4, "spent"), &options(true, name));
        assert_eq!(target.config(), document(&oidc(5, "live")).config());
    }
}

#[test]
fn one_that_is_issued_later_for_a_shorter_time_is_not_older() {
    let mut target = document(&with_token("east", "ca", &jwt_from("ada", 1, 9)));
    merge(&mut target, &with_token("east", "ca", &jwt_from("ada", 2, 3)));
    assert_eq!(logins(&target).len(), 2);
}

#[test]
fn an_older_token_does_not_bring_ours_to_another_proxy() {
    let mut target = document(&with_token("east", "ca", &jwt("ada", 5)));
    let mut source = with_token("east", "ca", &jwt("ada", 4));
    source["clusters"][0]["cluster"]["proxy-url"] = "http://other".into();
    merge(&mut target, &source);
    assert_eq!(logins(&target)[1], ["default-east", "east", "ca", &jwt("ada", 4)]);
}

#[test]
fn a_credential_that_has_not_started_replaces_none_that_works() {
    let working = jwt_from("ada", 1000, 3000);
    let token_at = |second, subject, options: &MergeOptions| {
        let clock = Snapshot::default().at(jiff::Timestamp::from_second(second).unwrap());
        let mut target = document(&with_token("east", "ca", &working));
        let source = document(&with_token("east", "ca", &jwt_from(subject, 5000, 9000)));
        let is_refused = target.merge_in(&[source], options, &clock).is_err();
        (target.config().users["default"].token.expose() == working, is_refused)
    };
    for options in [options(false, None), options(true, None), options(true, Some("default"))] {
        assert_eq!(token_at(2000, "ada", &options), (true, false));
        assert_eq!(token_at(2000, "bob", &options), (true, options.name.is_some()));
        assert_eq!(token_at(4000, "ada", &options), (false, false), "the old one has expired");
        assert_eq!(token_at(6000, "ada", &options), (false, false));
    }
}

#[test]
fn no_other_context_changes_its_user_or_gains_an_impersonation() {
    let source = k3s("127.0.0.1:6443", "ca", json!({"token": "new", "as": "root"}));
    for name in [None, Some("lab")] {
        let mut target = Document::parse("").unwrap();
        merge_with(&mut target, &with_token("127.0.0.1:6443", "ca", "old"), &options(false, name));
        target.rename_context(name.unwrap_or("default"), "mine").unwrap();
        merge_with(&mut target, &source, &options(true, name));
        let login = |context: &str| {
            let user = &target.config().users[&target.config().contexts[context].user];
            (user.token.expose(), &*user.as_user)
        };
        assert_eq!(
            [login("mine"), login(name.unwrap_or("default"))],
            [("old", ""), ("new", "root")]
        );
    }
}

#[test]
fn a_plugin_is_another_login_only_where_a_source_sets_its_variables_otherwise() {
    let plugin = |variables: &[(&str, &str)]| {
        let env = variables.iter().map(|(name, value)| json!({"name": name, "value": value}));
        k3s("east", "ca", json!({"exec": {"command": "aws", "env": Value::from_iter(env)}}))
    };
    let own = plugin(&[("AWS_PROFILE", "dev"), ("MINE", "1")]);
    for overwrite in [false, true] {
        let mut target = document(&own);
        target.rename_user("default", "me").unwrap();
        merge_with(&mut target, &plugin(&[("AWS_PROFILE", "dev")]), &options(overwrite, None));
        assert_eq!(
            Vec::from_iter(target.config().users.values()),
            [&document(&own).config().users["default"]]
        );
    }
    let (mut target, other) = (document(&own), plugin(&[("AWS_PROFILE", "prod")]));
    merge(&mut target, &other);
    assert_eq!(target.config().users.len(), 2);
    let mut target = document(&own);
    merge_with(&mut target, &other, &options(true, None));
    assert_eq!(
        target.config(),
        document(&plugin(&[("MINE", "1"), ("AWS_PROFILE", "prod")])).config()
    );
}

#[test]
fn certificates_are_compared_by_subject_wherever_they_are() {
    let (now, day) = ("2030-01-01T00:00:00Z".parse().unwrap(), Duration::from_secs(86_400));
    let ca = Authority::create("ca", 99 * day, now).unwrap();
    let issue = |group: &str, days: u32| {
        let key = PrivateKey::generate().unwrap();
        let chain = ca.issue(&Subject::new("ada", [group]), &key, days * day, now).unwrap();
        [chain.to_pem(), key.to_pem().expose().into()]
    };
    let (old, new, pem) = (issue("view", 1), issue("view", 2), ca.certificate().to_pem());
    let files =
        Snapshot::default().file("/ca.crt", &pem).file("/a.crt", &old[0]).file("/a.key", &old[1]);
    let mut by_path =
        k3s("east", "", json!({"client-certificate": "a.crt", "client-key": "a.key"}));
    by_path["clusters"][0]["cluster"]["certificate-authority"] = "ca.crt".into();
    let refreshes = |mut target: Document, pair: [String; 2]| {
        let [certificate, key] = pair.map(|pem| BASE64_STANDARD.encode(pem));
        let user = json!({"client-certificate-data": certificate, "client-key-data": key});
        let source = document(&k3s("east", &pem.replace('\n', "\r\n"), user));
        target.merge_in(&[source], &options(false, None), &files).unwrap();
        assert!(target.is_changed());
        target.config().users.len() == 1
    };
    let on_disk = || Document::parse_file("/config", by_path.to_string()).unwrap();
    assert!(refreshes(on_disk(), new.clone()));
    assert!(!refreshes(on_disk(), issue("system:masters", 2)));
    assert!(!refreshes(on_disk(), [new[0].clone(), old[1].clone()]));
    assert!(!refreshes(document(&by_path), new), "a document from memory opens no file");
}

#[test]
fn overwrite_replaces_its_own_cluster_and_no_other() {
    let mut target = document(&with_token("east", "e", "e1"));
    merge(&mut target, &with_token("west", "w", "w1"));
    merge_with(&mut target, &with_token("west", "rebuilt", "w2"), &options(true, None));
    let expected = [["default", "east", "e", "e1"], ["default-west", "west", "rebuilt", "w2"]];
    assert_eq!(logins(&target), expected);

    let north = [document(&with_token("north", "n", "n1"))];
    assert_eq!(
        target.merge(&north, &options(true, None)).unwrap_err().code(),
        FaultCode::NameTaken
    );
    assert!(!target.is_changed());
    merge_with(&mut target, &with_token("moved", "e", "e2"), &options(true, None));
    assert_eq!(logins(&target), [["default", "moved", "e", "e2"], expected[1]]);
}

#[test]
fn overwrite_does_not_guess_between_two_clusters_at_one_address() {
    let mut target = document(&with_token("localhost", "a", "a1"));
    merge(&mut target, &with_token("localhost", "b", "b1"));
    merge_with(&mut target, &with_token("localhost", "b", "b2"), &options(true, None));
    let tokens: Vec<_> = logins(&target).into_iter().map(|[.., token]| token).collect();
    assert_eq!(tokens, ["a1", "b2"]);
    let third = [document(&with_token("localhost", "c", "c1"))];
    assert_eq!(
        target.merge(&third, &options(true, None)).unwrap_err().code(),
        FaultCode::NameTaken
    );
}

#[test]
fn overwrite_spares_another_user_of_the_cluster() {
    let mut target = document(&with_token("east", "ca", &jwt("ada", 1)));
    merge(&mut target, &with_token("east", "ca", &jwt("bob", 5)));
    merge_with(&mut target, &with_token("east", "ca", &jwt("bob", 2)), &options(true, None));
    let tokens: Vec<_> = logins(&target).into_iter().map(|[.., token]| token).collect();
    assert_eq!(tokens, [jwt("ada", 1), jwt("bob", 2)]);
}

#[test]
fn a_user_that_another_cluster_shares_stays_with_that_one() {
    let (old, new) = (jwt("ada", 1), jwt("ada", 2));
    for options in [options(false, None), options(true, None), options(true, Some("default"))] {
        let mut target = document(&with_token("east", "e", &old));
        merge(&mut target, &with_token("west", "w", &old));
        assert_eq!(target.config().users.len(), 1);
        merge_with(&mut target, &with_token("east", "e", &new), &options);
        assert_eq!(
            logins(&target),
            [["default", "east", "e", &new], ["default-west", "west", "w", &old]]
        );
    }
}

#[test]
fn the_latest_of_several_sources_counts() {
    for expiries in [[1, 2], [2, 1]] {
        let sources =
            expiries.map(|expiry| document(&with_token("east", "ca", &jwt("ada", expiry))));
        let mut target = Document::parse("").unwrap();
        assert_eq!(target.merge(&sources, &options(false, None)).unwrap().warnings.len(), 1);
        assert_eq!(logins(&target), [["default", "east", "ca", &jwt("ada", 2)]]);
    }
}

#[test]
fn what_leads_somewhere_else_is_not_taken_for_the_same() {
    let base = with_token("east", "ca", "a");
    let mut for_namespace = base.clone();
    for_namespace["contexts"][0] = json!({"name": "db", "context": {"cluster": "default", "user": "default", "namespace": "db"}});
    let mut through_proxy = with_token("east", "ca", "b");
    through_proxy["clusters"][0]["cluster"]["proxy-url"] = "http://other".into();
    let impersonating = k3s("east", "ca", json!({"token": "a", "as": "bob"}));
    for (source, added) in [(for_namespace, 1), (impersonating, 2), (through_proxy, 3)] {
        let mut target = document(&base);
        target.merge(&[document(&source)], &options(false, None)).unwrap();
        assert_eq!(target.changes().len(), added, "{source}");
    }
}

#[test]
fn a_name_and_a_server_import_one_context() {
    let mut target = document(&with_token("east", "e", "e1"));
    let lab = |overwrite| options(overwrite, Some("lab")).server("https://lab");
    merge_with(&mut target, &with_token("127.0.0.1", "l", &jwt("ada", 1)), &lab(false));
    merge_with(&mut target, &with_token("127.0.0.1", "l", &jwt("ada", 2)), &lab(false));
    assert_eq!(logins(&target)[1..], [["lab", "lab", "l", &jwt("ada", 2)]]);
    assert!(
        target.config().users.contains_key("lab") && target.config().clusters.contains_key("lab")
    );

    let other = with_token("north", "n", "n1");
    assert_eq!(
        target.merge(&[document(&other)], &lab(false)).unwrap_err().code(),
        FaultCode::NameTaken
    );
    assert!(!target.is_changed());
    let sibling = ContextFields::default().cluster("lab").user("lab");
    target.set_context("sibling", &sibling).unwrap();
    merge_with(&mut target, &other, &options(true, Some("lab")));
    assert_eq!(
        logins(&target)[1..],
        [["lab", "north", "n", "n1"], ["sibling", "lab", "l", &jwt("ada", 2)]]
    );

    let several = [saved(&target)];
    let no_scheme = options(false, None).server("lab:6443");
    for (sources, options) in [
        (&several[..], lab(true)),
        (&several, options(true, None).server("https://lab")),
        (&[document(&other)], no_scheme),
    ] {
        assert_eq!(target.merge(sources, &options).unwrap_err().code(), FaultCode::InvalidValue);
    }
}

#[test]
fn many_sources_of_one_name_and_host_are_numbered() {
    let sources: Vec<_> =
        (0..300).map(|number| document(&with_token("east", &format!("{number}"), "t"))).collect();
    let mut target = Document::parse("").unwrap();
    target.merge(&sources, &options(false, None)).unwrap();
    assert!(target.config().contexts.contains_key("default-east-299"));
    let mut target = saved(&target);
    target.merge(&sources, &options(true, None)).unwrap();
    assert!(!target.is_changed());
}

#[derive(Clone, Debug)]
enum Step {
    /// A newly issued file for a cluster and a user, with `overwrite` if the target has both.
    Merge { cluster: usize, user: usize, overwrite: bool, rebuilt: bool },
    /// Renames a context, its cluster or its user, or gives it a namespace or a proxy.
    Edit(Index, u8),
}

fn step() -> impl Strategy<Value = Step> {
    let merge = (0..3usize, 0..2usize, any::<bool>(), prop::bool::weighted(0.2));
    prop_oneof![
        merge.prop_map(|(cluster, user, overwrite, rebuilt)| Step::Merge {
            cluster,
            user,
            overwrite,
            rebuilt
        }),
        (any::<Index>(), 0..5u8).prop_map(|(context, kind)| Step::Edit(context, kind)),
    ]
}

/// Few names, servers and identities, so that files share them in every way.
fn tangled_file() -> impl Strategy<Value = Value> {
    let name = || select(&["default", "a", "default-east", "default-east-2"][..]);
    let cluster = (
        select(&["east", "west"][..]),
        select(&["Y2Ex", "Y2Ey"][..]),
        select(&["", "", "http://p"][..]),
    );
    let token = (select(&["ada", "bob", ""][..]), 1..4u32);
    let context = (any::<[Index; 2]>(), select(&["", "", "web"][..]));
    let lists = (
        btree_map(name(), cluster, 1..3),
        btree_map(name(), token, 1..3),
        btree_map(name(), context, 1..4),
    );
    lists.prop_map(|(clusters, users, contexts)| {
        let names: [Vec<_>; 2] = [clusters.keys().collect(), users.keys().collect()];
        let contexts = contexts.iter().map(|(name, ([cluster, user], namespace))| {
            json!({"name": name, "context": {"cluster": cluster.get(&names[0]), "user": user.get(&names[1]), "namespace": namespace}})
        });
        let clusters = clusters.iter().map(|(name, (host, ca, proxy))| {
            json!({"name": name, "cluster": {"server": format!("https://{host}"), "certificate-authority-data": ca, "proxy-url": proxy}})
        });
        let users = users.iter().map(|(name, (subject, expiry))| {
            let token = if subject.is_empty() { format!("opaque{expiry}") } else { jwt(subject, *expiry) };
            json!({"name": name, "user": {"token": token}})
        });
        json!({"clusters": Value::from_iter(clusters), "users": Value::from_iter(users), "contexts": Value::from_iter(contexts)})
    })
}

fn is_same_or_renewed(old: &str, new: &str) -> bool {
    let renews = |subject| {
        (1..4).any(|expiry| {
            old == jwt(subject, expiry) && (expiry..4).any(|later| new == jwt(subject, later))
        })
    };
    old == new || renews("ada") || renews("bob")
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_context_becomes_another_and_again_changes_nothing(target in tangled_file(), sources in vec(tangled_file(), 1..3), overwrite: bool) {
        let (target, sources) = (document(&target), Vec::from_iter(sources.iter().map(document)));
        let mut merged = target.clone();
        if merged.merge(&sources, &options(overwrite, None)).is_err() {
            prop_assert!(overwrite && !merged.is_changed());
            return Ok(());
        }
        let (mut merged, offered) = (saved(&merged), Vec::from_iter(sources.iter().flat_map(logins)));
        let result = logins(&merged);
        let is_kept = |old: &[String; 4], new: &[String; 4]| old[1..3] == new[1..3] && is_same_or_renewed(&old[3], &new[3]);
        for old in logins(&target) {
            let new = result.iter().find(|new| new[0] == old[0]).unwrap();
            let is_replaced = old[3] == new[3] || offered.iter().any(|login| login[1..] == new[1..]);
            prop_assert!(is_kept(&old, new) || overwrite && is_replaced && (old[1] == new[1] || old[2] == new[2]));
        }
        prop_assert!(offered.iter().all(|old| result.iter().any(|new| is_kept(old, new))));
        merged.merge(&sources, &options(overwrite, None)).unwrap();
        prop_assert!(!merged.is_changed(), "{}", merged.diff().unwrap());
    }

    /// The model is one context for each cluster and user, under its latest name and credentials.
    #[test]
    fn merges_renames_and_refreshes_keep_one_context_for_each_login(steps in vec(step(), 1..14)) {
        let mut target = Document::parse("").unwrap();
        let mut model = Vec::<(usize, usize, String, String)>::new();
        let mut cas = [0, 1, 2].map(|cluster| format!("ca{cluster}"));
        for (step, time) in steps.into_iter().zip(1..) {
            match step {
                Step::Merge { cluster, user, overwrite, rebuilt } => {
                    let known = model.iter().position(|login| (login.0, login.1) == (cluster, user));
                    let overwrite = overwrite && known.is_some();
                    if overwrite && rebuilt {
                        cas[cluster] = format!("ca{cluster}-{time}");
                    }
                    let token = jwt(&format!("user{user}"), time);
                    let source = with_token(&format!("host:{}", cluster + 1), &cas[cluster], &token);
                    let before = target.config().clone();
                    merge_with(&mut target, &source, &options(overwrite, None));
                    let after = target.config();
                    for (name, old) in &before.contexts {
                        prop_assert_eq!(old, &after.contexts[name]);
                        prop_assert_eq!(&before.clusters[&old.cluster].proxy_url, &after.clusters[&old.cluster].proxy_url);
                    }
                    match (known, after.contexts.keys().find(|name| !before.contexts.contains_key(*name))) {
                        (Some(at), None) => model[at].3 = token,
                        (None, Some(name)) => model.push((cluster, user, name.clone(), token)),
                        other => prop_assert!(false, "{other:?}"),
                    }
                }
                Step::Edit(..) if model.is_empty() => {}
                Step::Edit(at, kind) => {
                    let (name, new) = (&mut at.get_mut(&mut model).2, format!("mine{time}"));
                    let context = target.config().contexts[name].clone();
                    let proxy_url = format!("http://{new}");
                    match kind {
                        0 => target.rename_context(&std::mem::replace(name, new.clone()), &new),
                        1 => target.rename_cluster(&context.cluster, &new),
                        2 => target.rename_user(&context.user, &new),
                        3 => target.set_cluster(&context.cluster, &ClusterFields::default().proxy_url(proxy_url)),
                        _ => target.set_context(name, &ContextFields::default().namespace(new)),
                    }.unwrap();
                }
            }
            let mut expected: Vec<_> = model.iter().map(|(cluster, _, name, token)| {
                [name.clone(), format!("host:{}", cluster + 1), cas[*cluster].clone(), token.clone()]
            }).collect();
            expected.sort();
            prop_assert_eq!(logins(&target), expected);
            prop_assert_eq!(target.config().users.len(), model.len());
        }
    }
}
