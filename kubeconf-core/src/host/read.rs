//! Reading input of bounded size.

use std::io::{self, Read};
use std::path::Path;

use super::system;
use crate::model::redact;
use crate::model::values::without_line_end;
use crate::{Fault, FaultCode, Result, Secret, limits, text};

/// Reads a file or pipe, up to [`limits::INPUT_BYTES`].
///
/// # Errors
/// `FileNotFound`, `PermissionDenied` or `Io` if it cannot be read, and `LimitExceeded` if it is larger.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    // A pipe may never end, and must not keep a signal waiting.
    if super::signals::are_deferred() && path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        let (path, cancel) = (path.to_owned(), super::Cancel::default());
        return super::waiting::in_background(move || read_now(&path), || Ok(cancel.check()?));
    }
    read_now(path)
}

fn read_now(path: &Path) -> Result<Vec<u8>> {
    let file = system::open(path).map_err(|error| unreadable(path, &error))?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    read_bounded(file, size, path)
}

/// Like [`read`], for a path that a user typed: `-` means standard input.
///
/// # Errors
/// As for [`read`].
pub fn read_argument(path: &Path) -> Result<Vec<u8>> {
    if path == "-" { read_bounded(io::stdin().lock(), 0, argument_name(path)) } else { read(path) }
}

/// What messages call the input that [`read_argument`] reads.
pub fn argument_name(path: &Path) -> &Path {
    if path == "-" { Path::new("standard input") } else { path }
}

/// A token or password from a file, or from standard input for `-`, without its final line break.
///
/// # Errors
/// As for [`read`], and `InvalidValue` if the secret is empty.
pub fn read_secret(path: &Path) -> Result<Secret> {
    let bytes = read_argument(path).map_err(|error| {
        if redact::token_file(&path.to_string_lossy()) == path {
            return error;
        }
        let message = "the secret itself seems to have been given where a path belongs";
        let remedy = "save it in a file, or give - and send it to standard input";
        Fault::new(FaultCode::ContentsAsPath, message).remedy(remedy).into()
    })?;
    let text = text::decode(&bytes).map_err(|error| error.in_file(path))?;
    match without_line_end(&Secret::from(&*text)) {
        secret if secret.expose().trim().is_empty() => Err(Fault::invalid("the secret is empty")
            .at(path)
            .remedy("check the command or file that should give it")
            .into()),
        secret => Ok(secret),
    }
}

/// Fails if [`read`] would, without opening the file, which could be a pipe with one writer.
pub(crate) fn check_readable(path: &Path) -> Result<()> {
    let outcome = if path.is_dir() {
        Err(io::ErrorKind::IsADirectory.into())
    } else {
        system::check_readable(path)
    };
    Ok(outcome.map_err(|error| unreadable(path, &error))?)
}

pub(crate) fn read_bounded(source: impl Read, expected_size: u64, name: &Path) -> Result<Vec<u8>> {
    let limit = limits::INPUT_BYTES as u64;
    let too_large = || Err(crate::Error::from(limits::too_large()).in_file(name));
    if expected_size > limit {
        return too_large();
    }
    let mut bytes = Vec::with_capacity(expected_size as usize + 1);
    source.take(limit + 1).read_to_end(&mut bytes).map_err(|error| unreadable(name, &error))?;
    if bytes.len() as u64 > limit { too_large() } else { Ok(bytes) }
}

fn unreadable(path: &Path, error: &io::Error) -> Fault {
    if path == "" {
        let fault = Fault::new(FaultCode::FileNotFound, "the file's path is empty");
        return fault.remedy("check where it comes from");
    }
    let fault = Fault::io("read", path, error);
    match error.kind() {
        _ if fault.remedy.is_some() => fault,
        io::ErrorKind::NotFound => fault.remedy("check the path"),
        io::ErrorKind::IsADirectory => fault.remedy("name a file in that folder"),
        _ => fault.remedy("check the path and its permissions"),
    }
}
