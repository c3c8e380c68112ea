//! All that differs between Unix and Windows. Each gives the names below, and the Unix side documents them.

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod native;

use std::sync::atomic::AtomicI32;

pub(crate) use native::access::{
    access_of, copy_access, create_private, create_within, has_trusted_owner, make_private,
    make_private_folder, mode, mode_of, owns, owns_file, set_access,
};
pub(crate) use native::accounts::{caller, group_id, user_id};
pub(crate) use native::environment::{
    HOME_VARIABLE, cache_folder, home, parent_process, shell_directory, standard_files,
};
pub(crate) use native::files::{
    canonical, check_readable, check_size, create_lock, identity, identity_of, is_refusal,
    is_writable, lacks_locks, link_count, make_folders, obstacle, open, open_unfollowed, rename,
    sync, sync_folder, try_lock,
};
pub(crate) use native::folder::Folder;
pub(crate) use native::programs::{Watchdog, abandon, find_program, has_input};
pub(crate) use native::require_unix;
pub(crate) use native::signals::{catch_signals, end_by, release_signals};
pub(crate) use native::sockets::{give_away, socket_pair};
pub(crate) use native::trusted_path::open_trusted;

/// The signal that has arrived, or 0. A handler does nothing but store it here.
pub(crate) static PENDING: AtomicI32 = AtomicI32::new(0);

/// Whether the system judges a server's certificate itself. kubectl 1.34 then reads no CA file or variable.
pub(crate) const JUDGES_CERTIFICATES: bool = cfg!(any(target_os = "macos", windows));

/// As many links as Linux follows.
pub(crate) const MOST_LINKS: usize = 40;

/// Which file this is, by whatever name it was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileId {
    device: u64,
    number: u64,
}

/// How a file in a [`Folder`] is opened.
#[derive(Clone, Copy)]
pub(crate) enum Opening {
    Read,
    Update,
    /// A new, private file.
    Create,
    /// A new file that all may read, as far as the umask allows.
    #[cfg_attr(not(feature = "fleet"), allow(dead_code))]
    CreatePublic,
}

/// Why the system refused, where [`std::io::ErrorKind`] does not tell.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(dead_code, reason = "each system has only some of these")]
pub(crate) enum Obstacle {
    Symlink,
    /// Only the owner, or root, may do that.
    NotPermitted,
    /// The mode shuts the caller out.
    Closed,
    /// Another program has the file open, and shares it with no writer.
    InUse,
    /// The file is in no format that the system can run.
    NoProgram,
}
