//! Keys and certificates that are accepted survive being written, and a CA's issues are sound.
//!
//! The input is read as a PEM file, and again as the DER of a key and then of certificates.
#![no_main]

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use kubeconf_core::pki::{Authority, Certificate, Chain, PrivateKey, Request, Subject, bundle};
use kubeconf_fuzz::{YEAR, accepted, assert_printable, parts};

static KEY: LazyLock<PrivateKey> = LazyLock::new(|| PrivateKey::generate().unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let blocks = parts(input).into_iter().enumerate().map(|(at, der)| {
        let label = if at == 0 { "PRIVATE KEY" } else { "CERTIFICATE" };
        let body = BASE64_STANDARD.encode(der);
        format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n")
    });
    check(String::from_iter(blocks).as_bytes());
    check(input);
});

fn check(pem: &[u8]) {
    let key = accepted(PrivateKey::parse(pem)).inspect(check_key);
    let Some(chain) = accepted(Chain::parse(pem)) else { return };
    assert_eq!(Chain::parse(chain.to_pem()).unwrap(), chain);
    let (leaf, all) = (chain.leaf(), chain.certificates());
    assert_printable(&format!("{} {} {chain:?}", leaf.subject(), leaf.issuer()));
    assert_eq!(Chain::build(leaf.clone(), all).leaf(), leaf);

    let now = leaf.not_before();
    if let Some(joined) = accepted(bundle([("ca.crt", pem)], now)) {
        assert!(!joined.contains("KEY-----"));
        assert_eq!(bundle([("a", &joined), ("b", &chain.to_pem())], now).unwrap(), joined);
    }
    // No certificate in the input is for this key, but each gets the checks of a signer's answer.
    let request = Request::new(&Subject::new("ci", ["view"]), &KEY, YEAR).unwrap();
    assert!(accepted(request.check(&chain, now)).is_none());

    let Some(key) = key else { return };
    if let Some(request) = accepted(Request::new(leaf.subject(), &key, YEAR))
        && accepted(request.check(&chain, now)).is_some()
    {
        assert_eq!(key.matches(leaf), Some(true));
    }
    if let Some(ca) = accepted(Authority::new(all, &key, now)) {
        check_issue(&ca, now);
    }
}

fn check_key(key: &PrivateKey) {
    let again = PrivateKey::parse(key.to_pem().expose()).unwrap();
    assert_eq!((again.to_pem(), again.can_sign()), (key.to_pem(), key.can_sign()));
}

fn check_issue(ca: &Authority, now: Timestamp) {
    let subject = Subject::new("ci", ["view", "deploy"]);
    let Some(issued) = accepted(ca.issue(&subject, &KEY, YEAR, now)) else { return };
    let leaf = Certificate::parse(issued.to_pem()).unwrap();
    assert_eq!((leaf.subject(), KEY.matches(&leaf)), (&subject, Some(true)));
    assert!(leaf.is_issued_by(ca.certificate()));
    assert!(leaf.allows_client_auth() && !leaf.is_ca());
    assert!(leaf.not_before() <= now && leaf.not_after() <= ca.not_after());
}
