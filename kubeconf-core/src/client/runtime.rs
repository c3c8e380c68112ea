//! Running async work for callers that have no runtime.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use tokio::sync::Notify;

use crate::{ErrorKind, Fault, Result};

/// How often the caller is asked whether to go on.
const POLL: Duration = Duration::from_millis(50);

/// How long to wait for the runtime's threads. Only a name lookup that hangs takes longer.
const SHUTDOWN: Duration = Duration::from_millis(500);

/// Runs `work` on a runtime that ends with it, so that the process can fork afterwards.
///
/// The work has a thread of its own, since the caller's may be inside another runtime.
/// `cancelled` is called on the caller's, where alone Python handles signals.
pub(super) fn run<T: Send>(
    work: impl Future<Output = Result<T>> + Send,
    mut cancelled: impl FnMut() -> bool,
) -> Result<T> {
    let unstarted = |error| Fault::new(ErrorKind::Io, format!("cannot start the client: {error}"));
    let cancel = &Notify::new();
    let (alive, ended) = mpsc::channel::<()>();
    let worker = move || {
        let _alive = alive;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(unstarted)?;
        let result = runtime.block_on(async {
            tokio::select! {
                result = work => result,
                () = cancel.notified() => Err(Fault::new(ErrorKind::Connection, "cancelled").into()),
            }
        });
        runtime.shutdown_timeout(SHUTDOWN);
        result
    };
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().spawn_scoped(scope, worker).map_err(unstarted)?;
        while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
            if cancelled() {
                cancel.notify_one();
                break;
            }
        }
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
