//! What each file should hold.

use super::situation::{Part, Situation, Target};
use super::survey::Survey;
use super::trust::created_pem;
use crate::Kubeconfig;
use crate::fleet::inventory::{ConfigFile, Credential, Identity};
use crate::generate::login::{Pair, embedding, referring};
use crate::model::redact::DATA_OMITTED;
use crate::model::{Cluster, User};

/// The file's contents, without a kubeconfig's digest line. A key or certificate that is yet to be
/// made has a placeholder.
pub(crate) fn contents(survey: &Survey<'_>, target: Target, file: &str) -> Vec<u8> {
    let Situation { inventory, observed, .. } = survey.situation;
    match target {
        Target::Config(index) => {
            kubeconfig(survey, &inventory.configs[index]).to_yaml().into_bytes()
        }
        Target::Identity(index, Part::Key) => pair(survey, index).key.expose().into(),
        Target::Identity(index, Part::Certificate) => pair(survey, index).certificate.into(),
        Target::Authority(index, part) => match (observed.contents(file), part) {
            (Some(contents), _) if !survey.new_cas.contains(&index) => contents.into(),
            (_, Part::Certificate) => created_pem(&survey.sources.cas[index]),
            (_, Part::Key) => match &survey.sources.cas[index].authority {
                Some(authority) => authority.key().to_pem().expose().into(),
                None => DATA_OMITTED.into(),
            },
        },
    }
}

pub(super) fn kubeconfig(survey: &Survey<'_>, config: &ConfigFile) -> Kubeconfig {
    let (embed, namespace) = (config.login.embed, &config.record.namespace);
    config.names.kubeconfig(cluster(survey, config, embed), user(survey, config, embed), namespace)
}

pub(super) fn cluster(survey: &Survey<'_>, config: &ConfigFile, embed: bool) -> Cluster {
    let (inventory, trusted) = (survey.situation.inventory, &survey.trusted[config.cluster]);
    let mut cluster = inventory.clusters[config.cluster].entry.clone();
    if let Some(server) = &config.server {
        cluster.server.clone_from(server);
    }
    match &trusted.path {
        Some(path) if !embed => cluster.certificate_authority.clone_from(path),
        _ => cluster.certificate_authority_data = trusted.pem.clone(),
    }
    cluster
}

pub(super) fn user(survey: &Survey<'_>, config: &ConfigFile, embed: bool) -> User {
    match (&config.login.credential, config.identity) {
        (_, Some(identity)) => issued_user(survey, identity, embed),
        (Credential::Files(paths), _) if embed => {
            embedding(survey.sources.pairs[&paths.clone().map(|path| path.value)].clone())
        }
        (Credential::Files(paths), _) => {
            referring(paths.each_ref().map(|path| path.to_string_lossy().into()))
        }
        (other, _) => other.entry().unwrap_or_default(),
    }
}

fn issued_user(survey: &Survey<'_>, index: usize, embed: bool) -> User {
    let (observed, Identity { token, files, .. }) =
        (survey.situation.observed, survey.identity(index));
    match (token, embed) {
        (Some(_), true) => {
            User::new().token(&*String::from_utf8_lossy(pair(survey, index).key.expose()))
        }
        (Some(_), false) => User::new().token_file(observed.reference(&files.key)),
        (None, true) => embedding(pair(survey, index)),
        (None, false) => {
            referring([&files.certificate, &files.key].map(|file| observed.reference(file)))
        }
    }
}

fn pair(survey: &Survey<'_>, identity: usize) -> Pair {
    match survey.verdicts[identity].pair() {
        Some((pair, _)) => pair.clone(),
        None => Pair { certificate: DATA_OMITTED.into(), key: DATA_OMITTED.into() },
    }
}
