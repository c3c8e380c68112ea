//! PKCS#1, SEC1 and PKCS#8 keys, taken apart and put together as PKCS#8, which alone ring reads.

use const_oid::db::rfc5912::{ID_EC_PUBLIC_KEY, RSA_ENCRYPTION};
use const_oid::db::rfc8410::ID_ED_25519;
use der::asn1::{Any, AnyRef, BitStringRef, ObjectIdentifier};
use der::{Decode, Encode, Tag, Tagged};

use crate::pki::asn1::{explicit, explicit_tag, items, sequence};
use crate::pki::certificate::malformed::curve_bytes;

/// What a key is made of, borrowed from its DER.
pub(crate) enum Parts<'a> {
    Rsa {
        pkcs1: &'a [u8],
        modulus: AnyRef<'a>,
        exponent: AnyRef<'a>,
    },
    Ec {
        curve: ObjectIdentifier,
        /// Of the curve's exact size.
        scalar: Vec<u8>,
        point: Option<&'a [u8]>,
    },
    Ed25519 {
        seed: AnyRef<'a>,
    },
    /// Well formed, but Go's TLS does not take it either: DSA, Ed448, a curve that is not NIST's.
    Unsupported,
}

impl<'a> Parts<'a> {
    /// Like Go, this goes by the contents and not by the PEM label.
    pub fn parse(der: &'a [u8]) -> Option<Self> {
        let items = items(der)?;
        match items.get(1)?.tag() {
            Tag::Integer if items.len() == 6 => Some(Self::Unsupported),
            Tag::Integer => Self::pkcs1(der),
            Tag::OctetString => Self::sec1(der, None),
            _ => Self::pkcs8(items[1], *items.get(2)?),
        }
    }

    fn pkcs8(algorithm: AnyRef<'a>, key: AnyRef<'a>) -> Option<Self> {
        let algorithm: Vec<AnyRef<'a>> = algorithm.decode_as().ok()?;
        match algorithm.first()?.decode_as().ok()? {
            RSA_ENCRYPTION => Self::pkcs1(key.value()),
            ID_EC_PUBLIC_KEY => Self::sec1(key.value(), algorithm.get(1).copied()),
            ID_ED_25519 => Some(Self::Ed25519 { seed: key }),
            _ => Some(Self::Unsupported),
        }
    }

    fn pkcs1(pkcs1: &'a [u8]) -> Option<Self> {
        let [_, modulus, exponent, _, _, _, ..] = items(pkcs1)?[..] else { return None };
        Some(Self::Rsa { pkcs1, modulus, exponent })
    }

    fn sec1(der: &'a [u8], curve: Option<AnyRef<'a>>) -> Option<Self> {
        let items = items(der)?;
        let field = |number| {
            let field = items.iter().find(|item| item.tag() == explicit_tag(number))?;
            AnyRef::from_der(field.value()).ok()
        };
        let curve = curve.or(field(0))?.decode_as().ok();
        let Some((curve, size)) = curve.zip(curve.and_then(curve_bytes)) else {
            return Some(Self::Unsupported);
        };
        // Some programs add a leading zero, and some drop those that there are. Go reads both.
        let written = items.get(1)?.value();
        let digits = &written[written.iter().take_while(|byte| **byte == 0).count()..];
        let scalar = [&vec![0; size.checked_sub(digits.len())?], digits].concat();
        let point = field(1).and_then(|bits| bits.value().get(1..));
        // A compressed point is no use for comparing, nor to ring.
        let point = point.filter(|point| point.starts_with(&[4]));
        Some(Self::Ec { curve, scalar, point })
    }

    /// The public key as a certificate has it, if the private key carries a copy.
    pub fn public_key(&self) -> Option<Vec<u8>> {
        match self {
            Self::Rsa { modulus, exponent, .. } => [*modulus, *exponent].to_der().ok(),
            Self::Ec { point, .. } => point.map(Vec::from),
            _ => None,
        }
    }

    pub fn to_pkcs8(&self) -> der::Result<Vec<u8>> {
        let (algorithm, key) = match self {
            Self::Rsa { pkcs1, .. } => {
                (sequence(&[&RSA_ENCRYPTION, &Any::null()])?, pkcs1.to_vec())
            }
            Self::Ec { curve, scalar, point } => {
                let point = point.map(|point| explicit(1, &BitStringRef::from_bytes(point)?));
                let scalar = AnyRef::new(Tag::OctetString, scalar)?;
                let key = sequence(&[&1u8, &scalar, &point.transpose()?])?;
                (sequence(&[&ID_EC_PUBLIC_KEY, curve])?, key.to_der()?)
            }
            Self::Ed25519 { seed } => (sequence(&[&ID_ED_25519])?, seed.value().to_vec()),
            Self::Unsupported => return Err(der::ErrorKind::Failed.into()),
        };
        sequence(&[&0u8, &algorithm, &Any::new(Tag::OctetString, key)?])?.to_der()
    }
}
