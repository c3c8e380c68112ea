//! Secrets in files that every account can read. Sharing with a group is taken to be meant.

use std::path::Path;

use super::Code;
use super::referenced::Referenced;
use super::report::{EntryFindings, Findings};
use crate::loading::Environment;
use crate::model::access::{how_to_forbid, what_opens};
use crate::model::{Entry, find_secrets};
use crate::{Fault, Kubeconfig, Location};

const OTHERS_READ: u32 = 0o004;
const OTHERS_WRITE: u32 = 0o002;

/// The kubelet mounts a pod's tokens with mode 0644, where only the pod sees them.
const POD_SECRETS: &str = "/var/run/secrets";

/// `config` is what the `bytes` of `file` parse to, if they do.
pub(super) fn check(
    file: &Path,
    bytes: &[u8],
    config: Option<&Kubeconfig>,
    environment: &dyn Environment,
    findings: &mut Findings,
) {
    let Some(mode) = environment.file_mode(file) else { return };
    if mode & OTHERS_WRITE != 0 {
        let fault = Fault::invalid(format!(
            "every account can change the file ({}), and so run a plugin as its user",
            what_opens(mode)
        ));
        findings.add(Code::WorldWritable, fault.at(file).remedy(how_to_forbid('w')));
    }
    if mode & OTHERS_READ == 0 {
        return;
    }
    let in_settings = config.and_then(find_secrets::in_settings);
    let secret = in_settings.map(|(location, key)| (location.line, format!("in {key}")));
    let secret =
        secret.or_else(|| Some((Some(find_secrets::in_text(bytes)?), "on this line".into())));
    if let Some((line, place)) = secret {
        let fault = exposed(format!("this file, which has a secret {place}"), mode);
        findings.add(Code::ExposedSecret, fault.at(Location { line, ..file.into() }));
    }
}

/// For the file that the setting `key` names as `written`, if it names one.
pub(super) fn check_secret_file<T: Entry>(
    about: &mut EntryFindings<'_, T>,
    key: &str,
    written: &str,
    referenced: &Referenced<'_>,
) {
    if !written.is_empty()
        && let path = referenced.path(about.entry.origin(), written)
        && !path.starts_with(POD_SECRETS)
        && let Some(mode) = referenced.environment.file_mode(&path)
        && mode & OTHERS_READ != 0
    {
        let what = format!("the secret in {}", path.display());
        about.add(Code::ExposedSecret, key, exposed(what, mode));
    }
}

fn exposed(what: String, mode: u32) -> Fault {
    Fault::invalid(format!("{} lets every account read {what}", what_opens(mode)))
        .remedy(how_to_forbid('r') + ", and replace the secret if others use this machine")
}
