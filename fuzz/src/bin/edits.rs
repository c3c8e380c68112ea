//! Edits read back as they were meant, or are refused, which an ordinary file never is.
//!
//! The whole input is the text, and its last bytes also choose the edits. So any kubeconfig is a
//! seed, and a comment at its end can ask for any edits.
#![no_main]

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use kubeconf_core::edit::{ClusterFields, ContextFields, Document, PropertyValue, UserFields};
use kubeconf_core::model::{Exec, Extension};
use kubeconf_core::{Kubeconfig, Result};
use kubeconf_fuzz::{SECRET, accepted, assert_printable, holds_secret};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

const VALUES: [&str; 11] = [
    "",
    "new",
    "no",
    "true",
    "1e3",
    "<<",
    "a b, c",
    "a/b",
    "two\nlines\n",
    ": #'\"\\\u{85}🔑",
    Exec::V1,
];

/// `{}` stands for an entry's name.
const PROPERTIES: [&str; 22] = [
    "current-context",
    "preferences",
    "preferences.colors",
    "extensions",
    "clusters",
    "clusters.{}",
    "clusters.{}.server",
    "clusters.{}.disable-compression",
    "clusters.{}.certificate-authority-data",
    "clusters.{}.extensions",
    "contexts",
    "contexts.{}",
    "contexts.{}.namespace",
    "contexts.{}.cluster.user",
    "users",
    "users.{}",
    "users.{}.token",
    "users.{}.client-key-data",
    "users.{}.act-as",
    "users.{}.act-as-groups",
    "users.{}.auth-provider",
    "users.{}.exec",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut choices = input.trim_ascii_end().iter().rev().map(|&byte| usize::from(byte));
    let mut choose = |count: usize| choices.next().unwrap_or_default() % count;
    let mut bytes = input.to_vec();
    for _ in 0..2 {
        let Some(mut document) = accepted(Document::parse(&bytes)) else { return };
        let has_secret = holds_secret(&bytes, document.config());
        for _ in 0..=choose(3) {
            let before = document.config().clone();
            if accepted(edit(&mut document, &mut choose)).is_none() {
                assert_eq!(*document.config(), before, "a failed edit changed something");
            }
        }
        let written = accepted(document.to_bytes());
        count(written.is_none());
        let Some(written) = written else {
            return assert!(!is_ordinary(&bytes), "refused: {:?}", document.changes());
        };
        assert_eq!(Kubeconfig::parse(&written).unwrap(), *document.config());
        assert_eq!(written != bytes, document.is_changed());
        assert!(!is_json(&bytes) || is_json(&written), "JSON did not stay JSON");

        let diff = document.diff().unwrap();
        assert_eq!(diff.is_empty(), !document.is_changed());
        assert_printable(&diff);
        assert!(!(has_secret && diff.contains(SECRET)), "{diff}");
        bytes = written;
    }
});

fn edit(document: &mut Document, choose: &mut impl FnMut(usize) -> usize) -> Result<()> {
    let (kind, entry, value) = (choose(22), choose(256), VALUES[choose(VALUES.len())]);
    let config = document.config();
    let (cluster, user) = (name(&config.clusters, entry), name(&config.users, entry));
    let context = name(&config.contexts, entry);
    let cluster_fields = |fields| serde_json::from_value::<ClusterFields>(fields).unwrap();
    let user_fields = |fields| serde_json::from_value::<UserFields>(fields).unwrap();
    match kind {
        0 => document.use_context(&context),
        1 => document.rename_context(&context, value),
        2 => document.rename_cluster(&cluster, value),
        3 => document.rename_user(&user, value),
        4 => document.remove_context(&context, value.is_empty()),
        5 => document.remove_cluster(&cluster),
        6 => document.remove_user(&user),
        7 => {
            let fields = ContextFields::default().namespace(value);
            document.set_context(&context, &fields)
        }
        8 => document.set_cluster(&cluster, &cluster_fields(json!({"server": value}))),
        9 => {
            let fields = json!({"insecure-skip-tls-verify": !value.is_empty()});
            document.set_cluster(&cluster, &cluster_fields(fields))
        }
        10 => {
            let extension = Extension(json!({value: [value, null, {}]}));
            document.config_mut().extensions.insert(value.into(), extension);
            Ok(())
        }
        19..22 => {
            let property = PROPERTIES[choose(PROPERTIES.len())];
            let name = match property.split('.').next() {
                Some("clusters") => cluster,
                Some("users") => user,
                _ => context,
            };
            let property = property.replace("{}", &name);
            match kind {
                19 => document.set(&property, value),
                20 => document.set(&property, PropertyValue::Raw(value.as_bytes().into())),
                _ => document.unset(&property),
            }
        }
        _ => {
            let fields = match kind {
                11 => json!({"token": value}),
                12 => json!({"username": value}),
                13 => json!({"client-key": value}),
                14 => json!({"exec-command": value}),
                15 => json!({"exec-api-version": value}),
                16 => json!({"exec-args": Vec::from_iter(value.split_whitespace())}),
                17 => json!({"exec-env": {"A": null, value: value}}),
                _ => json!({"auth-provider": "oidc", "auth-provider-args": {value: value}}),
            };
            document.set_credentials(&user, &user_fields(fields))
        }
    }
}

/// The name of one of `entries`, or a new one.
fn name<T>(entries: &BTreeMap<String, T>, choice: usize) -> String {
    entries.keys().nth(choice % (entries.len() + 1)).map_or("other", String::as_str).into()
}

fn is_json(text: &[u8]) -> bool {
    serde_json::from_slice::<Value>(text).is_ok_and(|value| value.is_object())
}

/// Whether the text is YAML to its end, and ASCII, without anchors, tags, explicit keys, directives,
/// `|+`, or a key that follows a closing bracket on its line.
fn is_ordinary(text: &[u8]) -> bool {
    serde_yaml::Deserializer::from_slice(text)
        .all(|document| IgnoredAny::deserialize(document).is_ok())
        && text.iter().all(|byte| matches!(byte, b'\n' | b' '..=b'~') && !b"&!?%".contains(byte))
        && !text.windows(2).any(|pair| matches!(pair, [b'|' | b'>' | b'1'..=b'9', b'+']))
        && text.split_inclusive(|byte| b"]}".contains(byte)).skip(1).all(|after| {
            after.iter().find(|byte| **byte != b' ').is_none_or(|next| b",]}#\n".contains(next))
        })
}

/// Reports refusals among the fuzzer's own output.
fn count(is_refused: bool) {
    static WRITES: AtomicU64 = AtomicU64::new(0);
    static REFUSALS: AtomicU64 = AtomicU64::new(0);
    let writes = WRITES.fetch_add(1, Relaxed) + 1;
    let refusals = REFUSALS.fetch_add(is_refused.into(), Relaxed) + u64::from(is_refused);
    if writes.is_multiple_of(10_000) || (is_refused && refusals == 1) {
        eprintln!("refused {refusals} of {writes} writes");
    }
}
