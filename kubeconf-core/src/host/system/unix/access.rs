//! Who may use a file: its owner, mode and extended attributes.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{
    XattrFlags, fgetxattr, fgetxattr_query, flistxattr, flistxattr_query, fremovexattr, fsetxattr,
};

use super::access_list;
use super::accounts::caller;
use super::files::is_refusal;
use crate::model::access::Access;

const PRIVATE: u32 = <Access>::PRIVATE.mode;
const POSIX_LIST: &[u8] = b"system.posix_acl_access";

/// A regular file's permission bits. An access list that lets everyone in counts as bits for others.
pub(crate) fn mode(path: &Path) -> Option<u32> {
    permission_bits(path.metadata()).map(|bits| bits | access_list::bits_for_all(path))
}

/// Like [`mode`], for an open file.
pub(crate) fn mode_of(file: &File) -> Option<u32> {
    permission_bits(file.metadata()).map(|bits| bits | access_list::bits_for_all_of(file))
}

fn permission_bits(metadata: io::Result<Metadata>) -> Option<u32> {
    metadata.ok().filter(Metadata::is_file).map(|metadata| metadata.mode() & 0o777)
}

pub(crate) fn access_of(metadata: &Metadata) -> Access {
    let (owner, group) = (Some(metadata.uid()), Some(metadata.gid()));
    Access { owner, group, mode: metadata.mode() & 0o7777 }
}

/// Sets the owner and group, and then the mode. What is `None` stays.
///
/// Some mounts refuse every change, which is no failure if there is nothing to change.
pub(crate) fn set_access(
    file: &File,
    Access { owner, group, mode }: Access<u32, impl Into<Option<u32>>>,
) -> io::Result<()> {
    if owner.is_some() || group.is_some() {
        let is_so = |found: Access| {
            (owner.or(found.owner), group.or(found.group)) == (found.owner, found.group)
        };
        unless_needless(fchown(file, owner, group), file, is_so)?;
    }
    let Some(mode) = mode.into() else { return Ok(()) };
    unless_needless(file.set_permissions(Permissions::from_mode(mode)), file, |found| {
        found.mode == mode
    })
}

/// The `outcome` of a change to `file`, without a refusal if the file `will_do` as it is.
fn unless_needless(
    outcome: io::Result<()>,
    file: &File,
    will_do: impl Fn(Access) -> bool,
) -> io::Result<()> {
    match outcome {
        Err(error) if is_refusal(&error) && will_do(access_of(&file.metadata()?)) => Ok(()),
        outcome => outcome,
    }
}

/// Creates a file that only its user may open, for reading and writing. It must not exist yet.
pub(crate) fn create_private(path: &Path) -> io::Result<File> {
    create_within(path, PRIVATE)
}

/// Like [`create_private`]. But on a mount that gives all files one mode and refuses another, it is
/// enough that the file lets nobody do more than the mode `widest` does.
pub(crate) fn create_within(path: &Path, widest: u32) -> io::Result<File> {
    let file = File::options().read(true).write(true).create_new(true).mode(PRIVATE).open(path)?;
    // The umask may have taken the owner's rights, and the folder may have given some to others.
    narrow(&file, widest).map(|()| file).map_err(|error| {
        let _ = fs::remove_file(path);
        match is_refusal(&error) {
            true => io::Error::new(error.kind(), "its file system does not keep a file private"),
            false => error,
        }
    })
}

pub(crate) fn make_private(file: &File) -> io::Result<()> {
    narrow(file, PRIVATE)
}

fn narrow(file: &File, widest: u32) -> io::Result<()> {
    let outcome = file.set_permissions(Permissions::from_mode(PRIVATE));
    unless_needless(outcome, file, |found| found.mode & 0o066 & !widest == 0)?;
    access_list::clear(file)
}

/// Makes a folder that only its user may enter, and its parents.
///
/// One that exists must be the caller's own, and no symlink. It is closed to others if it was open.
pub(crate) fn make_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let folder = super::files::open_unfollowed(File::options().read(true), path)?;
    let metadata = folder.metadata()?;
    if metadata.uid() != caller().0 {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "another account owns it"));
    }
    if metadata.mode() & 0o777 != 0o700 {
        folder.set_permissions(Permissions::from_mode(0o700))?;
    }
    access_list::clear(&folder)
}

/// Gives the private file `new` the owner and attributes of `old` and, unless it `stays_private`,
/// the same readers. It fails with a [refusal](super::files::is_refusal) if that cannot be done.
pub(crate) fn copy_access(old: &File, new: &File, stays_private: bool) -> io::Result<()> {
    let Access { owner, group, mode } = access_of(&old.metadata()?);
    set_access(new, Access { owner, group, mode: None::<u32> })?;
    let (mut wanted, mut present) = (attributes(old)?, attributes(new)?);
    if stays_private {
        wanted.remove(POSIX_LIST);
        present.remove(POSIX_LIST);
    }
    for (name, value) in &wanted {
        if present.remove(name).as_ref() != Some(value) {
            fsetxattr(new, name, value, XattrFlags::empty())?;
        }
    }
    present.keys().try_for_each(|name| fremovexattr(new, name))?;
    if stays_private {
        return Ok(());
    }
    access_list::copy(old, new)?;
    // The mode comes last: on Linux, nothing that the folder's list grants takes effect until then.
    set_access(new, Access { owner: None, group: None, mode })
}

/// The extended attributes, security labels among them. Some file systems have none to list.
fn attributes(file: &File) -> io::Result<BTreeMap<Vec<u8>, Vec<u8>>> {
    let mut names = vec![0; flistxattr_query(file).unwrap_or(0)];
    let length = if names.is_empty() { 0 } else { flistxattr(file, &mut names[..])? };
    let read = |name: &[u8]| {
        let mut value = vec![0; fgetxattr_query(file, name)?];
        let length = fgetxattr(file, name, &mut value[..])?;
        Ok((name.into(), value[..length].into()))
    };
    names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(read).collect()
}

/// Whether `helper` itself belongs to the caller, or to the owner of `file`.
pub(crate) fn has_trusted_owner(helper: &Path, file: &Path) -> bool {
    let (Ok(helper), Ok(file)) = (fs::symlink_metadata(helper), fs::metadata(file)) else {
        return false;
    };
    [file.uid(), caller().0].contains(&helper.uid())
}

/// Whether what `path` leads to belongs to the caller.
pub(crate) fn owns(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.uid() == caller().0)
}

/// Like [`owns`], for an open file.
pub(crate) fn owns_file(file: &File) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.uid() == caller().0)
}
