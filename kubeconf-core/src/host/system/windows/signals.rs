//! Ctrl-C and Ctrl-Break.

use std::sync::atomic::Ordering::SeqCst;

use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};

use crate::host::system::PENDING;

/// A function can have several addresses, and the handler is recognised by this one.
static NOTE: unsafe extern "system" fn(u32) -> i32 = note;

extern "system" fn note(event: u32) -> i32 {
    // Closing the console ends the process whatever a handler says.
    let can_wait = matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT);
    if can_wait {
        PENDING.store(STATUS_CONTROL_C_EXIT, SeqCst);
    }
    can_wait.into()
}

pub(crate) fn catch_signals() {
    // SAFETY: the handler does nothing but store to an atomic.
    unsafe { SetConsoleCtrlHandler(Some(NOTE), true.into()) };
}

pub(crate) fn release_signals() {
    // SAFETY: this only takes the handler off the list.
    unsafe { SetConsoleCtrlHandler(Some(NOTE), false.into()) };
}

pub(crate) fn end_by(status: i32) {
    std::process::exit(status);
}
