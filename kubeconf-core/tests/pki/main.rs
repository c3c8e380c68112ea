//! Keys and certificates, by themselves. tests/pki checks them against other programs.
#![cfg(feature = "pki")]

use std::time::Duration;

use jiff::Timestamp;
use kubeconf_core::pki::{
    Authority, BACKDATING, Certificate, Chain, PrivateKey, Request, Subject, bundle,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const DAY: Duration = Duration::from_secs(86_400);
const NOW: Timestamp = Timestamp::constant(1_900_000_000, 0);

fn ca(days: u32) -> Authority {
    Authority::create("ca", days * DAY, NOW).unwrap()
}

fn key() -> PrivateKey {
    PrivateKey::generate().unwrap()
}

fn ci() -> Subject {
    Subject::new("ci", ["view", "deploy"])
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: kubeconf_core::Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_certificate_is_backdated_and_never_outlives_its_ca() {
    let ca = ca(10);
    let issue = |lifetime| ca.issue(&ci(), &key(), lifetime, NOW).unwrap().leaf().clone();
    assert_eq!(issue(DAY).not_before(), NOW - BACKDATING);
    assert_eq!(issue(DAY).not_after(), NOW + DAY);
    assert_eq!(issue(11 * DAY).not_after(), NOW + 10 * DAY);
    assert_eq!(issue(Duration::MAX).not_after(), NOW + 10 * DAY);
    assert_fails(ca.issue(&ci(), &key(), DAY, NOW + 11 * DAY), "the CA \"ca\" expired on 2030");
}

#[test]
fn dates_after_2049_survive() {
    assert_eq!(ca(36_500).not_after(), NOW + 36_500 * DAY);
    let endless = Authority::create("ca", Duration::MAX, NOW).unwrap();
    assert_eq!(endless.not_after().as_second(), Timestamp::MAX.as_second());
}

#[test]
fn a_new_ca_of_the_same_name_is_another_issuer() {
    let (old, new) = (ca(10), ca(10));
    let leaf = old.issue(&ci(), &key(), DAY, NOW).unwrap().leaf().clone();
    assert!(leaf.is_issued_by(old.certificate()) && leaf.claims_issuer(old.certificate()));
    assert!(!leaf.is_issued_by(new.certificate()) && !leaf.claims_issuer(new.certificate()));
}

#[test]
fn a_ca_is_found_by_its_key_and_checked() {
    let (first, second) = (ca(10), ca(10));
    let both = [first.certificate().clone(), second.certificate().clone()];
    assert_eq!(Authority::new(&both, second.key(), NOW).unwrap().certificate(), &both[1]);
    assert_fails(Authority::new(&both, &key(), NOW), "does not match");
    assert_fails(Authority::new(&both, first.key(), NOW + 11 * DAY), "expired on");
    assert_fails(Authority::new(&both, first.key(), NOW - DAY), "not valid until");

    let key = key();
    let leaf = first.issue(&ci(), &key, DAY, NOW).unwrap();
    assert_fails(Authority::new(leaf.certificates(), &key, NOW), "\"ci\" is not a CA");
}

#[test]
fn a_ca_whose_certificate_names_another_curve_issues_nothing() {
    const P_256: &[u8] = &[0x2a, 0x86, 0x48, 0xce, 0x3d, 0x03, 0x01, 0x07];
    let sound = ca(10);
    let mut der = sound.certificate().der().to_vec();
    let curve = der.windows(P_256.len()).position(|bytes| bytes == P_256).unwrap();
    der[curve + P_256.len() - 1] = 0x06;
    let damaged = Certificate::parse(pem::encode(&pem::Pem::new("CERTIFICATE", der))).unwrap();
    let now = damaged.not_before();
    let ca = Authority::new(&[damaged], sound.key(), now).unwrap();
    assert_fails(ca.issue(&ci(), &key(), Duration::from_secs(600), now), "does not verify");
}

#[test]
fn names_that_a_server_would_misread_are_refused() {
    for subject in [Subject::new("", ["a"]), Subject::new("a", [""]), Subject::new("a\0b", ["a"])] {
        assert_fails(ca(1).issue(&subject, &key(), DAY, NOW), "empty or has a control character");
        assert_fails(Request::new(&subject, &key(), DAY), "empty or has a control character");
    }
}

#[test]
fn files_read_alike_however_they_were_saved() {
    let ca = ca(1);
    let clean = format!("{}{}", ca.key().to_pem().expose(), ca.certificate().to_pem());
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', " \n  "),
        clean.replace("-----BEGIN", "Bag Attributes\n  name: é\n\n-----BEGIN"),
        clean.trim_end().into(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(&Certificate::parse(&bytes).unwrap(), ca.certificate());
        assert_eq!(PrivateKey::parse(&bytes).unwrap().to_pem(), ca.key().to_pem());
    }
}

#[test]
fn a_wrong_file_is_told_from_a_damaged_one() {
    let ca = ca(1);
    let (certificate, key) = (ca.certificate().to_pem(), ca.key().to_pem());
    assert_fails(Certificate::parse(key.expose()), "it holds a private key");
    assert_fails(PrivateKey::parse(&certificate), "it holds a certificate");
    assert_fails(Certificate::parse(ca.certificate().der()), "binary DER");
    assert_fails(Certificate::parse("LS0tLS1CRUdJTiBDRVJU"), "base64 once too often");
    assert_fails(Chain::parse(format!("{certificate}{}", &certificate[..200])), "cut short");
}

#[test]
fn a_key_with_a_changed_secret_is_damaged_though_its_public_half_matches() {
    let mut pem = key().to_pem().expose().as_bytes().to_vec();
    let in_the_scalar = "-----BEGIN PRIVATE KEY-----\n".len() + 56;
    pem[in_the_scalar] = if pem[in_the_scalar] == b'A' { b'B' } else { b'A' };
    assert_fails(PrivateKey::parse(pem), "the private key is damaged");
}

#[test]
fn debug_hides_keys() {
    assert_eq!(format!("{:?}", key()), "PrivateKey(REDACTED)");
    assert!(format!("{:?}", ca(1)).contains("key: PrivateKey(REDACTED)"));
}

#[test]
fn an_answer_is_checked_against_its_request() {
    let (ca, own) = (ca(10), key());
    let request = Request::new(&ci(), &own, DAY).unwrap();
    let check = |subject, key, now| request.check(&ca.issue(&subject, key, DAY, NOW)?, now);
    let other = key();
    check(Subject::new("ci", ["deploy", "view"]), &own, NOW).unwrap();
    assert_fails(check(ci(), &other, NOW), "another key");
    assert_fails(check(Subject::new("ci", ["view"]), &own, NOW), "is for \"ci\" in [\"view\"]");
    assert_fails(check(ci(), &own, NOW + 2 * DAY), "expired on");
    assert_fails(check(ci(), &own, NOW - DAY), "not valid until");
}

#[test]
fn a_bundle_keeps_order_and_drops_repeats_and_keys() {
    let (a, b) = (ca(10), ca(1));
    let (a_pem, b_pem) = (a.certificate().to_pem(), b.certificate().to_pem());
    let with_key = format!("{}{a_pem}{b_pem}", a.key().to_pem().expose());
    let joined = bundle([("b", b_pem.trim_end()), ("a", &with_key)], NOW).unwrap();
    assert_eq!(joined, format!("{b_pem}{a_pem}"));

    let inputs = [("mixed", &*with_key), ("old.crt", &b_pem), ("notes.txt", "hello")];
    let error = bundle(inputs, NOW + 2 * DAY).unwrap_err();
    let [expired, text] = error.faults() else { panic!("{error}") };
    assert!(expired.to_string().starts_with("old.crt: the CA \"ca\" expired on"));
    assert!(text.to_string().starts_with("notes.txt: the data holds no PEM certificate"));
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_subject_reads_back(
        user in "\\PC{1,100}",
        groups in prop::collection::vec("\\PC{1,30}", 0..20),
    ) {
        let subject = Subject::new(user, groups);
        let pem = ca(1).issue(&subject, &key(), DAY, NOW).unwrap().to_pem();
        let read = Certificate::parse(pem).unwrap();
        prop_assert_eq!(&read.subject().user, &subject.user);
        prop_assert_eq!(&read.subject().groups, &subject.groups);
    }

    #[test]
    fn damage_is_an_error_or_fails_verification(place in 28..600usize, letter in b'A'..=b'Z') {
        let ca = ca(1);
        let key = key();
        let issued = ca.issue(&ci(), &key, DAY, NOW).unwrap();
        let mut pem = format!("{}{}", key.to_pem().expose(), issued.to_pem()).into_bytes();
        pem[place] = letter;
        if let Ok(read) = Certificate::parse(&pem) {
            prop_assert_eq!(read.is_issued_by(ca.certificate()), &read == issued.leaf());
        }
        if let Ok(read) = PrivateKey::parse(&pem) && read.can_sign() {
            prop_assert_eq!(read.to_pem(), key.to_pem());
        }
    }
}
