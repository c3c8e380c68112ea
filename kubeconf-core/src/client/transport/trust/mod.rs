//! Which servers are believed: those that Go, and so kubectl, believes.
//!
//! webpki finds the [`paths`] from a server's certificate to a CA, and checks their signatures.
//! Everything else is judged by Go's [`chain_rules`]. A library that validates by RFC 5280 would not
//! do: Go ignores directory constraints and a root's policies, and nests extended key usages.

pub(crate) mod chain_rules;
pub(super) mod names;
pub(super) mod paths;
pub(super) mod policies;
pub(crate) mod system_cas;

use std::sync::Arc;

use jiff::Timestamp;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, OtherError, SignatureScheme};

use super::failure::Failure;
use super::tls::crypto::PROVIDER;
use crate::Result;
use crate::host::system::JUDGES_CERTIFICATES;
use crate::pki::Certificate;
use crate::pki::certificate::outline::Outline;

#[derive(Clone, Debug)]
pub(crate) struct Trust(pub Arc<dyn ServerCertVerifier>);

impl Trust {
    pub fn anyone() -> Self {
        Self(Arc::new(Verifier::Anyone))
    }

    pub fn system() -> Result<Self> {
        if !JUDGES_CERTIFICATES {
            return system_cas::load().map(Self::only);
        }
        let verifier = rustls_platform_verifier::Verifier::new(PROVIDER.clone());
        Ok(Self(Arc::new(verifier.map_err(|_| system_cas::none())?)))
    }

    pub fn only(cas: Vec<Certificate>) -> Self {
        Self(Arc::new(Verifier::Only(cas)))
    }

    pub fn of_pem(cas: &[u8]) -> Result<Self> {
        Certificate::parse_trusted(cas).map(Self::only)
    }
}

fn algorithms() -> WebPkiSupportedAlgorithms {
    PROVIDER.signature_verification_algorithms
}

fn verify(
    leaf: &CertificateDer<'_>,
    intermediates: &[CertificateDer<'_>],
    trusted: &[Certificate],
    host: &str,
    now: Timestamp,
) -> Result<(), Failure> {
    let sent = [leaf].into_iter().chain(intermediates).map(|der| Certificate::from_der(der));
    let sent: Vec<_> = sent.collect::<Option<_>>().ok_or_else(Failure::unreadable_certificate)?;
    let server = &sent[0];
    chain_rules::check_server(server, now)?;
    sent[1..].iter().try_for_each(chain_rules::check_sent)?;
    if !trusted.contains(server) {
        paths::find(&sent, trusted, |path| chain_rules::check_path(path, now))?;
    }
    names::check_host(&server.parsed().ok_or_else(Failure::unreadable_certificate)?, host)
}

#[derive(Debug)]
enum Verifier {
    Anyone,
    Only(Vec<Certificate>),
}

type Signed = Result<HandshakeSignatureValid, rustls::Error>;

impl Verifier {
    /// rustls has webpki take the key from the certificate, so it gets an outline too.
    fn signature(&self, leaf: &[u8], verify: impl FnOnce(&CertificateDer<'_>) -> Signed) -> Signed {
        if let Self::Anyone = self {
            return Ok(HandshakeSignatureValid::assertion());
        }
        let outline = Certificate::from_der(leaf).and_then(|leaf| Outline::of(&leaf, 0).ok());
        verify(&outline.ok_or(CertificateError::BadEncoding)?.der.into())
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Self::Only(trusted) = self {
            let now = Timestamp::from_second(now.as_secs() as i64).unwrap_or(Timestamp::MAX);
            verify(leaf, intermediates, trusted, &name.to_str(), now)
                .map_err(|failure| CertificateError::Other(OtherError(Arc::new(failure))))?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Signed {
        self.signature(leaf, |leaf| {
            crypto::verify_tls12_signature(message, leaf, signed, &algorithms())
        })
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Signed {
        self.signature(leaf, |leaf| {
            crypto::verify_tls13_signature(message, leaf, signed, &algorithms())
        })
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        algorithms().supported_schemes()
    }
}
