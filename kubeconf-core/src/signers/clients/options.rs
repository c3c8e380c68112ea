//! How the caller follows a batch, and stops it.

use crate::host::Cancel;

/// The settings of [`sign`](super::sign) and [`request_tokens`](super::request_tokens).
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct SignOptions<'a> {
    /// Once it says so, every request fails. What is filed with a cluster by then stays there,
    /// until the cluster drops it within a day.
    pub cancel: Cancel,
    /// Is called for each certificate or token that is issued.
    pub on_issued: Option<&'a (dyn Fn() + Sync)>,
}

impl<'a> SignOptions<'a> {
    /// Sets [`cancel`](#structfield.cancel).
    #[must_use]
    pub fn cancel(self, cancel: impl Into<Cancel>) -> Self {
        Self { cancel: cancel.into(), ..self }
    }

    /// Sets [`on_issued`](#structfield.on_issued).
    #[must_use]
    pub fn on_issued(self, callback: &'a (dyn Fn() + Sync)) -> Self {
        Self { on_issued: Some(callback), ..self }
    }

    pub(super) fn note_issued(&self) {
        if let Some(callback) = self.on_issued {
            callback();
        }
    }
}
