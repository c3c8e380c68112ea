//! What `generate` and inventories share: the kinds of credential, and when to renew one.

mod credential;
pub(crate) mod lifetime;
pub(crate) mod renewal;

use std::path::{Path, is_separator};

use crate::loading::check_token;
use crate::model::values::mask_fault;
use crate::model::{Data, Exec, InteractiveMode, SecretData, User};
use crate::pki::{Chain, PrivateKey};
use crate::{Error, Fault, FaultCode, Result, Secret};
pub(crate) use credential::DEFAULT_LIFETIME;
pub use credential::{Credential, Issuance, Oidc};

/// A certificate and its key, as PEM.
#[derive(Clone, Debug)]
pub(crate) struct Pair {
    pub certificate: Data,
    pub key: SecretData,
}

impl Pair {
    pub fn new(chain: &Chain, key: &PrivateKey) -> Self {
        Self {
            certificate: chain.to_pem().into_bytes().into(),
            key: key.to_pem().expose().as_bytes().into(),
        }
    }

    /// Fails if the certificate and the key, which were read from `files`, do not belong together.
    pub fn matching(chain: &Chain, key: &PrivateKey, files: [&Path; 2]) -> Result<Self, Fault> {
        if key.matches(chain.leaf()) == Some(false) {
            let [certificate, key] = files.map(Path::display);
            let fault = Fault::new(
                FaultCode::UnusableCredential,
                format!("the key {key} does not match {certificate}"),
            );
            return Err(fault.remedy("name the two files of one pair"));
        }
        Ok(Self::new(chain, key))
    }
}

pub(crate) fn embedding(Pair { certificate, key }: Pair) -> User {
    User { client_certificate_data: certificate, client_key_data: key, ..User::default() }
}

pub(crate) fn referring([certificate, key]: [String; 2]) -> User {
    User { client_certificate: certificate, client_key: key, ..User::default() }
}

/// The token without the white space around it, if it can be sent.
pub(crate) fn checked_token(token: &Secret) -> Result<Secret> {
    let token = Secret::from(token.expose().trim());
    if token.is_empty() {
        return Err(Fault::invalid("the token is empty")
            .remedy("check where it comes from")
            .into());
    }
    check_token(&token)?;
    mask_fault(|| "the token", token.expose()).map_or(Ok(()), Err)?;
    Ok(token)
}

/// The plugin with its defaults. `locate` makes the command absolute, if it is a path.
pub(crate) fn checked_plugin(plugin: &Exec, locate: impl FnOnce(&str) -> String) -> Result<Exec> {
    let mut exec = plugin.clone();
    let mut faults = Vec::new();
    if exec.command.is_empty() {
        faults.push(Fault::invalid("exec has no command").remedy("add `command`"));
    }
    let (mut args, mut env) = (exec.args.iter().flatten(), exec.env.iter().flatten());
    faults.extend(args.find_map(|argument| mask_fault(|| "an argument of the plugin", argument)));
    faults.extend(
        env.find_map(|variable| mask_fault(|| "a variable of the plugin", variable.value.expose())),
    );
    let unknown = |key: &str, choices: &str| {
        Fault::invalid(format!("the plugin's {key} is unknown"))
            .remedy(format!("write one of {choices}"))
    };
    match &*exec.api_version {
        "" => exec.api_version = Exec::V1.into(),
        Exec::V1 | Exec::V1BETA1 => {}
        _ => faults.push(unknown("api_version", &[Exec::V1, Exec::V1BETA1].join(", "))),
    }
    if !exec.interactive_mode.get_or_insert_default().is_known() {
        faults.push(unknown("interactive_mode", InteractiveMode::NAMES));
    }
    if exec.command.contains(is_separator) {
        exec.command = locate(&exec.command);
    }
    Error::check(faults).map(|()| exec)
}
