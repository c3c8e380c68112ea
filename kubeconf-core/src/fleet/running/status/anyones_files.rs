//! Reads kubeconfigs that belong to no inventory: the user's own, files and folders.

use std::path::{Path, PathBuf};

use super::contexts::Contexts;
use crate::fleet::status::Inspector;
use crate::fleet::{Expiry, ExpiryKind, ExpiryState};
use crate::host::{Host, argument_name, read_argument};
use crate::loading::Environment;
use crate::{Fault, FaultCode, LoadingRules, Result};

/// What the kubeconfigs that were read so far hold.
pub(super) struct Found {
    pub inspector: Inspector<'static>,
    pub rows: Vec<Expiry>,
    /// `None` unless the status is live.
    pub contexts: Option<Contexts>,
}

impl Found {
    pub fn add_own(&mut self) -> Result<()> {
        let (loaded, path) = (LoadingRules::Default.load()?, LoadingRules::Default.default_file()?);
        if !path.exists() {
            return self.add_argument(&path);
        }
        let path = Host.absolute(&path);
        self.rows.extend(self.inspector.entries(&path, loaded.config()));
        if let Some(contexts) = &mut self.contexts {
            contexts.add_all(&self.inspector, &path, &loaded);
        }
        Ok(())
    }

    pub fn add_argument(&mut self, path: &Path) -> Result<()> {
        if path != "-" && path.is_dir() {
            self.add_folder(&Host.absolute(path));
            return Ok(());
        }
        let name = if path == "-" { argument_name(path).into() } else { Host.absolute(path) };
        match read_argument(path) {
            Err(error) if error.code() == FaultCode::ContentsAsPath => return Err(error),
            contents => self.add_file(&name, contents),
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path, contents: Result<Vec<u8>>) {
        if let (Some(contexts), Ok(contents)) = (&mut self.contexts, &contents) {
            // Standard input and pipes cannot be read a second time.
            let rules = match path.is_absolute() && path.is_file() {
                true => LoadingRules::File(path.into()),
                false => LoadingRules::text(contents).trusted(true),
            };
            if let Ok(loaded) = rules.load() {
                contexts.add_all(&self.inspector, path, &loaded);
            }
        }
        self.rows.extend(self.inspector.kubeconfig(path, contents));
    }

    fn add_folder(&mut self, folder: &Path) {
        let listing =
            folder.read_dir().and_then(|files| files.map(|file| Ok(file?.path())).collect());
        let mut files: Vec<PathBuf> = match listing {
            Ok(files) => files,
            Err(error) => {
                return self.add_file(folder, Err(Fault::io("read", folder, &error).into()));
            }
        };
        // Hidden files are locks, state and the unfinished work of editors.
        let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
        files.retain(|file| !file.is_dir() && !file.file_name().is_some_and(is_hidden));
        files.sort();
        let rows_before = self.rows.len();
        for file in &files {
            let contents = self.inspector.read(file);
            if Inspector::is_kubeconfig(file, &contents) {
                self.add_file(file, contents);
            }
        }
        if self.rows.len() == rows_before {
            let whole = Expiry::new(folder, ExpiryKind::Kubeconfig);
            self.rows.push(whole.because(ExpiryState::Missing, "the folder holds no kubeconfig"));
        }
    }
}
