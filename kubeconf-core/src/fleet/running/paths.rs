//! Absolute paths that lead where the system would go.

use std::path::{Component, Path, PathBuf};

use crate::{Fault, Result};

pub(super) fn absolute(path: &Path) -> Result<PathBuf> {
    crate::text::check_path(path)?;
    let absolute = std::path::absolute(Path::new(".").join(path));
    Ok(without_dots(&absolute.map_err(|error| Fault::io("find", path, &error))?))
}

/// A symlink is resolved only if `..` leaves it. Others stay, as kubeconfigs should follow them when they change.
pub(super) fn without_dots(absolute: &Path) -> PathBuf {
    let mut path = PathBuf::new();
    for component in absolute.components() {
        if component != Component::ParentDir {
            path.push(component);
            continue;
        }
        if path.is_symlink() {
            path = path.canonicalize().unwrap_or(path);
        }
        path.pop();
    }
    path
}
