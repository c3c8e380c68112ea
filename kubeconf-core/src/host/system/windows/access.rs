//! Who may use a file, by its access list.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::MetadataExt;
use std::path::{Component, Path, Prefix};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{GENERIC_ALL, GENERIC_READ, GENERIC_WRITE};
use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_ENCRYPTED, FILE_ATTRIBUTE_HIDDEN,
    FILE_ATTRIBUTE_SYSTEM, FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_DATA, FILE_SHARE_DELETE,
    FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_WRITE_DATA, READ_CONTROL, WRITE_DAC,
};

use super::check;
use super::descriptor::{Descriptor, own_accounts, owned};
use super::files::inspect;
use crate::model::access::Access;

/// Everyone, Authenticated Users and Users.
const EVERY_ACCOUNT: [&str; 3] = ["S-1-1-0", "S-1-5-11", "S-1-5-32-545"];

pub(crate) fn mode(path: &Path) -> Option<u32> {
    // A file that will not show its list is not open to all.
    let closed = |_| path.is_file().then_some(<Access>::PRIVATE.mode);
    inspect(path, READ_CONTROL).map_or_else(closed, |file| mode_of(&file))
}

/// The bits for others say what every account may do. A volume that keeps no lists counts as
/// private, since nothing could be done about it.
pub(crate) fn mode_of(file: &File) -> Option<u32> {
    if !winapi_util::file::typ(file).ok()?.is_disk() || !file.metadata().ok()?.is_file() {
        return None;
    }
    let entries =
        Descriptor::of(file).ok().and_then(|descriptor| descriptor.entries()).unwrap_or_default();
    let bit = |bit: u32, rights: u32| {
        let mut entries = entries.iter().filter(|entry| entry.rights & (rights | GENERIC_ALL) != 0);
        let deciding = entries.find(|entry| EVERY_ACCOUNT.contains(&&*entry.account));
        if deciding.is_some_and(|entry| entry.allows) { bit } else { 0 }
    };
    let (read, write) = (FILE_READ_DATA | GENERIC_READ, FILE_WRITE_DATA | GENERIC_WRITE);
    Some(<Access>::PRIVATE.mode | bit(0o004, read) | bit(0o002, write))
}

pub(crate) fn access_of(_metadata: &Metadata) -> Access {
    Access::PRIVATE
}

pub(crate) fn set_access(_file: &File, _: Access<u32, impl Into<Option<u32>>>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// As in a user's profile, the system and administrators are let in. Nothing is inherited.
fn private(inheritance: &str) -> io::Result<Descriptor> {
    let [user, _] = own_accounts()?;
    let entries = [&user, "SY", "BA"].map(|account| format!("(A;{inheritance};FA;;;{account})"));
    Descriptor::parse(&format!("D:P{}", entries.concat()))
}

/// The file has its list from the start, since a handle that was opened earlier would keep its rights.
pub(crate) fn create_private(path: &Path) -> io::Result<File> {
    let (name, descriptor) = (wide(path)?, private("")?);
    let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    let (rights, flags) = (GENERIC_READ | GENERIC_WRITE, FILE_FLAG_OPEN_REPARSE_POINT);
    let security = attributes(&descriptor);
    // SAFETY: the name ends in a zero, and the descriptor outlives the call.
    unsafe {
        owned(CreateFileW(name.as_ptr(), rights, sharing, &security, CREATE_NEW, flags, null_mut()))
    }
    .map(File::from)
}

pub(crate) fn create_within(path: &Path, _widest: u32) -> io::Result<File> {
    create_private(path)
}

pub(crate) fn make_private(file: &File) -> io::Result<()> {
    private("")?.give_list_to(file)
}

pub(crate) fn make_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let (name, descriptor) = (wide(path)?, private("OICI")?);
    // SAFETY: the name ends in a zero, and the descriptor outlives the call.
    match check(unsafe { CreateDirectoryW(name.as_ptr(), &attributes(&descriptor)) }) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        made => return made,
    }
    if path.is_symlink() || !path.is_dir() || !owner(path).is_some_and(|owner| is_own(&owner)) {
        let cause = "it is not a folder of this account's own";
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, cause));
    }
    descriptor.set_list(&inspect(path, READ_CONTROL | WRITE_DAC)?)
}

pub(crate) fn copy_access(old: &File, new: &File, stays_private: bool) -> io::Result<()> {
    let marks = FILE_ATTRIBUTE_ENCRYPTED | FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM;
    if old.metadata()?.file_attributes() & !new.metadata()?.file_attributes() & marks != 0 {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let wanted = Descriptor::of(old)?;
    if wanted.owner() != Descriptor::of(new)?.owner() {
        wanted.give_owner_to(new)?;
    }
    if stays_private { Ok(()) } else { wanted.give_list_to(new) }
}

pub(crate) fn has_trusted_owner(helper: &Path, file: &Path) -> bool {
    !helper.is_symlink()
        && owner(helper).is_some_and(|sid| is_own(&sid) || Some(sid) == owner(file))
}

pub(crate) fn owns(path: &Path) -> bool {
    owner(path).is_some_and(|sid| is_own(&sid))
}

pub(crate) fn owns_file(file: &File) -> bool {
    Descriptor::of(file)
        .ok()
        .and_then(|descriptor| descriptor.owner())
        .is_some_and(|sid| is_own(&sid))
}

fn owner(path: &Path) -> Option<String> {
    Descriptor::of(&inspect(path, READ_CONTROL).ok()?).ok()?.owner()
}

fn is_own(account: &String) -> bool {
    own_accounts().is_ok_and(|own| own.contains(account))
}

fn attributes(descriptor: &Descriptor) -> SECURITY_ATTRIBUTES {
    SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.as_ptr(),
        bInheritHandle: false.into(),
    }
}

/// The path for a call of the system, which takes a long one only in the `\\?\` form.
fn wide(path: &Path) -> io::Result<Vec<u16>> {
    let path = std::path::absolute(path)?;
    let (start, skipped) = match path.components().next() {
        Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::Disk(_)) => (r"\\?\", 0),
        Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::UNC(..)) => {
            (r"\\?\UNC", 1)
        }
        _ => ("", 0),
    };
    let rest = path.as_os_str().encode_wide().skip(skipped);
    Ok(start.encode_utf16().chain(rest).chain([0]).collect())
}
