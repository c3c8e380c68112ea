//! Signing through `cfssl serve` and `multirootca`.

use std::collections::HashMap;
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use kubeconf_core::FaultCode::{Cancelled, Malformed, NotIssued};
use kubeconf_core::client::signers;
use kubeconf_core::pki::remote::{Cfssl, Service, Signer};
use kubeconf_core::pki::{Authority, Subject};
use serde_json::{Value, json};

use crate::peers::{Answer, ApiServer, Ca, Running, Scratch, Scripted, find, free_port};
use crate::signing::{Batch, LIFETIME, lifetime, users};
use crate::{assert_all_fail, assert_fault};

const AUTH_KEY: &str = "00112233445566778899aabbccddeeff";

fn settings(scratch: &Scratch, url: &str) -> Cfssl {
    let auth_key_file = scratch.write("cfssl.key", format!("{AUTH_KEY}\n"));
    Cfssl { url: url.into(), label: Some("corp".into()), auth_key_file, ..Cfssl::default() }
}

fn signer(settings: &Cfssl) -> Signer {
    Signer::new(Service::Cfssl(settings.clone()))
}

/// Signs with `ca`. `multirootca` has that under the label `corp`, and another CA under `other`.
/// The profile `short` lasts an hour, and `server` lacks client auth.
fn start(name: &str, scratch: &Scratch, ca: &Ca, flags: &str) -> Option<(Running, Cfssl)> {
    let profile =
        |expiry, usage| json!({"expiry": expiry, "usages": ["signing", usage], "auth_key": "k"});
    let profiles =
        json!({"short": profile("1h", "client auth"), "server": profile("1h", "server auth")});
    let signing = json!({"default": profile("672h", "client auth"), "profiles": profiles});
    let keys = json!({"k": {"type": "standard", "key": AUTH_KEY}});
    scratch.write("cfssl.json", json!({"auth_keys": keys, "signing": signing}).to_string());
    let [cert, key] = ca.files.read();
    scratch.write("corp.crt", cert);
    scratch.write("corp.key", key);
    Ca::new(scratch.path(), "other");
    let root = |name| {
        format!(
            "[ {name} ]\nprivate = file://{name}.key\ncertificate = {name}.crt\nconfig = cfssl.json\n"
        )
    };
    scratch.write("roots.conf", root("corp") + &root("other"));

    let port = free_port();
    let arguments = match name {
        "multirootca" => format!("-a 127.0.0.1:{port} -roots roots.conf -l corp"),
        _ => format!(
            "serve -address 127.0.0.1 -port {port} -ca corp.crt -ca-key corp.key -config cfssl.json {flags}"
        ),
    };
    let running = Running::start(&find(name)?, scratch.path(), &arguments);
    let running = running.until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
    Some((running, settings(scratch, &format!("http://127.0.0.1:{port}"))))
}

#[test]
fn the_api_server_accepts_what_an_intermediate_signs() {
    let api = require!(ApiServer::get());
    for name in ["cfssl", "multirootca"] {
        let scratch = Scratch::new();
        let (_running, settings) = require!(start(name, &scratch, &api.ca.intermediate(name), ""));
        let batch = Batch::new(users("user", 100).chain([Subject::new("ci", ["view", "deploy"])]));
        let chains: Vec<_> =
            batch.sign(&signer(&settings)).into_iter().map(Result::unwrap).collect();
        assert!(
            chains[..100].iter().map(|chain| chain.leaf().subject().clone()).eq(users("user", 100))
        );
        let user = batch.whoami(api, &chains[100]);
        assert_eq!(user, json!(["ci", ["deploy", "system:authenticated", "view"]]));
    }
}

#[test]
fn label_and_profile_select_the_ca_and_lifetime() {
    let scratch = Scratch::new();
    let ca = Ca::new(scratch.path(), "ca");
    let (_running, settings) = require!(start("multirootca", &scratch, &ca, ""));
    let sign = |label: &str, profile: &str, count| {
        let (label, profile) = (Some(label.into()), Some(profile.into()));
        Batch::of("ci", count).sign(&signer(&Cfssl { label, profile, ..settings.clone() }))
    };
    let chain = sign("other", "short", 1).remove(0).unwrap();
    assert_eq!((&*chain.leaf().issuer().user, lifetime(&chain)), ("other", 3600));
    assert_all_fail(sign("unknown", "short", 100), NotIssued, "check the label");
    assert_all_fail(sign("corp", "unknown", 1), NotIssued, "invalid profile");
    assert_all_fail(sign("corp", "server", 1), NotIssued, "does not allow client authentication");
}

#[test]
fn a_ca_file_completes_the_chain_and_refuses_other_cas() {
    let scratch = Scratch::new();
    let root = Ca::new(scratch.path(), "root");
    let upper = root.intermediate("upper");
    let lower = upper.intermediate("lower");
    scratch.write("all.crt", [&root, &lower, &upper].map(|ca| ca.files.read()[0].clone()).concat());
    let (_running, settings) = require!(start("cfssl", &scratch, &lower, ""));
    let sign = |ca| {
        Batch::of("ci", 1).sign(&Signer { ca: Some(scratch.path().join(ca)), ..signer(&settings) })
    };
    let chain = sign("all.crt").remove(0).unwrap();
    let names: Vec<_> = chain.certificates().iter().map(|link| &link.subject().user).collect();
    assert_eq!(names, ["ci-0", "lower", "upper"]);
    assert_all_fail(sign("other.crt"), NotIssued, "is from another CA, \"lower\"");
}

#[test]
fn mutual_tls() {
    let scratch = Scratch::new();
    let ca = Ca::new(scratch.path(), "ca");
    let (client, _) = (ca.client("host"), ca.server("server"));
    let flags = "-tls-cert server.crt -tls-key server.key -mutual-tls-ca ca.crt";
    let (_running, plain) = require!(start("cfssl", &scratch, &ca, flags));
    let url = plain.url.replace("http", "https");
    let one_way = Cfssl { url: url.clone(), server_ca: Some(ca.files.cert), ..plain };
    let mutual =
        Cfssl { client_cert: Some(client.cert), client_key: Some(client.key), ..one_way.clone() };
    let distrustful = Cfssl { server_ca: Some(scratch.path().join("other.crt")), ..mutual.clone() };
    let sign = |settings| Batch::of("ci", 1).sign(&signer(settings));
    sign(&mutual).remove(0).unwrap();
    assert_all_fail(sign(&distrustful), NotIssued, "not from a CA that you trust");
    assert_all_fail(sign(&one_way), NotIssued, &url);
}

#[test]
fn the_auth_key_is_read_as_saved_and_never_shown() {
    for name in ["cfssl", "multirootca"] {
        let scratch = Scratch::new();
        let ca = Ca::new(scratch.path(), "ca");
        let (_running, settings) = require!(start(name, &scratch, &ca, ""));
        let saved = format!("\u{feff} {}\r\n", AUTH_KEY.to_uppercase());
        for bytes in [saved.encode_utf16().flat_map(u16::to_le_bytes).collect(), saved.into_bytes()]
        {
            scratch.write("cfssl.key", bytes);
            Batch::of("ci", 1).sign(&signer(&settings)).remove(0).unwrap();
        }
        for (key, code, cause) in [
            (AUTH_KEY.chars().rev().collect(), NotIssued, "authentication failed: invalid token"),
            (AUTH_KEY[1..].into(), Malformed, "cfssl.key: the auth key is not an even number"),
            (format!("key={AUTH_KEY}"), Malformed, "hex digits"),
            (String::new(), Malformed, "hex digits"),
        ] {
            scratch.write("cfssl.key", key);
            for result in Batch::of("ci", 100).sign(&signer(&settings)) {
                let shown = format!("{:?}", assert_fault(result, code, cause));
                assert!(!shown.contains("223344") && !shown.contains("443322"), "{shown}");
            }
        }
    }
}

#[test]
fn a_signer_that_is_not_running_matters_only_if_there_is_something_to_sign() {
    let (scratch, url) = (Scratch::new(), format!("http://127.0.0.1:{}", free_port()));
    let settings = settings(&scratch, &url);
    let cause = format!("cfssl at {url}: connection failed: refused");
    assert_all_fail(Batch::of("ci", 100).sign(&signer(&settings)), NotIssued, &cause);
    let keyless = Cfssl { auth_key_file: scratch.path().join("missing"), ..settings };
    assert!(Batch::of("ci", 0).sign(&signer(&keyless)).is_empty());
}

#[test]
fn a_dead_signer_is_given_up_on_once() {
    let scratch = Scratch::new();
    let ca = Some(Ca::new(scratch.path(), "ca").files.cert);
    for (answer, timeout, cause) in [
        (Answer::SILENCE, Some(Duration::from_millis(200)), "no answer within"),
        (Answer::new(503, "<html>"), None, "503 Service Unavailable"),
    ] {
        let server = Scripted::start(None, move |_| answer.clone());
        let signer = Signer { ca: ca.clone(), timeout, ..signer(&settings(&scratch, &server.url)) };
        assert_all_fail(Batch::of("ci", 500).sign(&signer), NotIssued, cause);
        // The last one asks whether the server is up.
        assert!(server.requests().len() <= 16 * 3 + 1);
    }
}

#[test]
fn signing_can_be_cancelled() {
    let (scratch, was_asked) = (Scratch::new(), Arc::new(AtomicBool::new(false)));
    let cancel = was_asked.clone();
    let server = Scripted::start(None, move |_| {
        was_asked.store(true, SeqCst);
        Answer::SILENCE
    });
    let mut signer = signer(&settings(&scratch, &server.url));
    signer.timeout = Some(Duration::from_secs(600));
    let results = signers::sign(
        &signer,
        &Batch::of("ci", 100).requests,
        &signers::SignOptions::default().cancel(cancel),
    );
    assert_all_fail(results, Cancelled, "");
}

#[test]
fn one_bad_request_does_not_fail_the_others() {
    let names = ["good", "flaky", "broken", "swapped"];
    let batch = Batch::new(names.map(|name| Subject::new(name, ["view"])));
    let ca = Authority::create("ca", LIFETIME, Timestamp::now()).unwrap();
    let (asked, mut tries) = (batch.clone(), HashMap::new());
    let server = Scripted::start(None, move |request| {
        if request.path.ends_with("/info") {
            return Answer::new(404, "not found");
        }
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        let message = BASE64_STANDARD.decode(body["request"].as_str().unwrap()).unwrap();
        let message: Value = serde_json::from_slice(&message).unwrap();
        assert!(!message.to_string().contains("PRIVATE"));
        let request =
            asked.requests.iter().find(|request| message["certificate_request"] == request.pem());
        let user = request.unwrap().subject().user.clone();
        let user =
            match (&*user, *tries.entry(user.clone()).and_modify(|count| *count += 1).or_insert(1))
            {
                ("flaky", 1..=2) | ("broken", _) => {
                    return Answer::new(500, json!({"errors": [{"message": "try\x1b[2J later"}]}));
                }
                ("swapped", _) => "root",
                (user, _) => user,
            };
        let chain = ca.issue(&Subject::new(user, ["view"]), &asked.key, LIFETIME, Timestamp::now());
        Answer::new(200, json!({"result": {"certificate": chain.unwrap().to_pem()}}))
    });
    let scratch = Scratch::new();
    let results = batch.sign(&signer(&settings(&scratch, &server.url)));
    let [good, flaky, broken, swapped] = results.try_into().unwrap();
    good.and(flaky).unwrap();
    assert_fault(broken, NotIssued, "try\\u{1b}[2J later (500");
    assert_fault(swapped, NotIssued, "is for \"root\"");
    // The flaky and the broken one are tried three times each.
    let signing = server.requests().into_iter().filter(|request| !request.path.ends_with("/info"));
    assert_eq!(signing.count(), 1 + 3 + 3 + 1);
}

#[test]
fn answers_that_are_not_the_certificate() {
    let scratch = Scratch::new();
    let ca = Ca::new(scratch.path(), "ca");
    let answer = |pem: &str| json!({"result": {"certificate": pem}}).to_string();
    for (body, cause) in [
        (answer(&ca.client("ci-0").read()[0]), "is for another key"),
        (answer("junk"), "is unreadable"),
        ("<html>".into(), "check that this is a cfssl server"),
    ] {
        let server = Scripted::start(None, move |_| Answer::new(200, &body));
        let ca = Some(ca.files.cert.clone());
        let signer = Signer { ca, ..signer(&settings(&scratch, &server.url)) };
        assert_all_fail(Batch::of("ci", 1).sign(&signer), NotIssued, cause);
    }
}
