//! The last line of each kubeconfig: a digest that shows the file to be as kubeconf wrote it.
//!
//! The digest is not in the state file, which is public, because it would help to guess a token.
//! In the file it also changes in one step with the contents, and survives a restore from backup.

use super::state::{DIGEST_LENGTH, digest};

const START: &str = "# written by kubeconf: ";

pub(crate) fn append(mut body: Vec<u8>) -> Vec<u8> {
    let digest = digest([&body[..]]);
    body.extend([START, &digest, "\n"].map(str::as_bytes).concat());
    body
}

/// What comes before the line, if it is there. Every run asks this of every file, so it computes
/// no digest.
pub(crate) fn body(contents: &[u8]) -> Option<&[u8]> {
    let length = contents.len().checked_sub(START.len() + DIGEST_LENGTH + 1)?;
    let (body, line) = contents.split_at(length);
    (line.starts_with(START.as_bytes()) && line.ends_with(b"\n")).then_some(body)
}

pub(crate) fn is_intact(contents: &[u8]) -> bool {
    body(contents).is_some_and(|body| append(body.into()) == contents)
}
