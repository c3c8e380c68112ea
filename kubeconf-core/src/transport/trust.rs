//! Which servers are believed: those that Go, and so kubectl, believes.
//!
//! webpki finds the path from a server's certificate to a CA, and checks its signatures and name
//! constraints. But to webpki a trusted CA is only a name and a key, which never expires and may
//! sign anything, so each path is also held to [`chain_rules`].

use std::cell::Cell;
use std::sync::Arc;

use jiff::Timestamp;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, TrustAnchor, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, OtherError, SignatureScheme};
use webpki::{EndEntityCert, KeyUsage, VerifiedPath};

use super::crypto::PROVIDER;
use super::failure::{Failure, Stage};
use super::marked_ca::Unmarked;
use super::{chain_rules, system_cas};
use crate::machine::system::JUDGES_CERTIFICATES;
use crate::pki::Certificate;
use crate::{Fault, Result};

#[derive(Clone, Debug)]
pub(crate) struct Trust(pub Arc<dyn ServerCertVerifier>);

impl Trust {
    pub fn anyone() -> Self {
        Self(Arc::new(Verifier::Anyone))
    }

    pub fn system() -> Result<Self> {
        if !JUDGES_CERTIFICATES {
            return Self::only(system_cas::load()?);
        }
        let verifier = rustls_platform_verifier::Verifier::new(PROVIDER.clone());
        Ok(Self(Arc::new(verifier.map_err(|_| system_cas::none())?)))
    }

    pub fn only(cas: Vec<Certificate>) -> Result<Self> {
        let with_anchor = |ca: Certificate| {
            let anchor = webpki::anchor_from_trusted_cert(&ca.der().into()).ok()?.to_owned();
            Some((ca, anchor))
        };
        let (cas, anchors): (Vec<_>, _) = cas.into_iter().filter_map(with_anchor).unzip();
        if cas.is_empty() {
            return Err(Fault::invalid("none of the CA's certificates can be used for TLS").into());
        }
        Ok(Self(Arc::new(Verifier::Only(Roots { cas, anchors }))))
    }
}

fn algorithms() -> WebPkiSupportedAlgorithms {
    PROVIDER.signature_verification_algorithms
}

/// The trusted CAs, and in the same order what webpki takes from each.
#[derive(Debug)]
struct Roots {
    cas: Vec<Certificate>,
    anchors: Vec<TrustAnchor<'static>>,
}

impl Roots {
    /// Everything about the server's chain but its name.
    fn verify(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        time: UnixTime,
    ) -> Result<(), Failure> {
        let now = i64::try_from(time.as_secs()).ok().and_then(|it| Timestamp::from_second(it).ok());
        let now = now.unwrap_or(Timestamp::MAX);
        let server = read(leaf)?;
        chain_rules::check_server(&server, now)?;
        if self.cas.contains(&server) {
            return Ok(());
        }

        // A refusal makes webpki try the next path, such as that to a renewed CA.
        let refusal = Cell::new(None);
        let check_path = |path: &VerifiedPath<'_>| {
            self.check_path(path, now).map_err(|failure| {
                refusal.set(Some(failure));
                webpki::Error::UnknownIssuer
            })
        };
        let unmarked = Unmarked::of(&server);
        let mut algorithms = algorithms().all.to_vec();
        let checks: Vec<_> =
            unmarked.iter().flat_map(|it| algorithms.iter().map(|by| it.checked_by(*by))).collect();
        if unmarked.is_some() {
            algorithms = checks.iter().map(|check| check as _).collect();
        }
        let leaf = unmarked.as_ref().map_or(&server, |it| &it.copy).der().into();
        let leaf = EndEntityCert::try_from(&leaf).map_err(explain)?;
        let usage = KeyUsage::server_auth();
        leaf.verify_for_usage(
            &algorithms,
            &self.anchors,
            intermediates,
            time,
            usage,
            None,
            Some(&check_path),
        )
        .map(drop)
        .map_err(|error| {
            let weak_ca = || self.weak_ca(&server, intermediates);
            refusal.take().or_else(weak_ca).unwrap_or_else(|| explain(error))
        })
    }

    /// webpki takes the signature of a key that is too weak for a forgery.
    fn weak_ca(&self, server: &Certificate, sent: &[CertificateDer<'_>]) -> Option<Failure> {
        let sent: Vec<_> = sent.iter().flat_map(|der| read(der)).collect();
        let is_named = |ca: &&_| sent.iter().chain([server]).any(|it| it.names_issuer(ca));
        self.cas
            .iter()
            .chain(&sent)
            .filter(is_named)
            .find_map(|ca| chain_rules::check_ca_key(ca).err())
    }

    fn check_path(&self, path: &VerifiedPath<'_>, now: Timestamp) -> Result<(), Failure> {
        // By address, since a renewed CA's anchor is equal to its predecessor's.
        let root = self.anchors.iter().position(|anchor| std::ptr::eq(anchor, path.anchor()));
        let root = root.map(|index| self.cas[index].clone());
        let root = root.ok_or_else(Failure::unknown_ca);
        let cas = path.intermediate_certificates().map(|ca| read(&ca.der())).chain([root]);
        cas.enumerate()
            .try_for_each(|(cas_beneath, ca)| chain_rules::check_ca(&ca?, cas_beneath, now))
    }
}

fn read(der: &[u8]) -> Result<Certificate, Failure> {
    Certificate::from_der(der).ok_or_else(|| explain(webpki::Error::BadDer))
}

fn explain(error: webpki::Error) -> Failure {
    use webpki::Error::*;
    let refused = |flaw: &str| Failure::new(Stage::Tls, format!("the server's certificate {flaw}"));
    match error {
        UnknownIssuer | InvalidSignatureForPublicKey => Failure::unknown_ca(),
        CertExpired { .. } | CertNotValidYet { .. } => {
            Failure::new(Stage::Tls, "a CA that the server sent has expired or is not valid yet")
                .remedy("renew it on the server, or check this machine's clock")
        }
        UnsupportedSignatureAlgorithmContext(_)
        | UnsupportedSignatureAlgorithmForPublicKeyContext(_) => Failure::unsupported_signature(),
        NameConstraintViolation => refused("has a name that its CA may not vouch for"),
        EndEntityUsedAsCa => refused("is signed by a certificate that is not a CA"),
        other => refused(&format!("is refused: {other}")),
    }
}

#[derive(Debug)]
enum Verifier {
    Anyone,
    Only(Roots),
}

type Signed = Result<HandshakeSignatureValid, rustls::Error>;

impl Verifier {
    fn signature(&self, verify: impl FnOnce() -> Signed) -> Signed {
        match self {
            Self::Anyone => Ok(HandshakeSignatureValid::assertion()),
            Self::Only(_) => verify(),
        }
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
        if let Self::Only(roots) = self {
            let refuse = |failure| CertificateError::Other(OtherError(Arc::new(failure)));
            roots.verify(leaf, intermediates, now).map_err(refuse)?;
            rustls::client::verify_server_name(&leaf.try_into()?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Signed {
        self.signature(|| crypto::verify_tls12_signature(message, leaf, signed, &algorithms()))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Signed {
        self.signature(|| crypto::verify_tls13_signature(message, leaf, signed, &algorithms()))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        algorithms().supported_schemes()
    }
}
