//! The settings of an edit.

use std::time::Duration;

use crate::host::Cancel;
use crate::model::builders;

/// How an edit is carried out.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EditOptions {
    /// Give a diff, and neither lock nor write.
    pub dry_run: bool,
    /// How long to wait for a lock. The default is 10 s, or 60 s while kubeconf itself holds it.
    pub lock_timeout: Option<Duration>,
    /// Ends the wait for a lock, or the edit before anything is written.
    pub cancel: Cancel,
}

impl EditOptions {
    builders! { options:
        /// Says whether to give a diff, and neither lock nor write.
        dry_run(dry_run: bool) { options.dry_run = dry_run }
        /// Sets how long to wait for a lock.
        lock_timeout(timeout: Duration) { options.lock_timeout = Some(timeout) }
        /// Ends the wait for a lock, or the edit before anything is written, once `cancel` says so.
        cancel(cancel: impl Into<Cancel>) { options.cancel = cancel.into() }
    }
}
