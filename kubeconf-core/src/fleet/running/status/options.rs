//! What a status is asked for.

use std::time::Duration;

use crate::fleet::Expiry;
use crate::fleet::status::sort;
use crate::host::{Cancel, Host};
use crate::loading::Environment;
use crate::{Fault, Result};

const TIMEOUT: Duration = Duration::from_secs(5);

/// What a status does beyond reading files.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StatusOptions {
    /// Signs in with each distinct credential, at all servers at once. Plugins run, but cannot
    /// prompt. This needs the `client` feature.
    pub live: bool,
    /// How long a server has to answer; by default 5 seconds. A plugin has twice as long.
    pub timeout: Option<Duration>,
    /// Makes whatever expires within this time overdue.
    pub fail_within: Option<Duration>,
    /// Ends a wait for a server, a plugin or the output folder.
    pub cancel: Cancel,
}

impl StatusOptions {
    /// Sets [`live`](#structfield.live).
    #[must_use]
    pub fn live(self, live: bool) -> Self {
        Self { live, ..self }
    }

    /// Sets [`timeout`](#structfield.timeout).
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Sets [`fail_within`](#structfield.fail_within).
    #[must_use]
    pub fn fail_within(self, time: Duration) -> Self {
        Self { fail_within: Some(time), ..self }
    }

    /// Sets [`cancel`](#structfield.cancel).
    #[must_use]
    pub fn cancel(self, cancel: impl Into<Cancel>) -> Self {
        Self { cancel: cancel.into(), ..self }
    }

    pub(super) fn checked_timeout(&self) -> Result<Duration, Fault> {
        match self.timeout {
            Some(Duration::ZERO) => Err(Fault::invalid("the timeout cannot be 0").remedy("try 5s")),
            timeout => Ok(timeout.unwrap_or(TIMEOUT)),
        }
    }

    pub(super) fn finish(&self, mut rows: Vec<Expiry>) -> Vec<Expiry> {
        if let Some(time) = self.fail_within {
            let now = Host.now();
            rows.iter_mut().for_each(|row| row.fail_within(time, now));
        }
        sort(&mut rows);
        rows.dedup();
        rows
    }
}
