//! A POSIX access list needs no care of its own: it is an extended attribute, and the mode masks it.

use std::fs::File;
use std::io;
use std::path::Path;

pub(super) fn clear(_file: &File) -> io::Result<()> {
    Ok(())
}

pub(super) fn copy(_old: &File, _new: &File) -> io::Result<()> {
    Ok(())
}

pub(super) fn bits_for_all(_path: &Path) -> u32 {
    0
}

pub(super) fn bits_for_all_of(_file: &File) -> u32 {
    0
}
