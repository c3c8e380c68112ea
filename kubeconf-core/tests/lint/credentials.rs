//! Findings about tokens, certificates and keys.

use kubeconf_core::LoadingRules;
use kubeconf_core::lint::Code::*;
use kubeconf_core::lint::{self, Options};
use serde_json::json;

use crate::entries::assert_codes;
use crate::{DAY, Disk, authority, client, codes, config, data, embedded, jwt, oidc, sorted};

#[test]
fn the_dates_of_tokens() {
    let (expired, fresh) = (jwt("exp", -1), jwt("exp", 1));
    assert_codes(&[
        (json!({"user": {"token": expired}}), &[TokenExpired]),
        (json!({"user": {"token": jwt("exp", 20)}}), &[TokenExpiring]),
        (json!({"user": {"token": jwt("exp", 90)}}), &[]),
        (json!({"user": {"token": jwt("nbf", 1)}}), &[TokenExpired]),
        (json!({"user": {"token": jwt("nbf", 0)}}), &[]),
        (json!({"user": {"tokenFile": "gone", "token": expired}}), &[TokenExpired, UnusedSetting]),
        (json!({"user": oidc(json!({"id-token": fresh}))}), &[]),
        (json!({"user": oidc(json!({"id-token": expired}))}), &[TokenExpired]),
        (
            json!({"user": oidc(json!({"id-token": expired, "refresh-token": "r"}))}),
            &[StaleIdToken],
        ),
        (
            json!({"user": oidc(json!({"id-token": "opaque", "refresh-token": "r"}))}),
            &[InvalidUser],
        ),
    ]);
}

#[test]
fn a_token_that_a_server_will_refuse() {
    let token = jwt("exp", 90);
    for (mangled, cause) in [
        (data(&token), "base64"),
        (data("sha256~0123456789012345678901234567890123456789012"), "base64"),
        (format!("Bearer {token}"), "Bearer"),
        (format!("\"{token}\""), "quotes"),
        (format!("b'{token}'"), "quotes"),
        (format!("{token}%"), "zsh"),
        (format!("{token}\\n"), "characters"),
        (token.replace('.', ". "), "space"),
        (token[..30].into(), "cut short"),
        (json!({"status": {"token": token}}).to_string(), "JSON"),
        ("${CI_TOKEN}".into(), "variable"),
        ("$TOKEN".into(), "variable"),
        ("<your token>".into(), "placeholder"),
        ("/var/run/secrets/token".into(), "path"),
        (data(&client(9)[1]), "certificate or key"),
    ] {
        for user in [json!({"token": mangled}), json!({"tokenFile": "token"})] {
            let disk =
                Disk::new().file("/token", &mangled).file("/c", config(json!({"user": user})));
            let found = disk.lint(&["/c"]);
            assert_eq!(sorted(&found), [RefusedCredential], "{cause}");
            assert!(found[0].message.contains(cause), "{cause}: {found:?}");
        }
    }
}

#[test]
fn the_tokens_of_real_issuers_are_not_refused() {
    for token in [
        "abcdef.0123456789abcdef",
        "sha256~mDZKLNHT-11PE36M17n64ad6-rPYS53GaabcdCw-7wk",
        "kubeconfig-user-x7k2p:8f6bq9z4w2l5m7n1c3v5b7n9m1q3w5e7r9t1y3u5i7o9p1a3s5d7f9",
        "k8s-aws-v1.aHR0cHM6Ly9zdHMuYW1hem9uYXdzLmNvbS8_QWN0aW9uPUdldA",
        "/qcakvzZPD6aP8b5p1eFu43kR8csabcdW/dtoLkZ+Zo=",
        "$2y$10$abcdefghijklmnopqrstuv",
        // Some gateways issue JSON in base64.
        &data(r#"{"user": "me", "key": "0123456789abcdef"}"#),
    ] {
        assert_eq!(codes(json!({"user": {"token": token}})), [], "{token}");
    }
}

#[test]
fn a_token_file() {
    for (token, expected) in
        [(jwt("exp", 1), &[][..]), (jwt("exp", -1), &[TokenExpired]), ("".into(), &[MissingFile])]
    {
        let disk = Disk::new().file("/c", config(json!({"user": {"tokenFile": "token"}})));
        assert_eq!(disk.file("/token", token + "\n").codes(&["/c"]), expected);
    }
}

#[test]
fn the_dates_of_a_client_certificate() {
    let within = |days: u32| Options::default().expires_within(days * DAY);
    let ignoring = Options::default().ignore([UnknownKey, CertificateExpired]);
    for (days, options, expected) in [
        (-1, Options::default(), &[CertificateExpired][..]),
        (1, Options::default(), &[CertificateExpiring]),
        (3, Options::default(), &[]),
        (28, Options::default(), &[]),
        (28, within(60), &[CertificateExpiring]),
        (1, within(0), &[]),
        (-1, ignoring, &[]),
    ] {
        let [certificate, key] = client(days);
        let rules = LoadingRules::text(config(json!({"user": embedded(&certificate, &key)})));
        assert_eq!(sorted(&lint::check(&rules, &Disk::new(), &options).findings), expected);
    }
}

#[test]
fn the_dates_of_cas() {
    for (days, expected) in
        [(&[-1][..], CaExpired), (&[3], CaExpiring), (&[-1, 3], CaExpiring), (&[-1, 99], StaleCa)]
    {
        let bundle: String =
            days.iter().map(|days| authority(*days).certificate().to_pem()).collect();
        let cluster = json!({"certificate-authority-data": data(&bundle)});
        assert_eq!(codes(json!({"cluster": cluster})), [expected]);
    }
}

#[test]
fn certificates_and_keys_that_do_not_go_together() {
    let ([certificate, key], [_, other_key]) = (client(99), client(99));
    assert_eq!(codes(json!({"user": embedded(&certificate, &other_key)})), [KeyMismatch]);
    assert_eq!(codes(json!({"user": embedded(&key, &certificate)})), [InvalidPem; 2]);
    assert_eq!(codes(json!({"user": embedded(&data(&certificate), &key)})), [InvalidPem]);
}
