//! Running async work for callers that have no runtime.

use std::pin::pin;
use std::time::Duration;

use futures_util::future;

use crate::machine::cancel::{Cancel, POLL};
use crate::{Fault, FaultCode, Result};

/// How long to wait for the runtime's threads. Only a name lookup that hangs takes longer.
const SHUTDOWN: Duration = Duration::from_millis(500);

/// Runs `work` on a runtime that ends with it, so that the process can fork afterwards.
///
/// The work has a thread of its own, since the caller's may be inside another runtime.
pub(crate) fn run<T: Send>(
    work: impl Future<Output = Result<T>> + Send,
    cancel: &Cancel,
) -> Result<T> {
    cancel.watch(|cancel| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| {
            Fault::new(FaultCode::Io, format!("cannot start the client: {error}")).caused_by(error)
        })?;
        let cancelled = async {
            loop {
                tokio::time::sleep(POLL).await;
                cancel.check()?;
            }
        };
        let result = runtime
            .block_on(async { future::select(pin!(work), pin!(cancelled)).await.factor_first().0 });
        runtime.shutdown_timeout(SHUTDOWN);
        result
    })
}
