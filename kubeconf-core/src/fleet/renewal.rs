//! Whether a certificate or token can stay.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::ca::Ca;
use super::inventory::{Identity, Issuer};
use super::output_folder::state::{CertificateRecord, digest};
use crate::generate::login::Pair;
use crate::generate::login::renewal::{Cause, is_near, reason_to_renew};
use crate::pki::{BACKDATING, Chain, PrivateKey, portable};

pub(crate) enum Verdict {
    Keep { pair: Pair, record: CertificateRecord },
    Issue(Renewal),
}

impl Verdict {
    pub fn renewal(&self) -> Option<&Renewal> {
        match self {
            Self::Keep { .. } => None,
            Self::Issue(renewal) => Some(renewal),
        }
    }

    /// The pair to use and its record, unless it is yet to be issued.
    pub fn pair(&self) -> Option<(&Pair, &CertificateRecord)> {
        match self {
            Self::Keep { pair, record } => Some((pair, record)),
            Self::Issue(renewal) => renewal.issued.as_deref().map(|(pair, record)| (pair, record)),
        }
    }
}

pub(crate) struct Renewal {
    pub reason: Cause,
    /// The key to certify again, and its file's contents; `None` asks for a new one.
    pub kept_key: Option<(PrivateKey, crate::model::SecretData)>,
    /// The certificate that this replaces, as it was found.
    pub replaced: Option<Vec<u8>>,
    /// Whether a new key or token was asked for.
    pub is_rotation: bool,
    pub changes_groups: bool,
    /// Whether what vouches for the new one may not be what vouched for the old.
    pub changes_issuer: bool,
    /// The signer's answer.
    pub issued: Option<Box<(Pair, CertificateRecord)>>,
}

/// One identity's files, and what they should be.
pub(crate) struct Case<'a> {
    pub identity: &'a Identity,
    pub issuer: &'a Issuer,
    pub ca: &'a Ca,
    pub certificate: Option<&'a [u8]>,
    pub key: Option<&'a [u8]>,
    /// `None` for files that are being adopted.
    pub record: Option<&'a CertificateRecord>,
    /// Whether a kubeconfig, of this inventory or another, may refer to the two files.
    pub is_read_by_path: &'a dyn Fn() -> bool,
    pub wants_new_key: bool,
    /// Whether it has a token, and its cluster has got other CAs since.
    pub has_new_cluster_ca: bool,
    pub now: Timestamp,
}

impl Case<'_> {
    pub fn verdict(&self) -> Verdict {
        if self.identity.token.is_some() {
            return self
                .keep_token()
                .unwrap_or_else(|reason| Verdict::Issue(self.renewal(Cause::Plain(reason), None)));
        }
        let chain = self.certificate.and_then(|pem| Chain::parse(pem).ok());
        let (reason, is_key_sound) = match self.sound_pair(chain.as_ref()) {
            Err(reason) => (Cause::Plain(reason), self.is_key_recorded()),
            Ok((pair, chain)) => match self.reason_to_renew(chain) {
                // A key that was certified for someone else stays theirs.
                Some(reason) => (reason, chain.leaf().subject().user == self.identity.subject.user),
                None => {
                    let adopted = || record(&pair, chain, self.identity, self.ca);
                    return Verdict::Keep {
                        record: self.record.cloned().unwrap_or_else(adopted),
                        pair,
                    };
                }
            },
        };
        // Two files cannot be replaced in one step, so a key that is read by path stays while it can.
        let kept_key =
            self.key.filter(|_| is_key_sound && !self.wants_new_key && (self.is_read_by_path)());
        let kept_key = kept_key.and_then(|pem| Some((PrivateKey::parse(pem).ok()?, pem.into())));
        Verdict::Issue(Renewal {
            kept_key: kept_key.filter(|(key, _)| key.can_sign()),
            replaced: self.certificate.map(Vec::from),
            ..self.renewal(reason, chain.as_ref())
        })
    }

    /// A renewal with a new key, in place of the certificate `old`.
    fn renewal(&self, reason: Cause, old: Option<&Chain>) -> Renewal {
        let changes_issuer = match self.record {
            Some(record) => record.issuer != self.ca.digest || self.has_new_cluster_ca,
            None => old.is_some_and(|old| self.ca.signed(old) != Some(true)),
        };
        Renewal {
            reason,
            kept_key: None,
            replaced: None,
            is_rotation: self.wants_new_key,
            changes_groups: old.is_some_and(|old| *old.leaf().subject() != self.identity.subject),
            changes_issuer,
            issued: None,
        }
    }

    /// Only its cluster can check a token, so one that is not on record is replaced.
    fn keep_token(&self) -> Result<Verdict, &'static str> {
        let token = self.key.ok_or("the token is missing")?;
        let record = self.record.filter(|_| self.is_key_recorded());
        let record = record.ok_or("the token is not the one that was last issued")?;
        let end = record.not_after.unwrap_or(self.now);
        Err(if self.wants_new_key {
            "a new token was asked for"
        } else if record.issuer != self.ca.digest {
            "the issuer or its cluster's server changed"
        } else if self.has_new_cluster_ca {
            "the cluster's CA changed"
        } else if self.now >= end {
            "the token has expired"
        } else if is_near(end, margin(self.issuer, self.identity, end, self.record), self.now) {
            "the token expires within renew_before"
        } else if record.lifetime != self.identity.lifetime.as_secs() {
            "the requested lifetime changed"
        } else {
            return Ok(Verdict::Keep { pair: token_as_pair(token), record: record.clone() });
        })
    }

    fn is_key_recorded(&self) -> bool {
        self.record.zip(self.key).is_some_and(|(record, key)| record.key == digest([key]))
    }

    /// The two files, if they belong together and are the ones that were recorded.
    fn sound_pair<'c>(&self, chain: Option<&'c Chain>) -> Result<(Pair, &'c Chain), &'static str> {
        let certificate = self.certificate.ok_or("the certificate is missing")?;
        let chain = chain.filter(|chain| self.suits_kubectl(certificate, chain));
        let chain = chain.ok_or("the certificate is damaged")?;
        let key = self.key.ok_or("the key is missing")?;
        let is_recorded = |record: &CertificateRecord| record.certificate == digest([certificate]);
        if !(self.record.is_some_and(is_recorded) && self.is_key_recorded()) {
            let parsed = PrivateKey::parse(key).map_err(|_| "the key is damaged")?;
            if parsed.matches(chain.leaf()) != Some(true) {
                return Err("the key and the certificate do not match");
            } else if self.ca.signed(chain) == Some(false) {
                return Err("the certificate is damaged or from another issuer");
            } else if self.record.is_some() {
                return Err("the certificate or its key is not the one that was last issued");
            }
        }
        Ok((Pair { certificate: certificate.into(), key: key.into() }, chain))
    }

    /// Go is stricter than other programs. An idle run does not check what kubeconf made itself.
    fn suits_kubectl(&self, pem: &[u8], chain: &Chain) -> bool {
        match self.record.and_then(|record| record.issued) {
            Some(_) if self.ca.authority.is_some() => true,
            Some(_) => portable::check_form(chain.certificates()).is_ok(),
            None => portable::chain(pem).is_ok(),
        }
    }

    /// Names both CAs, unless the new one is not known yet or only the signer's settings changed.
    fn change_of_issuer(&self, chain: &Chain) -> Cause {
        match self.ca.certificates.as_deref() {
            Some([new, ..]) if self.ca.signed(chain) == Some(false) => {
                Cause::Issuer { old: chain.leaf().describe_issuer(), new: new.describe() }
            }
            _ => Cause::Plain("the issuer changed"),
        }
    }

    fn reason_to_renew(&self, chain: &Chain) -> Option<Cause> {
        if self.wants_new_key {
            return Some(Cause::Plain("new keys were asked for"));
        } else if self.record.is_some_and(|record| record.issuer != self.ca.digest) {
            return Some(self.change_of_issuer(chain));
        }
        let (wanted, authority) = (&self.identity.subject, self.ca.authority.as_ref());
        let margin = margin(self.issuer, self.identity, chain.not_after(), self.record);
        let lifetime = self.identity.lifetime.as_secs();
        reason_to_renew(chain, wanted, authority, margin, self.now).or_else(|| {
            let [old, new] = [self.record?.lifetime, lifetime]
                .map(|seconds| SignedDuration::from_secs(seconds.try_into().unwrap_or(i64::MAX)));
            (old != new).then_some(Cause::Lifetime { old, new })
        })
    }
}

/// How long before `end`, when it expires, a certificate or token is renewed.
pub(crate) fn margin(
    issuer: &Issuer,
    identity: &Identity,
    end: Timestamp,
    record: Option<&CertificateRecord>,
) -> Duration {
    let issued = record.and_then(|record| record.issued).filter(|_| issuer.is_remote());
    match issued.and_then(|issued| Duration::try_from(issued.duration_until(end)).ok()) {
        // A signer that grants about renew_before, or less, would otherwise be asked on every run.
        Some(granted)
            if granted + 2 * BACKDATING < identity.lifetime || granted <= identity.renew_before =>
        {
            identity.renew_before.min(granted * 2 / 3)
        }
        _ => identity.renew_before,
    }
}

/// A token is secret, so it is held and written as a key is.
pub(crate) fn token_as_pair(token: &[u8]) -> Pair {
    Pair { certificate: Vec::new().into(), key: token.into() }
}

/// The record of `pair`, whose certificate is `chain`, as if it were adopted.
pub(crate) fn record(
    pair: &Pair,
    chain: &Chain,
    identity: &Identity,
    ca: &Ca,
) -> CertificateRecord {
    CertificateRecord {
        certificate: digest([&*pair.certificate]),
        key: digest([pair.key.expose()]),
        issuer: ca.digest.clone(),
        lifetime: identity.lifetime.as_secs(),
        issued: None,
        not_after: Some(chain.not_after()),
        earlier_until: None,
        shared: None,
    }
}
