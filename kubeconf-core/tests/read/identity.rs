//! Whose credentials go where: hidden entries, and overrides that replace the file's.

use kubeconf_core::loading::{ProviderBlock, Snapshot, View};
use kubeconf_core::model::{Context, Exec};
use kubeconf_core::{FaultCode, LoadingRules, Overrides, Result, Target};
use serde_json::{Value, json};

use crate::{config, fault, settings};

/// A file with one context, whose cluster and user are given as `name: fields`.
fn file(context: &str, cluster: &str, user: &str) -> String {
    let [(cluster, at), (user, login)] = [cluster, user].map(|pair| pair.split_once(": ").unwrap());
    format!(
        "contexts: [{{name: {context}, context: {{cluster: {cluster}, user: {user}}}}}]
clusters: [{{name: {cluster}, cluster: {{{at}}}}}]
users: [{{name: {user}, user: {{{login}}}}}]"
    )
}

fn both(earlier: &str, dev: &str) -> Snapshot {
    let listed = Snapshot::default().variable("KUBECONFIG", "/earlier:/dev");
    listed.file("/earlier", earlier).file("/dev", dev).file("/ca.crt", "c\na\n")
}

fn resolve_dev(earlier: &str, dev: &str, overrides: Overrides) -> Result<Target> {
    LoadingRules::Default.load_in(both(earlier, dev))?.resolve(&overrides.context("dev"))
}

fn request(target: Result<Target>) -> String {
    let target = target.unwrap();
    format!("{} to {}", target.token().unwrap().expose(), target.server)
}

const PROD: &str = "prod: server: 'https://prod'";
const DEV: &str = "dev: server: 'https://dev'";

#[test]
fn a_user_that_is_meant_for_another_server_is_refused_unless_it_is_named() {
    let dev = file("dev", DEV, "admin: token: d");
    for context in ["prod", "dev2"] {
        let prod = file(context, PROD, "admin: token: p");
        let resolve = |overrides| resolve_dev(&prod, &dev, overrides);
        let error = resolve(Overrides::new()).unwrap_err();
        assert_eq!(
            fault(&error),
            (FaultCode::ShadowedEntry, json!(["contexts", "dev", "context", "user"]))
        );
        assert!(["/earlier:3", "/dev:3"].iter().all(|line| error.to_string().contains(line)));
        assert!(resolve(Overrides::new().cluster("dev")).is_err());
        assert!(resolve(Overrides::new().server("https://dev")).is_err());
        assert_eq!(request(resolve(Overrides::new().user("admin"))), "p to https://dev");
        assert_eq!(request(resolve(Overrides::new().cluster("prod"))), "p to https://prod");
        assert_eq!(request(resolve(Overrides::new().token("t"))), "t to https://dev");
    }
}

#[test]
fn a_cluster_that_is_meant_for_another_user_is_refused_unless_it_is_named() {
    let prod = file("prod", "k: server: 'https://prod'", "admin: token: p");
    let dev = file("dev", "k: server: 'https://dev'", "me: token: d");
    for overrides in [Overrides::new(), Overrides::new().token("t"), Overrides::new().user("me")] {
        let error = resolve_dev(&prod, &dev, overrides).unwrap_err();
        assert_eq!(
            fault(&error),
            (FaultCode::ShadowedEntry, json!(["contexts", "dev", "context", "cluster"]))
        );
    }
    assert_eq!(
        request(resolve_dev(&prod, &dev, Overrides::new().cluster("k"))),
        "d to https://prod"
    );
}

#[test]
fn clusters_at_one_address_are_told_apart_by_their_cas() {
    let at =
        |name, ca| format!("{name}: server: 'https://[::1]', certificate-authority-data: {ca}");
    for (cluster, faults) in [("k", 2), ("other", 1)] {
        let one = file("one", &at(cluster, "b25l"), "admin: token: p");
        let dev = file("dev", &at("k", "dHdv"), "admin: token: d");
        assert_eq!(resolve_dev(&one, &dev, Overrides::new()).unwrap_err().faults().len(), faults);
    }
}

#[test]
fn overlays_and_entries_that_mean_the_same_work_as_in_kubectl() {
    let dev = file("dev", &format!("{DEV}, certificate-authority-data: Y2E="), "admin: token: d");
    let respelled = "dev: server: 'https://DEV:443/', certificate-authority: ca.crt";
    for (earlier, expected) in [
        ("users: [{name: admin, user: {token: new}}]".into(), "new to https://dev"),
        ("clusters: [{name: dev, cluster: {server: 'https://near'}}]".into(), "d to https://near"),
        (
            file("renewed", "other: server: 'https://dev'", "admin: token: new"),
            "new to https://dev",
        ),
        (file("prod", PROD, "admin: token: d"), "d to https://dev"),
        (file("viewer", respelled, "viewer: token: v"), "d to https://DEV:443/"),
        (file("dev", PROD, "admin: token: p"), "p to https://prod"),
    ] {
        assert_eq!(request(resolve_dev(&earlier, &dev, Overrides::new())), expected, "{earlier}");
    }
}

#[test]
fn provider_blocks_are_checked_too() {
    let files = both(&file("prod", PROD, "admin: token: p"), &file("dev", DEV, "admin: token: d"));
    let block = |more| {
        let text = format!("{{config_paths: [/earlier, /dev], config_context: dev, {more}}}");
        ProviderBlock::parse(text)?.resolve_in(files.clone(), &Overrides::new())
    };
    assert_eq!(block("").unwrap_err().code(), FaultCode::ShadowedEntry);
    assert_eq!(request(block("config_context_auth_info: admin")), "p to https://dev");
}

/// Saves a view, and gives what each of its contexts sends where.
fn saved(earlier: &str, dev: &str, view: View) -> Vec<String> {
    let view = LoadingRules::Default.load_in(both(earlier, dev)).unwrap().view(&view).unwrap();
    let saved = LoadingRules::text(view.to_yaml()).load_in(Snapshot::default()).unwrap();
    let describe = |(name, context): (&String, &Context)| {
        let request = request(saved.resolve(&Overrides::new().context(name)));
        format!("{name}: {} of {}, {request}", context.user, context.cluster)
    };
    view.contexts.iter().map(describe).collect()
}

#[test]
fn a_view_that_may_be_saved_gives_each_context_its_own_entries() {
    let prod = file("prod", "k: server: 'https://prod'", "admin: token: p");
    let dev = file("dev", "k: server: 'https://api.dev'", "admin: token: d");
    let own =
        ["dev: admin-dev of k-dev, d to https://api.dev", "prod: admin of k, p to https://prod"];
    let (raw, flat) = (View::default().raw(true), View::default().flatten(true));
    for view in [raw.clone(), flat.clone()] {
        assert_eq!(saved(&prod, &dev, view.clone()), own);
        let one = view.minify(true).context("dev");
        assert_eq!(saved(&prod, &dev, one), own[..1]);
    }
    let overlay = "users: [{name: admin, user: {token: new}}]";
    assert_eq!(saved(overlay, &dev, flat.clone()), ["dev: admin of k, new to https://api.dev"]);

    let same_names = dev.replace("name: dev", "name: prod");
    for view in [raw, flat] {
        let hidden = "prod-dev: admin-dev of k-dev, d to https://api.dev";
        assert_eq!(saved(&prod, &same_names, view.clone()), [own[1], hidden]);
        let other_token = prod.replace("token: p", "token: q");
        let hidden = "prod-2: admin-prod of k, q to https://prod";
        assert_eq!(saved(&prod, &other_token, view.clone()), [own[1], hidden]);
        assert_eq!(saved(&prod, &prod, view), own[1..]);
    }
}

#[test]
fn a_view_that_may_be_saved_keeps_both_servers_of_one_ca() {
    let at = |host| format!("k: server: 'https://{host}', certificate-authority-data: b25l");
    let [a, dev] = ["a", "dev"].map(|name| file(name, &at(name), "me: token: t"));
    let both = ["a: me of k, t to https://a", "dev: me of k-dev, t to https://dev"];
    assert_eq!(saved(&a, &dev, View::default().flatten(true)), both);
}

#[test]
fn one_login_does_not_make_two_clusters_the_same() {
    let at = |host, ca| format!("k: server: 'https://{host}', certificate-authority-data: {ca}");
    let dev = file("dev", &at("dev", "dHdv"), "me: token: t");
    let resolve =
        |cluster: String| resolve_dev(&file("a", &cluster, "me: token: t"), &dev, Overrides::new());
    assert_eq!(resolve(at("prod", "b25l")).unwrap_err().code(), FaultCode::ShadowedEntry);
    assert_eq!(request(resolve(at("tunnel", "dHdv"))), "t to https://tunnel");
}

#[test]
fn an_empty_identity_is_an_error() {
    let (file, new) = (config("", "token: admin"), Overrides::new);
    for overrides in [
        new().token(""),
        new().token(" \n"),
        new().token_file(""),
        new().user(""),
        new().client_certificate_data("").client_key_data(""),
        new().as_user(""),
        new().as_user("a").as_groups([""]),
        new().as_user("a").as_user_extra("k", ""),
    ] {
        assert!(resolve(&file, &overrides).unwrap_err().to_string().contains("is empty"));
    }
    assert!(resolve(&file, &new().client_key_data("K")).is_err());
    assert_eq!(login(resolve(&file, &new().token("").token("t"))), json!({"token": "t"}));
    assert_eq!(login(resolve(&file, &new().context("").namespace(""))), json!({"token": "admin"}));
}

#[test]
fn only_the_first_unknown_contexts_are_looked_into() {
    let loaded = LoadingRules::text(config("", "")).load_in(Snapshot::default()).unwrap();
    let names: Vec<_> = (0..1000).map(|number| format!("gone-{number}")).collect();
    assert_eq!(loaded.contexts(&names).unwrap_err().faults().len(), 10);
}

const PAIR: &str = "client-certificate-data: Yw==, client-key-data: aw==";
const PLUGIN: &str = "exec: {command: a, apiVersion: client.authentication.k8s.io/v1beta1}";

/// What is left of the user's settings.
fn login(target: Result<Target>) -> Value {
    let mut settings = settings(&target.unwrap());
    let others = ["context", "cluster", "user", "namespace", "server"];
    settings.as_object_mut().unwrap().retain(|key, _| !others.contains(&&**key));
    settings
}

fn resolve(text: &str, overrides: &Overrides) -> Result<Target> {
    let files = Snapshot::default().file("/config", text).file("/token", "of-file");
    LoadingRules::File("/config".into()).load_in(files)?.resolve(overrides)
}

#[test]
fn each_overriding_credential_replaces_each_of_the_file() {
    let users = [
        PAIR,
        PLUGIN,
        "token: t",
        "tokenFile: token",
        "username: a, password: b",
        "auth-provider: {name: gcp}",
    ];
    let mut files = users.map(|user| config("", user)).to_vec();
    files.push(config("", &format!("{PAIR}, token: t")));
    files.push(config("", "").replace("//file", "//a:b@file"));
    let pair = Overrides::new().client_certificate_data("C").client_key_data("K");
    for overrides in [
        Overrides::new().token("low"),
        Overrides::new().token_file("/token"),
        Overrides::new().username("low"),
        Overrides::new().server("https://low:pw@file"),
        Overrides::new().exec(Exec::new("low")),
        pair.clone().token("low"),
        pair,
    ] {
        let alone = login(resolve(&config("", ""), &overrides));
        assert_ne!(alone, json!({}));
        for file in &files {
            assert_eq!(login(resolve(file, &overrides)), alone, "{file}");
        }
    }
}

#[test]
fn half_of_a_credential_completes_the_one_in_the_file() {
    let with = |user, overrides| login(resolve(&config("", user), &overrides));
    let pair =
        |certificate, key| json!({"client-certificate-data": certificate, "client-key-data": key});
    assert_eq!(with(PAIR, Overrides::new().client_certificate_data("C")), pair("Qw==", "aw=="));
    assert_eq!(with(PAIR, Overrides::new().client_key_data("K")), pair("Yw==", "Sw=="));
    assert_eq!(
        with("username: a", Overrides::new().password("b")),
        json!({"username": "a", "password": "b"})
    );
}

#[test]
fn a_block_replaces_the_credentials_of_the_file_and_an_override_those_of_the_block() {
    let resolve = |fields: &str, overrides| {
        let block = ProviderBlock::parse(format!("{{config_path: /config, {fields}}}")).unwrap();
        login(block.resolve_in(Snapshot::default().file("/config", config("", PAIR)), &overrides))
    };
    assert_eq!(resolve("token: low", Overrides::new()), json!({"token": "low"}));
    let pair = "client_certificate: C, client_key: K";
    assert_eq!(resolve(pair, Overrides::new().token("low")), json!({"token": "low"}));
    assert_eq!(
        resolve(&format!("{pair}, token: t"), Overrides::new()).as_object().unwrap().len(),
        3
    );
}

#[test]
fn impersonating_another_user_takes_nothing_from_the_one_in_the_file() {
    let file = config("", "as: root, as-uid: '0', as-groups: [admins], as-user-extra: {a: [b]}");
    let acting_as = |name| login(resolve(&file, &Overrides::new().as_user(name)));
    assert_eq!(acting_as("viewer"), json!({"as": "viewer"}));
    assert_eq!(acting_as("root")["as-groups"], json!(["admins"]));
}
