//! What Go asks of the certificates between a server and a trusted CA, both of them included.

use jiff::Timestamp;

use super::{names, policies};
use crate::client::transport::failure::{Failure, Stage};
use crate::pki::Certificate;

const SERVER: &str = "the server's certificate";

pub(super) fn check_server(server: &Certificate, now: Timestamp) -> Result<(), Failure> {
    check(server, SERVER, 0, now).and_then(|()| check_key(server, SERVER))
}

/// `path` goes from the server's certificate up to a trusted CA, and its signatures are good.
pub(super) fn check_path(path: &[&Certificate], now: Timestamp) -> Result<(), Failure> {
    let parsed: Option<Vec<_>> = path.iter().map(|certificate| certificate.parsed()).collect();
    let parsed = parsed.ok_or_else(Failure::unreadable_certificate)?;
    let [server, intermediates @ .., root] = &parsed[..] else { return Err(Failure::unknown_ca()) };
    for (position, ca) in path.iter().enumerate().skip(1) {
        if position <= intermediates.len() && ca.extensions().is_ca != Some(true) {
            return Err(may_not_sign(ca));
        }
        check_ca(ca, position - 1, now)?;
        if let Some(name) = names::forbidden(&parsed[position], &parsed[..position]) {
            let cause = format!("{SERVER} has a name that its CA may not vouch for: {name}");
            return Err(Failure::new(Stage::Tls, cause));
        }
    }
    // Go sees a loop in a server whose name, key and hosts are those of its root, and refuses it.
    if (&server.subject, &server.subject_pki) == (&root.subject, &root.subject_pki)
        && names::of(server) == names::of(root)
    {
        return Err(Failure::unknown_ca());
    }
    if !policies::are_met(server, intermediates) {
        let cause = format!("{SERVER} lacks a certificate policy that its CAs require");
        return Err(Failure::new(Stage::Tls, cause));
    }
    Ok(())
}

/// `cas_beneath` counts the CAs between this one and the server's certificate.
pub(crate) fn check_ca(
    ca: &Certificate,
    cas_beneath: usize,
    now: Timestamp,
) -> Result<(), Failure> {
    if !ca.is_ca() && !ca.predates_extensions() {
        return Err(may_not_sign(ca));
    }
    check(ca, &ca_name(ca), cas_beneath, now)
}

pub(super) fn check_ca_key(ca: &Certificate) -> Result<(), Failure> {
    check_key(ca, &ca_name(ca))
}

/// Go refuses a server that sends a certificate which it cannot parse, even one that is not needed.
pub(super) fn check_sent(ca: &Certificate) -> Result<(), Failure> {
    check_form(ca, &ca_name(ca))
}

fn may_not_sign(ca: &Certificate) -> Failure {
    Failure::new(Stage::Tls, format!("{} may not sign certificates", ca_name(ca)))
}

fn ca_name(ca: &Certificate) -> String {
    format!("the server's CA {:?}", ca.subject().user)
}

/// This is the one rule that is stricter than Go's, which still takes P-224 and RSA from 1024 bits.
fn check_key(certificate: &Certificate, name: &str) -> Result<(), Failure> {
    let Some((flaw, remedy)) = certificate.key_flaw() else { return Ok(()) };
    Err(Failure::new(Stage::Tls, format!("{name} {flaw}")).remedy(remedy))
}

fn check_form(certificate: &Certificate, name: &str) -> Result<(), Failure> {
    let Some(flaw) = certificate.parse_flaw() else { return Ok(()) };
    Err(Failure::new(Stage::Tls, format!("{name} {flaw}")).remedy("have it issued again"))
}

fn check(
    certificate: &Certificate,
    name: &str,
    cas_beneath: usize,
    now: Timestamp,
) -> Result<(), Failure> {
    check_form(certificate, name)?;
    let failure = |flaw: &str| Failure::new(Stage::Tls, format!("{name} {flaw}"));
    let extensions = certificate.extensions();
    Err(if let Some((flaw, remedy)) = certificate.date_flaw(now) {
        failure(&flaw).remedy(remedy)
    } else if extensions.for_servers == Some(false) {
        failure("is not for servers")
    } else if extensions.path_length.is_some_and(|most| cas_beneath > most as usize) {
        failure("allows fewer CAs beneath it than the server sent")
    } else if extensions.has_unknown_critical {
        failure("has a critical extension that is not understood")
    } else {
        return Ok(());
    })
}
