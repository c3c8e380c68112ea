//! PEM that both kubeconf and kubectl can use. kubectl decodes no text, and is strict about layout.

use super::{Certificate, blocks};
use crate::{Fault, FaultCode, Result};

/// The CAs that kubectl trusts, and how many more it passes over.
pub(crate) fn authorities(pem: &[u8]) -> Result<(Vec<Certificate>, usize)> {
    let text = String::from_utf8_lossy(pem);
    let mut trusted = Certificate::of_plain_blocks(&text);
    trusted.retain(|ca| ca.parse_flaw().is_none());
    if trusted.is_empty() {
        check_form(&Certificate::parse_trusted(pem)?)?;
        return Err(blocks::misplaced("certificate").into());
    }
    let skipped = text.matches("BEGIN CERTIFICATE-----").count().saturating_sub(trusted.len());
    Ok((trusted, skipped))
}

/// A client's certificate, then its CAs.
pub(crate) fn chain(pem: &[u8]) -> Result<Vec<Certificate>> {
    let chain = Certificate::parse_all(pem)?;
    let plain = blocks::plain(&without_headers(pem));
    let first = plain.iter().find(|block| block.tag() == "CERTIFICATE");
    if first.map(pem::Pem::contents) != chain.first().map(Certificate::der) {
        return Err(blocks::misplaced("client certificate").into());
    }
    check_form(&chain)?;
    Ok(chain)
}

/// Fails for the first of `certificates` that Go cannot parse.
pub(crate) fn check_form(certificates: &[Certificate]) -> Result<(), Fault> {
    for certificate in certificates {
        if let Some(flaw) = certificate.parse_flaw() {
            let message = format!("the certificate {:?} {flaw}", certificate.subject().user);
            return Err(Fault::new(FaultCode::InvalidPem, message).remedy("have it issued again"));
        }
    }
    Ok(())
}

#[cfg(feature = "keys")]
pub(crate) fn key(pem: &[u8]) -> Result<super::PrivateKey> {
    let key = super::PrivateKey::parse(pem)?;
    if !blocks::plain(&without_headers(pem))
        .iter()
        .any(|block| block.tag().ends_with("PRIVATE KEY"))
    {
        return Err(blocks::misplaced("private key").into());
    }
    Ok(key)
}

/// The blocks alone, whatever their line ends and the text around them. `None` if there are none.
pub(crate) fn essence(pem: &[u8]) -> Option<String> {
    let blocks = blocks::plain(&String::from_utf8_lossy(pem));
    (!blocks.is_empty()).then(|| pem::encode_many(&blocks))
}

/// A client's blocks may have headers, unlike a CA's.
fn without_headers(pem: &[u8]) -> String {
    String::from_utf8_lossy(pem).split_inclusive('\n').filter(|line| !line.contains(':')).collect()
}
