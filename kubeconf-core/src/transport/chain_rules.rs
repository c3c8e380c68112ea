//! What Go asks of each certificate between a server and a trusted CA, both of them included.

use jiff::Timestamp;

use super::failure::{Failure, Stage};
use crate::pki::Certificate;

pub(crate) fn check_server(certificate: &Certificate, now: Timestamp) -> Result<(), Failure> {
    let name = "the server's certificate";
    check(certificate, name, 0, now).and_then(|()| check_key(certificate, name))
}

/// `cas_beneath` counts the CAs between this one and the server's certificate.
pub(crate) fn check_ca(
    ca: &Certificate,
    cas_beneath: usize,
    now: Timestamp,
) -> Result<(), Failure> {
    let name = ca_name(ca);
    if !ca.is_ca() {
        return Err(Failure::new(Stage::Tls, format!("{name} may not sign certificates")));
    }
    check(ca, &name, cas_beneath, now)
}

pub(crate) fn check_ca_key(ca: &Certificate) -> Result<(), Failure> {
    check_key(ca, &ca_name(ca))
}

fn ca_name(ca: &Certificate) -> String {
    format!("the server's CA {:?}", ca.subject().user)
}

/// Here alone Go asks for less.
fn check_key(it: &Certificate, name: &str) -> Result<(), Failure> {
    let Some((flaw, remedy)) = it.key_flaw() else { return Ok(()) };
    Err(Failure::new(Stage::Tls, format!("{name} {flaw}")).remedy(remedy))
}

fn check(it: &Certificate, name: &str, cas_beneath: usize, now: Timestamp) -> Result<(), Failure> {
    let failure = |flaw: &str| Failure::new(Stage::Tls, format!("{name} {flaw}"));
    let extensions = it.extensions();
    Err(if let Some((flaw, remedy)) = it.date_flaw(now) {
        failure(&flaw).remedy(remedy)
    } else if it.has_negative_serial() {
        failure("has a negative serial number")
    } else if extensions.for_servers == Some(false) {
        failure("is not for servers")
    } else if extensions.path_length.is_some_and(|most| cas_beneath as u64 > most) {
        failure("allows fewer CAs beneath it than the server sent")
    } else if extensions.has_unknown_critical {
        failure("has a critical extension that is not understood")
    } else {
        return Ok(());
    })
}
