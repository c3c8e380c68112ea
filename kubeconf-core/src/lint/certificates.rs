//! What is wrong with a CA bundle, or with a client's certificate and key.

use std::collections::HashMap;

use super::Code;
use super::expiry::ExpiryCheck;
use super::referenced::{Contents, Digest};
use crate::pki::{Certificate, PrivateKey, portable};
use crate::{Error, Fault};

type Found = (Code, Fault);

/// A client's certificate, unless it is damaged, and the findings about it.
type Examined = (Option<Certificate>, Vec<Found>);

/// Remembers each verdict by the digest of what it is about.
#[derive(Default)]
pub(super) struct Certificates {
    authorities: HashMap<Digest, Vec<Found>>,
    clients: HashMap<Digest, Examined>,
    keys: HashMap<Digest, Result<PrivateKey, Found>>,
}

impl Certificates {
    pub fn authority(&mut self, pem: &Contents, expiry_check: ExpiryCheck) -> &[Found] {
        let examine = || match portable::authorities(pem.bytes.expose()) {
            Ok((trusted, skipped)) => {
                let dates = authority_dates(&trusted, expiry_check);
                dates.into_iter().chain((skipped > 0).then(|| skipped_cas(skipped))).collect()
            }
            Err(error) => vec![invalid(error)],
        };
        self.authorities.entry(pem.digest).or_insert_with(examine)
    }

    pub fn client(&mut self, pem: &Contents, expiry_check: ExpiryCheck) -> Examined {
        let examine = || match portable::chain(pem.bytes.expose()) {
            Ok(chain) => (Some(chain[0].clone()), client_faults(&chain, expiry_check)),
            Err(error) => (None, vec![invalid(error)]),
        };
        self.clients.entry(pem.digest).or_insert_with(examine).clone()
    }

    pub fn key(&mut self, pem: &Contents, certificate: Option<&Certificate>) -> Option<Found> {
        let parse = || portable::key(pem.bytes.expose()).map_err(invalid);
        match (self.keys.entry(pem.digest).or_insert_with(parse), certificate) {
            (Err(found), _) => Some(found.clone()),
            (Ok(key), Some(certificate)) if key.matches(certificate) == Some(false) => {
                let name = &certificate.subject().user;
                let fault =
                    Fault::invalid(format!("this is not the key of the certificate {name:?}"))
                        .remedy("use the key that it was issued for, or have a new one issued");
                Some((Code::KeyMismatch, fault))
            }
            _ => None,
        }
    }
}

/// Any one CA may be the server's, so only the best of them can show that the cluster is unusable.
fn authority_dates(all: &[Certificate], expiry_check: ExpiryCheck) -> Option<Found> {
    let best = all.iter().max_by_key(|ca| (ca.not_before() <= expiry_check.now, ca.not_after()))?;
    expiry_check.certificate("the CA", best, [Code::CaExpired, Code::CaExpiring]).or_else(|| {
        let stale = |ca| expiry_check.certificate("the CA", ca, [Code::StaleCa; 2]);
        let (code, fault) = all.iter().find_map(stale)?;
        Some((code, fault.remedy("remove it, once the server uses one of the others")))
    })
}

fn skipped_cas(count: usize) -> Found {
    let message = format!("kubectl passes over {count} of the CAs, as damaged or badly laid out");
    let remedy = "remove each, or copy it again with its BEGIN and END on lines to themselves";
    (Code::SkippedCa, Fault::invalid(message).remedy(remedy))
}

fn client_faults(chain: &[Certificate], expiry_check: ExpiryCheck) -> Vec<Found> {
    let roles = ["the certificate"].into_iter().chain(std::iter::repeat("the certificate's CA"));
    let codes = [Code::CertificateExpired, Code::CertificateExpiring];
    let dates =
        roles.zip(chain).filter_map(|(role, link)| expiry_check.certificate(role, link, codes));
    let mut found = Vec::from_iter(dates.min_by_key(|(code, _)| code.severity()));
    if !chain[0].allows_client_auth() {
        let name = &chain[0].subject().user;
        let fault = Fault::invalid(format!("the certificate {name:?} is not one for clients"))
            .remedy("have it issued with the usage `client auth`");
        found.push((Code::InvalidPem, fault));
    } else if let Some((flaw, remedy)) = chain[0].login_flaw() {
        let fault = Fault::invalid(format!("the certificate {flaw}")).remedy(remedy);
        found.push((Code::RefusedCredential, fault));
    }
    found
}

fn invalid(error: Error) -> Found {
    (Code::InvalidPem, error.into_first())
}
