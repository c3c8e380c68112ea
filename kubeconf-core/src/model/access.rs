//! Who owns a file, and its mode.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text::IS_WINDOWS;
use crate::{Error, Fault, Result};

/// What messages call the setting that decides who may read a file, and its value for a private one.
pub(crate) const PRIVACY: (&str, &str) =
    if IS_WINDOWS { ("access list", "private") } else { ("mode", "0600") };

/// What a message blames for a file of this `mode` being open to all.
pub(crate) fn what_opens(mode: u32) -> String {
    if IS_WINDOWS { "its access list".into() } else { format!("mode {mode:04o}") }
}

/// The remedy for a file that every account may read (`r`) or write (`w`).
pub(crate) fn how_to_forbid(right: char) -> String {
    match IS_WINDOWS {
        true => "take Everyone, Users and Authenticated Users off its access list".into(),
        false => format!("run `chmod o-{right}` on it"),
    }
}

/// A file's owner, Unix group and mode. Accounts are numbers, or names until they are looked up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access<Account = u32, Mode = u32> {
    /// `None` leaves the owner as it is, or as a new file gets it.
    pub owner: Option<Account>,
    /// `None` does the same for the group.
    pub group: Option<Account>,
    /// The permission bits.
    pub mode: Mode,
}

impl<Account> Access<Account> {
    pub(crate) const PRIVATE: Self = Self { owner: None, group: None, mode: 0o600 };
    pub(crate) const PUBLIC: Self = Self { owner: None, group: None, mode: 0o644 };

    pub(crate) fn includes_everyone(&self) -> bool {
        self.mode & 0o004 != 0
    }
}

/// A mode that suits a kubeconfig: its owner may read it, nobody may run it, and others may not
/// write to it. It is parsed from octal digits, such as `0640`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileMode(u32);

impl FileMode {
    /// The permission bits.
    pub fn bits(self) -> u32 {
        self.0
    }
}

impl TryFrom<u32> for FileMode {
    type Error = Error;

    fn try_from(bits: u32) -> Result<Self> {
        format!("{bits:04o}").parse()
    }
}

impl FromStr for FileMode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self(parse_mode(text)?))
    }
}

/// Reads `0640`, `640` or `0o640`, all as octal.
pub(crate) fn parse_mode(text: &str) -> Result<u32, Fault> {
    let digits = text.strip_prefix("0o").unwrap_or(text);
    let mode = u32::from_str_radix(digits, 8).ok().filter(|mode| *mode <= 0o777);
    let flaw = match mode {
        None => "is not three octal digits",
        Some(mode) if mode & 0o111 != 0 => "has execute bits",
        Some(mode) if mode & 0o002 != 0 => "lets others write",
        Some(mode) if (mode & 0o222) << 1 & !mode != 0 => "allows writing without reading",
        Some(mode) if mode & 0o400 == 0 => "does not let the owner read",
        Some(mode) => return Ok(mode),
    };
    Err(Fault::invalid(format!("the mode {text:?} {flaw}")).remedy(
        "write it like \"0640\", in quotes so that no other tool makes it a decimal number",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modes_are_octal_however_written() {
        for text in ["0640", "640", "0o640"] {
            assert_eq!(parse_mode(text), Ok(0o640));
        }
        assert_eq!(FileMode::try_from(0o640), "0640".parse());
        assert!(FileMode::try_from(640).is_err());
    }

    #[test]
    fn no_usable_mode_is_accepted_in_decimal() {
        let usable = (0..=0o777).filter(|mode| parse_mode(&format!("{mode:o}")).is_ok());
        let usable: Vec<u32> = usable.collect();
        assert_eq!(usable.len(), 12);
        assert!(usable.iter().all(|mode| parse_mode(&mode.to_string()).is_err()));
    }
}
