//! Making a kubeconfig independent of the folder that it was read from.

use std::collections::BTreeMap;
use std::mem::take;

use crate::loading::Environment;
use crate::loading::resolving::validate::{KeyedFaults, place, unreadable};
use crate::loading::sources::untrusted;
use crate::model::{Cluster, Entry, Origin, User, is_rooted_elsewhere};
use crate::{Error, Fault, Kubeconfig, Result};

/// Fails if any entry of an untrusted `config` names a local file or a plugin.
pub(crate) fn refuse_local_references(config: &Kubeconfig) -> Result<()> {
    fn each<T: Entry>(entries: &BTreeMap<String, T>, check: fn(&T) -> KeyedFaults) -> Vec<Fault> {
        entries.iter().flat_map(|(name, entry)| untrusted::faults_of(name, entry, check)).collect()
    }
    let clusters = each(&config.clusters, untrusted::cluster);
    Error::check([clusters, each(&config.users, untrusted::user)].concat())
}

/// Embeds the CAs, certificates and keys, and makes the paths that remain absolute.
pub(crate) fn flatten(config: &mut Kubeconfig, environment: &dyn Environment) -> Result<()> {
    let mut faults = Vec::new();
    for (name, cluster) in &mut config.clusters {
        let found = flatten_cluster(cluster, environment);
        faults.extend(place(name, cluster, found));
    }
    for (name, user) in &mut config.users {
        let found = flatten_user(user, environment);
        faults.extend(place(name, user, found));
    }
    Error::check(faults)
}

fn flatten_cluster(cluster: &mut Cluster, environment: &dyn Environment) -> KeyedFaults {
    let mut files = Files { origin: &cluster.origin, environment, faults: Vec::new() };
    let (path, data) =
        (&mut cluster.certificate_authority, &mut cluster.certificate_authority_data);
    files.embed("certificate-authority", path, data);
    files.faults
}

fn flatten_user(user: &mut User, environment: &dyn Environment) -> KeyedFaults {
    let mut files = Files { origin: &user.origin, environment, faults: Vec::new() };
    files.embed(
        "client-certificate",
        &mut user.client_certificate,
        &mut user.client_certificate_data,
    );
    files.embed("client-key", &mut user.client_key, &mut user.client_key_data);
    files.make_absolute(&mut user.token_file);
    if let Some(exec) = user.exec.as_mut().filter(|exec| exec.command_path(&user.origin).is_some())
    {
        files.make_absolute(&mut exec.command);
    }
    files.faults
}

/// The files of one entry.
struct Files<'a> {
    origin: &'a Origin,
    environment: &'a dyn Environment,
    faults: KeyedFaults,
}

impl Files<'_> {
    fn embed<D>(&mut self, key: &'static str, path: &mut String, data: &mut D)
    where
        D: From<Vec<u8>> + Default + PartialEq,
    {
        let path = take(path);
        if path.is_empty() {
            return;
        }
        if *data != D::default() {
            let fault = Fault::invalid(format!("{key} and {key}-data are both set"));
            return self.faults.push((key, fault.remedy("keep one of the two")));
        }
        match self.environment.read(&self.origin.resolve_path(&path)) {
            Ok(contents) => *data = contents.into(),
            Err(error) => self.faults.push((key, unreadable(key, &path, error.into_first()))),
        }
    }

    fn make_absolute(&self, path: &mut String) {
        if !path.is_empty() && !is_rooted_elsewhere(path) {
            let absolute = self.environment.absolute(&self.origin.resolve_path(path));
            *path = absolute.to_string_lossy().into();
        }
    }
}
