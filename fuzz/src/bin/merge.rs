//! Every context comes through a merge with its own server and credentials, or with a renewal of
//! those, and merging again changes nothing.
//!
//! The fuzzer cannot make a JWT by itself, so a word such as `JWT-a3` is replaced by one, here for
//! the subject `a` and the third expiry.
#![no_main]

use std::collections::BTreeMap;
use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use kubeconf_core::edit::{Document, Kind, MergeOptions};
use kubeconf_core::model::{Cluster, Exec, Extensions, Origin, User};
use kubeconf_core::{FaultCode, Kubeconfig};
use kubeconf_fuzz::{NOW, accepted, parts};
use serde_json::{Value, json};

/// It takes part in every merge, so that one kubeconfig is a seed too.
const PLAIN: &[u8] = include_bytes!("../../seeds/kubeconfig/plain.yaml");
const FILES: [&str; 4] = ["/a/config", "/a/b/config", "/c/config", "/a/other"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let expanded = with_tokens(input);
    let mut texts = parts(&expanded);
    texts.insert(input.len() % 2, PLAIN);
    let documents = FILES.iter().zip(texts).map(|(file, text)| Document::parse_file(file, text));
    let Some(documents) = accepted(documents.collect::<Result<Vec<_>, _>>()) else { return };
    let (target, sources) = documents.split_first().unwrap();

    for overwrite in [false, true] {
        let options = MergeOptions::default().overwrite(overwrite);
        let mut merged = target.clone();
        let renames = match merged.merge(sources, &options) {
            Ok(report) => report.renames,
            Err(error) => {
                let is_taken = overwrite && error.code() == FaultCode::NameTaken;
                let is_damaged =
                    error.code() == FaultCode::Mangled || error.to_string().contains("YAML joins");
                let is_empty =
                    sources.iter().any(|source| *source.config() == Kubeconfig::default());
                assert!((is_taken || is_damaged || is_empty) && !merged.is_changed(), "{error}");
                continue;
            }
        };
        let Some(written) = accepted(merged.to_bytes()) else {
            // What is refused is the target's style, never what the sources hold.
            let mut plain = Document::parse_file(FILES[0], target.config().to_yaml()).unwrap();
            plain.merge(sources, &options).unwrap();
            plain.to_bytes().unwrap();
            continue;
        };
        let mut merged = Document::parse_file(FILES[0], written).unwrap();
        for source in sources.iter().chain((!overwrite).then_some(target)) {
            for name in source.config().contexts.keys() {
                let rename = renames.iter().find(|rename| {
                    (rename.kind, &rename.from, Some(Path::new(&rename.source)))
                        == (Kind::Context, name, source.file())
                });
                assert_kept(
                    source.config(),
                    name,
                    merged.config(),
                    rename.map_or(name, |rename| &rename.to),
                );
            }
        }
        if !overwrite {
            assert_only_renewed(target.config(), merged.config());
        }
        // A context that borrows from another file gives the second run a login that is new to it.
        let is_unsettled = |source: &Document| match overwrite {
            true => !is_self_contained(source.config()),
            false => borrows(source.config(), &documents),
        };
        if sources.iter().any(is_unsettled) {
            continue;
        }
        merged.merge(sources, &options).unwrap();
        assert!(!merged.is_changed(), "overwrite: {overwrite}, again: {:?}", merged.changes());
    }
});

fn with_tokens(mut input: &[u8]) -> Vec<u8> {
    let mut expanded = Vec::new();
    loop {
        input = match input {
            [b'J', b'W', b'T', b'-', subject @ b'a'..=b'c', days @ b'0'..=b'9', rest @ ..] => {
                let expiry = NOW.as_second() + i64::from(*days) * 86_400;
                let claims =
                    json!({"iss": "kubernetes", "sub": char::from(*subject), "exp": expiry});
                let claims = BASE64_URL_SAFE_NO_PAD.encode(claims.to_string());
                expanded.extend(format!("e30.{claims}.c2ln").bytes());
                rest
            }
            [byte, rest @ ..] => {
                expanded.push(*byte);
                rest
            }
            [] => return expanded,
        }
    }
}

/// A JWT of the target's is replaced only by one for the same subject that expires no sooner.
fn assert_only_renewed(target: &Kubeconfig, merged: &Kubeconfig) {
    let claims = |user: &User| {
        let text = BASE64_URL_SAFE_NO_PAD.decode(user.token.expose().split('.').nth(1)?).ok()?;
        serde_json::from_slice::<Value>(&text).ok()
    };
    for (name, context) in &target.contexts {
        // Beside a certificate, a token does not say who the user is.
        let own = target.users.get(&context.user).filter(|user| {
            user.client_certificate.is_empty() && user.client_certificate_data.is_empty()
        });
        let Some(old) = own.and_then(claims) else { continue };
        let new = claims(&merged.users[&merged.contexts[name].user]).expect("a JWT was lost");
        assert_eq!((&old["iss"], &old["sub"]), (&new["iss"], &new["sub"]), "{name}");
        assert!(old["exp"].as_i64() <= new["exp"].as_i64(), "{name}");
    }
}

fn is_self_contained(config: &Kubeconfig) -> bool {
    let mut contexts = config.contexts.values();
    contexts.all(|context| {
        config.clusters.contains_key(&context.cluster) && config.users.contains_key(&context.user)
    })
}

fn borrows(config: &Kubeconfig, others: &[Document]) -> bool {
    let is_borrowed = |defines: &dyn Fn(&Kubeconfig) -> bool| {
        !defines(config) && others.iter().any(|other| defines(other.config()))
    };
    config.contexts.values().any(|context| {
        is_borrowed(&|config| config.clusters.contains_key(&context.cluster))
            || is_borrowed(&|config| config.users.contains_key(&context.user))
    })
}

/// The target's namespace, proxy and other settings may stand in for the source's.
fn assert_kept(source: &Kubeconfig, old_name: &str, merged: &Kubeconfig, new_name: &str) {
    let (old, new) = (&source.contexts[old_name], &merged.contexts[new_name]);
    if let Some(own) = source.clusters.get(&old.cluster) {
        assert_eq!(host(own), host(&merged.clusters[&new.cluster]), "{new:?}");
    }
    if let Some(own) = source.users.get(&old.user) {
        let (own, mut kept) = (user(own), user(&merged.users[&new.user]));
        if own.as_user.is_empty() {
            (kept.as_user, kept.as_uid) = (own.as_user.clone(), own.as_uid.clone());
            (kept.as_groups, kept.as_user_extra) =
                (own.as_groups.clone(), own.as_user_extra.clone());
        }
        // The target's plugin may have the cache, more variables and other settings.
        if let (Some(own), Some(kept)) = (&own.exec, &mut kept.exec) {
            let args = |exec: &Exec| exec.args.clone().unwrap_or_default();
            let is_wrapped = [own, &*kept].iter().any(|exec| exec.command.contains("kubeconf"));
            let is_same =
                Path::new(&own.command).file_name() == Path::new(&kept.command).file_name();
            assert!(is_wrapped || (is_same && args(own) == args(kept)), "{new:?}");
            let (given, had) = (variables(own), variables(kept));
            assert!(given.iter().all(|(name, value)| had.get(name) == Some(value)), "{new:?}");
            kept.clone_from(own);
        }
        assert!(own == kept || (is_renewable(&own) && is_renewable(&kept)), "{new:?}");
    }
}

fn variables(exec: &Exec) -> BTreeMap<String, String> {
    exec.env
        .iter()
        .flatten()
        .map(|variable| (variable.name.clone(), variable.value.expose().into()))
        .collect()
}

/// The host, which is the same for every spelling of an address.
fn host(cluster: &Cluster) -> Option<String> {
    let address = cluster.server.splitn(2, "://").last()?.split(['/', '?', '#']).next()?;
    let host = address.rsplit('@').next()?.split(':').next()?;
    Some(host.trim_matches(['[', ']']).to_ascii_lowercase())
}

fn is_renewable(user: &User) -> bool {
    let is_jwt = user.token.expose().split('.').count() == 3;
    is_jwt || user.auth_provider.is_some() || !user.client_certificate_data.is_empty()
}

fn user(user: &User) -> User {
    let mut located = user.clone();
    located.extensions = Extensions::new();
    let command =
        located.exec.as_mut().map(|exec| &mut exec.command).filter(|command| command.contains('/'));
    let files = [&mut located.client_certificate, &mut located.client_key, &mut located.token_file];
    files.into_iter().chain(command).for_each(|path| locate(path, &user.origin));
    located
}

fn locate(path: &mut String, origin: &Origin) {
    let is_for_windows = matches!(path.as_bytes(), [b'\\', ..] | [b'a'..=b'z' | b'A'..=b'Z', b':', b'\\' | b'/', ..]);
    if !path.is_empty() && !is_for_windows {
        *path = origin.resolve_path(path).to_string_lossy().into();
    }
}
