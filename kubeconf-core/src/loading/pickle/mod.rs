//! A configuration or a target as bytes, for another process that runs this version.
//!
//! The bytes hold secrets, and say what is trusted, so they must come from a process of one's own.

pub(crate) mod source;
pub(super) mod target;

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::target::StoredTarget;
use super::{Environment, Loaded, LoadingRules, Target};
use crate::model::Data;
use crate::{Fault, FaultCode, Result};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What a load has read. Parsing it again gives the same result, whatever has become of the files.
#[derive(Serialize, Deserialize)]
pub struct Sources {
    is_trusted: bool,
    looked_at: Vec<OsString>,
    /// These are the buffers that were read into. Wiping them would slow every load.
    read: Vec<(Option<OsString>, Data)>,
}

impl Sources {
    /// Loads as [`LoadingRules::load_in`] does, and keeps what was read.
    ///
    /// # Errors
    /// The same as for `load_in`.
    pub fn load(
        rules: &LoadingRules,
        environment: impl Environment + 'static,
    ) -> Result<(Loaded, Self)> {
        let (loaded, read) = rules.load_keeping(Arc::new(environment), |file, bytes| {
            (file.map(Into::into), bytes.into_owned().into())
        })?;
        let looked_at = loaded.files().iter().map(Into::into).collect();
        let sources = Self { is_trusted: loaded.is_trusted, looked_at, read };
        Ok((loaded, sources))
    }

    /// The bytes for [`restore`](Self::restore).
    pub fn store(&self) -> Vec<u8> {
        encode(self)
    }

    /// The result of the load that `bytes` were stored from.
    ///
    /// # Errors
    /// `Malformed` if they are damaged, or from another version.
    pub fn restore(
        bytes: &[u8],
        environment: impl Environment + 'static,
    ) -> Result<(Loaded, Self)> {
        let sources: Self = decode(bytes)?;
        let mut loaded = Loaded::new(Arc::new(environment), sources.is_trusted);
        loaded.files = sources.looked_at.iter().map(Into::into).collect();
        for (file, contents) in &sources.read {
            loaded.parse(file.as_deref().map(Path::new), contents)?;
        }
        Ok((loaded, sources))
    }
}

/// The bytes for [`restore_target`]. They hold no other context, and no plugin's answer.
pub fn store_target(target: &Target) -> Vec<u8> {
    encode(&StoredTarget::from(target.clone()))
}

/// The target that `bytes` were stored from.
///
/// # Errors
/// `Malformed` if they are damaged, or from another version.
pub fn restore_target(bytes: &[u8], environment: impl Environment + 'static) -> Result<Target> {
    Ok(decode::<StoredTarget>(bytes)?.into_target(Arc::new(environment)))
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(&(VERSION, value)).expect("every key is text")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    match serde_json::from_slice::<(&str, T)>(bytes) {
        Ok((VERSION, value)) => Ok(value),
        // The parser's own message may quote a secret.
        _ => Err(Fault::new(FaultCode::Malformed, "this was not stored by this kubeconf version")
            .remedy("load the kubeconfig again")),
    }
}
