//! Who may read a file.

use std::sync::Arc;

use crate::Fault;
pub(crate) use crate::access::Access;

/// A file's owner and group by name, and its mode. `None` is the caller's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Readers {
    pub owner: Option<Arc<str>>,
    pub group: Option<Arc<str>>,
    pub mode: u32,
}

impl Readers {
    pub const PRIVATE: Self = Self { owner: None, group: None, mode: 0o600 };
    pub const PUBLIC: Self = Self { owner: None, group: None, mode: 0o644 };

    pub fn includes_everyone(&self) -> bool {
        self.mode & 0o004 != 0
    }

    /// The readers of a key that a kubeconfig with these readers uses.
    pub fn without_others(&self) -> Self {
        Self { mode: self.mode & 0o660, ..self.clone() }
    }

    /// Those who may read both; `None` if the two have different owners.
    pub fn shared_with(&self, other: &Self) -> Option<Self> {
        let mode = self.mode & other.mode;
        let same_group = self.group == other.group || (self.mode | other.mode) & 0o060 == 0;
        (self.owner == other.owner && same_group).then(|| Self { mode, ..self.clone() })
    }
}

/// Each way in which `found` is not as `wanted`.
pub(crate) fn drift(found: Access, wanted: Access) -> impl Iterator<Item = String> {
    let account = |what: &str, found: Option<u32>, wanted: Option<u32>| {
        let (found, wanted) = found.zip(wanted).filter(|(found, wanted)| found != wanted)?;
        Some(format!("its {what} is {found}, not {wanted}"))
    };
    let mode = (found.mode != wanted.mode)
        .then(|| format!("its mode is {:04o}, not {:04o}", found.mode, wanted.mode));
    [mode, account("owner", found.owner, wanted.owner), account("group", found.group, wanted.group)]
        .into_iter()
        .flatten()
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
    }

    #[test]
    fn no_usable_mode_is_accepted_in_decimal() {
        let usable = (0..=0o777).filter(|mode| parse_mode(&format!("{mode:o}")).is_ok());
        let usable: Vec<u32> = usable.collect();
        assert_eq!(usable.len(), 12);
        assert!(usable.iter().all(|mode| parse_mode(&mode.to_string()).is_err()));
    }
}
