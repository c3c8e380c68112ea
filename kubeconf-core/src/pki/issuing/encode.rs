//! The DER of certificates and requests.
//!
//! The fields are x509-cert's, but the outer sequence is put together here: its builder sorts the
//! parts of an issuer's name, and Go finds a CA only by the exact bytes of that name.

use std::time::Duration;

use const_oid::db::{rfc4519, rfc5280, rfc5912, rfc8410};
use der::asn1::{Any, AnyRef, BitStringRef, OctetString, UintRef, Utf8StringRef};
use der::{DateTime, Decode, Encode, ErrorKind, Result, Tag};
use jiff::Timestamp;
use ring::digest::{SHA256, digest};
use ring::rand::{SystemRandom, generate};
use ring::signature::RSA_PKCS1_SHA256;
use x509_cert::ext::pkix::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, KeyUsages,
};
use x509_cert::time::Time;

use crate::pki::asn1::{Encodable, explicit, explicit_tag, sequence};
use crate::pki::key::pair::KeyPair;
use crate::pki::{Certificate, Subject};

/// What a certificate says. With no `issuer` it is a root CA; with one, a client's.
pub(crate) struct Body<'a> {
    pub subject: &'a Subject,
    pub key: &'a KeyPair,
    pub issuer: Option<&'a Certificate>,
    pub validity: [Timestamp; 2],
}

pub(crate) fn certificate(body: &Body<'_>, signer: &KeyPair) -> Result<Vec<u8>> {
    let serial: [u8; 16] = generate(&SystemRandom::new()).map_err(|_| ErrorKind::Failed)?.expose();
    let subject = name(body.subject)?;
    let issuer = match body.issuer {
        Some(ca) => AnyRef::from_der(&ca.fields().subject_der)?,
        None => AnyRef::from(&subject),
    };
    let fields = sequence(&[
        &explicit(0, &2u8)?,
        &UintRef::new(&serial)?,
        &algorithm(signer)?,
        &issuer,
        &[time(body.validity[0])?, time(body.validity[1])?],
        &subject,
        &public_key(body.key)?,
        &explicit(3, &extensions(body)?)?,
    ])?;
    signed(&fields, signer)
}

pub(crate) fn request(subject: &Subject, key: &KeyPair) -> Result<Vec<u8>> {
    let no_attributes = Any::new(explicit_tag(0), [])?;
    signed(&sequence(&[&0u8, &name(subject)?, &public_key(key)?, &no_attributes])?, key)
}

fn extensions(body: &Body<'_>) -> Result<Vec<Any>> {
    let extension = |id, critical: bool, value: &dyn Encodable| {
        sequence(&[&id, &critical.then_some(true), &OctetString::new(value.der()?)?])
    };
    let ca = body.issuer.is_none();
    let mut usage = KeyUsage(KeyUsages::DigitalSignature.into());
    if ca {
        usage.0 |= KeyUsages::KeyCertSign | KeyUsages::CRLSign;
    }
    let constraints = BasicConstraints { ca, path_len_constraint: None };
    let key_id = OctetString::new(&digest(&SHA256, body.key.public_key()).as_ref()[..20])?;
    let mut extensions = vec![
        extension(rfc5280::ID_CE_KEY_USAGE, true, &usage)?,
        extension(rfc5280::ID_CE_BASIC_CONSTRAINTS, true, &constraints)?,
        extension(rfc5280::ID_CE_SUBJECT_KEY_IDENTIFIER, false, &key_id)?,
    ];
    if let Some(issuer) = body.issuer {
        let client_auth = ExtendedKeyUsage(vec![rfc5280::ID_KP_CLIENT_AUTH]);
        extensions.push(extension(rfc5280::ID_CE_EXT_KEY_USAGE, false, &client_auth)?);
        if let Some(id) = &issuer.extensions().key_id {
            let key_identifier = Some(OctetString::new(&id[..])?);
            let id = AuthorityKeyIdentifier { key_identifier, ..Default::default() };
            extensions.push(extension(rfc5280::ID_CE_AUTHORITY_KEY_IDENTIFIER, false, &id)?);
        }
    }
    Ok(extensions)
}

/// One component for each group, then the user.
fn name(subject: &Subject) -> Result<Any> {
    let groups = subject.groups.iter().map(|group| (rfc4519::O, group));
    let components = groups.chain([(rfc4519::CN, &subject.user)]).map(|(id, value)| {
        Any::new(Tag::Set, sequence(&[&id, &Utf8StringRef::new(value)?])?.to_der()?)
    });
    Any::encode_from(&components.collect::<Result<Vec<_>>>()?)
}

fn time(time: Timestamp) -> Result<Time> {
    let seconds = Duration::from_secs(time.as_second().try_into().unwrap_or_default());
    Ok(DateTime::from_unix_duration(seconds)?.into())
}

fn algorithm(signer: &KeyPair) -> Result<Any> {
    match signer {
        KeyPair::P256(_) => sequence(&[&rfc5912::ECDSA_WITH_SHA_256]),
        KeyPair::P384(_) => sequence(&[&rfc5912::ECDSA_WITH_SHA_384]),
        #[cfg(feature = "p521")]
        KeyPair::P521(..) => sequence(&[&rfc5912::ECDSA_WITH_SHA_512]),
        KeyPair::Ed25519(_) => sequence(&[&rfc8410::ID_ED_25519]),
        KeyPair::Rsa(_) => sequence(&[&rfc5912::SHA_256_WITH_RSA_ENCRYPTION, &Any::null()]),
    }
}

fn public_key(key: &KeyPair) -> Result<Any> {
    let algorithm = match key {
        KeyPair::P256(_) => sequence(&[&rfc5912::ID_EC_PUBLIC_KEY, &rfc5912::SECP_256_R_1]),
        KeyPair::P384(_) => sequence(&[&rfc5912::ID_EC_PUBLIC_KEY, &rfc5912::SECP_384_R_1]),
        #[cfg(feature = "p521")]
        KeyPair::P521(..) => sequence(&[&rfc5912::ID_EC_PUBLIC_KEY, &rfc5912::SECP_521_R_1]),
        KeyPair::Ed25519(_) => sequence(&[&rfc8410::ID_ED_25519]),
        KeyPair::Rsa(_) => sequence(&[&rfc5912::RSA_ENCRYPTION, &Any::null()]),
    };
    sequence(&[&algorithm?, &BitStringRef::from_bytes(key.public_key())?])
}

fn signed(fields: &Any, signer: &KeyPair) -> Result<Vec<u8>> {
    let signature =
        signer.sign(&fields.to_der()?, &RSA_PKCS1_SHA256).map_err(|_| ErrorKind::Failed)?;
    sequence(&[fields, &algorithm(signer)?, &BitStringRef::from_bytes(&signature)?])?.to_der()
}
