//! A plugin's reply gives the credential that a JSON parser finds in it, and shows it nowhere.
//! The same holds for an oidc issuer's reply, and the cache gives back what it was given.
#![no_main]

use std::sync::LazyLock;

use kubeconf_core::bindings::{Kept, Tokens, parse_reply};
use kubeconf_core::loading::{Authentication, Plugin, Snapshot};
use kubeconf_core::model::Exec;
use kubeconf_core::{LoadingRules, Overrides, Secret};
use kubeconf_fuzz::{SECRET, accepted};
use serde_json::{Value, json};

static PLUGIN: LazyLock<Plugin> = LazyLock::new(|| {
    let exec = json!({"command": "login", "apiVersion": Exec::V1, "interactiveMode": "Never"});
    let config = json!({
        "clusters": [{"name": "a", "cluster": {"server": "https://a.example.org"}}],
        "users": [{"name": "a", "user": {"exec": exec}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
    });
    let loaded =
        LoadingRules::text(config.to_string()).trusted(true).load_in(Snapshot::default()).unwrap();
    match loaded.resolve(&Overrides::new().context("a")).unwrap().authentication {
        Some(Authentication::Plugin(plugin)) => plugin,
        other => panic!("{other:?}"),
    }
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let token = token_of(input);
    if let (Some(token), Ok(json)) = (token, serde_json::from_slice::<Value>(input)) {
        assert_eq!(token.expose(), json["status"]["token"]);
    }
    check_cache(input);
    check_issuer(input);
    // Any text that fits in a header is a token.
    if let Ok(text) = str::from_utf8(input) {
        let reply = json!({"apiVersion": Exec::V1, "status": {"token": text}});
        match token_of(reply.to_string().as_bytes()) {
            Some(token) => assert_eq!(token.expose(), text),
            None => assert!(text.is_empty() || text.contains(|c: char| c.is_ascii_control())),
        }
    }
});

fn check_cache(input: &[u8]) {
    let [now, expiry] =
        ["2001-01-01T00:00:00Z", "2001-01-01T01:00:00Z"].map(|time| time.parse().unwrap());
    if let Some(kept) = Kept::read("key", input, now) {
        assert!(now < kept.until && input.windows(3).any(|word| word == b"key"));
    }
    let file = Kept::write("key", input, expiry, now);
    assert_eq!(Kept::read("key", &file, now).unwrap().output, input);
    assert!(Kept::read("key", &file[..file.len() - 1], now).is_none());
}

fn check_issuer(input: &[u8]) {
    let tokens = Tokens::parse(input, &[SECRET]);
    assert!(!format!("{tokens:?}").contains(SECRET));
    if let (Some(token), Ok(Value::Object(json))) =
        (tokens.refresh_token, serde_json::from_slice(input))
    {
        assert_eq!(token.expose(), json["refresh_token"]);
    }
    assert!(tokens.id_token.is_none_or(|token| !token.expose().contains(['\r', '\n', '\0'])));
}

fn token_of(output: &[u8]) -> Option<Secret> {
    let outcome = parse_reply(&PLUGIN, output);
    let shown = format!("{outcome:?}");
    assert!(!shown.contains(SECRET), "{shown}");
    let reply = accepted(outcome)?;
    assert!(reply.token.is_some() || reply.certificate_and_key.is_some());
    reply.token.inspect(|token| assert!(!token.expose().contains(['\r', '\n', '\0'])))
}
