//! Windows. The functions are documented on their Unix counterparts.
#![allow(unsafe_code, reason = "no well-kept crate wraps these calls of the system")]

pub(super) mod access;
mod descriptor;
pub(super) mod environment;
pub(super) mod files;
pub(super) mod programs;
pub(super) mod signals;
pub(super) mod sockets;
pub(super) mod unix_only;

use std::io;

pub(super) use files as trusted_path;
pub(super) use unix_only as accounts;
pub(super) use unix_only as folder;
pub(crate) use unix_only::require_unix;

/// The outcome of a call that returns 0 for a failure.
fn check(returned: i32) -> io::Result<()> {
    if returned == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn has_code(error: &io::Error, codes: &[u32]) -> bool {
    error.raw_os_error().is_some_and(|code| codes.contains(&(code as u32)))
}
