//! Linux, macOS and other Unix systems.

pub(super) mod access;
#[cfg_attr(target_os = "macos", path = "access_list_macos.rs")]
mod access_list;
pub(super) mod accounts;
pub(super) mod environment;
pub(super) mod files;
pub(super) mod folder;
pub(super) mod programs;
pub(super) mod signals;
pub(super) mod sockets;
pub(super) mod trusted_path;

use crate::Fault;

/// Fails on Windows, saying that `feature` is not offered there.
pub(crate) fn require_unix(_feature: &str) -> Result<(), Fault> {
    Ok(())
}
