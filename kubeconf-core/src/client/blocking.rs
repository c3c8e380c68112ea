//! [`Target::whoami`] and [`Target::wait`] for programs that are not async.
//!
//! Each call ends its runtime, threads, connections and any plugin before it returns, so the
//! process may fork afterwards. `cancelled` is asked twenty times a second, on the caller's
//! thread; once it says yes, the call fails.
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

use super::{Ready, UserInfo, Wait, runtime};
use crate::{Fault, Result, Target};

/// Asks the server whom the target's credentials belong to.
pub fn whoami(target: &Target, cancelled: impl FnMut() -> bool) -> Result<UserInfo> {
    runtime::run(target.whoami(), cancelled)
}

/// Waits until the server is ready. `on_failure` is called on another thread.
pub fn wait(
    target: &Target,
    wait: &Wait,
    on_failure: impl FnMut(&Fault) + Send,
    cancelled: impl FnMut() -> bool,
) -> Result<Ready> {
    runtime::run(target.wait(wait, on_failure), cancelled)
}
