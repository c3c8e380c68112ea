//! How types ask the decoder for lines. Other serde formats give them none.

use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::{fmt, ops};

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

/// A newtype of this name is given its line, then its value.
pub(super) const LOCATED: &str = "$located";
/// A struct with a field of this name is given, in it, the line of each of its keys, by [`key_id`].
pub(super) const ORIGIN: &str = "$origin";

/// A number that tells the keys of one struct apart.
pub(crate) fn key_id(key: &str) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(key)
}

/// A value or key, and the line that it was written on (0 when it was not).
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Located<T> {
    pub(crate) value: T,
    pub(crate) line: u32,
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
        Ok(Located { value: T::deserialize(from)?, line: 0 })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Self::Value, A::Error> {
        let line = parts.next_element()?.unwrap_or_default();
        let value = parts.next_element()?.ok_or_else(|| A::Error::missing_field("value"))?;
        Ok(Located { value, line })
    }
}
