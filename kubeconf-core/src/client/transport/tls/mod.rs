//! The client's side of a handshake.

pub(super) mod crypto;
#[cfg(feature = "p521")]
pub(super) mod p521;

use std::sync::Arc;

use hyper_rustls::{
    DefaultServerNameResolver, FixedServerNameResolver, HttpsConnector, ResolveServerName,
};
use rustls::ClientConfig;
use rustls::client::Resumption;
use rustls::pki_types::ServerName;
use rustls::sign::{CertifiedKey, SingleCertAndKey};

use self::crypto::{ClientKey, PROVIDER};
use super::trust::Trust;
use crate::loading::Pem;
use crate::model::SecretData;
use crate::pki::{Chain, PrivateKey, portable};
use crate::{Fault, FaultCode, Result, Target};

/// A client certificate with its key.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub chain: Chain,
    pub key: PrivateKey,
}

impl Identity {
    pub fn new(chain: Chain, key: &PrivateKey) -> Result<Self> {
        portable::check_form(chain.certificates())?;
        if key.matches(chain.leaf()) == Some(false) {
            let message = "the client key does not match the client certificate";
            let fault = Fault::new(FaultCode::UnusableCredential, message);
            return Err(fault.remedy("use the key that the certificate was issued for").into());
        }
        let key = key.completed_by(chain.leaf());
        key.pair()?;
        Ok(Self { chain, key })
    }

    /// The certificate and key in one of `target`'s credentials.
    pub fn of(pair: &Option<(SecretData, SecretData)>, target: &Target) -> Result<Option<Self>> {
        let Some((chain, key)) = pair else { return Ok(None) };
        let from_plugin = Pem::Data(SecretData::default());
        let sources = target.client_certificate.as_ref().map(|pair| (&pair.certificate, &pair.key));
        let (chain_source, key_source) = sources.unwrap_or((&from_plugin, &from_plugin));
        let parse = |chain: &[u8], key: &[u8]| {
            let chain = chain_source.parse(chain, Chain::parse)?;
            key_source.parse(key, |key| Self::new(chain, &PrivateKey::parse(key)?))
        };
        // kubectl passes over a damaged block. If what is left is no pair, the damage is the cause.
        let past_damage = |error| {
            let [chain, key] = [chain, key].map(|pem| portable::essence(pem.expose()));
            let pair =
                chain.zip(key).and_then(|(chain, key)| parse(chain.as_ref(), key.as_ref()).ok());
            pair.ok_or(error)
        };
        parse(chain.expose(), key.expose()).or_else(past_damage).map(Some)
    }

    fn certified_key(&self) -> CertifiedKey {
        let chain =
            self.chain.certificates().iter().map(|certificate| certificate.der().to_vec().into());
        CertifiedKey::new(chain.collect(), Arc::new(ClientKey(self.key.clone())))
    }
}

/// The CAs to trust, the name to expect of the server, and the certificate to present.
pub(crate) struct Tls {
    config: ClientConfig,
    server_name: Option<ServerName<'static>>,
}

impl Tls {
    pub fn new(
        trust: &Trust,
        server_name: Option<ServerName<'static>>,
        identity: Option<&Identity>,
    ) -> Result<Self> {
        let unusable = |error| Fault::invalid(format!("cannot set up TLS: {error}"));
        let builder = ClientConfig::builder_with_provider(PROVIDER.clone())
            .with_safe_default_protocol_versions()
            .map_err(unusable)?
            .dangerous()
            .with_custom_certificate_verifier(trust.0.clone());
        let mut config = match identity.map(Identity::certified_key) {
            // `with_client_auth_cert` refuses the version 1 certificates of `openssl x509 -req`.
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
            None => builder.with_no_client_auth(),
        };
        // A resumed session shows no certificate, so it would outlast the server's.
        config.resumption = Resumption::disabled();
        Ok(Self { config, server_name })
    }

    /// `connector`, with a handshake added for https that offers `protocols`.
    pub fn over<C>(&self, connector: C, protocols: &[&str]) -> HttpsConnector<C> {
        let mut config = self.config.clone();
        config.alpn_protocols = protocols.iter().map(|name| name.as_bytes().into()).collect();
        let name: Arc<dyn ResolveServerName + Send + Sync> = match self.server_name.clone() {
            Some(name) => Arc::new(FixedServerNameResolver::new(name)),
            None => Arc::new(DefaultServerNameResolver::default()),
        };
        HttpsConnector::new(connector, config, false, name)
    }
}

#[cfg(test)]
mod tests {
    use rustls::version::{TLS12, TLS13};
    use rustls::{ClientConnection, Connection, ServerConfig, ServerConnection};

    use super::*;

    /// A handshake in memory with a server that shows a trusted certificate and signs with its key.
    fn handshake(
        server: &Identity,
        version: &'static rustls::SupportedProtocolVersion,
    ) -> Result<(), rustls::Error> {
        let trust = Trust::only(server.chain.certificates().into());
        let client = Tls::new(&trust, None, None).unwrap().config;
        let server = ServerConfig::builder_with_provider(PROVIDER.clone())
            .with_protocol_versions(&[version])?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(server.certified_key())));
        let client = ClientConnection::new(client.into(), "api.test".try_into().unwrap())?;
        let mut sender = Connection::from(client);
        let mut receiver = Connection::from(ServerConnection::new(server.into())?);
        while sender.is_handshaking() || receiver.is_handshaking() {
            let mut flight = Vec::new();
            sender.write_tls(&mut flight).unwrap();
            receiver.read_tls(&mut &flight[..]).unwrap();
            receiver.process_new_packets()?;
            std::mem::swap(&mut sender, &mut receiver);
        }
        Ok(())
    }

    /// Servers refuse to start with another certificate's key, so no real one can show this.
    #[test]
    fn a_server_must_hold_the_key_of_its_certificate() {
        let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let key = PrivateKey::parse(pair.serialize_pem()).unwrap();
        let names = rcgen::CertificateParams::new(["api.test".to_owned()]).unwrap();
        let chain = Chain::parse(names.self_signed(&pair).unwrap().pem()).unwrap();
        let impostor = Identity { chain: chain.clone(), key: PrivateKey::generate().unwrap() };
        let owner = Identity { chain, key };
        for version in [&TLS12, &TLS13] {
            assert_eq!(handshake(&owner, version), Ok(()));
            let refusal = rustls::CertificateError::BadSignature.into();
            assert_eq!(handshake(&impostor, version), Err(refusal));
        }
    }
}
