//! A CSR API that is busy, or whose requests change under us. A real one does neither on demand.

use std::collections::HashMap;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use kubeconf_core::FaultCode::NotIssued;
use kubeconf_core::Result;
use kubeconf_core::pki::remote::{CsrApi, Service, Signer};
use kubeconf_core::pki::{Authority, Chain};
use serde_json::{Value, json};

use crate::peers::{Answer, Scratch, Scripted};
use crate::signing::{Batch, LIFETIME};
use crate::{assert_all_fail, assert_fault};

/// Has `count` requests signed by an API that answers as `interfere` says, which is given the
/// method and the request's name, or else as it should. Also gives the methods that it was sent.
fn sign(
    count: usize,
    mut interfere: impl FnMut(&str, &str) -> Option<Answer> + Send + 'static,
) -> (Vec<Result<Chain>>, Vec<String>) {
    let ca = Authority::create("ca", LIFETIME, Timestamp::now()).unwrap();
    let (batch, mut objects) = (Batch::of("ci", count), HashMap::<String, Value>::new());
    let asked = batch.clone();
    let server = Scripted::start(None, move |request| {
        let mut body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let name = body["metadata"]["name"].as_str().or(request.path.rsplit('/').next());
        let name = name.unwrap().to_owned();
        if let Some(answer) = interfere(&request.method, &name) {
            return answer;
        }
        match &*request.method {
            "POST" => body["status"] = json!({}),
            "PUT" => {
                let mut requests = asked.requests.iter();
                let ours = requests.find(|request| {
                    body["spec"]["request"] == BASE64_STANDARD.encode(request.pem())
                });
                let chain =
                    ca.issue(ours.unwrap().subject(), &asked.key, LIFETIME, Timestamp::now());
                body["status"]["certificate"] =
                    BASE64_STANDARD.encode(chain.unwrap().to_pem()).into();
            }
            _ => return Answer::new(200, objects.get(&name).unwrap_or(&Value::Null)),
        }
        objects.insert(name, body.clone());
        Answer::new(200, body)
    });
    let scratch = Scratch::new();
    let kubeconfig = scratch.config(json!({"server": server.url}), json!({}));
    let service = Service::Kubernetes(CsrApi { kubeconfig, approve: true, ..CsrApi::default() });
    let results =
        batch.sign(&Signer { timeout: Some(Duration::from_secs(120)), ..Signer::new(service) });
    (results, server.requests().into_iter().map(|request| request.method).collect())
}

fn busy(seconds: &str) -> Answer {
    Answer::new(429, "{}").header("Retry-After", seconds)
}

#[test]
fn a_server_that_says_when_to_come_back_is_asked_ten_more_times() {
    let mut refusals = 0..10;
    sign(1, move |_, _| refusals.next().map(|_| busy("0"))).0.remove(0).unwrap();
    let (results, methods) = sign(1, |_, _| Some(busy("0")));
    assert_all_fail(results, NotIssued, "429");
    assert_eq!(methods[..11], ["POST"; 11]);
    // The server is then asked whether it is up.
    assert_eq!(methods[11..], ["GET"]);
}

#[test]
fn a_long_pause_is_left_to_the_next_run() {
    let (results, methods) = sign(1, |_, _| Some(busy("3600")));
    assert_all_fail(results, NotIssued, "429");
    assert_eq!(methods, ["POST"]);
}

#[test]
fn what_was_signed_before_an_outage_is_collected_and_removed() {
    let (mut results, methods) = sign(2, |method, name| {
        (method == "POST" && name.starts_with("kubeconf-ci-1")).then(|| Answer::new(503, "{}"))
    });
    assert_fault(results.remove(1), NotIssued, "503");
    results.remove(0).unwrap();
    assert_eq!(methods.iter().filter(|method| *method == "DELETE").count(), 2);

    let (results, methods) = sign(1, |method, _| (method == "GET").then(|| Answer::new(503, "{}")));
    assert_all_fail(results, NotIssued, "503");
    assert_eq!(methods.last().unwrap(), "DELETE");
}

#[test]
fn a_conflict_on_approval_is_retried() {
    let conflict = || Answer::new(409, "{}");
    let mut conflicts = 0..2;
    let (mut results, methods) =
        sign(1, move |method, _| (method == "PUT" && conflicts.next().is_some()).then(conflict));
    results.remove(0).unwrap();
    assert_eq!(methods, ["POST", "PUT", "GET", "PUT", "GET", "PUT", "GET", "DELETE"]);

    let (results, _) = sign(1, move |method, _| (method == "PUT").then(conflict));
    assert_all_fail(results, NotIssued, "was changed by someone else");
}
