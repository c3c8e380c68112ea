//! Embedded certificates.

use std::sync::Arc;
use std::{fmt, ops};

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The bytes of an embedded file. A kubeconfig has them in base64. Clones share them.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Data(Option<Arc<Vec<u8>>>);

impl ops::Deref for Data {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }
}

impl From<Vec<u8>> for Data {
    fn from(bytes: Vec<u8>) -> Self {
        // Most fields are unset, and those cost no allocation.
        Self((!bytes.is_empty()).then(|| Arc::new(bytes)))
    }
}

impl From<&[u8]> for Data {
    fn from(bytes: &[u8]) -> Self {
        bytes.to_vec().into()
    }
}

impl From<Data> for Vec<u8> {
    fn from(data: Data) -> Self {
        data.0.map(Arc::unwrap_or_clone).unwrap_or_default()
    }
}

// A PEM file of certificates often holds the key as well.
impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({} bytes)", self.len())
    }
}

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&crate::text::base64::encode(&**self))
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_newtype_struct(crate::text::yaml::BASE64, Base64)
    }
}

struct Base64;

impl<'de> Visitor<'de> for Base64 {
    type Value = Data;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("base64 text")
    }

    fn visit_byte_buf<E>(self, bytes: Vec<u8>) -> Result<Data, E> {
        Ok(bytes.into())
    }

    // Other serde formats hand over the text.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, from: D) -> Result<Data, D::Error> {
        let bytes = crate::text::base64::decode(&String::deserialize(from)?);
        bytes.map(Data::from).map_err(|(cause, _)| Error::custom(format_args!("the data {cause}")))
    }
}
