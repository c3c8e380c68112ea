//! The real environment, and the ways of loading that use it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::system;
use crate::loading::{Environment, Loaded, LoadingRules, Overrides, ProviderBlock, Target};
use crate::{Fault, FaultCode, Result};

/// This process's variables, files and clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct Host;

impl Environment for Host {
    fn variable(&self, name: &str) -> Option<OsString> {
        std::env::var_os(name).filter(|value| !value.is_empty())
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        super::read(path)
    }

    fn check_readable(&self, path: &Path) -> Result<()> {
        super::read::check_readable(path)
    }

    fn file_mode(&self, path: &Path) -> Option<u32> {
        system::mode(path)
    }

    fn has_program(&self, program: &Path) -> bool {
        super::programs::child::find_program(program).is_some()
    }

    fn runs_plugins(&self) -> bool {
        true
    }

    fn threads(&self) -> usize {
        std::thread::available_parallelism().map_or(1, |count| count.get().min(8))
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        if path.is_absolute() {
            return path.into();
        }
        // `..` stays, since the folder before it may be a symlink.
        let path = system::shell_directory().unwrap_or_default().join(path);
        // Without a working directory, reading the path will say what is wrong.
        std::path::absolute(&path).unwrap_or(path)
    }

    fn home(&self) -> Option<PathBuf> {
        system::home()
    }

    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}

/// Loads the files in `KUBECONFIG`, or else `~/.kube/config`.
///
/// Needs the `host` feature.
///
/// ```no_run
/// use kubeconf_core::Overrides;
///
/// let target = kubeconf_core::load()?.resolve(&Overrides::new().context("prod"))?;
/// println!("{} in {}", target.server, target.namespace);
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
///
/// # Errors
/// If a file exists but cannot be read or parsed. Having no file at all is no error until resolving.
pub fn load() -> Result<Loaded> {
    LoadingRules::Default.load()
}

/// Needs the `host` feature.
impl LoadingRules {
    /// The rules for the value of `--kubeconfig`. For `-`, standard input is read now, and trusted as a file is.
    ///
    /// # Errors
    /// `InvalidValue` if the path or standard input is empty. It also fails if that cannot be read.
    pub fn from_argument(path: Option<&Path>) -> Result<Self> {
        Ok(match path {
            Some(path) if path == "-" => {
                let text = super::read_argument(path)?;
                // After a failed download, a pod would otherwise act as its own account.
                if text.trim_ascii().is_empty() {
                    let fault = Fault::invalid("the kubeconfig on standard input is empty");
                    return Err(fault.remedy("check the command that writes it").into());
                }
                Self::text(text).trusted(true)
            }
            // kubectl would turn to the usual files, and so to whoever runs the script.
            Some(path) if path == "" => {
                let fault = Fault::invalid("the kubeconfig's path is empty");
                return Err(fault.remedy("check where it comes from, or leave it out").into());
            }
            Some(path) => Self::File(path.into()),
            None => Self::Default,
        })
    }

    /// The files to look at, strongest first, whether or not they exist.
    pub fn files(&self) -> Vec<PathBuf> {
        self.files_in(&Host)
    }

    /// The file that kubectl adds a new entry to: the first that exists, or else the last.
    ///
    /// # Errors
    /// `NoConfiguration` if these rules name no file.
    pub fn default_file(&self) -> Result<PathBuf> {
        let files = self.files();
        let file = files.iter().find(|file| file.exists()).or(files.last()).cloned();
        let fault = || Fault::new(FaultCode::NoConfiguration, "no kubeconfig file is named");
        Ok(file.ok_or_else(|| fault().remedy("give a path, or put one in KUBECONFIG"))?)
    }

    /// Reads and merges the configuration. It writes nothing, and runs nothing.
    ///
    /// # Errors
    /// The same as for [`load_in`](Self::load_in).
    pub fn load(&self) -> Result<Loaded> {
        self.load_in(Host)
    }
}

/// Needs the `host` feature.
impl ProviderBlock {
    /// [`resolve_in`](Self::resolve_in) this process's environment.
    ///
    /// # Errors
    /// The same as for `resolve_in`.
    pub fn resolve(&self, overrides: &Overrides) -> Result<Target> {
        self.resolve_in(Host, overrides)
    }
}
