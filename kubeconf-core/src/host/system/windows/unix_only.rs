//! What rests on Unix owners and modes. Callers ask [`require_unix`] first, and so never get further.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::Path;

use crate::host::system::Opening;
use crate::{Fault, FaultCode};

pub(crate) fn require_unix(feature: &str) -> Result<(), Fault> {
    let message =
        format!("{feature} cannot be used on Windows, which has no Unix owners and modes");
    Err(Fault::new(FaultCode::Unsupported, message).remedy("do this on Linux or macOS, or in WSL"))
}

pub(crate) fn caller() -> (u32, u32) {
    (u32::MAX, u32::MAX)
}

pub(crate) fn user_id(_name: &str) -> Option<u32> {
    None
}

pub(crate) fn group_id(_name: &str) -> Option<u32> {
    None
}

/// None can be opened.
pub(crate) enum Folder {}

#[rustfmt::skip]
impl Folder {
    pub fn open(_: &Path) -> io::Result<Self> { Err(io::ErrorKind::Unsupported.into()) }
    pub fn add_to_batch(_: &File) -> io::Result<()> { Err(io::ErrorKind::Unsupported.into()) }
    pub fn subfolder(&self, _: &str) -> io::Result<Self> { match *self {} }
    pub fn device(&self) -> io::Result<u64> { match *self {} }
    pub fn file(&self, _: &str, _: Opening) -> io::Result<File> { match *self {} }
    pub fn is_special(&self, _: &str) -> bool { match *self {} }
    pub fn names(&self, _: &str) -> io::Result<Vec<OsString>> { match *self {} }
    pub fn rename(&self, _: &str, _: &str) -> io::Result<()> { match *self {} }
    pub fn remove_file(&self, _: &OsStr) -> io::Result<()> { match *self {} }
    pub fn remove_folder(&self, _: &OsStr) -> io::Result<()> { match *self {} }
    pub fn make(&self, _: &str, _: &OsStr, _: u32) -> io::Result<()> { match *self {} }
    pub fn sync(&self) -> io::Result<()> { match *self {} }
    pub fn finish_batch(&self) -> io::Result<()> { match *self {} }
}
