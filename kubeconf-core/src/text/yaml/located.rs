//! How types ask the decoder for more than a value. Other serde formats give them no lines.

use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::{fmt, ops};

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

/// A newtype of this name is given the bytes that its base64 text stands for.
pub(crate) const BASE64: &str = "$base64";
/// A newtype of this name is given its line, its node and its value.
pub(super) const LOCATED: &str = "$located";
/// A struct with a field of this name is given, in it, the line of each of its keys, by [`key_id`].
pub(super) const ORIGIN: &str = "$origin";

/// A number that tells the keys of one struct apart.
pub(crate) fn key_id(key: &str) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(key)
}

pub(super) type NodeId = u32;

/// Where a value is written. The default is nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub(crate) line: u32,
    pub(super) node: NodeId,
}

/// A value or key, and the line that it was written on (0 when it was not).
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Located<T> {
    pub(crate) value: T,
    pub(crate) line: u32,
    pub(super) node: NodeId,
}

impl<T> Located<T> {
    pub(crate) fn position(&self) -> Position {
        Position { line: self.line, node: self.node }
    }

    /// Another value, as if it were written where this one is.
    pub(crate) fn with<U>(&self, value: U) -> Located<U> {
        Located { value, line: self.line, node: self.node }
    }
}

impl<T> ops::Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Located<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_newtype_struct(LOCATED, LocatedVisitor(PhantomData))
    }
}

struct LocatedVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for LocatedVisitor<T> {
    type Value = Located<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, from: D) -> Result<Self::Value, D::Error> {
        Ok(Located { value: T::deserialize(from)?, line: 0, node: 0 })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Self::Value, A::Error> {
        let line = parts.next_element()?.unwrap_or_default();
        let node = parts.next_element()?.unwrap_or_default();
        let value = parts.next_element()?.ok_or_else(|| A::Error::missing_field("value"))?;
        Ok(Located { value, line, node })
    }
}
