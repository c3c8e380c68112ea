//! What Go asks of each certificate between a server and a trusted CA, both of them included.

use jiff::Timestamp;
use x509_parser::prelude::{FromDer, ParsedExtension, X509Certificate, X509Extension};

use super::failure::{Failure, Stage};
use crate::pki::Certificate;

pub(super) fn server(certificate: &Certificate, now: Timestamp) -> Result<(), Failure> {
    vet(certificate, "the server's certificate", 0, now)
}

/// `cas_beneath` counts the CAs between this one and the server's certificate.
pub(super) fn ca(ca: &Certificate, cas_beneath: usize, now: Timestamp) -> Result<(), Failure> {
    let name = format!("the server's CA {:?}", ca.subject().user);
    if !ca.is_ca() {
        return Err(Failure::new(Stage::Tls, format!("{name} may not sign certificates")));
    }
    vet(ca, &name, cas_beneath, now)
}

fn vet(it: &Certificate, name: &str, cas_beneath: usize, now: Timestamp) -> Result<(), Failure> {
    let failure = |flaw: &str| Failure::new(Stage::Tls, format!("{name} {flaw}"));
    if let Some((flaw, remedy)) = it.date_flaw(now) {
        return Err(failure(&flaw).remedy(remedy));
    }
    let (_, parsed) = X509Certificate::from_der(it.der()).map_err(|_| failure("is damaged"))?;
    if parsed.raw_serial().first().is_some_and(|byte| *byte >= 0x80) {
        return Err(failure("has a negative serial number"));
    }
    let flaw = parsed.extensions().iter().find_map(|extension| flaw(extension, cas_beneath));
    flaw.map_or(Ok(()), |flaw| Err(failure(flaw)))
}

fn flaw(extension: &X509Extension<'_>, cas_beneath: usize) -> Option<&'static str> {
    use ParsedExtension::*;
    match extension.parsed_extension() {
        ExtendedKeyUsage(usage) => {
            (!usage.server_auth && !usage.any).then_some("is not for servers")
        }
        BasicConstraints(constraints) => constraints
            .path_len_constraint
            .is_some_and(|most| cas_beneath > most as usize)
            .then_some("allows fewer CAs beneath it than the server sent"),
        KeyUsage(_)
        | SubjectAlternativeName(_)
        | NameConstraints(_)
        | CRLDistributionPoints(_)
        | CertificatePolicies(_) => None,
        _ => extension.critical.then_some("has a critical extension that is not understood"),
    }
}
