//! Judges what a client would load from a kubeconfig and from the files that it refers to.

use std::collections::{HashMap, HashSet};
use std::error::Error as _;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use jiff::Timestamp;

use super::ExpiryState::{Damaged, Missing, NotYetValid, Stale, Unreadable, Valid};
use super::{Expiry, ExpiryKind};
use crate::fleet::output_folder::state::digest;
use crate::loading::Environment;
use crate::model::{Cluster, Origin, Redact, User, redact};
use crate::pki::{Certificate, portable};
use crate::text::jwt;
use crate::{Error, FaultCode, Kubeconfig, Result, text};

pub(crate) struct Inspector<'a> {
    environment: &'a dyn Environment,
    pub(super) now: Timestamp,
    /// The digests of certificates and keys that are known to match, which is slow to check.
    pub(super) known_pairs: HashSet<[&'a str; 2]>,
    /// The CAs of a file, and how many more kubectl passes over.
    cas: Parsed<(Vec<Certificate>, usize)>,
    chains: Parsed<Vec<Certificate>>,
}

/// Many kubeconfigs hold the same certificates, which are parsed once.
#[derive(Default)]
struct Parsed<T>(Mutex<HashMap<Vec<u8>, Result<T>>>);

impl<T: Clone> Parsed<T> {
    fn get(&self, pem: &[u8], parse: fn(&[u8]) -> Result<T>) -> Result<T> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = known().get(pem).cloned();
        found.unwrap_or_else(|| {
            let parsed = parse(pem);
            known().insert(pem.into(), parsed.clone());
            parsed
        })
    }
}

/// A row that is yet to be judged with its contents, or the row that says why there are none.
type Contents = Result<(Expiry, Vec<u8>), Box<Expiry>>;

impl<'a> Inspector<'a> {
    pub fn new(environment: &'a dyn Environment) -> Self {
        let now = environment.now();
        Self {
            environment,
            now,
            known_pairs: HashSet::new(),
            cas: Parsed::default(),
            chains: Parsed::default(),
        }
    }

    /// The rows of the kubeconfig at `path`, given the outcome of reading it. There is at least one.
    pub fn kubeconfig(&self, path: &Path, contents: Result<Vec<u8>>) -> Vec<Expiry> {
        match Self::parse(path, contents) {
            Ok(config) => self.entries(path, &config),
            Err(row) => vec![*row],
        }
    }

    /// The kubeconfig at `path`, or the row that says why a client cannot load it.
    pub(super) fn parse(path: &Path, contents: Result<Vec<u8>>) -> Result<Kubeconfig, Box<Expiry>> {
        let whole = || Expiry::new(path, ExpiryKind::Kubeconfig);
        let contents = contents.map_err(|error| unread(whole(), &error))?;
        Ok(Kubeconfig::parse_file(path, contents).map_err(|error| damaged(whole(), &error))?)
    }

    /// The rows of all clusters and users. `path` stands for the whole, which may be merged from several files.
    pub fn entries(&self, path: &Path, config: &Kubeconfig) -> Vec<Expiry> {
        let mut rows = Vec::new();
        for (name, cluster) in &config.clusters {
            rows.extend(self.cluster(entry(path, name, &cluster.origin), cluster));
        }
        for (name, user) in &config.users {
            rows.extend(self.user(&entry(path, name, &user.origin), user));
        }
        let whole = Expiry::new(path, ExpiryKind::Kubeconfig);
        match missing_entry(config) {
            Some(reason) => rows.push(whole.because(Damaged, reason)),
            None if rows.is_empty() => rows.push(whole.because(Valid, "it shows no expiry")),
            None => {}
        }
        rows
    }

    /// The one row for what the user called `name` signs in with: the worst, if it has several.
    pub fn login(&self, path: &Path, config: &Kubeconfig, name: &str) -> Expiry {
        let Some(user) = config.users.get(name) else {
            return entry(path, name, Origin::nowhere());
        };
        let undated = entry(path, name, &user.origin);
        self.user(&undated, user).into_iter().min_by_key(|row| row.state).unwrap_or(undated)
    }

    /// The rows of a file of CAs, or of a client's certificate.
    pub(super) fn file(&self, path: &Path, kind: ExpiryKind) -> Vec<Expiry> {
        match self.contents(Expiry::new(path, kind)) {
            Ok((row, pem)) if kind == ExpiryKind::Ca => self.authorities(row, &pem),
            Ok((row, pem)) => vec![self.certificate(row, &pem).0],
            Err(row) => vec![*row],
        }
    }

    /// Reading a pipe would wait for its writer, and take what is meant for a client.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        if self.environment.file_mode(path).is_none() {
            self.environment.check_readable(path)?;
            return Err(crate::Fault::new(FaultCode::Io, "it is not a regular file").into());
        }
        self.environment.read(path)
    }

    /// Whether a file that was found in a folder is meant to be a kubeconfig, even a damaged one.
    pub fn is_kubeconfig(path: &Path, contents: &Result<Vec<u8>>) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let ends_with = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
        let is_named_so = ends_with(&["config", ".conf"]);
        let contents = match contents {
            Ok(contents) => contents,
            // What the caller may not read could be one, unless its name says otherwise.
            Err(error) if error.code() == FaultCode::PermissionDenied => {
                return !ends_with(&[".key", ".crt", ".pem", ".pub"]);
            }
            Err(_) => return is_named_so,
        };
        let text = text::decode(contents).unwrap_or_default();
        let has_line = |starts: &[&str]| {
            text.lines().any(|line| starts.iter().any(|start| line.starts_with(start)))
        };
        // kubeadm's own settings, for one, are often called kubeadm.conf.
        let is_other_kind =
            has_line(&["kind:"]) && !text.lines().any(|line| line == "kind: Config");
        has_line(&["contexts:", "current-context:", "- cluster:"])
            || (is_named_so && !is_other_kind)
            || Kubeconfig::parse(contents).is_ok_and(|config| has_entries(&config))
    }

    pub(super) fn contents(&self, row: Expiry) -> Contents {
        match self.read(&row.path) {
            Ok(contents) => Ok((row, contents)),
            Err(error) => Err(unread(row, &error).into()),
        }
    }

    /// What an entry embeds as `data`, or else what the file at `written` holds.
    ///
    /// `masked` gives that path with any secret masked, as one may have been pasted in its place.
    fn held(
        &self,
        row: Expiry,
        data: &[u8],
        (origin, written): (&Origin, &str),
        masked: impl FnOnce() -> String,
    ) -> Option<Contents> {
        if !data.is_empty() {
            return Some(Ok((row, data.into())));
        } else if written.is_empty() {
            return None;
        }
        let contents = self.contents(Expiry { path: origin.resolve_path(written), ..row.clone() });
        Some(contents.map_err(|failed| match masked() == written {
            true => failed,
            false => row.because(Damaged, "contents are written where a path belongs").into(),
        }))
    }

    pub(super) fn cluster(&self, entry: Expiry, cluster: &Cluster) -> Vec<Expiry> {
        let contents = self.held(
            Expiry { kind: ExpiryKind::Ca, ..entry },
            &cluster.certificate_authority_data,
            (&cluster.origin, &cluster.certificate_authority),
            || cluster.clone().redacted().certificate_authority,
        );
        match contents {
            Some(Ok((row, pem))) => self.authorities(row, &pem),
            Some(Err(row)) => vec![*row],
            None => vec![],
        }
    }

    fn user(&self, entry: &Expiry, user: &User) -> Vec<Expiry> {
        let row = |kind| Expiry { kind, ..entry.clone() };
        let contents = self.held(
            row(ExpiryKind::Certificate),
            &user.client_certificate_data,
            (&user.origin, &user.client_certificate),
            || user.clone().redacted().client_certificate,
        );
        let mut rows = Vec::from_iter(self.token(row(ExpiryKind::Token), user));
        match contents {
            Some(Ok((unjudged, pem))) => {
                let (judged, leaf) = self.certificate(unjudged, &pem);
                let key = Expiry { subject: judged.subject.clone(), ..row(ExpiryKind::Key) };
                rows.push(judged);
                rows.extend(leaf.and_then(|leaf| self.unusable_key(key, user, &pem, &leaf)));
            }
            Some(Err(row)) => rows.push(*row),
            None => {}
        }
        rows
    }

    fn authorities(&self, row: Expiry, pem: &[u8]) -> Vec<Expiry> {
        let (cas, skipped) = match self.cas.get(pem, portable::authorities) {
            Ok(found) => found,
            Err(error) => return vec![damaged(row, &error)],
        };
        // As in lint, any one CA may be the server's. The root above a CA does not replace it.
        let started = cas.iter().filter(|ca| ca.not_before() <= self.now);
        let best = started.max_by_key(|ca| ca.not_after()).filter(|ca| ca.not_after() > self.now);
        let mut rows = Vec::new();
        for ca in &cas {
            let mut row = self.chain(row.clone(), std::slice::from_ref(ca));
            row.has_successor = best.is_some_and(|best| {
                let is_renewed = best.name_and_key() == ca.name_and_key();
                best.not_after() > ca.not_after() && (is_renewed || !ca.claims_issuer(best))
            });
            if row.has_successor && row.state.is_failure() {
                row = row.because(Stale, "it is not valid now, but another CA beside it is");
            }
            rows.push(row);
        }
        if skipped > 0 {
            let reason = format!("kubectl cannot parse {skipped} of the CAs, and uses the others");
            rows.push(row.because(Stale, reason));
        }
        rows
    }

    pub(super) fn certificate(&self, row: Expiry, pem: &[u8]) -> (Expiry, Option<Certificate>) {
        match self.chains.get(pem, portable::chain) {
            Ok(chain) => (self.chain(row, &chain), chain.into_iter().next()),
            Err(error) => (damaged(row, &error), None),
        }
    }

    /// A chain works only while all of its certificates do.
    fn chain(&self, row: Expiry, chain: &[Certificate]) -> Expiry {
        let subject = chain[0].subject().clone();
        let fingerprint = Some(chain[0].fingerprint());
        self.dated(
            Expiry {
                subject: subject.user,
                groups: subject.groups,
                fingerprint,
                chain: chain.into(),
                ..row
            },
            chain.iter().map(Certificate::not_before).max(),
            chain.iter().map(Certificate::not_after).min(),
        )
    }

    fn dated(&self, mut row: Expiry, start: Option<Timestamp>, end: Option<Timestamp>) -> Expiry {
        row.set_dates(start, end, self.now);
        match start.filter(|start| *start > self.now) {
            Some(start) => row.because(NotYetValid, format!("it starts on {start}")),
            None => row,
        }
    }

    fn unusable_key(
        &self,
        row: Expiry,
        user: &User,
        certificate: &[u8],
        leaf: &Certificate,
    ) -> Option<Expiry> {
        let contents = self.held(
            row.clone(),
            user.client_key_data.expose(),
            (&user.origin, &user.client_key),
            || user.clone().redacted().client_key,
        );
        let (row, pem) = match contents {
            Some(Ok(found)) => found,
            Some(Err(row)) => return Some(*row),
            None => return Some(row.because(Missing, "the user has a certificate and no key")),
        };
        if self.known_pairs.contains(&[&*digest([certificate]), &*digest([&pem[..]])]) {
            return None;
        }
        match portable::key(&pem) {
            Ok(key) => (key.matches(leaf) == Some(false))
                .then(|| row.because(Damaged, "it is not the certificate's key")),
            Err(error) => Some(damaged(row, &error)),
        }
    }

    /// The row of a file that holds a token, as for [`token`](Self::token).
    pub(super) fn token_file(&self, path: &Path) -> Option<Expiry> {
        self.token(
            Expiry::new(path, ExpiryKind::Token),
            &User::new().token_file(path.to_string_lossy()),
        )
    }

    /// Only a JWT has dates, so any other token is listed only if it cannot be loaded.
    pub(super) fn token(&self, row: Expiry, user: &User) -> Option<Expiry> {
        // kubectl renews an id-token by itself when it has a refresh token.
        let provider = user.auth_provider.as_ref();
        let provider = provider.filter(|provider| provider.setting("refresh-token").is_none());
        let written = Some(&user.token).filter(|token| !token.is_empty());
        let written = written.or_else(|| provider?.setting("id-token"));
        let file = self.held(row.clone(), &[], (&user.origin, &user.token_file), || {
            user.clone().redacted().token_file
        });
        // The written token stands in while the file cannot be read.
        let (row, token) = match (file, written) {
            (Some(Ok((row, bytes))), _) => match text::decode(&bytes) {
                Ok(token) => (row, token.into_owned()),
                Err(error) => return Some(damaged(row, &error)),
            },
            (_, Some(written)) => (row, written.expose().into()),
            (file, None) => return file?.err().map(|row| *row),
        };
        if token.trim().is_empty() {
            return Some(row.because(Damaged, "it is empty"));
        }
        let claims = jwt::Claims::of(token.trim())?;
        let row = Expiry { subject: claims.text("sub").unwrap_or_default().into(), ..row };
        // No server holds it against a token that it was issued by a clock that is ahead.
        let issued = claims.time("iat").map(|issued| issued.min(self.now));
        Some(self.dated(row, claims.time("nbf").or(issued), claims.time("exp")))
    }
}

/// The start of each row about a cluster or user of the kubeconfig at `path`.
pub(super) fn entry(path: &Path, name: &str, origin: &Origin) -> Expiry {
    let file = origin.file().unwrap_or(path);
    Expiry {
        kubeconfig: Some(file.to_string_lossy().into()),
        entry: Some(redact::name(name, origin)),
        ..Expiry::new(file, ExpiryKind::Kubeconfig)
    }
}

fn has_entries(config: &Kubeconfig) -> bool {
    !(config.clusters.is_empty() && config.users.is_empty() && config.contexts.is_empty())
}

/// What a file that was emptied or cut short lacks.
fn missing_entry(config: &Kubeconfig) -> Option<&'static str> {
    match config.contexts.get(&config.current_context) {
        None if !has_entries(config) => Some("it has no cluster, user or context"),
        None if !config.current_context.is_empty() => Some("it lacks its current context"),
        Some(context) if !config.clusters.contains_key(&context.cluster) => {
            Some("it lacks the cluster of its current context")
        }
        Some(context) if !context.user.is_empty() && !config.users.contains_key(&context.user) => {
            Some("it lacks the user of its current context")
        }
        _ => None,
    }
}

fn damaged(row: Expiry, error: &Error) -> Expiry {
    let fault = &error.faults()[0];
    let line = fault.location.line.map(|line| format!("line {line}: ")).unwrap_or_default();
    row.because(Damaged, line + &fault.message)
}

fn unread(row: Expiry, error: &Error) -> Expiry {
    match (error.code(), error.source()) {
        (FaultCode::FileNotFound, _) => Expiry { state: Missing, ..row },
        (_, Some(source)) => row.because(Unreadable, source.to_string()),
        (_, None) => row.because(Unreadable, &error.faults()[0].message),
    }
}
