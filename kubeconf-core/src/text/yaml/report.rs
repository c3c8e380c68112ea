//! What the decoder has to say about its input, without ever quoting a value.

use std::fmt::{self, Write};

use serde::de::{Expected, Unexpected};

use super::position::item_key;
use super::tree::Node;
use crate::text::{self, REDACTED, key_unless_secret};
use crate::{Error, Fault, FaultCode, Key, Result};

const HIDDEN_KEY: &str = "a key (not shown, as it may be a secret)";

/// A decoded value. Where the input had a fault, the value has an empty stand-in.
pub(crate) struct Decoded<T> {
    pub(crate) value: T,
    pub(crate) faults: Vec<Fault>,
    pub(crate) unknown_keys: Vec<UnknownKey>,
}

impl<T> Decoded<T> {
    /// The value, whatever unknown keys there were.
    pub(crate) fn lenient(self) -> Result<T> {
        Error::check(self.faults).map(|()| self.value)
    }

    /// The value, unless there were faults or unknown keys.
    pub(crate) fn strict(self) -> Result<T> {
        let (value, faults) = self.with_all_faults();
        Error::check(faults).map(|()| value)
    }

    /// For callers that go on to find more faults, and report them all together.
    pub(crate) fn with_all_faults(mut self) -> (T, Vec<Fault>) {
        self.faults.extend(self.unknown_keys.iter().map(UnknownKey::fault));
        self.faults.sort_by_key(|fault| fault.location.line);
        (self.value, self.faults)
    }
}

/// A key that the type being decoded does not have.
#[derive(Clone, Debug)]
pub(crate) struct UnknownKey {
    pub(crate) key: String,
    /// The keys that lead to the mapping that has it.
    pub(crate) parents: Vec<Key>,
    pub(crate) line: u32,
    /// A word with no value may be the tail of a secret, as in `{password: a,b}`.
    pub(super) has_value: bool,
    pub(super) known: &'static [&'static str],
}

impl UnknownKey {
    /// Whether `key` is one that belongs where this one was found.
    pub(crate) fn is_beside(&self, key: &str) -> bool {
        self.known.contains(&key)
    }

    pub(crate) fn fault(&self) -> Fault {
        let known = || self.known.iter().filter(|key| **key != super::located::ORIGIN).copied();
        let is_key = self.has_value || text::nearest(&self.key, known()).is_some();
        let key = if is_key { key_unless_secret(&self.key) } else { REDACTED };
        let fault = Fault::new(FaultCode::UnknownKey, format!("{} is unknown", describe_key(key)))
            .at(self.line)
            .under(self.parents.iter().cloned().chain([key.into()]))
            .remedy(format!("the keys here are {}", known().collect::<Vec<_>>().join(", ")))
            .suggest(&self.key, known());
        Fault { keys_in_message: 1, ..fault }
    }
}

pub(super) fn describe_key(key: &str) -> String {
    match key_unless_secret(key) {
        REDACTED => HIDDEN_KEY.into(),
        key => format!("the key {key:?}"),
    }
}

/// The way from the root to a node, shown as `users["alice"].user.token`.
#[derive(Clone, Copy)]
pub(super) enum Trail<'a> {
    Root,
    Key(&'a Trail<'a>, &'a str),
    Item(&'a Trail<'a>, usize, Node<'a>),
}

impl Trail<'_> {
    /// A fault of the node at the end of the trail.
    pub(super) fn fault(&self, node: Node<'_>, Cause { code, predicate, remedy }: Cause) -> Fault {
        let mut subject = String::new();
        self.write(&mut subject);
        let subject =
            if subject.is_empty() { "the document" } else { subject.trim_start_matches('.') };
        let keys = self.keys();
        let fault = Fault::new(code, format!("{subject} {predicate}")).at(node.line());
        Fault { remedy: remedy.map(Into::into), keys_in_message: keys.len(), keys, ..fault }
    }

    pub(super) fn keys(&self) -> Vec<Key> {
        let (Self::Key(parent, _) | Self::Item(parent, ..)) = self else { return Vec::new() };
        let mut keys = parent.keys();
        match self {
            Self::Key(_, key) => keys.push(key_unless_secret(key).into()),
            Self::Item(_, index, item) => keys.push(item_key(&keys, *index, item.name())),
            Self::Root => {}
        }
        keys
    }

    fn write(&self, out: &mut String) {
        let _ = match self {
            Self::Root => Ok(()),
            Self::Key(parent, key) => {
                parent.write(out);
                write!(out, ".{}", key_unless_secret(key))
            }
            Self::Item(parent, index, item) => {
                parent.write(out);
                match item.name().map(key_unless_secret) {
                    // A variable's value is often written into its name.
                    Some(name) if name != REDACTED && !name.contains('=') => {
                        write!(out, "[{name:?}]")
                    }
                    _ => write!(out, "[{index}]"),
                }
            }
        };
    }
}

/// What is wrong with a value whose place is not known yet.
#[derive(Debug)]
pub(super) struct Cause {
    pub(super) code: FaultCode,
    /// The rest of a sentence about the value, such as "must be text".
    pub(super) predicate: String,
    pub(super) remedy: Option<&'static str>,
}

/// A fault that stops decoding.
#[derive(Debug, thiserror::Error)]
pub(super) enum Stop {
    #[error("{}", .0.predicate)]
    Raised(Box<Cause>),
    #[error("the field {0} is missing")]
    Missing(&'static str),
    #[error("a key is unknown")]
    Unknown(Box<UnknownKey>),
    #[error("{0}")]
    Placed(Box<Fault>),
}

impl Stop {
    fn raised(code: FaultCode, predicate: String, remedy: Option<&'static str>) -> Self {
        Self::Raised(Box::new(Cause { code, predicate, remedy }))
    }

    pub(super) fn into_fault(self, trail: &Trail<'_>, node: Node<'_>) -> Fault {
        match self {
            Self::Raised(cause) => trail.fault(node, *cause),
            Self::Missing(field) => {
                let (predicate, remedy) = (format!("lacks {field:?}"), Some("add it"));
                let mut fault =
                    trail.fault(node, Cause { code: FaultCode::MissingKey, predicate, remedy });
                fault.keys.push(field.into());
                Fault { keys_in_message: fault.keys.len(), ..fault }
            }
            Self::Unknown(key) => {
                // This is raised while the key itself is decoded, so the trail ends with it.
                let mut parents = trail.keys();
                parents.pop();
                UnknownKey { parents, line: node.line(), ..*key }.fault()
            }
            Self::Placed(fault) => *fault,
        }
    }
}

// serde's own wording quotes the offending value.
impl serde::de::Error for Stop {
    fn custom<T: fmt::Display>(predicate: T) -> Self {
        Self::raised(FaultCode::WrongType, predicate.to_string(), None)
    }

    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::custom(format_args!("must be {expected}"))
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::custom(format_args!("must be {expected}"))
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self::custom(format_args!("must be one of {}", expected.join(", ")))
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        let key = key.into();
        Self::Unknown(UnknownKey { key, parents: vec![], line: 0, has_value: true, known }.into())
    }

    fn missing_field(field: &'static str) -> Self {
        Self::Missing(field)
    }

    // The tree has no repeated keys, so only a list of named items raises this, with their kind.
    fn duplicate_field(kind: &'static str) -> Self {
        let predicate = format!("has the name of an earlier {kind}");
        Self::raised(FaultCode::Repeated, predicate, Some("rename or remove one of the two"))
    }
}
