//! The paths of good signatures from a server's certificate to a trusted CA, which webpki finds.
//!
//! It is shown [outlines](Outline), and each signature is checked over the bytes that were really signed.

use std::cell::Cell;
use std::time::Duration;

use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, SignatureVerificationAlgorithm, UnixTime,
};
use webpki::{EndEntityCert, KeyUsage, VerifiedPath};

use super::chain_rules;
use crate::client::transport::failure::{Failure, Stage};
use crate::client::transport::tls::crypto::PROVIDER;
use crate::pki::Certificate;
use crate::pki::certificate::outline::Outline;

/// Succeeds if some path passes `check`. Both `sent` and a path start with the server's own certificate.
pub(crate) fn find(
    sent: &[Certificate],
    trusted: &[Certificate],
    check: impl Fn(&[&Certificate]) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let is_named = |ca: &&Certificate| sent.iter().any(|child| child.has_issuer_name_of(ca));
    let all: Vec<&Certificate> = sent.iter().chain(trusted.iter().filter(is_named)).collect();
    let mut outlines = Vec::new();
    for (position, certificate) in all.iter().enumerate() {
        outlines.push(
            Outline::of(certificate, position).map_err(|_| Failure::unreadable_certificate())?,
        );
    }
    let ders: Vec<CertificateDer<'_>> = outlines.iter().map(|one| one.der[..].into()).collect();
    let (sent_ders, root_ders) = ders.split_at(sent.len());
    let (server, intermediates) =
        sent_ders.split_first().ok_or_else(Failure::unreadable_certificate)?;
    let anchors = root_ders.iter().map(webpki::anchor_from_trusted_cert);
    let anchors = anchors.collect::<Result<Vec<_>, _>>().map_err(explain)?;

    let originals = |path: &VerifiedPath<'_>| {
        let mut found = vec![all[0]];
        for ca in path.intermediate_certificates() {
            found.push(all[ders.iter().position(|der| *der == ca.der())?]);
        }
        // By address, since a renewed CA's anchor is equal to its predecessor's.
        let root = anchors.iter().position(|anchor| std::ptr::eq(anchor, path.anchor()))?;
        found.push(all[sent.len() + root]);
        Some(found)
    };
    // A refusal makes webpki try the next path, such as that to a renewed CA.
    let refusal = Cell::new(None);
    let check_path = |path: &VerifiedPath<'_>| {
        let path = originals(path).ok_or(webpki::Error::UnknownIssuer)?;
        check(&path).map_err(|failure| {
            refusal.set(Some(failure));
            webpki::Error::UnknownIssuer
        })
    };

    let algorithms = PROVIDER.signature_verification_algorithms.all.iter();
    let checks: Vec<_> =
        algorithms.map(|&algorithm| OverOriginals { algorithm, outlines: &outlines }).collect();
    let checks: Vec<_> = checks.iter().map(|check| check as _).collect();
    let server = EndEntityCert::try_from(server).map_err(explain)?;
    let (time, usage) = (UnixTime::since_unix_epoch(Duration::ZERO), KeyUsage::server_auth());
    let found = server.verify_for_usage(
        &checks,
        &anchors,
        intermediates,
        time,
        usage,
        None,
        Some(&check_path),
    );
    found.map(drop).map_err(|error| {
        // webpki takes the signature of a key that is too weak for a forgery.
        let mut cas = all[1..].iter().filter(|ca| sent.iter().any(|child| child.names_issuer(ca)));
        let weak_ca = || cas.find_map(|ca| chain_rules::check_ca_key(ca).err());
        refusal.take().or_else(weak_ca).unwrap_or_else(|| explain(error))
    })
}

fn explain(error: webpki::Error) -> Failure {
    use webpki::Error::*;
    match error {
        UnknownIssuer
        | InvalidSignatureForPublicKey
        | UnsupportedSignatureAlgorithmForPublicKeyContext(_) => Failure::unknown_ca(),
        UnsupportedSignatureAlgorithmContext(_) => Failure::unsupported_signature(),
        MaximumPathDepthExceeded
        | MaximumPathBuildCallsExceeded
        | MaximumSignatureChecksExceeded => {
            Failure::new(Stage::Tls, "the server sent too many CAs")
        }
        _ => Failure::unreadable_certificate(),
    }
}

#[derive(Debug)]
struct OverOriginals<'a> {
    algorithm: &'a dyn SignatureVerificationAlgorithm,
    outlines: &'a [Outline],
}

impl SignatureVerificationAlgorithm for OverOriginals<'_> {
    fn verify_signature(
        &self,
        key: &[u8],
        body: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let outline = self.outlines.iter().find(|outline| outline.body == body);
        self.algorithm.verify_signature(key, &outline.ok_or(InvalidSignature)?.signed, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.signature_alg_id()
    }
}
