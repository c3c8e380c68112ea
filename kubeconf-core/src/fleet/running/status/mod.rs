//! The status of an inventory's files, or of anyone's, as they are on this host.

mod anyones_files;
mod contexts;
mod options;
#[cfg(feature = "client")]
mod signing_in;

use std::path::{Path, PathBuf};

pub use options::StatusOptions;

use self::anyones_files::Found;
use self::contexts::Contexts;
#[cfg(feature = "client")]
use self::signing_in::sign_in;
use super::Job;
use super::folder::Output;
use super::lock::Lock;
use super::progress::Listener;
use crate::fleet::inventory::{Issuer, check_in_order};
use crate::fleet::status::{Inspector, live};
use crate::fleet::{Expiry, Observed};
use crate::host::{Cancel, Host};
use crate::{LoadingRules, Result};

impl Job {
    /// Each CA, certificate and token with its expiry, and each file that a consumer cannot load.
    ///
    /// # Errors
    /// Fails if the inventory has faults, or the output folder or its state file cannot be read.
    pub fn status(&self) -> Result<Vec<Expiry>> {
        self.status_with(&StatusOptions::default())
    }

    /// Like [`status`](Self::status). A live one adds a row for each kubeconfig that cannot sign in.
    ///
    /// # Errors
    /// Those of `status`, and `Cancelled`.
    pub fn status_with(&self, options: &StatusOptions) -> Result<Vec<Expiry>> {
        let cancels = [self.cancel.clone(), options.cancel.clone()];
        let cancel = Cancel::when(move || cancels.iter().any(Cancel::is_cancelled));
        let (mut rows, contexts) = self.run(|| {
            check_in_order(self.faults.clone())?;
            let mut output = Output::open(&self.folder()?)?;
            let _lock = Lock::if_used(&mut output, false, Listener::quiet(&cancel))?;
            let observed = Observed { state: output.state()?.0, ..Observed::empty(&output.path) };
            let contexts = options.live.then(|| self.contexts(&output.path));
            Ok((self.inventory.status(&observed, &Host), contexts))
        })?;
        // The lock is free again, so that a server that is down does not hold up `apply`.
        if let Some(contexts) = contexts {
            let issuers = &self.inventory.issuers;
            let tried = sign_in(contexts, issuers, &mut rows, options.checked_timeout()?, &cancel)?;
            live::add_failures(&mut rows, tried);
        }
        Ok(options.finish(rows))
    }

    /// The context of each kubeconfig in `folder`, and of each issuer that has one.
    fn contexts(&self, folder: &Path) -> Contexts {
        let (inspector, mut contexts) = (Inspector::new(&Host), Contexts::default());
        let mut add = |path: &Path, name: Option<&String>| {
            // What cannot be loaded has its row already.
            if path.is_file()
                && let Ok(loaded) = LoadingRules::File(path.into()).load()
            {
                let name = name.filter(|name| !name.is_empty());
                let name = name.unwrap_or(&loaded.config().current_context);
                contexts.add(&inspector, path, &loaded, name);
            }
        };
        for config in &self.inventory.configs {
            add(&folder.join(&config.file), None);
        }
        for (path, context) in self.inventory.issuers.iter().filter_map(Issuer::kubeconfig) {
            add(path, context);
        }
        contexts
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
    let paths = Vec::from_iter(paths.iter().map(|path| path.as_ref().into()));
    kubeconfig_status_with(Some(&paths), &StatusOptions::default())
}

/// Like [`kubeconfig_status`]. `None` stands for the user's own kubeconfig, merged as kubectl merges it.
///
/// A live status has a row for each context. It runs the files' plugins, so they must be trusted.
///
/// ```no_run
/// use kubeconf_core::host::fleet::{StatusOptions, kubeconfig_status_with};
///
/// for row in kubeconfig_status_with(None, &StatusOptions::default().live(true))? {
///     if let Some(context) = &row.context {
///         println!("{context} is {}", row.state);
///     }
/// }
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
///
/// # Errors
/// Those of `kubeconfig_status`, those of loading the user's own kubeconfig, and `Cancelled`.
pub fn kubeconfig_status_with(
    paths: Option<&[PathBuf]>,
    options: &StatusOptions,
) -> Result<Vec<Expiry>> {
    let contexts = options.live.then(Contexts::default);
    let mut found = Found { inspector: Inspector::new(&Host), rows: Vec::new(), contexts };
    match paths {
        Some(paths) => paths.iter().try_for_each(|path| found.add_argument(path))?,
        None => found.add_own()?,
    }
    if let Some(contexts) = found.contexts {
        let tried = sign_in(contexts, &[], &mut [], options.checked_timeout()?, &options.cancel)?;
        live::replace_users(&mut found.rows, tried);
    }
    Ok(options.finish(found.rows))
}

#[cfg(not(feature = "client"))]
fn sign_in(
    _: Contexts,
    _: &[Issuer],
    _: &mut [Expiry],
    _: std::time::Duration,
    _: &Cancel,
) -> Result<Vec<Expiry>> {
    let fault = crate::Fault::new(crate::FaultCode::Unsupported, "this build cannot sign in");
    Err(fault.remedy("enable kubeconf-core's `client` feature").into())
}
