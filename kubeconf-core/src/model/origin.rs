//! Where an entry was written.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf, is_separator};
use std::sync::Arc;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};

use crate::text::IS_WINDOWS;
use crate::text::yaml::{Joined, key_id};
use crate::{Fault, Location};

/// The file and lines that an entry came from.
///
/// Any two origins are equal, so that entries compare by what they say.
#[derive(Clone, Debug, Default, Eq)]
pub struct Origin {
    pub(crate) file: Option<Arc<Path>>,
    pub(crate) line: u32,
    /// By [`key_id`], which spares a copy of each key.
    field_lines: Vec<(u64, u32)>,
    pub(super) damage: Option<Arc<Damage>>,
}

/// What is amiss in a file that kubectl reads all the same.
///
/// All origins in one file share this. Nearly every file has none.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Damage {
    /// The values that took in a stray line, by their hash, since they may hold secrets.
    pub(super) joined: HashMap<u64, Joined>,
    /// The stray line, by the line of its value.
    pub(super) stray_lines: HashMap<u32, u32>,
    /// Why the file defines nothing of use.
    pub(super) whole_file: Option<Fault>,
}

impl Origin {
    /// The origin of what no file holds.
    pub(crate) fn nowhere() -> &'static Self {
        static NOWHERE: Origin =
            Origin { file: None, line: 0, field_lines: Vec::new(), damage: None };
        &NOWHERE
    }

    /// The file, unless the entry was made or parsed in memory.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Where the entry starts.
    pub fn location(&self) -> Location {
        Location { file: self.file.clone(), ..self.line.into() }
    }

    /// Where the field with this kubeconfig key is set, or else where the entry starts.
    pub fn location_of(&self, key: &str) -> Location {
        Location { file: self.file.clone(), ..self.line_of(key).unwrap_or(self.line).into() }
    }

    /// The line of `key`, if it is written, even without a value.
    pub(crate) fn line_of(&self, key: &str) -> Option<u32> {
        let key = key_id(key);
        self.field_lines.iter().find(|(field, _)| *field == key).map(|(_, line)| *line)
    }

    /// The file that `path`, written in this entry, means.
    ///
    /// As in kubectl, the join is textual: `..` undoes a folder's name even if that is a symlink.
    pub fn resolve_path(&self, path: &str) -> PathBuf {
        match self.file().and_then(Path::parent) {
            Some(folder) if Path::new(path).is_relative() => {
                // On Windows Go takes `\ca.crt` for relative, where `join` would keep only the drive.
                path_clean::clean(folder.join(path.trim_start_matches(is_separator)))
            }
            _ => path.into(),
        }
    }
}

/// Unix takes `C:\ca.crt` for a relative path, as Windows does `/etc/ca.crt`, and joining would ruin them.
pub(crate) fn is_rooted_elsewhere(path: &str) -> bool {
    if IS_WINDOWS {
        return path.starts_with('/');
    }
    matches!(path.as_bytes(), [b'\\', ..] | [b'a'..=b'z' | b'A'..=b'Z', b':', b'\\' | b'/', ..])
}

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<'de> Deserialize<'de> for Origin {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(FieldLines)
    }
}

struct FieldLines;

impl<'de> Visitor<'de> for FieldLines {
    type Value = Origin;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the line of each field")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut lines: A) -> Result<Origin, A::Error> {
        let field_lines =
            std::iter::from_fn(|| lines.next_entry().transpose()).collect::<Result<_, _>>()?;
        Ok(Origin { field_lines, ..Origin::default() })
    }
}
