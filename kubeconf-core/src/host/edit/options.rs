//! The settings of an edit.

use std::time::Duration;

use crate::host::Cancel;

/// How an edit is carried out.
#[derive(Clone, Debug, Default)]
pub struct EditOptions {
    /// Give a diff, and neither lock nor write.
    pub dry_run: bool,
    /// How long to wait for a lock. The default is 10 s, or 60 s while kubeconf itself holds it.
    pub lock_timeout: Option<Duration>,
    /// Ends the wait for a lock, or the edit before anything is written.
    pub cancel: Cancel,
}
