//! Small steps of reading and writing DER.

use der::asn1::{Any, AnyRef};
use der::{Decode, Encode, Length, Result, Tag, TagNumber};

/// The items of the sequence that `der` encodes.
pub(super) fn items(der: &[u8]) -> Option<Vec<AnyRef<'_>>> {
    Vec::from_der(der).ok()
}

/// Whether `bytes` are values in DER, at every depth. x509-parser takes looser forms, and Go does not.
pub(super) fn is_strict(bytes: &[u8]) -> bool {
    const CONSTRUCTED: u8 = 0x20;
    let mut unread = vec![bytes];
    while let Some(bytes) = unread.pop() {
        let [tag, after_tag @ ..] = bytes else { continue };
        let Ok((length, after_length)) = Length::from_der_partial(after_tag) else { return false };
        let Some((value, rest)) = after_length.split_at_checked(u32::from(length) as usize) else {
            return false;
        };
        let is_sound = match tag {
            // A boolean.
            0x01 => matches!(value, [0x00 | 0xff]),
            // The other plain types, a sequence and a set.
            0x02..=0x0f | 0x12..=0x1e | 0x30 | 0x31 => true,
            // The numbered fields of a structure, of which X.509 has nine at most.
            0x80..=0x88 | 0xa0..=0xa8 => true,
            _ => false,
        };
        if !is_sound {
            return false;
        }
        unread.push(rest);
        if tag & CONSTRUCTED != 0 {
            unread.push(value);
        }
    }
    true
}

/// [`Encode`] as a trait object, for sequences of mixed types.
pub(super) trait Encodable {
    fn der(&self) -> Result<Vec<u8>>;
}

impl<T: Encode> Encodable for T {
    fn der(&self) -> Result<Vec<u8>> {
        self.to_der()
    }
}

pub(super) fn sequence(items: &[&dyn Encodable]) -> Result<Any> {
    let items = items.iter().map(|item| item.der()).collect::<Result<Vec<_>>>()?;
    Any::new(Tag::Sequence, items.concat())
}

pub(super) fn explicit(number: u32, value: &impl Encode) -> Result<Any> {
    Any::new(explicit_tag(number), value.to_der()?)
}

pub(super) fn explicit_tag(number: u32) -> Tag {
    Tag::ContextSpecific { constructed: true, number: TagNumber(number) }
}
