//! The several ways in which Terraform writes a provider block's values.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::model::{Exec, ExecSettings};

/// Terraform's JSON has a nested block as a list of one.
pub(super) fn block_or_list_of_one<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<Exec>, D::Error> {
    struct Block;

    impl<'de> Visitor<'de> for Block {
        type Value = Option<ExecSettings>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("one block with api_version and command")
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(None)
        }

        fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self::Value, A::Error> {
            ExecSettings::deserialize(MapAccessDeserializer::new(fields)).map(Some)
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut blocks: A) -> Result<Self::Value, A::Error> {
            let first = blocks.next_element()?;
            match blocks.next_element::<de::IgnoredAny>()? {
                Some(_) => Err(de::Error::invalid_value(de::Unexpected::Seq, &self)),
                None => Ok(first),
            }
        }
    }

    Ok(from.deserialize_any(Block)?.map(Into::into))
}

/// Terraform hands a boolean over as one or as text, and empty text means unset.
pub(super) fn switch<'de, D: Deserializer<'de>>(from: D) -> Result<Option<bool>, D::Error> {
    match Value::deserialize(from)? {
        Value::Null => Ok(None),
        Value::String(text) if text.is_empty() => Ok(None),
        value => parse_switch(value.to_string().trim_matches('"'))
            .map(Some)
            .ok_or_else(|| de::Error::custom("must be true or false; write one of those")),
    }
}

pub(super) fn parse_switch(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "1" | "t" | "true" => Some(true),
        "" | "0" | "f" | "false" => Some(false),
        _ => None,
    }
}
