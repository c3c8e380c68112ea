//! The parts of a certificate, borrowed from its DER (RFC 5280, section 4.1).
//!
//! x509-cert's own type will not do. It reorders the parts of a name, which Go compares byte for
//! byte, and it refuses dates before 1970 and long identifiers, which Go accepts.

use const_oid::db::{rfc4519, rfc5280, rfc5912};
use der::asn1::{AnyRef, BitStringRef, ObjectIdentifier, OctetStringRef, UintRef};
use der::{Decode, Reader, SliceReader, Tag, TagNumber, Tagged};
use jiff::Timestamp;
use jiff::fmt::strtime;

use super::Subject;
use super::asn1::{explicit_tag, items};

pub(super) struct Signed<'a> {
    pub body: AnyRef<'a>,
    pub algorithm: Typed<'a>,
    pub signature: BitStringRef<'a>,
}

impl<'a> Signed<'a> {
    pub fn parse(der: &'a [u8]) -> Option<Self> {
        sequence(AnyRef::from_der(der).ok()?, |it| {
            Ok(Self { body: it.decode()?, algorithm: Typed::read(it)?, signature: it.decode()? })
        })
    }
}

pub(super) struct Body<'a> {
    pub version: u8,
    pub serial: AnyRef<'a>,
    pub issuer: AnyRef<'a>,
    pub validity: [AnyRef<'a>; 2],
    pub subject: AnyRef<'a>,
    pub key: PublicKey<'a>,
    extensions: Vec<Extension<'a>>,
}

impl<'a> Body<'a> {
    /// The body of a whole `certificate`.
    pub fn parse(certificate: &'a [u8]) -> Option<Self> {
        let fields: Vec<AnyRef<'a>> = Signed::parse(certificate)?.body.decode_as().ok()?;
        let (version, fields) = match fields.split_first()? {
            (first, rest) if first.tag() == explicit_tag(0) => {
                (u8::from_der(first.value()).ok()?, rest)
            }
            _ => (0, &fields[..]),
        };
        let [serial, _algorithm, issuer, validity, subject, key, ref optional @ ..] = *fields
        else {
            return None;
        };
        let extensions = match optional.iter().find(|it| it.tag() == explicit_tag(3)) {
            Some(list) => {
                items(list.value())?.into_iter().map(Extension::parse).collect::<Option<_>>()?
            }
            None => Vec::new(),
        };
        let key =
            sequence(key, |it| Ok(PublicKey { algorithm: Typed::read(it)?, bits: it.decode()? }))?;
        let validity = sequence(validity, |it| Ok([it.decode()?, it.decode()?]))?;
        Some(Self { version, serial, issuer, validity, subject, key, extensions })
    }

    pub fn extensions(&self) -> Extensions {
        let mut all = Extensions::default();
        for Extension { id, is_critical, value } in &self.extensions {
            let known = id.decode_as().ok().and_then(|id| all.read(id, value));
            all.has_unknown_critical |= *is_critical && known.is_none();
        }
        all
    }

    /// The byte that says whether it is a CA.
    pub fn ca_mark(&self) -> Option<&'a u8> {
        let constraints =
            self.extensions.iter().find(|it| is(&it.id, rfc5280::ID_CE_BASIC_CONSTRAINTS))?;
        items(constraints.value)?.first().filter(|it| it.tag() == Tag::Boolean)?.value().first()
    }
}

pub(super) struct PublicKey<'a> {
    algorithm: Typed<'a>,
    pub bits: BitStringRef<'a>,
}

impl PublicKey<'_> {
    pub fn curve(&self) -> Option<ObjectIdentifier> {
        self.algorithm.value?.decode_as().ok()
    }

    /// Why no signature by it is checked, and the remedy.
    pub fn flaw(&self) -> Option<(String, &'static str)> {
        let replace = "have it replaced by one with a P-256 key, or RSA of 2048 bits or more";
        let (key, remedy) = match self.curve() {
            Some(rfc5912::SECP_224_R_1) => ("a P-224 key, which is too weak".into(), replace),
            Some(rfc5912::SECP_521_R_1) if !cfg!(feature = "p521") => {
                ("a P-521 key".into(), "build with the `p521` feature")
            }
            _ if is(&self.algorithm.id, rfc5912::RSA_ENCRYPTION) => {
                let modulus = *Vec::<UintRef<'_>>::from_der(self.bits.raw_bytes()).ok()?.first()?;
                let bits = Some(modulus.as_bytes().len() * 8).filter(|bits| *bits < 2048)?;
                (format!("an RSA key of {bits} bits, which is too weak"), replace)
            }
            _ => return None,
        };
        Some((format!("has {key}"), remedy))
    }
}

/// An algorithm with its parameters, or an attribute of a name with its value.
pub(super) struct Typed<'a> {
    pub id: AnyRef<'a>,
    value: Option<AnyRef<'a>>,
}

impl<'a> Typed<'a> {
    fn read(reader: &mut SliceReader<'a>) -> der::Result<Self> {
        reader.sequence(|it| {
            let id = it.decode()?;
            Ok(Self { id, value: (!it.is_finished()).then(|| it.decode()).transpose()? })
        })
    }
}

struct Extension<'a> {
    id: AnyRef<'a>,
    is_critical: bool,
    value: &'a [u8],
}

impl<'a> Extension<'a> {
    fn parse(any: AnyRef<'a>) -> Option<Self> {
        sequence(any, |it| {
            let (id, is_critical) = (it.decode()?, Option::decode(it)?.unwrap_or_default());
            Ok(Self { id, is_critical, value: <&OctetStringRef>::decode(it)?.as_bytes() })
        })
    }
}

/// What `read` makes of the items of a sequence. It must take them all.
fn sequence<'a, T>(
    any: AnyRef<'a>,
    read: impl FnOnce(&mut SliceReader<'a>) -> der::Result<T>,
) -> Option<T> {
    any.sequence(read).ok()
}

/// What a certificate's extensions say. `None` stands for an extension that it lacks.
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Extensions {
    pub is_ca: Option<bool>,
    /// How many CAs there may be beneath this one.
    pub path_length: Option<u64>,
    pub signs_certificates: Option<bool>,
    pub for_clients: Option<bool>,
    pub for_servers: Option<bool>,
    pub key_id: Option<Vec<u8>>,
    pub issuer_key_id: Option<Vec<u8>>,
    /// Whether one is marked critical that Go does not understand.
    pub has_unknown_critical: bool,
}

impl Extensions {
    /// `None` for an extension that is unknown or damaged.
    fn read(&mut self, id: ObjectIdentifier, der: &[u8]) -> Option<()> {
        const KEY_CERT_SIGN: usize = 5;
        const KEY_ID: Tag = Tag::ContextSpecific { constructed: false, number: TagNumber(0) };
        match id {
            rfc5280::ID_CE_BASIC_CONSTRAINTS => {
                let both = |it: &mut _| Ok((Option::decode(it)?, Option::decode(it)?));
                let (is_ca, path_length) = sequence(AnyRef::from_der(der).ok()?, both)?;
                (self.is_ca, self.path_length) = (is_ca.or(Some(false)), path_length);
            }
            rfc5280::ID_CE_KEY_USAGE => {
                let mut usages = BitStringRef::from_der(der).ok()?.bits();
                self.signs_certificates = Some(usages.nth(KEY_CERT_SIGN) == Some(true));
            }
            rfc5280::ID_CE_EXT_KEY_USAGE => {
                let usages = items(der)?;
                let has = |usage| usages.iter().any(|it| is(it, usage));
                let any = has(rfc5280::ANY_EXTENDED_KEY_USAGE);
                self.for_clients = Some(any || has(rfc5280::ID_KP_CLIENT_AUTH));
                self.for_servers = Some(any || has(rfc5280::ID_KP_SERVER_AUTH));
            }
            rfc5280::ID_CE_SUBJECT_KEY_IDENTIFIER => {
                self.key_id = Some(<&OctetStringRef>::from_der(der).ok()?.as_bytes().into());
            }
            rfc5280::ID_CE_AUTHORITY_KEY_IDENTIFIER => {
                let id = items(der)?.into_iter().find(|item| item.tag() == KEY_ID);
                self.issuer_key_id = id.map(|id| id.value().into());
            }
            // The first two are webpki's to enforce.
            rfc5280::ID_CE_SUBJECT_ALT_NAME
            | rfc5280::ID_CE_NAME_CONSTRAINTS
            | rfc5280::ID_CE_CRL_DISTRIBUTION_POINTS
            | rfc5280::ID_CE_CERTIFICATE_POLICIES => drop(items(der)?),
            _ => return None,
        }
        Some(())
    }
}

pub(super) fn is(id: &AnyRef<'_>, wanted: ObjectIdentifier) -> bool {
    id.value() == wanted.as_bytes()
}

/// Reads a name as Go does: the last CN, and every O, whichever component holds it.
pub(super) fn subject(name: AnyRef<'_>) -> Option<Subject> {
    let (mut user, mut groups) = (String::new(), Vec::new());
    for component in name.decode_as::<Vec<AnyRef<'_>>>().ok()? {
        // As a set, it would be sorted.
        let mut attributes = SliceReader::new(component.value()).ok()?;
        while !attributes.is_finished() {
            let Typed { id, value } = Typed::read(&mut attributes).ok()?;
            if is(&id, rfc4519::CN) {
                user = text(value?);
            } else if is(&id, rfc4519::O) {
                groups.push(text(value?));
            }
        }
    }
    Some(Subject::new(user, groups))
}

fn text(string: AnyRef<'_>) -> String {
    let bytes = string.value();
    match string.tag() {
        Tag::BmpString => encoding_rs::UTF_16BE.decode_without_bom_handling(bytes).0.into(),
        Tag::TeletexString => encoding_rs::mem::decode_latin1(bytes).into(),
        _ => String::from_utf8_lossy(bytes).into(),
    }
}

pub(super) fn time(time: AnyRef<'_>) -> Option<Timestamp> {
    let digits = str::from_utf8(time.value()).ok()?;
    let century = match time.tag() {
        Tag::UtcTime if digits < "50" => "20",
        Tag::UtcTime => "19",
        _ => "",
    };
    let whole = [century, digits].concat().replace('Z', "+0000");
    let formats = ["%Y%m%d%H%M%S%z", "%Y%m%d%H%M%z"];
    let parsed = formats.iter().find_map(|format| strtime::parse(format, &whole).ok())?;
    // 9999-12-31, which stands for "never", is just past the last Timestamp.
    parsed.to_timestamp().ok().or(digits.starts_with("9999").then_some(Timestamp::MAX))
}
