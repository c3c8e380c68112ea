//! What a cluster and a login are, whatever their entries are called.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::Document;
use crate::loading::Environment;
use crate::loading::resolving::server::{Scheme, Server};
use crate::model::{Cluster, Entry, Origin, User};
use crate::pki::Certificate;
use crate::text::jwt::Claims;

/// A server, and what vouches for it. Two entries with one endpoint are the same cluster.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Endpoint {
    pub(super) server: Id,
    trust: Id,
    has_ca: bool,
}

impl Endpoint {
    /// Whether both have the same CA of their own. The system's CAs tell no clusters apart.
    pub(super) fn shares_ca(self, other: Self) -> bool {
        self.has_ca && self.trust == other.trust
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Trust {
    /// The body of each PEM block, so that line ends, order and stray text make no difference.
    Authorities(BTreeSet<String>),
    Unread(PathBuf),
    System,
    /// Nothing proves who answers, so one address behind two proxies may be two machines.
    Unverified {
        proxy: String,
    },
}

/// How far an issuer's clock may be ahead of ours before its credential counts as not started.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(1);

/// Who a credential says that its holder is, and for what time.
#[derive(Clone, Copy)]
pub(super) struct Identity {
    pub(super) holder: Id,
    start: Option<Timestamp>,
    expiry: Option<Timestamp>,
    /// Whether its time has not come yet.
    is_early: bool,
    has_expired: bool,
    has_refresh_token: bool,
}

impl Identity {
    fn works(self) -> bool {
        !self.is_early && !self.has_expired
    }

    /// Whether this expires later than `old`, and can take its place now.
    pub(super) fn renews(self, old: Self) -> bool {
        old.expiry.is_some() && self.expiry > old.expiry && !self.is_early_for(Some(old))
    }

    /// Whether this has not started, while `old` works. One that tells no times is taken to work.
    pub(super) fn is_early_for(self, old: Option<Self>) -> bool {
        self.is_early && old.is_none_or(Identity::works)
    }

    /// Whether `own` came after this, which has expired or has had its refresh token spent. Not even
    /// `overwrite` takes it then, since `own` is the only one that works.
    pub(super) fn is_spent_beside(self, own: Self) -> bool {
        (self.has_expired || self.has_refresh_token) && own.is_newer_than(self)
    }

    /// Whether this is provably the newer. `other` may expire sooner and still be issued later.
    pub(super) fn is_newer_than(self, other: Self) -> bool {
        self.renews(other) && self.start.zip(other.start).is_none_or(|(own, other)| own >= other)
    }
}

/// Stands for a value that is slow to compare.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Id(usize);

fn id<T: Eq + Hash>(known: &mut HashMap<T, Id>, value: T) -> Id {
    let next = Id(known.len());
    *known.entry(value).or_insert(next)
}

/// Identifies the entries of one document, and those that are about to join it.
///
/// Where a method takes `may_open`, that says whether to read the files that the entry names. A
/// kubeconfig from memory is untrusted, so its files stay closed.
pub(super) struct Identifier<'a> {
    environment: &'a dyn Environment,
    origin: Origin,
    files: HashMap<PathBuf, Option<Vec<u8>>>,
    trusts: HashMap<Trust, Id>,
    values: HashMap<Value, Id>,
}

impl<'a> Identifier<'a> {
    pub(super) fn new(origin: &Origin, environment: &'a dyn Environment) -> Self {
        let (files, trusts, values) = Default::default();
        Self { environment, origin: origin.clone(), files, trusts, values }
    }

    /// `None` if the cluster has no server.
    pub(super) fn endpoint(&mut self, cluster: &Cluster, may_open: bool) -> Option<Endpoint> {
        let server = Server::parse(&cluster.server).ok()?;
        let trust = self.trust(cluster, server.scheme, may_open);
        Some(Endpoint {
            server: id(&mut self.values, server.identity().into()),
            has_ca: matches!(trust, Trust::Authorities(_) | Trust::Unread(_)),
            trust: id(&mut self.trusts, trust),
        })
    }

    fn trust(&mut self, cluster: &Cluster, scheme: Scheme, may_open: bool) -> Trust {
        if cluster.insecure_skip_tls_verify || scheme != Scheme::Https {
            return Trust::Unverified { proxy: cluster.proxy_url.clone() };
        } else if !cluster.has_certificate_authority() {
            return Trust::System;
        }
        let path = &cluster.certificate_authority;
        match self.contents(path, &cluster.certificate_authority_data, may_open) {
            Some(pem) => Trust::Authorities(pem_bodies(pem)),
            None => Trust::Unread(self.origin.resolve_path(path)),
        }
    }

    /// The same for two users exactly when they log in with the same credentials.
    pub(super) fn credentials(&mut self, user: &User) -> Id {
        let mut bare = User::default();
        copy_credentials(user, &mut bare);
        id(&mut self.values, json!(bare.located(&self.origin)))
    }

    /// `None` unless the user has only a certificate, a JWT or both, which say whose they are.
    pub(super) fn identity(&mut self, user: &User, may_open: bool) -> Option<Identity> {
        if user.exec.is_some() || !user.token_file.is_empty() || !user.username.is_empty() {
            return None;
        }
        let mut certificate = None;
        if user.has_certificate() {
            let (path, data) = (&user.client_certificate, &user.client_certificate_data);
            certificate = Some(Certificate::parse(self.contents(path, data, may_open)?).ok()?);
        }
        let provider = user.auth_provider.as_ref();
        let token = match provider {
            Some(provider) if user.token.is_empty() => provider.setting("id-token")?.expose(),
            _ => user.token.expose(),
        };
        let claims = Claims::of(token);
        let bearer = claims.as_ref().and_then(|claims| claims.text("iss").zip(claims.text("sub")));
        if certificate.is_none() && bearer.is_none() {
            return None;
        }
        let subject = certificate.as_ref().map(Certificate::subject);
        let subject = subject.map(|subject| (&subject.user, BTreeSet::from_iter(&subject.groups)));
        let holder = json!((subject, bearer.ok_or(token)));
        let time = |claim| claims.as_ref().and_then(|claims| claims.time(claim));
        let expiry = certificate.iter().map(Certificate::not_after).chain(time("exp")).min();
        let start = certificate.iter().map(Certificate::not_before);
        let start = start.chain(time("nbf").or(time("iat"))).max();
        // A snapshot that was given no time cannot tell what has started.
        let now = Some(self.environment.now()).filter(|now| *now != Timestamp::UNIX_EPOCH);
        let is_early =
            start.zip(now).is_some_and(|(start, now)| start.duration_since(now) > CLOCK_SKEW);
        let has_expired = expiry.zip(now).is_some_and(|(expiry, now)| expiry <= now);
        Some(Identity {
            holder: id(&mut self.values, holder),
            start,
            expiry,
            is_early,
            has_expired,
            has_refresh_token: provider.is_some_and(|oidc| oidc.setting("refresh-token").is_some()),
        })
    }

    /// Whether `new`, which may name files, has not started, so that it must not replace `old`.
    pub(super) fn is_too_early(&mut self, new: &User, old: &User, may_open: bool) -> bool {
        let (new, old) = (self.identity(new, true), self.identity(old, may_open));
        new.is_some_and(|new| new.is_early_for(old))
    }

    /// False for a certificate whose key is missing or another's, which must replace no good one.
    pub(super) fn is_complete(&mut self, user: &User, may_open: bool) -> bool {
        if !user.has_certificate() {
            return true;
        }
        let key = self.contents(&user.client_key, user.client_key_data.expose(), may_open);
        #[cfg(feature = "pki")]
        if let Some(Ok(key)) = key.map(crate::pki::PrivateKey::parse) {
            let (path, data) = (&user.client_certificate, &user.client_certificate_data);
            let certificate = self.contents(path, data, may_open).map(Certificate::parse);
            return matches!(certificate, Some(Ok(certificate)) if key.matches(&certificate) != Some(false));
        }
        cfg!(not(feature = "pki")) && key.is_some_and(|key| !key.is_empty())
    }

    fn contents<'s>(&'s mut self, path: &str, data: &'s [u8], may_open: bool) -> Option<&'s [u8]> {
        if path.is_empty() {
            return Some(data);
        }
        let (path, environment) = (self.origin.resolve_path(path), self.environment);
        // A pipe has no mode, and reading one could wait for ever.
        let read =
            |path: &Path| environment.file_mode(path).and_then(|_| environment.read(path).ok());
        if may_open {
            return self.files.entry(path).or_insert_with_key(|path| read(path)).as_deref();
        }
        self.files.get(&path)?.as_deref()
    }
}

pub(crate) fn has_other_server(own: &Cluster, new: &Cluster) -> bool {
    let server =
        |cluster: &Cluster| Server::parse(&cluster.server).ok().map(|server| server.identity());
    server(own) != server(new)
}

/// Whether the entry `own` of `document` has none of the CAs of the caller's `new` one.
pub(crate) fn has_other_cas(
    document: &Document,
    own: &Cluster,
    new: &Cluster,
    environment: &dyn Environment,
) -> bool {
    let mut identifier = Identifier::new(&document.original.origin, environment);
    let new = identifier.trust(new, Scheme::Https, true);
    match (identifier.trust(own, Scheme::Https, document.file().is_some()), new) {
        (Trust::Authorities(own), Trust::Authorities(new)) => own.is_disjoint(&new),
        (own, new) => own != new,
    }
}

fn pem_bodies(pem: &[u8]) -> BTreeSet<String> {
    let text = String::from_utf8_lossy(pem);
    let bodies = text.split("-----").skip(2).step_by(4);
    let bodies: BTreeSet<_> = bodies.map(|body| body.split_ascii_whitespace().collect()).collect();
    if bodies.is_empty() { [format!("{pem:x?}")].into() } else { bodies }
}

/// Gives `to` the credentials of `from`. Its impersonation and extensions stay.
pub(crate) fn copy_credentials(from: &User, to: &mut User) {
    let User { as_user, as_uid, as_groups, as_user_extra, extensions, origin, .. } =
        std::mem::take(to);
    *to = User { as_user, as_uid, as_groups, as_user_extra, extensions, origin, ..from.clone() };
}

/// Gives `to` the CA of `from`, or its lack of one.
pub(super) fn copy_trust(from: &Cluster, to: &mut Cluster) {
    to.certificate_authority.clone_from(&from.certificate_authority);
    to.certificate_authority_data.clone_from(&from.certificate_authority_data);
    to.insecure_skip_tls_verify = from.insecure_skip_tls_verify;
}

/// Whom the user impersonates, for comparison.
pub(super) fn impersonation(user: &User) -> Value {
    json!((&user.as_user, &user.as_uid, &user.as_groups, &user.as_user_extra))
}

/// What a credential is to the one that it might replace, on the same server.
pub(crate) enum Succession {
    /// It is provably another's.
    Stranger,
    /// It has expired or not started, while the old one works.
    OutOfDate,
    Fit,
}

/// Both users have their credentials embedded.
pub(crate) fn succession(old: &User, new: &User, environment: &dyn Environment) -> Succession {
    let mut identifier = Identifier::new(Origin::nowhere(), environment);
    match (identifier.identity(old, false), identifier.identity(new, false)) {
        (Some(old), Some(new)) if old.holder != new.holder => Succession::Stranger,
        (old, Some(new)) if !new.works() && old.is_none_or(Identity::works) => {
            Succession::OutOfDate
        }
        _ => Succession::Fit,
    }
}
