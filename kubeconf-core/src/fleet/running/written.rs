//! What `kube_env` chooses from. It takes only the state file, which anyone may read.

use std::fs::File;
use std::path::Path;

use serde::Serialize;

use super::folder::read_state;
use super::paths::absolute;
use crate::fleet::output_folder::layout::STATE;
use crate::host::system;
use crate::{Fault, Result};

/// A kubeconfig that `apply` wrote for a service's user or an admin.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct WrittenKubeconfig {
    /// The start of its name: the user, the user's `kubeconfig`, or `admin`.
    pub stem: String,
    /// The cluster's name or alias.
    pub cluster: String,
    /// Its context's namespace; empty for an admin.
    pub namespace: String,
    /// Its name in the output folder.
    pub file: String,
}

/// The kubeconfigs on record in an output folder, of all its inventories, sorted. Anyone may ask.
///
/// # Errors
///
/// Fails if the folder's state file cannot be read or is damaged. A folder without one has no files.
pub fn written_kubeconfigs(folder: impl AsRef<Path>) -> Result<Vec<WrittenKubeconfig>> {
    system::require_unix("an output folder")?;
    let folder = absolute(folder.as_ref())?;
    let path = folder.join(STATE);
    let opened = system::open_unfollowed(File::options().read(true), &path);
    let (state, _) = read_state(opened, &folder, |error| {
        Fault::io("read", &path, &error).remedy("check the folder's path and permissions")
    })?;
    let records = state.inventories.into_values().flat_map(|written| written.kubeconfigs);
    let written = records.filter(|(_, record)| !record.stem.is_empty()).map(|(file, record)| {
        WrittenKubeconfig {
            stem: record.stem,
            cluster: record.cluster,
            namespace: record.namespace,
            file,
        }
    });
    let mut written: Vec<_> = written.collect();
    written.sort();
    Ok(written)
}
