//! The status of an inventory's files, or of anyone's, as they are on this host.

use std::path::{Path, PathBuf};

use super::Job;
use super::folder::Output;
use super::lock::Lock;
use super::progress::Listener;
use crate::fleet::inventory::check_in_order;
use crate::fleet::status::{Inspector, sort};
use crate::fleet::{Expiry, ExpiryKind, ExpiryState, Observed};
use crate::loading::Environment;
use crate::machine::{Host, argument_name, read_argument};
use crate::{Fault, FaultCode, Result};

impl Job {
    /// Each CA, certificate and token with its expiry, and each file that a consumer cannot load.
    ///
    /// # Errors
    /// Fails if the inventory has faults, or the output folder or its state file cannot be read.
    pub fn status(&self) -> Result<Vec<Expiry>> {
        self.run(|| {
            check_in_order(self.faults.clone())?;
            let mut output = Output::open(&self.folder()?)?;
            let _lock = Lock::if_used(&mut output, false, Listener(&|_| {}, &self.cancel))?;
            let observed = Observed { state: output.state()?.0, ..Observed::empty(&output.path) };
            Ok(self.inventory.status(&observed, &Host))
        })
    }
}

/// Like [`Job::status`], for kubeconfigs that anyone wrote. Each is judged on its own.
///
/// A folder stands for the kubeconfigs directly in it, and `-` for standard input.
///
/// ```no_run
/// for row in kubeconf_core::host::fleet::kubeconfig_status(&["/etc/kubernetes"])? {
///     println!("{} is {}", row.path.display(), row.state);
/// }
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
///
/// # Errors
/// Fails if a file's contents are given in place of a path. A file that cannot be read is a row.
pub fn kubeconfig_status(paths: &[impl AsRef<Path>]) -> Result<Vec<Expiry>> {
    let inspector = Inspector::new(&Host);
    let mut rows = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        if path != "-" && path.is_dir() {
            rows.extend(of_folder(&inspector, &Host.absolute(path)));
            continue;
        }
        let name = if path == "-" { argument_name(path).into() } else { Host.absolute(path) };
        match read_argument(path) {
            Err(error) if error.code() == FaultCode::ContentsAsPath => return Err(error),
            contents => rows.extend(inspector.kubeconfig(&name, contents)),
        }
    }
    sort(&mut rows);
    rows.dedup();
    Ok(rows)
}

fn of_folder(inspector: &Inspector<'_>, folder: &Path) -> Vec<Expiry> {
    let listing = folder.read_dir().and_then(|files| files.map(|it| Ok(it?.path())).collect());
    let mut files: Vec<PathBuf> = match listing {
        Ok(files) => files,
        Err(error) => {
            return inspector.kubeconfig(folder, Err(Fault::io("read", folder, &error).into()));
        }
    };
    // Hidden files are locks, state and the unfinished work of editors.
    let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
    files.retain(|file| !file.is_dir() && !file.file_name().is_some_and(is_hidden));
    files.sort();
    let mut rows = Vec::new();
    for file in &files {
        let contents = inspector.read(file);
        if Inspector::is_kubeconfig(file, &contents) {
            rows.extend(inspector.kubeconfig(file, contents));
        }
    }
    if rows.is_empty() {
        let whole = Expiry::new(folder, ExpiryKind::Kubeconfig);
        rows.push(whole.because(ExpiryState::Missing, "the folder holds no kubeconfig"));
    }
    rows
}
