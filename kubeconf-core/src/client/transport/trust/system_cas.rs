//! The system's CAs, from the files that Go reads.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;
use std::{env, fs};

use crate::host::system::JUDGES_CERTIFICATES;
use crate::pki::Certificate;
use crate::{Fault, Result, host};

/// The first of these that can be read counts.
const FILES: [&str; 7] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/pki/tls/cacert.pem",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/cert.pem",
    "/usr/local/etc/ssl/cert.pem",
];
/// Every file in each of these counts too.
const FOLDERS: [&str; 2] = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

/// The system's CAs as PEM, or `None` where the system judges certificates itself.
///
/// # Errors
///
/// Fails if the system has none.
pub fn system_cas() -> Result<Option<String>> {
    let pem = || Ok(load()?.iter().map(Certificate::to_pem).collect());
    (!JUDGES_CERTIFICATES).then(pem).transpose()
}

/// They are read again only when a variable, a bundle or a folder's list of files has changed.
pub(crate) fn load() -> Result<Vec<Certificate>> {
    static LAST: Mutex<Option<(Vec<Stamp>, Vec<Certificate>)>> = Mutex::new(None);
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let files = match variable("SSL_CERT_FILE") {
        Some(file) => vec![file.into()],
        None => FILES.map(PathBuf::from).into(),
    };
    let folders: Vec<_> = match variable("SSL_CERT_DIR") {
        Some(list) => env::split_paths(&list).collect(),
        None => FOLDERS.map(PathBuf::from).into(),
    };
    let stamps: Vec<_> = files.iter().chain(&folders).map(|path| stamp(path)).collect();
    // The child of a fork may find the lock taken for good, so nothing waits for it.
    if let Ok(Some((last, cas))) = LAST.try_lock().as_deref()
        && *last == stamps
    {
        return Ok(cas.clone());
    }
    let cas = read(&files, &folders);
    if cas.is_empty() {
        let is_set = variable("SSL_CERT_FILE").or(variable("SSL_CERT_DIR")).is_some();
        let remedy = "check that SSL_CERT_FILE and SSL_CERT_DIR name PEM certificates";
        return Err(if is_set { none().remedy(remedy) } else { none() }.into());
    }
    if let Ok(mut last) = LAST.try_lock() {
        *last = Some((stamps, cas.clone()));
    }
    Ok(cas)
}

pub(crate) fn none() -> Fault {
    Fault::invalid("no CA is set, and the system has none")
        .remedy("set the server's CA, or install the system's CA certificates")
}

type Stamp = (PathBuf, Option<(u64, SystemTime)>);

fn stamp(path: &Path) -> Stamp {
    (path.into(), path.metadata().and_then(|found| Ok((found.len(), found.modified()?))).ok())
}

fn read(files: &[PathBuf], folders: &[PathBuf]) -> Vec<Certificate> {
    let mut texts = Vec::new();
    let mut bundle = None;
    for file in files {
        if let Ok(text) = host::read(file) {
            texts.push(text);
            bundle = Some(file);
            break;
        }
    }
    for entry in folders.iter().flat_map(fs::read_dir).flatten().flatten() {
        let path = entry.path();
        // OpenSSL's links by hash lead to files of the same folder.
        let is_alias = fs::read_link(&path).is_ok_and(|to| to.components().count() == 1);
        if Some(&path) != bundle && !is_alias && path.is_file() {
            texts.extend(host::read(&path));
        }
    }
    let cas = texts.iter().flat_map(|pem| Certificate::parse_trusted(pem)).flatten();
    let mut seen = HashSet::new();
    cas.filter(|ca| seen.insert(ca.der().to_vec())).collect()
}
