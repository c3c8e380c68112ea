//! The ids of users and groups. As for `chown`, a name that no account has may be a number.

use nix::unistd::{Group, User, getegid, geteuid};

/// The user and group that this process acts as.
pub(crate) fn caller() -> (u32, u32) {
    (geteuid().as_raw(), getegid().as_raw())
}

pub(crate) fn user_id(name: &str) -> Option<u32> {
    User::from_name(name).ok().flatten().map(|user| user.uid.as_raw()).or_else(|| number(name))
}

pub(crate) fn group_id(name: &str) -> Option<u32> {
    Group::from_name(name).ok().flatten().map(|group| group.gid.as_raw()).or_else(|| number(name))
}

/// The largest one means "no change" to `chown`.
fn number(name: &str) -> Option<u32> {
    name.parse().ok().filter(|id| *id != u32::MAX)
}
