//! What a kubeconfig from someone else may not do: reach into the machine that reads it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::loading::Environment;
use crate::loading::resolving::validate::{KeyedFaults, place};
use crate::model::{Cluster, Entry, User, redact};
use crate::{Fault, FaultCode, Result};

/// The settings of an auth provider that kubectl takes for a file or a program.
const PROVIDER_PATHS: [&str; 2] = ["idp-certificate-authority", "cmd-path"];

/// A fault for each local file that `cluster` names.
pub(crate) fn cluster(cluster: &Cluster) -> KeyedFaults {
    refuse([("certificate-authority", !cluster.certificate_authority.is_empty())])
}

/// A fault for each local file or plugin that `user` names.
pub(crate) fn user(user: &User) -> KeyedFaults {
    let provider = user.auth_provider.as_ref();
    let provider_has =
        |key: &&str| provider.is_some_and(|provider| provider.setting(key).is_some());
    refuse([
        ("client-certificate", !user.client_certificate.is_empty()),
        ("client-key", !user.client_key.is_empty()),
        ("tokenFile", !user.token_file.is_empty()),
        ("auth-provider", PROVIDER_PATHS.iter().any(provider_has)),
        ("exec", user.exec.is_some()),
    ])
}

/// The faults that `check` finds in the entry `name`, each naming that entry and its line.
pub(crate) fn faults_of<T: Entry>(
    name: &str,
    entry: &T,
    check: fn(&T) -> KeyedFaults,
) -> Vec<Fault> {
    let named = |mut fault: Fault| {
        let name = redact::name(name, entry.origin());
        fault.message = format!("{} {name:?}: {}", T::KIND, fault.message);
        fault
    };
    place(name, entry, check(entry)).map(named).collect()
}

fn refuse<const N: usize>(keys: [(&'static str, bool); N]) -> KeyedFaults {
    let fault = |key| {
        let (what, mend) = match key {
            "exec" => ("a plugin", "ask for one with a token or an embedded certificate"),
            _ => ("a local file", "ask for one with the contents embedded"),
        };

        let message = format!("{key} names {what}, which an untrusted kubeconfig may not");
        Fault::new(FaultCode::Untrusted, message)
            .remedy(format!("{mend} or, if the kubeconfig is your own, say that it is `trusted`"))
    };
    keys.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| (key, fault(key))).collect()
}

/// The environment in which an untrusted kubeconfig is examined, so that no check can open a file.
///
/// Every path looks like a pipe, which checks leave unread, and every program looks installed.
/// A report therefore does not even tell what exists.
pub(crate) struct Closed(pub Timestamp);

impl Environment for Closed {
    fn variable(&self, _: &str) -> Option<OsString> {
        None
    }

    fn read(&self, _: &Path) -> Result<Vec<u8>> {
        Err(Fault::new(FaultCode::Untrusted, "an untrusted kubeconfig's files are not read").into())
    }

    fn check_readable(&self, _: &Path) -> Result<()> {
        Ok(())
    }

    fn file_mode(&self, _: &Path) -> Option<u32> {
        None
    }

    fn has_program(&self, _: &Path) -> bool {
        true
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        path.into()
    }

    fn now(&self) -> Timestamp {
        self.0
    }
}
