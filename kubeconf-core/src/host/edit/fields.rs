//! The certificates and keys that `set-cluster` and `set-credentials` are given by path.

use std::path::Path;

use crate::edit::{ClusterFields, UserFields};
use crate::error::setting;
use crate::loading::Environment;
use crate::machine::Host;
use crate::machine::read_argument;
use crate::model::Exec;
use crate::{Fault, Result};

impl ClusterFields {
    /// Takes the CA's path as starting at the working directory, and with `embed` reads the file.
    #[doc(hidden)]
    pub fn find_files(mut self, embed: bool) -> Result<Self> {
        check_any(embed, &[&self.certificate_authority], &["certificate_authority"])?;
        find(&mut self.certificate_authority, &mut self.certificate_authority_data, embed)?;
        Ok(self)
    }
}

impl UserFields {
    /// Takes the certificate's and the key's paths as starting at the working directory, and with
    /// `embed` reads the files.
    #[doc(hidden)]
    pub fn find_files(mut self, embed: bool) -> Result<Self> {
        let paths = [&self.client_certificate, &self.client_key];
        check_any(embed, &paths, &["client_certificate", "client_key"])?;
        find(&mut self.client_certificate, &mut self.client_certificate_data, embed)?;
        find(&mut self.client_key, &mut self.client_key_data, embed)?;
        if self.cache_plugin == Some(true) && !Host.has_program(Exec::WRAPPER.as_ref()) {
            let own = std::env::current_exe().ok();
            let own = own.filter(|it| it.file_stem() == Some(Exec::WRAPPER.as_ref()));
            self.cache_program =
                self.cache_program.or(own.and_then(|it| it.to_str().map(Into::into)));
        }
        Ok(self)
    }
}

fn check_any(embed: bool, paths: &[&Option<String>], names: &[&str]) -> Result<(), Fault> {
    if embed && paths.iter().copied().flatten().all(String::is_empty) {
        let fault = Fault::invalid(format!("{} has nothing to embed", setting("embed_certs")));
        let names = Vec::from_iter(names.iter().copied().map(setting));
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
