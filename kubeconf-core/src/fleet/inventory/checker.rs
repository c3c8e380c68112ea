//! Checks of single values. Each notes its fault and gives a stand-in, so that checking goes on.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::schema::Text;
use crate::fleet::output_folder::access::{Readers, parse_mode};
use crate::fleet::output_folder::layout;
use crate::loading::resolving::server::is_well_formed;
use crate::model::Origin;
use crate::model::values::{is_path, mask_fault};
use crate::text::yaml::{Located, Position};
use crate::text::{Url, duration, is_unprintable};
use crate::{Fault, FaultCode, Result};

pub(crate) struct Checker<'a> {
    /// Makes a path absolute.
    pub locate: &'a dyn Fn(&str) -> PathBuf,
    pub faults: Vec<Fault>,
    /// The index of each fault about a key with no value, and that key.
    pub empty_keys: Vec<(usize, &'static str)>,
    pub warnings: Vec<String>,
    /// Where each owner and Unix group is first named.
    pub owners: BTreeMap<Arc<str>, Position>,
    pub groups: BTreeMap<Arc<str>, Position>,
}

impl<'a> Checker<'a> {
    pub fn new(locate: &'a dyn Fn(&str) -> PathBuf, faults: Vec<Fault>) -> Self {
        let (owners, groups) = Default::default();
        Self { locate, faults, empty_keys: vec![], warnings: vec![], owners, groups }
    }

    /// Notes a value that cannot be used.
    pub fn refuse(&mut self, at: Position, cause: impl Into<String>, remedy: impl Into<String>) {
        self.note(FaultCode::InvalidValue, at, cause, remedy);
    }

    /// Notes that what is written `at` a place lacks a key.
    pub fn missing(&mut self, at: Position, cause: impl Into<String>, remedy: impl Into<String>) {
        self.note(FaultCode::MissingKey, at, cause, remedy);
    }

    pub fn note(
        &mut self,
        code: FaultCode,
        at: Position,
        cause: impl Into<String>,
        remedy: impl Into<String>,
    ) {
        self.faults.push(Fault::new(code, cause).about(at).remedy(remedy));
    }

    pub fn accept<T>(&mut self, position: Position, outcome: Result<T>) -> Option<T> {
        let place = |fault: Fault| fault.about(position);
        outcome.map_err(|error| self.faults.extend(error.into_iter().map(place))).ok()
    }

    /// Refuses `key`, which has no value, if the mapping `at` a place has it at all.
    pub fn refuse_empty(
        &mut self,
        mut at: Position,
        origin: &Origin,
        key: &'static str,
        remedy: &str,
    ) {
        if let Some(line) = origin.line_of(key) {
            self.empty_keys.push((self.faults.len(), key));
            at.line = line;
            self.refuse(at, format!("{key} has no value"), remedy);
        }
    }

    /// Refuses each of `keys` that is set.
    pub fn refuse_keys<T, const N: usize>(
        &mut self,
        keys: [(&str, &Option<Located<T>>); N],
        of: &str,
    ) {
        for (key, value) in keys {
            if let Some(value) = value {
                self.note(
                    FaultCode::UnknownKey,
                    value.position(),
                    format!("the key {key:?} does not apply to {of}"),
                    "remove it",
                );
            }
        }
    }

    /// Whether `name` can be part of a file's name.
    pub fn file_name(&mut self, what: &str, name: &Text) -> bool {
        let is_plain = layout::is_plain_name(name);
        if !is_plain {
            self.refuse(
                name.position(),
                format!("the {what} {:?} cannot name a file inside the output folder", name.value),
                "use a name with no slash, leading dot or control character",
            );
        }
        is_plain
    }

    pub fn printable(&mut self, what: &str, text: &Text) {
        if text.is_empty() || text.contains(is_unprintable) {
            let cause = format!("the {what} is empty or has a control character");
            self.refuse(text.position(), cause, "write it on one line");
        }
    }

    pub fn path(&mut self, path: &Text) -> Located<PathBuf> {
        let mut written = path.as_str();
        if !is_path(written) {
            let code = if written.is_empty() {
                FaultCode::InvalidValue
            } else {
                FaultCode::ContentsAsPath
            };
            self.note(code, path.position(), "this is not a path", "name a file, not its contents");
            written = "";
        } else if written.starts_with("~/") {
            self.refuse(
                path.position(),
                "~ is not expanded in an inventory",
                "write the full path",
            );
        }
        path.with((self.locate)(written))
    }

    pub fn optional_path(&mut self, path: &Option<Text>) -> Option<Located<PathBuf>> {
        path.as_ref().map(|path| self.path(path))
    }

    /// A certificate and its key, which come together or not at all.
    pub fn path_pair(
        &mut self,
        certificate: &Option<Text>,
        key: &Option<Text>,
    ) -> Option<[Located<PathBuf>; 2]> {
        if let (Some(only), None) | (None, Some(only)) = (certificate, key) {
            self.missing(
                only.position(),
                "a certificate and its key go together",
                "name both files",
            );
        }
        Some([self.optional_path(certificate)?, self.optional_path(key)?])
    }

    pub fn duration(&mut self, text: &Option<Text>) -> Option<Duration> {
        let text = text.as_ref()?;
        self.accept(text.position(), duration::parse(text))
    }

    pub fn url(&mut self, key: &str, url: &Text, schemes: &[&str]) -> String {
        let parts = Url::split(url);
        let flaw = if !schemes.iter().any(|known| parts.has_scheme(known)) {
            Some(format!("is not a URL with the scheme {}", schemes.join(" or ")))
        } else if has_bad_port(parts.host) {
            Some("has a port that is not a number from 1 to 65535".into())
        } else {
            (!is_well_formed(&parts))
                .then(|| "has a host, login or path that a URL cannot have".into())
        };
        if let Some(flaw) = flaw {
            let remedy = format!("write it like {}://host.example.org:6443", schemes[0]);
            self.refuse(url.position(), format!("{key} {flaw}"), remedy);
        }
        self.faults.extend(mask_fault(|| key, url).map(|fault| fault.about(url.position())));
        url.value.clone()
    }

    /// kubectl sends no credentials over plain http.
    pub fn server(&mut self, url: &Text) -> String {
        self.url("server", url, &["https"])
    }

    pub fn readers(
        &mut self,
        [owner, group, mode]: [&Option<Text>; 3],
        defaults: &Readers,
    ) -> Readers {
        let note = |known: &mut BTreeMap<Arc<str>, Position>, name: &Option<Text>| {
            let written = name.as_ref()?;
            let name = Arc::<str>::from(written.as_str());
            known.entry(name.clone()).or_insert(written.position());
            Some(name)
        };
        Readers {
            owner: note(&mut self.owners, owner).or_else(|| defaults.owner.clone()),
            group: note(&mut self.groups, group).or_else(|| defaults.group.clone()),
            mode: mode.as_ref().map_or(defaults.mode, |mode| {
                self.accept(mode.position(), parse_mode(mode).map_err(Into::into)).unwrap_or(0o600)
            }),
        }
    }
}

/// A path as a kubeconfig can hold it.
pub(crate) fn path_as_text(path: &Located<PathBuf>) -> Result<String> {
    path.to_str().map(Into::into).ok_or_else(|| {
        Fault::invalid(format!(
            "a kubeconfig cannot refer to {}, as the path is not UTF-8",
            path.display()
        ))
        .about(path.position())
        .remedy("rename the folder, or set `embed: true`")
        .into()
    })
}

fn has_bad_port(host: &str) -> bool {
    let after_ipv6 = host.rsplit(']').next();
    let port = after_ipv6.and_then(|rest| rest.split_once(':')).map_or("", |(_, port)| port);
    !port.is_empty() && !port.contains(':') && port.parse::<std::num::NonZeroU16>().is_err()
}
