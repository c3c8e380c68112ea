//! CA bundles.

use std::collections::HashSet;
use std::path::Path;

use jiff::Timestamp;

use super::Certificate;
use crate::{Error, Fault, Result};

/// Joins PEM files of certificates in order, without repeats, keys or stray text.
///
/// Each input is a name, for errors, and its contents. It must hold a certificate that has not
/// expired at `now`; an expired one beside it, as during a rotation, is kept.
///
/// ```
/// # use kubeconf_core::pki::{Authority, bundle};
/// # let now = "2030-01-01T00:00:00Z".parse().unwrap();
/// # let ca = |name| Authority::create(name, std::time::Duration::from_secs(60), now);
/// # let (master, signer) = (ca("master")?.certificate().to_pem(), ca("signer")?.certificate().to_pem());
/// let joined = bundle([("ca.crt", &master), ("signer.crt", &signer), ("old.crt", &master)], now)?;
/// assert_eq!(joined, master + &signer);
///
/// let error = bundle([("signer.crt", "")], now).unwrap_err();
/// assert_eq!(error.to_string(), "signer.crt: the data holds no PEM certificate: it is empty");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
///
/// # Errors
///
/// Names every input that is damaged or holds no certificate (`InvalidPem`), or holds only expired
/// ones (`Expired`). No inputs at all are an error too.
pub fn bundle(
    inputs: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<[u8]>)>,
    now: Timestamp,
) -> Result<String> {
    let (mut certificates, mut faults) = (Vec::new(), Vec::new());
    for (name, pem) in inputs {
        match unexpired(pem.as_ref(), now) {
            Ok(found) => certificates.extend(found),
            Err(error) => faults.extend(error.in_file(name)),
        }
    }
    Error::check(faults)?;
    if certificates.is_empty() {
        return Err(Fault::invalid("a CA bundle needs at least one input").into());
    }
    let mut seen = HashSet::new();
    Ok(certificates.iter().filter(|ca| seen.insert(ca.der())).map(Certificate::to_pem).collect())
}

fn unexpired(pem: &[u8], now: Timestamp) -> Result<Vec<Certificate>> {
    let certificates = Certificate::parse_all(pem)?;
    if certificates.iter().all(|ca| ca.not_after() < now) {
        certificates[0].check_dates("the CA", now)?;
    }
    Ok(certificates)
}
