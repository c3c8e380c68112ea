//! How messages and faults name the place that a setting came from.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::Fault;
use crate::loading::Source;

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(location) => location.fmt(f),
            Self::Flag(flag) => write!(f, "--{flag}"),
            Self::Method(method) => write!(f, "`{method}`"),
            Self::Variable(name) => write!(f, "${name}"),
            Self::Block(field, location) if location.line.is_some() => {
                write!(f, "{location} ({field})")
            }
            Self::Block(field, _) => write!(f, "the provider block's {field}"),
            Self::Pod => f.write_str("the pod's service account"),
            Self::Default => f.write_str("the default"),
        }
    }
}

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl Source {
    pub(crate) fn is_file(&self) -> bool {
        matches!(self, Self::File(_))
    }

    pub(crate) fn is_override(&self) -> bool {
        matches!(self, Self::Flag(_) | Self::Method(_))
    }

    /// Puts `fault` at this place.
    pub(crate) fn place(&self, mut fault: Fault) -> Fault {
        if let Self::Block(field, _) = self {
            fault = fault.under([*field]);
        }
        match self {
            Self::File(location) | Self::Block(_, location) if location.line.is_some() => {
                return fault.at(location.clone());
            }
            Self::File(_) | Self::Default => {}
            _ => fault.message = format!("{} (from {self})", fault.message),
        }
        fault
    }
}
