//! From a tree to any serde type, noting every wrong type and unknown key on the way.
//!
//! Null reads as absent in a struct, and as empty elsewhere.

use std::cell::RefCell;
use std::iter;

use serde::de::value::MapDeserializer;
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, SeqAccess,
    Visitor,
};

use super::Dialect;
use super::located::{BASE64, LOCATED, ORIGIN, key_id};
use super::report::{Cause, Decoded, Stop, Trail, UnknownKey};
use super::scalar::{self, Meaning};
use super::tree::{Node, Shape};
use crate::text::{base64, mangled};
use crate::{Error, Fault, FaultCode, Result};

/// Decoding gives up after this many faults, and notes no more unknown keys than this.
const MOST_NOTES: usize = 10_000;

impl Node<'_> {
    pub(crate) fn decode<T: DeserializeOwned>(self) -> Result<Decoded<T>> {
        self.decode_at(&Trail::Root)
    }

    /// Decodes the value of a top-level `key`, which its faults then name.
    pub(crate) fn decode_under<T: DeserializeOwned>(self, key: &str) -> Result<Decoded<T>> {
        self.decode_at(&Trail::Key(&Trail::Root, key))
    }

    fn decode_at<T: DeserializeOwned>(self, trail: &Trail<'_>) -> Result<Decoded<T>> {
        let notes = RefCell::default();
        let outcome = Decoder { node: self, trail, notes: &notes }.feed(std::marker::PhantomData);
        let Notes { mut faults, unknown_keys } = notes.into_inner();
        match outcome {
            Ok(value) => Ok(Decoded { value, faults, unknown_keys }),
            Err(stop) => {
                faults.push(stop.into_fault(trail, self));
                Err(Error::check(faults).expect_err("a fault was just added"))
            }
        }
    }
}

#[derive(Default)]
struct Notes {
    faults: Vec<Fault>,
    unknown_keys: Vec<UnknownKey>,
}

#[derive(Clone, Copy)]
struct Decoder<'a> {
    node: Node<'a>,
    trail: &'a Trail<'a>,
    notes: &'a RefCell<Notes>,
}

impl<'a> Decoder<'a> {
    fn feed<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Stop> {
        seed.deserialize(self)
            .map_err(|stop| Stop::Placed(stop.into_fault(self.trail, self.node).into()))
    }

    fn is_lenient(self) -> bool {
        self.node.tree.dialect != Dialect::Kubectl
    }

    /// Notes that the node is not `wanted`, unless it is null.
    fn mismatch(self, wanted: &str, remedy: &'static str) -> Result<(), Stop> {
        let found = match (self.node.meaning(), self.node.shape()) {
            (Some(Meaning::Null), _) => return Ok(()),
            (Some(Meaning::Bool(_)), _) => "a boolean",
            (Some(Meaning::Text), _) => "text",
            (Some(_), _) => "a number",
            (None, Shape::List(_)) => "a list",
            (None, _) => "a mapping",
        };
        let predicate = format!("must be {wanted}, but YAML reads it as {found}");
        self.note(Cause { code: FaultCode::WrongType, predicate, remedy: Some(remedy) })
    }

    fn note(self, cause: Cause) -> Result<(), Stop> {
        let faults = &mut self.notes.borrow_mut().faults;
        if faults.len() == MOST_NOTES {
            return Err(Stop::Raised(cause.into()));
        }
        faults.push(self.trail.fault(self.node, cause));
        Ok(())
    }

    /// The node's text, or else an empty stand-in.
    fn text(self) -> Result<&'a str, Stop> {
        match (self.node.meaning(), self.node.text()) {
            (Some(Meaning::Null), _) => Ok(""),
            (Some(Meaning::Text), Some(text)) => Ok(text),
            (_, Some(text)) if self.is_lenient() => Ok(text),
            (_, Some(text)) => self.mismatch("text", "put it in quotes").map(|()| text),
            (_, None) => self
                .mismatch("text", "give one value, in quotes if it has brackets or colons")
                .map(|()| ""),
        }
    }

    fn base64(self) -> Result<Vec<u8>, Stop> {
        base64::decode(self.text()?).or_else(|(predicate, remedy)| {
            let (predicate, remedy) = (predicate.into(), Some(remedy));
            self.note(Cause { code: FaultCode::Malformed, predicate, remedy }).map(|()| Vec::new())
        })
    }

    fn mapping(
        self,
        fields: Option<&'static [&'static str]>,
    ) -> Result<Entries<'a, impl Iterator<Item = (Node<'a>, Node<'a>)>>, Stop> {
        if !matches!(self.node.shape(), Shape::Mapping(_)) {
            if matches!(self.trail, Trail::Root)
                && self.node.id == self.node.tree.root
                && !self.node.is_null()
                && let Some(fault) = mangled::document(self.node.tree.text)
            {
                return Err(Stop::Placed(fault.into()));
            }
            self.mismatch("a mapping", "write `key: value` lines, with a space after each colon")?;
        }
        let origin_due = fields.is_some_and(|fields| fields.last() == Some(&ORIGIN));
        Ok(Entries {
            parent: self,
            entries: self.node.entries(),
            fields,
            origin_due,
            current: None,
        })
    }
}

impl<'de> Deserializer<'de> for Decoder<'_> {
    type Error = Stop;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        match (self.node.meaning(), self.node.shape()) {
            (Some(Meaning::Null), _) => visitor.visit_unit(),
            (Some(Meaning::Bool(value)), _) => visitor.visit_bool(value),
            (Some(Meaning::Signed(value)), _) => visitor.visit_i64(value),
            (Some(Meaning::Unsigned(value)), _) => visitor.visit_u64(value),
            (Some(Meaning::Float(value)), _) => visitor.visit_f64(value),
            (Some(Meaning::Text), _) => self.deserialize_str(visitor),
            (None, Shape::List(_)) => self.deserialize_seq(visitor),
            (None, _) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_str(self.text()?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        // Terraform, Salt and Puppet often hand over a boolean as text.
        let meaning = if self.is_lenient() {
            self.node.text().map(scalar::meaning)
        } else {
            self.node.meaning()
        };
        match meaning {
            Some(Meaning::Bool(value)) => return visitor.visit_bool(value),
            Some(Meaning::Null) => {}
            _ => self.mismatch("true or false", "write one of those, without quotes")?,
        }
        visitor.visit_bool(false)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        if self.node.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Stop> {
        match name {
            LOCATED => {
                let position = [self.node.line(), self.node.id].into_iter();
                visitor.visit_seq(PositionThenValue { position, decoder: self })
            }
            BASE64 => visitor.visit_byte_buf(self.base64()?),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        if !matches!(self.node.shape(), Shape::List(_)) {
            self.mismatch("a list", "start each item with `- `")?;
        }
        let mut items = Items { parent: self, items: self.node.items().enumerate(), current: None };
        // What a list's visitor objects to is the item that it took last.
        visitor.visit_seq(&mut items).map_err(|stop| match items.current {
            Some((index, item)) => {
                Stop::Placed(stop.into_fault(&Trail::Item(self.trail, index, item), item).into())
            }
            None => stop,
        })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_map(self.mapping(None)?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        visitor.visit_map(self.mapping(Some(fields))?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Stop> {
        visitor.visit_enum(self.node.text().unwrap_or_default().into_deserializer())
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_str(self.node.text().unwrap_or_default())
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stop> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct
    }
}

struct Items<'a, I> {
    parent: Decoder<'a>,
    items: iter::Enumerate<I>,
    current: Option<(usize, Node<'a>)>,
}

impl<'de, 'a, I: ExactSizeIterator<Item = Node<'a>>> SeqAccess<'de> for Items<'a, I> {
    type Error = Stop;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        self.current = self.items.next();
        let Some((index, node)) = self.current else { return Ok(None) };
        Decoder { node, trail: &Trail::Item(self.parent.trail, index, node), ..self.parent }
            .feed(seed)
            .map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.items.len())
    }
}

struct Entries<'a, I> {
    parent: Decoder<'a>,
    entries: I,
    /// The keys of the struct being decoded; `None` for a map.
    fields: Option<&'static [&'static str]>,
    origin_due: bool,
    current: Option<(&'a str, Node<'a>)>,
}

impl<'de, 'a, I: Iterator<Item = (Node<'a>, Node<'a>)>> MapAccess<'de> for Entries<'a, I> {
    type Error = Stop;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        for (key, value) in &mut self.entries {
            let name = key.text().unwrap_or_default();
            self.current = Some((name, value));
            let Some(known) = self.fields else {
                return Decoder {
                    node: key,
                    trail: &Trail::Key(self.parent.trail, name),
                    ..self.parent
                }
                .feed(seed)
                .map(Some);
            };
            if name == ORIGIN || !known.contains(&name) {
                let unknown_keys = &mut self.parent.notes.borrow_mut().unknown_keys;
                if unknown_keys.len() < MOST_NOTES {
                    unknown_keys.push(UnknownKey {
                        key: name.into(),
                        parents: self.parent.trail.keys(),
                        line: key.line(),
                        has_value: !value.is_null(),
                        known,
                    });
                }
            } else if !value.is_null() {
                return seed.deserialize(name.into_deserializer()).map(Some);
            }
        }
        self.current = None;
        if std::mem::take(&mut self.origin_due) {
            seed.deserialize(ORIGIN.into_deserializer()).map(Some)
        } else {
            Ok(None)
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stop> {
        match self.current {
            Some((key, node)) => {
                Decoder { node, trail: &Trail::Key(self.parent.trail, key), ..self.parent }
                    .feed(seed)
            }
            None => {
                let keys = self.parent.node.entries().map(|(key, _)| key);
                let lines = keys.map(|key| (key_id(key.text().unwrap_or_default()), key.line()));
                seed.deserialize(MapDeserializer::new(lines))
            }
        }
    }
}

struct PositionThenValue<'a> {
    position: std::array::IntoIter<u32, 2>,
    decoder: Decoder<'a>,
}

impl<'de> SeqAccess<'de> for PositionThenValue<'_> {
    type Error = Stop;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Stop> {
        match self.position.next() {
            Some(number) => seed.deserialize(number.into_deserializer()).map(Some),
            None => seed.deserialize(self.decoder).map(Some),
        }
    }
}
