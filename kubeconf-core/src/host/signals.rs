//! Holding back SIGINT, SIGTERM and SIGHUP while a lock or a temporary file exists.
//!
//! Handlers are installed only for that long, so a signal at any other time has its usual effect
//! at once, and a program that only reads never pays for them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, PoisonError};

use super::system::{self, PENDING};

static IS_WANTED: AtomicBool = AtomicBool::new(false);
/// How many [`Deferral`]s exist.
static DEFERRALS: Mutex<usize> = Mutex::new(0);

/// Makes SIGINT, SIGTERM and SIGHUP wait until no lock or temporary file of this library is left.
///
/// Such a signal then [cancels](super::Cancel) the edits and applies in progress, and ends the
/// process as soon as they have cleared up. An open [`Editor`](super::Editor) holds it back until
/// it is committed or dropped. A signal that the program ignores or handles is left alone.
/// On Windows the signals are Ctrl-C and Ctrl-Break.
///
/// Call this once, in a program that has no signal handling of its own. Without it, the library
/// never touches a signal handler.
pub fn clean_up_on_signals() {
    IS_WANTED.store(true, SeqCst);
}

/// Holds the signals back until it is dropped. Dropping the last one may end the process.
pub(crate) struct Deferral(());

/// Begins to hold the signals back, if the program has asked for that.
pub(crate) fn defer() -> Option<Deferral> {
    IS_WANTED.load(SeqCst).then(|| {
        let mut count = DEFERRALS.lock().unwrap_or_else(PoisonError::into_inner);
        if *count == 0 {
            system::catch_signals();
        }
        *count += 1;
        Deferral(())
    })
}

impl Drop for Deferral {
    fn drop(&mut self) {
        let mut count = DEFERRALS.lock().unwrap_or_else(PoisonError::into_inner);
        *count -= 1;
        if *count == 0 {
            system::release_signals();
            match PENDING.swap(0, SeqCst) {
                0 => {}
                signal => system::end_by(signal),
            }
        }
    }
}

pub(super) fn are_deferred() -> bool {
    IS_WANTED.load(SeqCst) && *DEFERRALS.lock().unwrap_or_else(PoisonError::into_inner) > 0
}

pub(super) fn is_pending() -> bool {
    PENDING.load(SeqCst) != 0
}
