//! Signing through a real API server and kube-controller-manager.

use std::path::Path;
use std::time::Duration;

use kubeconf_core::FaultCode::NotIssued;
use kubeconf_core::client::access::{Grantee, Via};
use kubeconf_core::client::blocking;
use kubeconf_core::host::Host;
use kubeconf_core::pki::Subject;
use kubeconf_core::pki::remote::{CsrApi, Service, Signer};
use kubeconf_core::{LoadingRules, Overrides};
use serde_json::json;

use crate::peers::{Answer, ApiServer, Scratch, Scripted, TOKEN, eventually, free_port, with};
use crate::signing::{Batch, lifetime, users};
use crate::{assert_all_fail, assert_fault};

fn signer(kubeconfig: &Path, approve: bool, signer_name: Option<&str>) -> Signer {
    let (kubeconfig, signer_name) = (kubeconfig.into(), signer_name.map(Into::into));
    let service = Service::Kubernetes(CsrApi { kubeconfig, approve, signer_name, context: None });
    Signer { timeout: Some(Duration::from_secs(120)), ..Signer::new(service) }
}

/// The requests that kubeconf has filed for the users whose names start with `prefix`.
fn pending(api: &ApiServer, prefix: &str) -> Vec<String> {
    let names = api.kubectl("get csr -l app.kubernetes.io/managed-by=kubeconf -o name");
    names
        .lines()
        .filter(|name| name.contains(&format!("/kubeconf-{prefix}")))
        .map(Into::into)
        .collect()
}

#[test]
fn an_admins_kubeconfig_gives_a_user_one_of_their_own() {
    let api = require!(ApiServer::with_signer());
    let via = Via::new(&api.admin_config, Grantee::User(Subject::new("via-ada", ["dev"])));
    let (options, grant) = via.request().unwrap();
    assert!(grant.rolebinding.contains(" --user=via-ada --namespace=default "), "{grant:?}");

    let rules = LoadingRules::text(options.render_in(&Host).unwrap().to_yaml());
    let target = rules.load().unwrap().resolve(&Overrides::new()).unwrap();
    let user = blocking::whoami(&target).unwrap();
    assert_eq!((user.username, &*user.groups[0]), (grant.user, "dev"));
}

#[test]
fn a_batch_is_approved_signed_accepted_and_cleaned_up() {
    let api = require!(ApiServer::with_signer());
    let zoe = Subject::new("batch:Zoë", ["view", "deploy"]);
    let root = Subject::new("batch-root", ["system:masters"]);
    let batch = Batch::new([zoe, root].into_iter().chain(users("batch", 40)));
    let mut results = batch.sign(&signer(&api.admin_config, true, None)).into_iter();

    let user = batch.whoami(api, &results.next().unwrap().unwrap());
    assert_eq!(user, json!(["batch:Zoë", ["deploy", "system:authenticated", "view"]]));
    assert_fault(results.next().unwrap(), NotIssued, "system:masters group is not allowed (403");
    assert_eq!(results.len(), 40);
    for (chain, subject) in results.map(Result::unwrap).zip(users("batch", 40)) {
        assert_eq!(*chain.leaf().subject(), subject);
        assert!((7200..=7500).contains(&lifetime(&chain)));
    }
    assert_eq!(pending(api, "batch"), [""; 0]);
}

#[test]
fn a_person_sees_every_request_and_decides() {
    let api = require!(ApiServer::with_signer());
    let signer = signer(&api.admin_config, false, None);
    let signing = std::thread::spawn(move || Batch::of("manual", 21).sign(&signer));
    assert!(eventually(|| pending(api, "manual").len() == 21));
    let names = pending(api, "manual");
    api.kubectl(&format!("certificate deny {}", names[0]));
    api.kubectl(&format!("certificate approve {}", names[1..].join(" ")));
    let mut results = signing.join().unwrap();
    assert_fault(results.remove(0), NotIssued, "was refused: This CSR was denied");
    assert!(results.iter().all(Result::is_ok), "{results:?}");
}

#[test]
fn requests_that_nobody_answers_are_withdrawn() {
    let api = require!(ApiServer::get());
    for (approve, cause) in [(false, "was not approved within"), (true, "`service_account`")] {
        let mut signer = signer(&api.admin_config, approve, Some("example.org/none"));
        signer.timeout = Some(Duration::from_secs(3));
        assert_all_fail(Batch::of("ignored", 2).sign(&signer), NotIssued, cause);
        assert_eq!(pending(api, "ignored"), [""; 0]);
    }
}

#[test]
fn an_account_or_server_that_cannot_sign() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let closed = json!({"server": format!("https://127.0.0.1:{}", free_port())});
    for (cluster, user, cause) in [
        (api.cluster(), json!({"token": TOKEN}), "User \"token-user\" cannot create"),
        (api.cluster(), api.ca.expired_client("csr-late").user(), "your certificate expired on"),
        (with(api.cluster(), closed), json!({}), "connection failed: refused"),
    ] {
        let signer = signer(&scratch.config(cluster, user), true, None);
        assert_all_fail(Batch::of("ci", 40).sign(&signer), NotIssued, cause);
    }
}

#[test]
fn a_request_that_someone_else_filed_under_our_name_is_not_approved() {
    let server = Scripted::start(None, |request| {
        let theirs = json!({"spec": {"request": "dGhlaXJz"}, "status": {}});
        Answer::new(if request.method == "POST" { 409 } else { 200 }, theirs)
    });
    let scratch = Scratch::new();
    let signer = signer(&scratch.config(json!({"server": server.url}), json!({})), true, None);
    let cause = "another request named kubeconf-ci-";
    assert_all_fail(Batch::of("ci", 1).sign(&signer), NotIssued, cause);
    assert!(server.requests().iter().all(|request| request.method != "PUT"));
}
