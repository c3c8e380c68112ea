//! Text back to bytes, in the encoding that it was read in.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8 { marked: bool },
    Utf16 { big_endian: bool },
}

impl Encoding {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        match encoding_rs::Encoding::for_bom(bytes).map(|(encoding, _)| encoding) {
            None => Self::Utf8 { marked: false },
            Some(encoding) if encoding == encoding_rs::UTF_8 => Self::Utf8 { marked: true },
            Some(encoding) => Self::Utf16 { big_endian: encoding == encoding_rs::UTF_16BE },
        }
    }

    /// A whole file, with its byte order mark.
    pub(crate) fn file(self, mut text: String) -> Vec<u8> {
        if self != (Self::Utf8 { marked: false }) {
            text.insert(0, '\u{feff}');
        }
        self.bytes(text)
    }

    pub(crate) fn bytes(self, text: String) -> Vec<u8> {
        match self {
            Self::Utf8 { .. } => text.into_bytes(),
            Self::Utf16 { big_endian } => {
                let unit = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                text.encode_utf16().flat_map(unit).collect()
            }
        }
    }
}
