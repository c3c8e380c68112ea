//! SIGINT, SIGTERM and SIGHUP.

use std::sync::atomic::Ordering::SeqCst;

use nix::libc::{self, SIG_DFL, SIGHUP, SIGINT, SIGTERM, c_int, sighandler_t};

use crate::host::system::PENDING;

/// Has each signal that would end the process noted instead.
pub(crate) fn catch_signals() {
    replace_handlers(SIG_DFL, our_handler());
}

pub(crate) fn release_signals() {
    replace_handlers(our_handler(), SIG_DFL);
}

/// Ends the process as `signal` would have. An exit code would not stop a shell's loop.
pub(crate) fn end_by(signal: i32) {
    if let Ok(signal) = signal.try_into() {
        let _ = nix::sys::signal::raise(signal);
    }
}

fn our_handler() -> sighandler_t {
    extern "C" fn note(signal: c_int) {
        PENDING.store(signal, SeqCst);
    }
    // A function can have several addresses, and the handler is recognised by this one.
    static NOTE: extern "C" fn(c_int) = note;
    NOTE as sighandler_t
}

/// Gives the handler `new` to each signal that has `old`. Under `nohup`, SIGHUP has neither.
#[allow(unsafe_code, reason = "no safe wrapper can look at a handler, or put the default back")]
fn replace_handlers(old: sighandler_t, new: sighandler_t) {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // SAFETY: all zeros is a valid `sigaction`, and the first call only fills it in. `new` is
        // the default or `note`, which does nothing but store to an atomic.
        unsafe {
            let mut present: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &raw mut present);
            if present.sa_sigaction == old {
                libc::signal(signal, new);
            }
        }
    }
}
