//! Writes that have reached the disk when they return.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::lock::helper_name;
use crate::host::staged::Staged;
use crate::host::system;

/// Writes a private file that will become `path`. Its temporary name is derived from `edited`, so
/// that the next edit of that file clears it away after a crash. Where no file can be private,
/// the mode `widest` will do.
pub(super) fn stage_private(
    path: &Path,
    edited: &Path,
    contents: &[u8],
    widest: u32,
) -> io::Result<Staged> {
    let (staged, file) = Staged::create(path, &helper_name(edited, "tmp"), widest)?;
    fill(file, contents).map(|()| staged)
}

pub(super) fn fill(mut file: File, contents: &[u8]) -> io::Result<()> {
    system::check_size(contents.len())?;
    file.write_all(contents)?;
    system::sync(&file)
}

pub(super) fn sync_folder(path: &Path) -> io::Result<()> {
    match system::sync_folder(&path.with_file_name("")) {
        // Some folders cannot be opened, and some file systems cannot sync one.
        Err(error) if system::is_refusal(&error) => Ok(()),
        synced => synced,
    }
}
