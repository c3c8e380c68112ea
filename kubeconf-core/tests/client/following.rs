//! One client across changes of its kubeconfig, against a real API server.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::join_all;
use kubeconf_core::FaultCode::{ChangedMeanwhile, TlsFailed, Unauthorized};
use kubeconf_core::loading::Authentication;
use kubeconf_core::{LoadingRules, Overrides};
use rcgen::{CertificateParams, DnType, date_time_ymd};
use serde_json::{Value, json};

use crate::peers::{ApiServer, Ca, Pair, Scratch, TOKEN, with};
use crate::{assert_fault, review, who};

fn embedded(pair: Pair) -> Value {
    let [certificate, key] = pair.read().map(|pem| BASE64_STANDARD.encode(pem));
    json!({"client-certificate-data": certificate, "client-key-data": key})
}

fn trusting(api: &ApiServer, ca: &Ca) -> Value {
    let ca = BASE64_STANDARD.encode(&ca.files.read()[0]);
    json!({"server": api.cluster()["server"], "certificate-authority-data": ca})
}

/// A user of this name whom the server refuses, though the certificate is far from its end.
fn refused(scratch: &Scratch, name: &str) -> Value {
    embedded(Ca::new(scratch.path(), "stranger").client(name))
}

/// Makes a certificate end in four minutes, and gives it a UID, which its successor lacks.
fn about_to_expire(fields: &mut CertificateParams) {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap();
    fields.not_after = date_time_ymd(1970, 1, 1) + now + std::time::Duration::from_secs(240);
    fields.distinguished_name.push(DnType::from_oid(&[1, 3, 6, 1, 4, 1, 57683, 2]), "old");
}

#[tokio::test]
async fn a_refused_credential_is_renewed_and_no_request_fails() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let cluster = trusting(api, &api.ca);
    for (old, new, name) in [
        (refused(&scratch, "follower"), embedded(api.ca.client("follower")), "follower"),
        (embedded(api.ca.expired_client("moved")), api.ca.client("moved").user(), "moved"),
        (json!({"token": "stale"}), json!({"token": TOKEN}), "token-user"),
    ] {
        let client = scratch.target(cluster.clone(), old).client().unwrap();
        assert_eq!(who(&client).await, 401);
        scratch.write("config", "users: [");
        assert_eq!(who(&client).await, 401);
        scratch.config(cluster.clone(), new);
        assert_eq!(join_all((0..20).map(|_| who(&client))).await, [name; 20]);
        fs::remove_file(scratch.path().join("config")).unwrap();
        assert_eq!(who(&client).await, name);
    }
}

#[tokio::test]
async fn a_second_refusal_is_about_the_new_credential() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let target = scratch.target(api.cluster(), refused(&scratch, "twice"));
    scratch.config(api.cluster(), json!({"token": "hunter2"}));
    assert_fault(target.whoami().await, Unauthorized, "does not accept your token");
}

#[tokio::test]
async fn a_credential_near_its_end_gives_way_only_to_one_that_works() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let cluster = trusting(api, &api.ca);
    let old = embedded(api.ca.custom_client("ending", about_to_expire));
    let target = scratch.target(cluster.clone(), old.clone());
    let early = api.ca.custom_client("ending", |new| new.not_before = date_time_ymd(2201, 1, 1));
    let (early, sound) = (embedded(early), embedded(api.ca.client("ending")));
    let other_key = json!({"client-key-data": old["client-key-data"]});
    for (new, uid) in [
        (early, json!("old")),
        (embedded(api.ca.expired_client("ending")), json!("old")),
        (with(sound.clone(), other_key), json!("old")),
        (embedded(api.ca.client("intruder")), json!("old")),
        (sound, Value::Null),
    ] {
        scratch.config(cluster.clone(), new);
        let user = review(&target.client().unwrap()).await.unwrap();
        assert_eq!((&user["username"], &user["uid"]), (&json!("ending"), &uid));
    }
}

#[tokio::test]
async fn another_server_or_identity_is_an_error() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let cluster = trusting(api, &api.ca);
    let client = scratch.target(cluster.clone(), refused(&scratch, "steady")).client().unwrap();
    let renewed = embedded(api.ca.client("steady"));
    let promoted = api.ca.custom_client("steady", |new| {
        new.distinguished_name.push(DnType::OrganizationName, "system:masters");
    });
    let elsewhere = with(cluster.clone(), json!({"server": "https://me:hunter2@other.test"}));
    for (cluster, user, cause) in [
        (elsewhere, renewed.clone(), "now has another server"),
        (cluster.clone(), embedded(api.admin.clone()), "now for another identity"),
        (cluster.clone(), embedded(promoted), "now for another identity"),
        (cluster.clone(), with(renewed.clone(), json!({"as": "admin"})), "another impersonation"),
        (cluster.clone(), scratch.plugin(""), "no longer has a certificate or token"),
    ] {
        let file = scratch.config(cluster, user);
        let error = assert_fault(review(&client).await, ChangedMeanwhile, cause);
        assert!(error.to_string().starts_with(file.to_str().unwrap()), "{error}");
    }
    assert!(scratch.runs().is_empty());
    scratch.config(cluster, renewed);
    assert_eq!(who(&client).await, "steady");
}

#[tokio::test]
async fn a_context_that_moved_to_another_cluster_gives_its_token_to_no_other() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let client = scratch.target(api.cluster(), json!({"token": "stale"})).client().unwrap();
    let other = json!({"name": "b", "cluster": {"server": "https://other.test"}});
    let config = json!({
        "clusters": [{"name": "a", "cluster": api.cluster()}, other],
        "users": [{"name": "a", "user": {"token": TOKEN}}],
        "contexts": [{"name": "a", "context": {"cluster": "b", "user": "a"}}],
    });
    scratch.write("config", config.to_string());
    assert_fault(review(&client).await, ChangedMeanwhile, "another server, https://other.test");
}

#[tokio::test]
async fn a_new_ca_is_followed_and_the_lack_of_one_is_not() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let stale = trusting(api, &Ca::new(scratch.path(), "stale"));
    scratch.answer(json!({"token": TOKEN}));
    for user in [json!({"token": TOKEN}), scratch.plugin("")] {
        let client = scratch.target(stale.clone(), user.clone()).client().unwrap();
        let insecure = json!({"server": stale["server"], "insecure-skip-tls-verify": true});
        scratch.config(insecure, user.clone());
        assert_fault(review(&client).await, TlsFailed, "not from a CA that you trust");
        scratch.config(trusting(api, &api.ca), user);
        assert_eq!(who(&client).await, "token-user");
    }
    assert_eq!(scratch.runs().len(), 1);
}

#[tokio::test]
async fn what_the_program_chose_is_never_replaced() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let file = scratch.config(trusting(api, &api.ca), json!({"token": TOKEN}));
    let loaded = LoadingRules::File(file).load().unwrap();
    let overridden = loaded.resolve(&Overrides::new().token("own")).unwrap();
    let mut assigned = loaded.resolve(&Overrides::new()).unwrap();
    assigned.authentication = Some(Authentication::Token { token: "own".into(), file: None });
    for target in [overridden, assigned] {
        assert_eq!(who(&target.client().unwrap()).await, 401);
    }
    let own_ca = Ca::new(scratch.path(), "own").files.cert;
    let target = loaded.resolve(&Overrides::new().certificate_authority(own_ca.to_str().unwrap()));
    assert_fault(target.unwrap().whoami().await, TlsFailed, "not from a CA that you trust");
}

#[tokio::test]
async fn an_untrusted_kubeconfig_cannot_come_back_with_a_file() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let file = scratch.config(trusting(api, &api.ca), json!({"token": "stale"}));
    let loaded = LoadingRules::File(file).trusted(false).load().unwrap();
    let client = loaded.resolve(&Overrides::new()).unwrap().client().unwrap();
    scratch.config(trusting(api, &api.ca), json!({"tokenFile": scratch.write("token", TOKEN)}));
    assert_eq!(who(&client).await, 401);
    scratch.config(trusting(api, &api.ca), json!({"token": TOKEN}));
    assert_eq!(who(&client).await, "token-user");
}
