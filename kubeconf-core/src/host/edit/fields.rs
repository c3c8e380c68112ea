//! The certificates and keys that `set-cluster` and `set-credentials` are given by path.

use std::path::{Path, PathBuf};

use crate::edit::{ClusterFields, UserFields};
use crate::host::programs::child::find_program;
use crate::host::{Host, read_argument};
use crate::loading::Environment;
use crate::model::Exec;
use crate::{Fault, Result};

/// Needs the `host` feature.
impl ClusterFields {
    /// Takes the CA's path as starting at the working directory, and with `embed` reads the file.
    ///
    /// # Errors
    ///
    /// With `embed`, if no path is given or a file cannot be read.
    pub fn find_files(mut self, embed: bool) -> Result<Self> {
        check_any(embed, &[&self.certificate_authority], &["certificate_authority"])?;
        find(&mut self.certificate_authority, &mut self.certificate_authority_data, embed)?;
        Ok(self)
    }
}

/// Needs the `host` feature.
impl UserFields {
    /// Takes the certificate's and the key's paths as starting at the working directory, and with
    /// `embed` reads the files.
    ///
    /// # Errors
    ///
    /// With `embed`, if no path is given or a file cannot be read.
    pub fn find_files(mut self, embed: bool) -> Result<Self> {
        let paths = [&self.client_certificate, &self.client_key];
        check_any(embed, &paths, &["client_certificate", "client_key"])?;
        find(&mut self.client_certificate, &mut self.client_certificate_data, embed)?;
        find(&mut self.client_key, &mut self.client_key_data, embed)?;
        Ok(self.find_wrapper())
    }

    /// Desktop programs have a bare `PATH`, so the wrapper is written by its full path. Symlinks
    /// are not followed, since they may lead to a folder that the next upgrade deletes.
    pub(super) fn find_wrapper(mut self) -> Self {
        if self.cache_plugin == Some(true) && self.cache_program.is_none() {
            let as_started = std::env::args_os().next().map(PathBuf::from);
            let as_started =
                as_started.filter(|path| path.file_stem() == Some(Exec::WRAPPER.as_ref()));
            let found = find_program(Exec::WRAPPER.as_ref()).or_else(|| find_program(&as_started?));
            self.cache_program = found.and_then(|path| Some(path.to_str()?.into()));
        }
        self
    }
}

fn check_any(embed: bool, paths: &[&Option<String>], names: &[&str]) -> Result<(), Fault> {
    if embed && paths.iter().copied().flatten().all(String::is_empty) {
        let fault = Fault::invalid("`embed_certs` has nothing to embed");
        let names = Vec::from_iter(names.iter().map(|name| format!("`{name}`")));
        return Err(fault.remedy(format!("give {}", names.join(" or "))));
    }
    Ok(())
}

/// An empty path clears the path and, with `embed`, the data too.
fn find<T: From<Vec<u8>>>(
    path: &mut Option<String>,
    data: &mut Option<T>,
    embed: bool,
) -> Result<()> {
    match (path.as_deref(), embed) {
        (None, _) | (Some(""), false) => {}
        (Some(""), true) => *data = Some(Vec::new().into()),
        (Some(file), true) => (*data, *path) = (Some(read_argument(Path::new(file))?.into()), None),
        (Some(file), false) => *path = Some(Host.absolute(file.as_ref()).to_string_lossy().into()),
    }
    Ok(())
}
