//! Security descriptors, which hold a file's owner and access list.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, HandleOrInvalid, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, ACE_HEADER, DACL_SECURITY_INFORMATION, GetAce, GetKernelObjectSecurity,
    GetSecurityDescriptorDacl, GetSecurityDescriptorOwner, GetTokenInformation, INHERIT_ONLY_ACE,
    OWNER_SECURITY_INFORMATION, PSECURITY_DESCRIPTOR, PSID, SE_DACL_AUTO_INHERIT_REQ,
    SE_DACL_AUTO_INHERITED, SECURITY_DESCRIPTOR_RELATIVE, SetKernelObjectSecurity, TOKEN_OWNER,
    TOKEN_QUERY, TOKEN_USER, TokenOwner, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, READ_CONTROL,
    ReOpenFile, WRITE_DAC, WRITE_OWNER,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::check;

const ALLOWS: u8 = 0;
const DENIES: u8 = 1;

/// A valid descriptor in its self-relative form. It is held in words, for their alignment.
pub(super) struct Descriptor(Vec<u64>);

/// An entry of an access list.
pub(super) struct Entry {
    /// The account's identifier, such as `S-1-1-0`.
    pub account: String,
    pub rights: u32,
    pub allows: bool,
}

impl Descriptor {
    /// The file must have been opened with `READ_CONTROL`, which reading and writing include.
    pub fn of(file: &File) -> io::Result<Self> {
        let parts = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
        // SAFETY: the handle is open, and the buffer has `size` bytes.
        filled(|buffer, size, needed| unsafe {
            GetKernelObjectSecurity(file.as_raw_handle(), parts, buffer, size, needed)
        })
        .map(Self)
    }

    /// From the system's text form, SDDL.
    pub fn parse(text: &str) -> io::Result<Self> {
        let text: Vec<u16> = text.encode_utf16().chain([0]).collect();
        let (mut parsed, mut size) = (null_mut(), 0);
        // SAFETY: the text ends in a zero. The call allocates `size` bytes, which are copied and freed.
        unsafe {
            check(ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &raw mut parsed,
                &raw mut size,
            ))?;
            let mut words = vec![0_u64; (size as usize).div_ceil(8)];
            parsed.cast::<u8>().copy_to_nonoverlapping(words.as_mut_ptr().cast(), size as usize);
            LocalFree(parsed);
            Ok(Self(words))
        }
    }

    /// For calls that only read the descriptor.
    pub fn as_ptr(&self) -> PSECURITY_DESCRIPTOR {
        self.0.as_ptr().cast_mut().cast()
    }

    /// `None` on a volume without owners.
    pub fn owner(&self) -> Option<String> {
        let (mut owner, mut is_default) = (null_mut(), 0);
        // SAFETY: the descriptor is valid, and the owner is null or lies inside it.
        unsafe {
            GetSecurityDescriptorOwner(self.as_ptr(), &raw mut owner, &raw mut is_default);
            if owner.is_null() { None } else { account(owner).ok() }
        }
    }

    /// The entries that apply to the file itself, strongest first. With no list, anyone may do anything.
    pub fn entries(&self) -> Option<Vec<Entry>> {
        let (mut is_present, mut list, mut is_default) = (0, null_mut(), 0);
        let mut entries = Vec::new();
        // SAFETY: the descriptor is valid, and the list and its entries lie inside it. The two kinds
        // of entry that are read have the same layout.
        unsafe {
            let descriptor = self.as_ptr();
            GetSecurityDescriptorDacl(
                descriptor,
                &raw mut is_present,
                &raw mut list,
                &raw mut is_default,
            );
            for index in 0..list.as_ref()?.AceCount {
                let mut entry = null_mut();
                check(GetAce(list, index.into(), &raw mut entry)).ok()?;
                let ACE_HEADER { AceType: kind, AceFlags: flags, .. } = *entry.cast();
                if matches!(kind, ALLOWS | DENIES) && u32::from(flags) & INHERIT_ONLY_ACE == 0 {
                    let entry = entry.cast::<ACCESS_ALLOWED_ACE>();
                    let account = account((&raw mut (*entry).SidStart).cast()).ok()?;
                    entries.push(Entry { account, rights: (*entry).Mask, allows: kind == ALLOWS });
                }
            }
        }
        Some(entries)
    }

    pub fn give_owner_to(&self, file: &File) -> io::Result<()> {
        self.set(&reopened(file, WRITE_OWNER)?, OWNER_SECURITY_INFORMATION)
    }

    pub fn give_list_to(self, file: &File) -> io::Result<()> {
        self.set_list(&reopened(file, WRITE_DAC)?)
    }

    /// Sets exactly this list, through a handle that has `WRITE_DAC`. `SetSecurityInfo` would work out
    /// the inherited entries anew, and so open up a file that was moved here from a private folder.
    pub fn set_list(mut self, file: &File) -> io::Result<()> {
        // SAFETY: a self-relative descriptor starts with this header.
        let header = unsafe { &mut *self.0.as_mut_ptr().cast::<SECURITY_DESCRIPTOR_RELATIVE>() };
        // Windows clears the flag AUTO_INHERITED unless AUTO_INHERIT_REQ comes with it.
        if header.Control & SE_DACL_AUTO_INHERITED != 0 {
            header.Control |= SE_DACL_AUTO_INHERIT_REQ;
        }
        self.set(file, DACL_SECURITY_INFORMATION)
    }

    fn set(&self, file: &File, part: u32) -> io::Result<()> {
        // SAFETY: the handle is open, and the descriptor is valid.
        check(unsafe { SetKernelObjectSecurity(file.as_raw_handle(), part, self.as_ptr()) })
    }
}

/// Another handle of `file`, with `right`. Windows refuses this for a folder.
fn reopened(file: &File, right: u32) -> io::Result<File> {
    let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    let (rights, flags) = (right | READ_CONTROL, FILE_FLAG_BACKUP_SEMANTICS);
    // SAFETY: the handle is open, and the new one is ours alone.
    unsafe { owned(ReOpenFile(file.as_raw_handle(), rights, sharing, flags)) }.map(File::from)
}

/// This process's user, and the owner of its new files, which for an administrator is that group.
pub(super) fn own_accounts() -> io::Result<[String; 2]> {
    let mut token = null_mut();
    // SAFETY: the token is ours alone. Each buffer has `size` bytes, and holds the structure that
    // was asked for with the identifier that this points to.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &raw mut token))?;
        let token = OwnedHandle::from_raw_handle(token);
        let ask = |class| {
            filled(|buffer, size, needed| {
                GetTokenInformation(token.as_raw_handle(), class, buffer, size, needed)
            })
        };
        let (user, owner) = (ask(TokenUser)?, ask(TokenOwner)?);
        Ok([
            account((*user.as_ptr().cast::<TOKEN_USER>()).User.Sid)?,
            account((*owner.as_ptr().cast::<TOKEN_OWNER>()).Owner)?,
        ])
    }
}

/// # Safety
/// `handle` is what a call that opens a file has just returned.
pub(super) unsafe fn owned(handle: *mut std::ffi::c_void) -> io::Result<OwnedHandle> {
    // SAFETY: nothing else owns it.
    unsafe { HandleOrInvalid::from_raw_handle(handle) }
        .try_into()
        .map_err(|_| io::Error::last_os_error())
}

/// # Safety
/// `identifier` points to a valid one.
unsafe fn account(identifier: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: the call allocates text that ends in a zero, which is copied and freed.
    unsafe {
        check(ConvertSidToStringSidW(identifier, &raw mut text))?;
        let units = (0..).map(|at| *text.add(at)).take_while(|unit| *unit != 0);
        let account = String::from_utf16_lossy(&units.collect::<Vec<_>>());
        LocalFree(text.cast());
        Ok(account)
    }
}

/// What `call` puts in a buffer, once it has said how many bytes it needs.
fn filled(call: impl Fn(*mut std::ffi::c_void, u32, *mut u32) -> i32) -> io::Result<Vec<u64>> {
    let mut size = 0;
    call(null_mut(), 0, &raw mut size);
    let mut words = vec![0_u64; (size as usize).div_ceil(8)];
    check(call(words.as_mut_ptr().cast(), size, &raw mut size)).map(|()| words)
}
