//! [`Target::whoami`] and [`Target::wait`] for programs that are not async.
//!
//! Each call ends its runtime, threads, connections and any plugin before it returns, so the
//! process may fork afterwards. `cancel` is a [`Cancel`], a shared flag, or a function that says
//! when to give up.
//!
//! ```no_run
//! use kubeconf_core::Overrides;
//! use kubeconf_core::client::{Wait, blocking};
//!
//! let target = kubeconf_core::load()?.resolve(&Overrides::new())?;
//! blocking::wait(&target, &Wait::default(), |fault| eprintln!("{fault}"), || false)?;
//! println!("{}", blocking::whoami(&target, || false)?.username);
//! # Ok::<(), kubeconf_core::Error>(())
//! ```

use super::transport::runtime;
use super::{Ready, UserInfo, Wait};
use crate::host::Cancel;
use crate::{Fault, Result, Target};

/// Asks the server whom the target's credentials belong to.
///
/// # Errors
///
/// Those of [`Target::whoami`], and `Cancelled`.
pub fn whoami(target: &Target, cancel: impl Into<Cancel>) -> Result<UserInfo> {
    run(target, target.whoami(), &cancel.into())
}

/// Waits until the server is ready. `on_failure` is called on another thread.
///
/// # Errors
///
/// Those of [`Target::wait`], and `Cancelled`.
pub fn wait(
    target: &Target,
    wait: &Wait,
    on_failure: impl FnMut(&Fault) + Send,
    cancel: impl Into<Cancel>,
) -> Result<Ready> {
    run(target, target.wait(wait, on_failure), &cancel.into())
}

fn run<T: Send>(
    target: &Target,
    work: impl Future<Output = Result<T>> + Send,
    cancel: &Cancel,
) -> Result<T> {
    runtime::run(work, cancel).inspect_err(|_| target.finish_refresh())
}
