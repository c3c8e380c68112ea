//! Whom to trust and whom to present, by Go's rules where rustls is stricter.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore};

use crate::host::Credential;
use crate::loading::Pem;
use crate::model::SecretData;
use crate::pki::{Certificate, Chain, PrivateKey};
use crate::{ErrorKind, Fault, Result, Target};

/// Which servers are believed.
#[derive(Debug)]
pub(super) struct Trust {
    /// `None` believes anyone.
    verifier: Option<Arc<dyn ServerCertVerifier>>,
    cas: Vec<Certificate>,
}

impl Trust {
    pub fn anyone() -> Self {
        Self { verifier: None, cas: Vec::new() }
    }

    pub fn system() -> Result<Self> {
        let verifier = rustls_platform_verifier::Verifier::new(provider()).map_err(|error| {
            Fault::invalid(format!("no CA is set, and the system's cannot be used: {error}"))
                .remedy("set the server's CA, or install the system's CA certificates")
        })?;
        Ok(Self { verifier: Some(Arc::new(verifier)), cas: Vec::new() })
    }

    pub fn only(cas: Vec<Certificate>) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(cas.iter().map(|ca| ca.der().into()));
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider())
            .build()
            .map_err(|_| Fault::invalid("none of the CA's certificates can be used for TLS"))?;
        Ok(Self { verifier: Some(verifier), cas })
    }
}

/// A client certificate with its key.
#[derive(Clone, Debug)]
pub(super) struct Identity {
    pub chain: Chain,
    pub key: PrivateKey,
}

impl Identity {
    pub fn new(chain: Chain, key: &PrivateKey) -> Result<Self> {
        if key.matches(chain.leaf()) == Some(false) {
            let message = "the client key does not match the client certificate";
            let fault = Fault::new(ErrorKind::Credential, message);
            return Err(fault.remedy("use the key that the certificate was issued for").into());
        }
        let key = key.completed_by(chain.leaf());
        key.pair()?;
        Ok(Self { chain, key })
    }

    /// The certificate and key in one of `target`'s credentials.
    pub fn of(credential: &Credential, target: &Target) -> Result<Option<Self>> {
        let Some((chain, key)) = &credential.certificate_and_key else { return Ok(None) };
        let from_plugin = Pem::Data(SecretData::default());
        let sources = target.client_certificate.as_ref().map(|it| (&it.certificate, &it.key));
        let (chain_source, key_source) = sources.unwrap_or((&from_plugin, &from_plugin));
        let chain = chain_source.parse(chain.expose(), Chain::parse)?;
        key_source.parse(key.expose(), |key| Self::new(chain, &PrivateKey::parse(key)?)).map(Some)
    }
}

pub(super) fn config(trust: &Arc<Trust>, identity: Option<&Identity>) -> Result<ClientConfig> {
    let unusable = |error| Fault::invalid(format!("cannot set up TLS: {error}"));
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(unusable)?
        .dangerous()
        .with_custom_certificate_verifier(trust.clone());
    let Some(Identity { chain, key }) = identity else { return Ok(builder.with_no_client_auth()) };
    let key = ring::sign::any_supported_type(&PrivateKeyDer::Pkcs8(key.pkcs8().into()));
    let chain = chain.certificates().iter().map(|it| it.der().to_vec().into()).collect();
    // `with_client_auth_cert` refuses the version 1 certificates of `openssl x509 -req`.
    let pair = SingleCertAndKey::from(CertifiedKey::new(chain, key.map_err(unusable)?));
    Ok(builder.with_client_cert_resolver(Arc::new(pair)))
}

/// Named here, so that it does not matter which provider the program installs, if any.
#[allow(deprecated, reason = "the alternative, aws-lc-rs, is slow to start")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        // Go accepts a server whose own certificate is listed as a CA; webpki does not.
        if let Some(listed) = self.cas.iter().find(|ca| ca.der() == leaf.as_ref()) {
            let [not_before, not_after] = [listed.not_before(), listed.not_after()].map(|time| {
                UnixTime::since_unix_epoch(time.as_duration().try_into().unwrap_or_default())
            });
            if now > not_after {
                return Err(CertificateError::ExpiredContext { time: now, not_after }.into());
            } else if now < not_before {
                return Err(CertificateError::NotValidYetContext { time: now, not_before }.into());
            }
            verify_server_name(&leaf.try_into()?, name)?;
        } else if let Some(verifier) = &self.verifier {
            verifier.verify_server_cert(leaf, intermediates, name, ocsp, now)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match &self.verifier {
            Some(verifier) => verifier.verify_tls12_signature(message, leaf, signature),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match &self.verifier {
            Some(verifier) => verifier.verify_tls13_signature(message, leaf, signature),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<rustls::SignatureScheme> {
        provider().signature_verification_algorithms.supported_schemes()
    }
}
