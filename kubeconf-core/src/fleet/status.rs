//! When each certificate and CA expires.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::inventory::{InputKind, Issuer};
use super::observed::Found;
use super::renewal::{is_near, margin};
use super::report::lossy_path;
use super::{Inventory, Observed};
use crate::pki::{Certificate, Chain};
use crate::{ErrorKind, Result};

/// One certificate or CA of an inventory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Expiry {
    /// The file that holds it, or should.
    #[serde(serialize_with = "lossy_path")]
    pub path: PathBuf,
    /// `certificate` or `ca`.
    pub kind: &'static str,
    /// Its common name; empty if the file holds none.
    pub subject: String,
    /// Its groups.
    pub groups: Vec<String>,
    /// When it, or a CA in its chain, expires.
    pub not_after: Option<Timestamp>,
    /// `valid`, `expiring`, `expired`, `missing`, `unreadable` or `damaged`.
    pub state: &'static str,
}

const CA: &str = "ca";
const CERTIFICATE: &str = "certificate";

impl Inventory {
    /// Each certificate and CA that the inventory issues or names: those without a date, then the soonest to expire.
    pub fn status(&self, observed: &Observed, now: Timestamp) -> Vec<Expiry> {
        let own = |file: &str| match observed.files.get(file) {
            None => Err("missing"),
            Some(Found::Unreadable(_)) => Err("unreadable"),
            Some(_) => Ok(observed.contents(file).unwrap_or_default()),
        };
        let mut rows = Vec::new();
        let mut add = |path: PathBuf,
                       kind,
                       pem: Result<&[u8], &'static str>,
                       margin: &dyn Fn(Timestamp) -> Duration| {
            let row = |certificate: Option<&Certificate>, not_after, state| {
                let subject = certificate.map(|it| it.subject().clone()).unwrap_or_default();
                Expiry {
                    path: path.clone(),
                    kind,
                    subject: subject.user,
                    groups: subject.groups,
                    not_after,
                    state,
                }
            };
            let dated = |certificate: &Certificate, end: Timestamp| {
                let state = if now >= end {
                    "expired"
                } else if is_near(end, margin(end), now) {
                    "expiring"
                } else {
                    "valid"
                };
                row(Some(certificate), Some(end), state)
            };
            match pem.and_then(|pem| Chain::parse(pem).map_err(|_| "damaged")) {
                Ok(cas) if kind == CA => {
                    rows.extend(cas.certificates().iter().map(|ca| dated(ca, ca.not_after())))
                }
                Ok(chain) => rows.push(dated(chain.leaf(), chain.not_after())),
                Err(state) => rows.push(row(None, None, state)),
            }
        };
        // What kubeconf cannot renew needs a person, who needs more notice.
        let notice = &|_| Issuer::DEFAULT_LIFETIME;
        let mut seen = HashSet::new();
        for files in self.issuers.iter().filter_map(|issuer| issuer.created_files()) {
            add(observed.folder.join(&files.certificate), CA, own(&files.certificate), notice);
        }
        for input in self
            .inputs()
            .filter(|input| input.kind != InputKind::Key && seen.insert(&input.path.value))
        {
            let pem = observed.input(input.path);
            let pem = pem.map_err(|error| {
                if error.kind() == ErrorKind::NotFound { "missing" } else { "unreadable" }
            });
            add(
                input.path.value.clone(),
                if input.kind == InputKind::Ca { CA } else { CERTIFICATE },
                pem,
                notice,
            );
        }
        for identity in &self.identities {
            let (file, issuer) = (&identity.files.certificate, &self.issuers[identity.issuer]);
            let record = observed.state.of(&self.name).certificates.get(file);
            add(observed.folder.join(file), CERTIFICATE, own(file), &|end| {
                margin(issuer, end, record)
            });
        }
        rows.sort_by(|a, b| {
            (a.not_after, a.path.as_os_str()).cmp(&(b.not_after, b.path.as_os_str()))
        });
        rows
    }
}
