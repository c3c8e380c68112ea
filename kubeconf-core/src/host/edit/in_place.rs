//! Writing into a file that a rename cannot replace.
//!
//! The old and the new contents are first saved beside it. With both, the next edit can tell a
//! write that was cut short, which it undoes, from what someone has written since.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::durable::{stage_private, sync_folder};
use super::lock::helper;
use crate::edit::rewriting::encoding::Encoding;
use crate::host::system;
use crate::{Fault, Kubeconfig, Result, host};

pub(super) fn overwrite(path: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    let widest = system::mode(path).unwrap_or_default();
    let save =
        |role, contents| stage_private(&helper(path, role), path, contents, widest)?.commit();
    let saved = save("new", new).and_then(|()| save("old", old)).and_then(|()| sync_folder(path));
    let written = match saved.map(|()| write(path, new)) {
        Ok(Err(error))
            if write(path, old).is_err() && !fs::read(path).is_ok_and(|now| now == old) =>
        {
            let kept = helper(path, "old");
            return Err(io::Error::other(format!(
                "{error}; its contents are in {}",
                kept.display()
            )));
        }
        outcome => outcome.flatten(),
    };
    remove_copies(path);
    written
}

/// One write covers all of the old contents, so that a kill before the truncation leaves a whole file.
fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    file.write_all(&padded(contents, file.metadata()?.len() as usize))?;
    file.set_len(contents.len() as u64)?;
    system::sync(&file)
}

fn padded(contents: &[u8], length: usize) -> Vec<u8> {
    let blank_lines = Encoding::of(contents).bytes("\n".into()).into_iter().cycle();
    contents.iter().copied().chain(blank_lines).take(length.max(contents.len())).collect()
}

fn remove_copies(path: &Path) {
    for role in ["old", "new"] {
        let _ = fs::remove_file(helper(path, role));
    }
}

/// Undoes a write that a crash cut short.
pub(super) fn recover(path: &Path) -> Result<()> {
    let [old_path, new_path] = ["old", "new"].map(|role| helper(path, role));
    if !old_path.exists() && !new_path.exists() {
        return Ok(());
    }
    // In a shared folder, a stranger could have put the saved contents there.
    if [&old_path, &new_path].iter().all(|saved| system::has_trusted_owner(saved, path)) {
        let (old, new, now) = (host::read(&old_path)?, host::read(&new_path)?, host::read(path)?);
        let whole = padded(&new, old.len());
        // After a power cut, blocks that were never written read as zeros.
        let is_ours = |(at, byte)| [old.get(at), whole.get(at), Some(&0)].contains(&Some(byte));
        let is_mixed = now.len() >= old.len().min(new.len()) && now.iter().enumerate().all(is_ours);
        if is_mixed && now != old && now != new {
            write(path, &old).map_err(|error| Fault::io("restore", path, &error))?;
        } else if let Err(error) = Kubeconfig::parse_file(path, &now) {
            let remedy =
                format!("an interrupted edit saved the contents in {}", old_path.display());
            return Err(error.faults()[0].clone().remedy(remedy).into());
        }
    }
    remove_copies(path);
    Ok(())
}
