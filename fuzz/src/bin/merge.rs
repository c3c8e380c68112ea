//! Every context comes through a merge with its own server and credentials, and merging again
//! changes nothing.
#![no_main]

use std::path::Path;

use kubeconf_core::Kubeconfig;
use kubeconf_core::edit::{Document, MergeOptions};
use kubeconf_core::model::{Cluster, Origin, User};
use kubeconf_fuzz::{accepted, parts};

/// It takes part in every merge, so that one kubeconfig is a seed too.
const PLAIN: &[u8] = include_bytes!("../../seeds/kubeconfig/plain.yaml");
const FILES: [&str; 4] = ["/a/config", "/a/b/config", "/c/config", "/a/other"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut texts = parts(input);
    texts.insert(input.len() % 2, PLAIN);
    let documents = FILES.iter().zip(texts).map(|(file, text)| Document::parse_file(file, text));
    let Some(documents) = accepted(documents.collect::<Result<Vec<_>, _>>()) else { return };
    let (target, sources) = documents.split_first().unwrap();

    for overwrite in [false, true] {
        let options = MergeOptions { overwrite, domain: None };
        let mut merged = target.clone();
        let renames = merged.merge(sources, &options).unwrap().renames;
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
                let rename = renames.iter().find(|it| {
                    (it.kind, &it.from, Some(Path::new(&it.source)))
                        == ("context", name, source.file())
                });
                assert_kept(
                    source.config(),
                    name,
                    merged.config(),
                    rename.map_or(name, |it| &it.to),
                );
            }
        }
        merged.merge(sources, &options).unwrap();
        assert!(!merged.is_changed(), "overwrite: {overwrite}, again: {:?}", merged.changes());
    }
});

fn assert_kept(source: &Kubeconfig, old_name: &str, merged: &Kubeconfig, new_name: &str) {
    let (old, new) = (&source.contexts[old_name], &merged.contexts[new_name]);
    assert_eq!(old.namespace, new.namespace);
    if let Some(own) = source.clusters.get(&old.cluster) {
        assert_eq!(Some(cluster(own)), merged.clusters.get(&new.cluster).map(cluster), "{new:?}");
    }
    if let Some(own) = source.users.get(&old.user) {
        assert_eq!(Some(user(own)), merged.users.get(&new.user).map(user), "{new:?}");
    }
}

fn cluster(cluster: &Cluster) -> Cluster {
    let mut located = cluster.clone();
    locate(&mut located.certificate_authority, &cluster.origin);
    located
}

fn user(user: &User) -> User {
    let mut located = user.clone();
    let command = located.exec.as_mut().map(|exec| &mut exec.command).filter(|it| it.contains('/'));
    let files = [&mut located.client_certificate, &mut located.client_key, &mut located.token_file];
    files.into_iter().chain(command).for_each(|path| locate(path, &user.origin));
    located
}

fn locate(path: &mut String, origin: &Origin) {
    if !path.is_empty() {
        *path = origin.resolve_path(path).to_string_lossy().into();
    }
}
