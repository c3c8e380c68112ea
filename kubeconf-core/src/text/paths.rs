//! Why a path leads to no file, where its spelling says so.

use std::io;
use std::path::{MAIN_SEPARATOR, Path};

use super::is_unprintable;
use super::mangled::Diagnosis;
use super::masking::{is_contents, path_unless_secret};
use crate::{Fault, FaultCode};

/// Paths, and advice about them, are spelt differently there.
pub(crate) const IS_WINDOWS: bool = MAIN_SEPARATOR == '\\';

impl Fault {
    /// A failure to `action` ("read", "write", …) the file at `path`.
    pub fn io(action: &str, path: &Path, error: &io::Error) -> Self {
        if let Err(fault) = check_path(path) {
            return fault;
        }
        let code = match error.kind() {
            io::ErrorKind::NotFound => FaultCode::FileNotFound,
            io::ErrorKind::PermissionDenied => FaultCode::PermissionDenied,
            _ => FaultCode::Io,
        };
        let path = path.to_string_lossy();
        let message = format!("cannot {action} {}: {error}", path_unless_secret(&path));
        // Windows refuses a name with quotes or control characters, where Unix finds no such file.
        let is_misspelt =
            matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::InvalidFilename);
        let fault = match path_mistake(&path).filter(|_| is_misspelt) {
            Some((cause, remedy)) => {
                Self::new(code, format!("{message}, as {cause}")).remedy(remedy)
            }
            None => Self::new(code, message),
        };
        fault.caused_by_io(error)
    }
}

/// Fails if `path` is a file's contents, which may have been joined to a folder by now.
pub(crate) fn check_path(path: &Path) -> Result<(), Fault> {
    // Joining on Windows also turns the slashes of base64 round.
    let path = path.to_string_lossy();
    let path = if IS_WINDOWS { path.replace('\\', "/").into() } else { path };
    let tails = path.match_indices('/').take(64).map(|(at, _)| &path[at + 1..]);
    if !tails.chain([&*path]).any(is_contents) {
        return Ok(());
    }
    let message = "a file's contents, or their base64, were given where a path belongs";
    Err(Fault::new(FaultCode::ContentsAsPath, message)
        .remedy("save the contents in a file, decoded, and give its path"))
}

/// What is odd about `path`, which names no file. It may have been joined to a folder.
pub(crate) fn path_mistake(path: &str) -> Option<Diagnosis> {
    let parts = || path.split(['/', '\\']);
    let is_drive = |part: &str| matches!(part.as_bytes(), [b'A'..=b'Z', b':']);
    let is_unix = !IS_WINDOWS;
    let separate = match is_unix {
        true => "separate the files of KUBECONFIG with a colon",
        false => "separate the files of KUBECONFIG with a semicolon",
    };
    let is_variable =
        |part: &str| part.starts_with(['$', '`']) || part.contains("${") || part.contains("{{");
    let is_list = |separator| {
        let starts_a_path =
            |next: &str| next.starts_with(['/', '~', '$']) || next.starts_with("./");
        path.split(separator).skip(1).any(starts_a_path)
    };
    Some(if path.ends_with('\r') {
        ("the path ends in a carriage return", "save the script or .env file with Unix line ends")
    } else if path.trim_end().contains('\n') {
        ("the path has line breaks", separate)
    } else if path.contains(|c| is_unprintable(c) || ('\u{200b}'..='\u{200f}').contains(&c))
        && !path.ends_with('\n')
    {
        ("the path has an invisible character, as one copied from Windows may", "type it again")
    } else if parts().any(|part| part.starts_with(['"', '\'', '“', '‘'])) {
        ("the quotes are part of the path, as after `set` or in an env file", "remove them")
    } else if path.ends_with(char::is_whitespace) || parts().any(|part| part.starts_with(' ')) {
        ("the path starts or ends with white space", "remove it")
    } else if path.contains("KUBECONFIG=") {
        ("the path has the assignment `KUBECONFIG=` in it", "give the path alone")
    } else if parts().any(|part| matches!(part, "file:" | "http:" | "https:" | "s3:" | "gs:")) {
        ("this is a URL, not a path", "save the file, and give its path")
    } else if parts().any(|part| part.len() > 2 && part.starts_with('%') && part.ends_with('%')) {
        ("only cmd.exe expands a %VARIABLE%", "write the full path")
    } else if is_unix && path.contains(';') {
        ("a semicolon separates paths only on Windows", separate)
    } else if is_unix && (path.contains('\\') || parts().any(is_drive)) {
        ("this is a Windows path", "write it with slashes (in WSL, C:\\ is /mnt/c/)")
    } else if !is_unix && path.trim_start_matches(['\\', '?']).rfind(':').is_some_and(|at| at > 1) {
        ("a colon separates paths only on Unix", separate)
    } else if !is_unix && path.contains(';') {
        ("this seems to be a list of paths, which only KUBECONFIG takes", "name one file")
    } else if is_list(',') || is_list(' ') {
        ("this seems to be several paths", separate)
    } else if is_unix && (is_list(':') || path.contains(".yaml:") || path.contains("config:")) {
        ("this seems to be a list of paths, which only KUBECONFIG takes", "name one file")
    } else if parts().any(|part| part.starts_with('~')) {
        (
            "nothing has expanded the ~",
            "write the full path, since only a shell expands ~, and not in quotes or after --flag=",
        )
    } else if parts().any(is_variable) {
        ("nothing has expanded the variable in the path", "write the full path")
    } else if path.contains('*') {
        ("nothing has expanded the * in the path", "name each file")
    } else {
        return None;
    })
}

/// Like [`path_mistake`], for one of the paths that `KUBECONFIG` was split into.
pub(crate) fn listed_path_mistake(path: &str) -> Option<Diagnosis> {
    match path {
        "file" | "http" | "https" => path_mistake("https://"),
        _ if !IS_WINDOWS
            && path.len() == 1
            && path.starts_with(|c: char| c.is_ascii_uppercase()) =>
        {
            Some((
                "KUBECONFIG was split at the colon of a Windows drive",
                "write the path with slashes (in WSL, C:\\ is /mnt/c/)",
            ))
        }
        _ => path_mistake(path),
    }
}
