//! One row of a status.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use crate::fleet::report::lossy_path;
use crate::generate::login::renewal::is_near;
use crate::lint::expiry::notice;
use crate::pki::Certificate;

/// What kubeconf cannot renew needs a person, who needs this much notice.
pub(super) const NOTICE: Duration = Duration::from_hours(28 * 24);

/// A certificate, CA or token with its expiry, or a file that its consumer cannot load.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Expiry {
    /// The file that holds it, or should.
    #[serde(serialize_with = "lossy_path")]
    pub path: PathBuf,
    /// What it is.
    pub kind: ExpiryKind,
    /// A certificate's common name or a token's subject. It is empty if that is not known.
    pub subject: String,
    /// The Kubernetes groups that a certificate puts its user in.
    pub groups: Vec<String>,
    /// When it, or a CA in its chain, expires.
    pub not_after: Option<Timestamp>,
    /// Whether it can be used.
    pub state: ExpiryState,
    /// More about a state that the dates do not explain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The kubeconfig that embeds it or refers to it, if it was found through one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubeconfig: Option<String>,
    /// The name of the cluster or user in that kubeconfig.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
    /// The context that was used to sign in with it, in a live status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    /// A certificate, and the CAs that come with it.
    #[serde(skip)]
    pub(super) chain: Vec<Certificate>,
    /// Whether it is a CA whose file also has one that will outlast it.
    #[serde(skip)]
    pub(super) has_successor: bool,
    /// A certificate's SHA-256 fingerprint.
    #[serde(skip)]
    pub(super) fingerprint: Option<String>,
}

/// What an [`Expiry`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ExpiryKind {
    /// A client's certificate.
    Certificate,
    /// A CA's certificate.
    Ca,
    /// A bearer token.
    Token,
    /// A client's or CA's key, which is listed only if it cannot be used.
    Key,
    /// A kubeconfig as a whole, or a user in it whose credential shows no expiry.
    Kubeconfig,
}

/// Whether a certificate, token or file can be used. The worst come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ExpiryState {
    /// Its end has passed.
    Expired,
    /// Its start is still to come.
    NotYetValid,
    /// The file does not exist.
    Missing,
    /// The caller cannot read the file.
    Unreadable,
    /// A client could not use what the file holds.
    Damaged,
    /// The server refused it or took it for nobody's, or its plugin gave no credential.
    Rejected,
    /// Its server could not be asked.
    Unreachable,
    /// It should have been renewed by now.
    Overdue,
    /// It is due for renewal.
    Expiring,
    /// Another has taken its place: a newer certificate or token, or a CA's successor.
    Stale,
    /// The inventory is done with it, but a copy signs in until it expires.
    Retired,
    /// Nothing is known to be wrong. Only a live status shows that a server accepts it.
    Valid,
}

impl ExpiryState {
    /// Whether a consumer would fail now, or soon, or might for all that the caller can see.
    pub fn is_failure(self) -> bool {
        self < Self::Expiring
    }

    /// The state of something that has started, and is due for renewal `margin` before its `end`.
    pub(super) fn until(end: Timestamp, margin: Duration, now: Timestamp) -> Self {
        if now >= end {
            Self::Expired
        } else if is_near(end, margin, now) {
            Self::Expiring
        } else {
            Self::Valid
        }
    }
}

impl Expiry {
    pub(crate) fn new(path: &Path, kind: ExpiryKind) -> Self {
        Self {
            path: path.into(),
            kind,
            subject: String::new(),
            groups: vec![],
            not_after: None,
            state: ExpiryState::Valid,
            reason: None,
            kubeconfig: None,
            entry: None,
            context: None,
            chain: vec![],
            has_successor: false,
            fingerprint: None,
        }
    }

    pub(crate) fn because(self, state: ExpiryState, reason: impl Into<String>) -> Self {
        Self { state, reason: Some(reason.into()), ..self }
    }

    /// Sets its end, and the state that it has at the time `now` if nothing renews it.
    pub(crate) fn set_dates(
        &mut self,
        start: Option<Timestamp>,
        end: Option<Timestamp>,
        now: Timestamp,
    ) {
        let until = |end| ExpiryState::until(end, notice(start, end, NOTICE), now);
        (self.not_after, self.state) = (end, end.map_or(ExpiryState::Valid, until));
    }

    /// Whether someone should look at it, which is so unless it is valid or retired.
    pub fn is_problem(&self) -> bool {
        self.state < ExpiryState::Retired
    }

    /// Makes it overdue if it is still needed, and expires within `time` of `now`.
    pub(crate) fn fail_within(&mut self, time: Duration, now: Timestamp) {
        let is_needed = self.state != ExpiryState::Retired && !self.has_successor;
        if is_needed && self.not_after.is_some_and(|end| is_near(end, time, now)) {
            self.state = self.state.min(ExpiryState::Overdue);
        }
    }

    /// Whether its end is of no concern, because something else does its job already.
    pub(super) fn is_replaced(&self) -> bool {
        self.state == ExpiryState::Retired
            || (self.has_successor && self.state == ExpiryState::Stale)
    }
}

/// Problems without a date come first, then whatever expires soonest, then what never does.
pub(crate) fn sort(rows: &mut [Expiry]) {
    let when = |row: &Expiry| (row.not_after.is_none() && !row.is_problem(), row.not_after);
    rows.sort_by(|a, b| {
        let by_place = || (a.path.as_os_str(), &a.context).cmp(&(b.path.as_os_str(), &b.context));
        when(a).cmp(&when(b)).then_with(by_place)
    });
}

impl fmt::Display for ExpiryKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for ExpiryState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
