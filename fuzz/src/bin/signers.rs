//! Whatever a signer answers, only a credential for the request is accepted, and no token is shown.
//!
//! A fuzzer cannot forge a signature, so `%0` to `%7` in the input stand for real certificates.
//! `<` and `>` enclose text that is to be encoded, as the claims of a token are.
#![no_main]

use std::sync::LazyLock;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use kubeconf_core::bindings::answers;
use kubeconf_core::pki::remote::TokenRequest;
use kubeconf_core::pki::{Authority, Certificate, Chain, PrivateKey, Request, Subject};
use kubeconf_fuzz::{NOW, SECRET, YEAR, accepted};
use serde_json::Value;

struct Signing {
    request: Request,
    /// The right leaf and its CA, another CA's leaf and that CA, and then leaves that are wrong.
    certificates: Vec<Certificate>,
}

static SIGNING: LazyLock<Signing> = LazyLock::new(|| {
    let [key, other_key] = [(); 2].map(|()| PrivateKey::generate().unwrap());
    let [ca, namesake] =
        [(); 2].map(|()| Authority::create("ca", 9 * YEAR, NOW - 3 * YEAR).unwrap());
    let subject = Subject::new("ci", ["view"]);
    let issue = |ca: &Authority, subject: &Subject, key: &PrivateKey, time| {
        ca.issue(subject, key, YEAR, time).unwrap().leaf().clone()
    };
    let certificates = vec![
        issue(&ca, &subject, &key, NOW),
        ca.certificate().clone(),
        issue(&namesake, &subject, &key, NOW),
        namesake.certificate().clone(),
        issue(&ca, &subject, &other_key, NOW),
        issue(&ca, &Subject::new("ci", ["system:masters"]), &key, NOW),
        issue(&ca, &subject, &key, NOW - 2 * YEAR),
        issue(&ca, &subject, &key, NOW + YEAR),
    ];
    Signing { request: Request::new(&subject, &key, YEAR).unwrap(), certificates }
});

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Signing { request, certificates } = &*SIGNING;
    let known = &certificates[1..2];
    if let Some(chain) = accepted(answers::pem_chain(request, expand(input, "\n").as_bytes())) {
        check_chain(&chain);
    }
    let Ok(answer) = serde_json::from_str(&expand(input, "\\n")) else { return };
    answers::vault_chain(&answer, known).iter().for_each(check_chain);
    check_token(&answer);
});

fn expand(input: &str, line_end: &str) -> String {
    let pieces = input.split(['<', '>']).enumerate();
    let mut text = String::from_iter(pieces.map(|(at, piece)| {
        if at % 2 == 0 { piece.into() } else { BASE64_URL_SAFE_NO_PAD.encode(piece) }
    }));
    for (at, certificate) in SIGNING.certificates.iter().enumerate() {
        text = text.replacen(&format!("%{at}"), &certificate.to_pem().replace('\n', line_end), 4);
    }
    text
}

fn check_chain(given: &Chain) {
    let Signing { request, certificates } = &*SIGNING;
    if let Some(chain) = accepted(answers::accept(request, given, &certificates[1..2], NOW)) {
        assert_eq!(chain.leaf(), &certificates[0]);
    }
    if let Some(chain) = accepted(answers::accept(request, given, &[], NOW)) {
        assert!([&certificates[0], &certificates[2]].contains(&chain.leaf()));
    }
}

fn check_token(answer: &Value) {
    let request = TokenRequest::new("shop", "deploy", YEAR).unwrap();
    let outcome = answers::token(&request, answer, NOW);
    assert!(!format!("{outcome:?}").contains(SECRET));
    let Some(token) = accepted(outcome) else { return };
    let text = token.secret.expose();
    assert_eq!(text, answer["status"]["token"]);
    assert!(token.not_after > NOW && !text.contains(['\r', '\n', '\0']));
    let claims = BASE64_URL_SAFE_NO_PAD.decode(text.split('.').nth(1).unwrap()).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&claims).unwrap()["sub"], request.user());
}
