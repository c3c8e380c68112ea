//! The status of an inventory's files, or of anyone's, as they are on this host.

mod contexts;
#[cfg(feature = "client")]
mod signing_in;

use std::path::{Path, PathBuf};
use std::time::Duration;

use self::contexts::Contexts;
#[cfg(feature = "client")]
use self::signing_in::sign_in;
use super::Job;
use super::folder::Output;
use super::lock::Lock;
use super::progress::Listener;
use crate::fleet::inventory::{Issuer, check_in_order};
use crate::fleet::status::{Inspector, live, sort};
use crate::fleet::{Expiry, ExpiryKind, ExpiryState, Observed};
use crate::host::{Cancel, Host, argument_name, read_argument};
use crate::loading::Environment;
use crate::{Fault, FaultCode, LoadingRules, Result};

const TIMEOUT: Duration = Duration::from_secs(5);

/// What a status does beyond reading files.
#[derive(Clone, Debug, Default)]
pub struct StatusOptions {
    /// Signs in with each distinct credential, at all servers at once. Plugins run, but cannot
    /// prompt. This needs the `client` feature.
    pub live: bool,
    /// How long a server has to answer; by default 5 seconds. A plugin has twice as long.
    pub timeout: Option<Duration>,
    /// Makes whatever expires within this time overdue.
    pub fail_within: Option<Duration>,
}

impl StatusOptions {
    fn timeout(&self) -> Result<Duration, Fault> {
        match self.timeout {
            Some(Duration::ZERO) => Err(Fault::invalid("the timeout cannot be 0").remedy("try 5s")),
            timeout => Ok(timeout.unwrap_or(TIMEOUT)),
        }
    }

    fn finish(&self, mut rows: Vec<Expiry>) -> Vec<Expiry> {
        if let Some(time) = self.fail_within {
            let now = Host.now();
            rows.iter_mut().for_each(|row| row.fail_within(time, now));
        }
        sort(&mut rows);
        rows.dedup();
        rows
    }
}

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
        let (mut rows, contexts) = self.run(|| {
            check_in_order(self.faults.clone())?;
            let mut output = Output::open(&self.folder()?)?;
            let _lock = Lock::if_used(&mut output, false, Listener(&|_| {}, &self.cancel))?;
            let observed = Observed { state: output.state()?.0, ..Observed::empty(&output.path) };
            let contexts = options.live.then(|| self.contexts(&output.path));
            Ok((self.inventory.status(&observed, &Host), contexts))
        })?;
        // The lock is free again, so that a server that is down does not hold up `apply`.
        if let Some(contexts) = contexts {
            let issuers = &self.inventory.issuers;
            let tried = sign_in(contexts, issuers, &mut rows, options.timeout()?, &self.cancel)?;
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
    kubeconfig_status_with(Some(&paths), &StatusOptions::default(), &Cancel::default())
}

/// Like [`kubeconfig_status`]. `None` stands for the user's own kubeconfig, merged as kubectl merges it.
///
/// A live status has a row for each context. It runs the files' plugins, so they must be trusted.
///
/// ```no_run
/// use kubeconf_core::host::Cancel;
/// use kubeconf_core::host::fleet::{StatusOptions, kubeconfig_status_with};
///
/// let options = StatusOptions { live: true, ..StatusOptions::default() };
/// for row in kubeconfig_status_with(None, &options, &Cancel::default())? {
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
    cancel: &Cancel,
) -> Result<Vec<Expiry>> {
    let contexts = options.live.then(Contexts::default);
    let mut found = Found { inspector: Inspector::new(&Host), rows: Vec::new(), contexts };
    match paths {
        Some(paths) => paths.iter().try_for_each(|path| found.add_argument(path))?,
        None => found.add_own()?,
    }
    if let Some(contexts) = found.contexts {
        let tried = sign_in(contexts, &[], &mut [], options.timeout()?, cancel)?;
        live::replace_users(&mut found.rows, tried);
    }
    Ok(options.finish(found.rows))
}

#[cfg(not(feature = "client"))]
fn sign_in(
    _: Contexts,
    _: &[Issuer],
    _: &mut [Expiry],
    _: Duration,
    _: &Cancel,
) -> Result<Vec<Expiry>> {
    let fault = Fault::new(FaultCode::Unsupported, "this build cannot sign in");
    Err(fault.remedy("enable kubeconf-core's `client` feature").into())
}

/// What the kubeconfigs that were read so far hold.
struct Found {
    inspector: Inspector<'static>,
    rows: Vec<Expiry>,
    /// `None` unless the status is live.
    contexts: Option<Contexts>,
}

impl Found {
    fn add_own(&mut self) -> Result<()> {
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

    fn add_argument(&mut self, path: &Path) -> Result<()> {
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
