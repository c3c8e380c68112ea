//! The names of the files in an output folder, relative to it.

/// The folder of keys and certificates.
pub(crate) const PKI: &str = "pki";
/// The folder of created CAs.
pub(crate) const CA: &str = "ca";
/// The record of what was written.
pub(crate) const STATE: &str = ".kubeconf-state.json";
/// Anyone may read it, since `kube_env` does, and only its owner may say what is deleted.
pub(crate) const STATE_MODE: u32 = 0o644;
/// The longest name that the usual file systems take, in bytes.
pub(crate) const LONGEST_NAME: usize = 255;

pub(super) const TOKEN_ENDING: &str = ".token";

/// The files of a certificate and its key. A token does the job of both, so its one file is both.
/// Ownership, sharing, deletion and the state's format then serve tokens unchanged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PairFiles {
    pub certificate: String,
    pub key: String,
}

impl PairFiles {
    pub fn of_user(issuer: &str, user: &str) -> Self {
        Self::beside(&format!("{PKI}/{issuer}__{user}.pem"))
    }

    pub fn of_token(issuer: &str, namespace: &str, user: &str) -> Self {
        Self::beside(&format!("{PKI}/{issuer}__{namespace}__{user}{TOKEN_ENDING}"))
    }

    pub fn of_authority(issuer: &str) -> Self {
        Self::beside(&format!("{CA}/{issuer}.pem"))
    }

    pub fn beside(certificate: &str) -> Self {
        if certificate.ends_with(TOKEN_ENDING) {
            return Self { certificate: certificate.into(), key: certificate.into() };
        }
        let stem = certificate.strip_suffix(".pem").unwrap_or(certificate);
        Self { certificate: certificate.into(), key: format!("{stem}-key.pem") }
    }

    /// The user whose key, certificate or token `file` is by its name, and that user's pair.
    pub fn with_file(file: &str) -> Option<(&str, Self)> {
        if let Some(stem) = file.strip_suffix(TOKEN_ENDING) {
            return Some((stem.rsplit_once("__")?.1, Self::beside(file)));
        }
        let stem = file.strip_suffix("-key.pem").or(file.strip_suffix(".pem"))?;
        Some((stem.split_once("__")?.1, Self::beside(&format!("{stem}.pem"))))
    }

    /// The key and then the certificate, or the token alone.
    pub fn all(&self) -> impl Iterator<Item = &str> {
        let certificate = Some(&self.certificate).filter(|file| **file != self.key);
        [&self.key].into_iter().chain(certificate).map(String::as_str)
    }
}

pub(crate) fn kubeconfig(stem: &str, cluster: &str) -> String {
    format!("{stem}-{cluster}.config")
}

/// Each stem and cluster that [`kubeconfig`] would give this name.
pub(crate) fn stems_and_clusters(file: &str) -> impl Iterator<Item = (&str, &str)> {
    let name = file.strip_suffix(".config").unwrap_or_default();
    name.match_indices('-').map(|(at, _)| (&name[..at], &name[at + 1..]))
}

/// Whether `file` is named like a service's kubeconfig, or like a user's key, certificate or token.
pub(crate) fn is_generated(file: &str) -> bool {
    match split(file) {
        ("", name) => is_plain_name(name) && stems_and_clusters(name).next().is_some(),
        (PKI, name) => is_plain_name(name) && PairFiles::with_file(file).is_some(),
        _ => false,
    }
}

/// A file's subfolder, which is empty for the output folder itself, and its name there.
pub(crate) fn split(file: &str) -> (&str, &str) {
    file.split_once('/').unwrap_or(("", file))
}

/// Whether a file that kubeconf writes is a kubeconfig, and not a credential or the state.
pub(crate) fn is_kubeconfig(file: &str) -> bool {
    !file.contains('/') && file != STATE
}

/// Whether `name` can start a file's name. A leading dot is kept for the folder's own bookkeeping.
pub(crate) fn is_plain_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('.')
        && !name.contains(|c| c == '/' || c == '\\' || crate::text::is_unprintable(c))
}
