//! [`Target::whoami`] and [`Target::wait`] for programs that are not async.
//!
//! Each call ends its runtime, threads, connections and any plugin before it returns, so the
//! process may fork afterwards.
//!
//! ```no_run
//! use kubeconf_core::Overrides;
//! use kubeconf_core::client::{Wait, blocking};
//!
//! let target = kubeconf_core::load()?.resolve(&Overrides::new())?;
//! blocking::wait(&target, &Wait::default(), |fault| eprintln!("{fault}"))?;
//! println!("{}", blocking::whoami(&target)?.username);
//! # Ok::<(), kubeconf_core::Error>(())
//! ```

use super::checks::wait::until_ready;
use super::transport::runtime;
use super::{Ready, UserInfo, Wait};
use crate::host::Cancel;
use crate::{Fault, Result, Target};

/// Asks the server whom the target's credentials belong to.
///
/// # Errors
///
/// Those of [`Target::whoami`].
pub fn whoami(target: &Target) -> Result<UserInfo> {
    Whoami::new(target).run()
}

/// A [`whoami`] that can be cancelled.
#[derive(Clone, Debug)]
pub struct Whoami<'a> {
    target: &'a Target,
    cancel: Cancel,
}

impl<'a> Whoami<'a> {
    /// Sends nothing yet.
    pub fn new(target: &'a Target) -> Self {
        Self { target, cancel: Cancel::default() }
    }

    /// Takes a [`Cancel`], a shared flag, or a function that says when to give up.
    #[must_use]
    pub fn cancel(self, cancel: impl Into<Cancel>) -> Self {
        Self { cancel: cancel.into(), ..self }
    }

    /// Asks the server.
    ///
    /// # Errors
    ///
    /// Those of [`Target::whoami`], and `Cancelled`.
    pub fn run(&self) -> Result<UserInfo> {
        run(self.target, self.target.whoami(), &self.cancel)
    }
}

/// Waits until the server is ready. `on_failure` is called on another thread.
///
/// # Errors
///
/// Those of [`Target::wait`], and `Cancelled`.
pub fn wait(target: &Target, wait: &Wait, on_failure: impl FnMut(&Fault) + Send) -> Result<Ready> {
    run(target, until_ready(target, wait, on_failure), &wait.cancel)
}

fn run<T: Send>(
    target: &Target,
    work: impl Future<Output = Result<T>> + Send,
    cancel: &Cancel,
) -> Result<T> {
    runtime::run(work, cancel).inspect_err(|_| target.finish_refresh())
}
