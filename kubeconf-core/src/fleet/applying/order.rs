//! The certificates that a run has to issue, and the guard against a signer whose CA has changed.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use crate::fleet::ca::{Ca, has_same_cas};
use crate::fleet::inventory::{Identity, Issuer};
use crate::fleet::output_folder::state::{CertificateRecord, digest};
use crate::fleet::planning::{Situation, Survey};
use crate::fleet::renewal::{Renewal, record, token_as_pair};
use crate::generate::login::Pair;
use crate::pki::{Certificate, Chain, PrivateKey};
use crate::signers::settings::Token;
use crate::{Fault, FaultCode, Result};

/// A certificate or token to issue.
pub(crate) struct Order<'a> {
    /// The index of `identity` in the inventory.
    index: usize,
    pub identity: &'a Identity,
    pub issuer: &'a Issuer,
    pub ca: &'a Ca,
    renewal: &'a Renewal,
    /// Set for a remote issuer without `ca`, unless it has signed nothing yet.
    precedent: Option<Precedent>,
}

/// The answer to an order.
#[derive(Clone)]
pub(crate) struct Issued {
    pub(super) index: usize,
    pub(super) pair: Pair,
    pub(super) record: CertificateRecord,
    /// Whether the signer chose another CA, or other intermediates, than for the certificate before.
    pub(super) is_from_another_ca: bool,
}

/// A certificate in use, whose CA the new one must have too.
#[derive(Clone)]
struct Precedent {
    certificate: Certificate,
    is_adopted: bool,
}

/// There is none for the identities that are `held`.
pub(super) fn orders<'a>(survey: &'a Survey<'_>, held: &HashSet<usize>) -> Vec<Order<'a>> {
    let inventory = survey.situation.inventory;
    let mut of_issuers = HashMap::new();
    let identities = inventory.identities.iter().zip(&survey.verdicts).enumerate();
    let orders = identities.filter_map(|(index, (identity, verdict))| {
        let renewal = verdict.renewal().filter(|_| !held.contains(&index))?;
        let (issuer, ca) =
            (&inventory.issuers[identity.issuer], &survey.sources.cas[identity.issuer]);
        let mut find_precedent = || {
            let pem = renewal.replaced.as_deref();
            let own = precedent(survey.situation, ca, pem, survey.owners.record_of(index));
            own.or_else(|| {
                let known = of_issuers.entry(identity.issuer);
                known.or_insert_with(|| latest_precedent(survey.situation, ca)).clone()
            })
        };
        let is_guarded = ca.certificates.is_none() && identity.token.is_none();
        let precedent = if is_guarded { find_precedent() } else { None };
        Some(Order { index, identity, issuer, ca, renewal, precedent })
    });
    orders.collect()
}

/// A certificate binds its signer unless the inventory has named another signer since.
fn precedent(
    situation: Situation<'_>,
    ca: &Ca,
    pem: Option<&[u8]>,
    record: Option<&CertificateRecord>,
) -> Option<Precedent> {
    let pem = pem?;
    let is_adopted = record.is_none_or(|record| record.issued.is_none());
    let binds =
        record.is_none_or(|old| old.issuer == ca.digest && old.certificate == digest([pem]));
    if !binds || (is_adopted && situation.options.rotate_keys) {
        return None;
    }
    Some(Precedent { certificate: Certificate::parse(pem).ok()?, is_adopted })
}

/// What the signer last signed, for a user who is new or whose certificate is lost.
fn latest_precedent(situation: Situation<'_>, ca: &Ca) -> Option<Precedent> {
    let (observed, written) = (situation.observed, situation.written());
    let mut records = Vec::from_iter(
        written.certificates.iter().filter(|(_, record)| record.issuer == ca.digest),
    );
    records.sort_by_key(|(_, record)| std::cmp::Reverse(record.issued));
    let in_files = records
        .into_iter()
        .find_map(|(file, record)| precedent(situation, ca, observed.contents(file), Some(record)));
    in_files.or_else(|| {
        written.kubeconfigs.iter().find_map(|(file, config)| {
            let record = written.certificates.get(config.certificate.as_ref()?);
            let record = record.filter(|record| record.issuer == ca.digest)?;
            let embedded = observed.current_user(file)?.client_certificate_data;
            precedent(situation, ca, Some(&embedded), Some(record))
        })
    })
}

impl Order<'_> {
    pub fn key(&self) -> Result<PrivateKey> {
        self.renewal.kept_key.as_ref().map_or_else(PrivateKey::generate, |(key, _)| Ok(key.clone()))
    }

    /// `None` if the issuer is remote.
    pub fn sign_locally(&self, now: Timestamp) -> Option<Result<Issued>> {
        let authority = self.ca.authority.as_ref()?;
        Some(self.key().and_then(|key| {
            let chain =
                authority.issue(&self.identity.subject, &key, self.identity.lifetime, now)?;
            Ok(self.issued(&chain, &key))
        }))
    }

    /// Takes a remote signer's answer, which is the first sign of which CA it now signs with.
    pub fn accept(&self, chain: &Chain, key: &PrivateKey) -> Result<Issued> {
        let Some(old) =
            self.precedent.as_ref().filter(|old| !chain.has_issuer_of(&old.certificate))
        else {
            let replaced = self.renewal.replaced.as_ref().and_then(|pem| Chain::parse(pem).ok());
            let is_from_another_ca = replaced.is_some_and(|old| !has_same_cas(&old, chain));
            return Ok(Issued { is_from_another_ca, ..self.issued(chain, key) });
        };
        let (whose, or_else) = if old.is_adopted {
            ("the adopted certificate is", ", or pass `rotate_keys`")
        } else {
            ("the certificates in use are", "")
        };
        let (new, old) = (chain.leaf().describe_issuer(), old.certificate.describe_issuer());
        let which = if new == old { "another" } else { "the" };
        let cause = format!("it now signs with the CA {new}, but {whose} from {which} CA {old}");
        let remedy = format!(
            "check the signer; once the clusters trust the new CA, name its certificate as the \
             issuer's `ca`{or_else}"
        );
        Err(Fault::new(FaultCode::TrustChange, cause).remedy(remedy).into())
    }

    pub fn accept_token(&self, token: &Token) -> Issued {
        let pair = token_as_pair(token.secret.expose().as_bytes());
        let record = CertificateRecord {
            certificate: digest([pair.key.expose()]),
            key: digest([pair.key.expose()]),
            issuer: self.ca.digest.clone(),
            lifetime: self.identity.lifetime.as_secs(),
            not_after: Some(token.not_after),
            ..CertificateRecord::default()
        };
        Issued { index: self.index, pair, record, is_from_another_ca: false }
    }

    fn issued(&self, chain: &Chain, key: &PrivateKey) -> Issued {
        let mut pair = Pair::new(chain, key);
        if let Some((_, as_stored)) = &self.renewal.kept_key {
            pair.key = as_stored.clone();
        }
        let record = record(&pair, chain, self.identity, self.ca);
        Issued { index: self.index, pair, record, is_from_another_ca: false }
    }
}
