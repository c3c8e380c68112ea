//! The one way to stop work that waits: for a lock, a plugin, a server or a signer.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::signals;
use crate::{Fault, FaultCode, Result};

/// How often work that waits asks whether it is cancelled.
pub(crate) const POLL: Duration = Duration::from_millis(50);

/// Tells work when to give up. The default never does.
///
/// Cancelled work fails with [`FaultCode::Cancelled`], and leaves no lock, temporary file or
/// plugin behind. Futures need none of this: drop them.
///
/// ```
/// use std::sync::Arc;
/// use std::sync::atomic::{AtomicBool, Ordering};
///
/// use kubeconf_core::FaultCode;
/// use kubeconf_core::host::{Cancel, EditOptions, Editor};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("config");
/// let stop = Arc::new(AtomicBool::new(false));
/// let options = EditOptions::default().cancel(Cancel::from(stop.clone()));
///
/// let _holder = Editor::open(&path, EditOptions::default())?;
/// std::thread::spawn(move || stop.store(true, Ordering::Relaxed));
/// assert_eq!(Editor::open(&path, options).err().unwrap().code(), FaultCode::Cancelled);
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Cancel {
    is_cancelled: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    ignores_signals: bool,
}

impl Cancel {
    /// Cancels once `is_cancelled` says so. It is asked at least twenty times a second during a
    /// wait, from any thread.
    pub fn when(is_cancelled: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { is_cancelled: Some(Arc::new(is_cancelled)), ignores_signals: false }
    }

    /// For work that would lose something if it stopped. Even a signal that is held back waits.
    pub(crate) fn never() -> Self {
        Self { is_cancelled: None, ignores_signals: true }
    }

    /// Whether the work should end now.
    pub fn is_cancelled(&self) -> bool {
        (signals::is_pending() && !self.ignores_signals)
            || self.is_cancelled.as_ref().is_some_and(|is_cancelled| is_cancelled())
    }

    pub(crate) fn check(&self) -> Result<(), Fault> {
        match self.is_cancelled() {
            true => Err(Fault::new(FaultCode::Cancelled, "the work was cancelled")),
            false => Ok(()),
        }
    }

    /// Runs `work` to its end on another thread, and asks on this one whether to cancel it.
    ///
    /// Python handles signals on its main thread alone, and a runtime cannot start inside another.
    ///
    /// # Errors
    ///
    /// Those of `work`, and `Io` if no thread can be started.
    pub fn watch<T: Send>(&self, work: impl FnOnce(Self) -> Result<T> + Send) -> Result<T> {
        let stopped = Arc::new(AtomicBool::new(false));
        let cancel = Self { ignores_signals: self.ignores_signals, ..stopped.clone().into() };
        let (running, ended) = mpsc::channel::<()>();
        let work = move || {
            let _running = running;
            work(cancel)
        };
        std::thread::scope(|scope| {
            let worker = std::thread::Builder::new().spawn_scoped(scope, work);
            let worker = worker.map_err(no_thread)?;
            while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                stopped.fetch_or(self.is_cancelled(), Ordering::Relaxed);
            }
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

pub(super) fn no_thread(error: std::io::Error) -> Fault {
    Fault::new(FaultCode::Io, format!("cannot start a thread: {error}")).caused_by(error)
}

impl<F: Fn() -> bool + Send + Sync + 'static> From<F> for Cancel {
    fn from(is_cancelled: F) -> Self {
        Self::when(is_cancelled)
    }
}

/// Cancels once the flag is set.
impl From<Arc<AtomicBool>> for Cancel {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self::when(move || flag.load(Ordering::Relaxed))
    }
}

impl fmt::Debug for Cancel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cancel").finish_non_exhaustive()
    }
}
