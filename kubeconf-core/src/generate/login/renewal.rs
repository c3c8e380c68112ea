//! Whether a sound certificate can stay, as both `generate` and inventories decide it.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::pki::{Authority, BACKDATING, Chain, Subject};

/// Why a certificate is issued.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Cause {
    /// A cause that is worded alike for every certificate.
    #[error("{0}")]
    Plain(&'static str),
    #[error("the groups changed from {old:?} to {new:?}")]
    Groups { old: Vec<String>, new: Vec<String> },
    #[error("the issuer changed from {old} to {new}")]
    Issuer { old: String, new: String },
    #[error("the requested lifetime changed from {old:#} to {new:#}")]
    Lifetime { old: SignedDuration, new: SignedDuration },
    #[error("the certificate expired on {0}")]
    Expired(Timestamp),
    #[error("the certificate expires on {0}, within renew_before")]
    Expiring(Timestamp),
}

/// Why `chain` must be replaced, if it must. It has to last for more than `margin` after `now`.
///
/// The `authority` that would issue the next one is known only if its key is at hand.
pub(crate) fn reason_to_renew(
    chain: &Chain,
    wanted: &Subject,
    authority: Option<&Authority>,
    margin: Duration,
    now: Timestamp,
) -> Option<Cause> {
    let (leaf, end) = (chain.leaf(), chain.not_after());
    // A new certificate would last no longer than one that ends with its CA.
    let ends_with_its_ca = authority.is_some_and(|ca| end >= ca.not_after());
    Some(if leaf.subject().user != wanted.user {
        Cause::Plain("the subject changed")
    } else if leaf.subject() != wanted {
        Cause::Groups { old: leaf.subject().groups.clone(), new: wanted.groups.clone() }
    } else if !leaf.allows_client_auth() {
        Cause::Plain("the certificate is not for clients")
    } else if leaf.not_before().saturating_sub(BACKDATING).is_ok_and(|start| start > now) {
        Cause::Plain("the certificate is not valid yet")
    } else if now >= end {
        Cause::Expired(end)
    } else if is_near(end, margin, now) && !ends_with_its_ca {
        Cause::Expiring(end)
    } else {
        return None;
    })
}

/// Whether no more than `margin` is left until `end`.
pub(crate) fn is_near(end: Timestamp, margin: Duration, now: Timestamp) -> bool {
    now.checked_add(margin).map_or(true, |soon| soon >= end)
}
