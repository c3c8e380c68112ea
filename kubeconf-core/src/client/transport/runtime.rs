//! Running async work for callers that have no runtime.

use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, mem, process, thread};

use futures_util::future;
use tokio::runtime::{Builder, Handle};
use tokio::task::AbortHandle;

use crate::host::cancel::{Cancel, POLL};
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
        let runtime = Builder::new_current_thread().enable_all().build().map_err(cannot_start)?;
        let result = runtime.block_on(unless_cancelled(work, &cancel));
        runtime.shutdown_timeout(SHUTDOWN);
        result
    })
}

/// Drops `work` once `cancel` says so.
pub(crate) async fn unless_cancelled<T>(
    work: impl Future<Output = Result<T>>,
    cancel: &Cancel,
) -> Result<T> {
    let mut work = pin!(work);
    loop {
        match tokio::time::timeout(POLL, &mut work).await {
            Ok(result) => return result,
            Err(_) => cancel.check()?,
        }
    }
}

/// The runtime for work that outlasts a call. Its thread starts at the first use in each process.
pub(crate) fn shared() -> Result<Handle> {
    static SHARED: Mutex<PerProcess<Handle>> = Mutex::new(PerProcess(None));
    let start = || -> io::Result<Handle> {
        let runtime =
            Builder::new_current_thread().enable_all().thread_name("kubeconf-work").build()?;
        let handle = runtime.handle().clone();
        let drive = move || runtime.block_on(future::pending::<()>());
        thread::Builder::new().name("kubeconf".into()).spawn(drive)?;
        Ok(handle)
    };
    lock(&SHARED).get_or_make(|| Ok(start().map_err(cannot_start)?)).cloned()
}

/// Work on the [`shared`] runtime, which stops when this is dropped.
pub(crate) struct Task(PerProcess<AbortHandle>);

impl Task {
    pub fn start(work: impl Future<Output = ()> + Send + 'static) -> Result<Self> {
        let handle = shared()?.spawn(work).abort_handle();
        Ok(Self(PerProcess(Some((process::id(), handle)))))
    }

    pub fn stop(&self) {
        if let Some(handle) = self.0.get() {
            handle.abort();
        }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A value that the child of a fork neither uses nor drops. Its runtime has no thread there, may
/// have been locked at the fork, and shares its sockets with the parent.
pub(crate) struct PerProcess<T>(Option<(u32, T)>);

impl<T> PerProcess<T> {
    pub fn get_or_make(&mut self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        let value = match self.take() {
            Some(value) => value,
            None => (process::id(), make()?),
        };
        Ok(&self.0.insert(value).1)
    }

    fn get(&self) -> Option<&T> {
        let (owner, value) = self.0.as_ref()?;
        (*owner == process::id()).then_some(value)
    }

    fn take(&mut self) -> Option<(u32, T)> {
        if self.get().is_none() {
            mem::forget(self.0.take());
        }
        self.0.take()
    }
}

impl<T> Default for PerProcess<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        self.take();
    }
}

/// The process of each [`Saving`] that exists.
static SAVING: Mutex<Vec<u32>> = Mutex::new(Vec::new());

/// Marks work whose result is lost if the process ends first, until it is dropped.
pub(super) struct Saving(());

impl Saving {
    pub fn begin() -> Self {
        lock(&SAVING).push(process::id());
        Self(())
    }
}

impl Drop for Saving {
    fn drop(&mut self) {
        let mut saving = lock(&SAVING);
        if let Some(own) = saving.iter().position(|owner| *owner == process::id()) {
            saving.swap_remove(own);
        }
    }
}

/// Waits for every oidc refresh that is under way, since one outlasts a request that is cancelled.
/// A program that uses a relay calls this before it ends.
pub fn finish_saving() {
    while lock(&SAVING).contains(&process::id()) {
        thread::sleep(POLL);
    }
}

fn cannot_start(error: io::Error) -> Fault {
    Fault::new(FaultCode::Io, format!("cannot start the client: {error}")).caused_by(error)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
