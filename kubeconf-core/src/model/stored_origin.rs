//! An origin as plain data, so that masking and messages survive the way to another process.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Origin;
use super::origin::Damage;
use crate::text::yaml::Joined;

/// The file and line of an entry, and the values of that file that took in a stray line.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredOrigin {
    file: Option<OsString>,
    line: u32,
    joined: Vec<(u64, u32, u32, usize)>,
}

impl From<Origin> for StoredOrigin {
    fn from(origin: Origin) -> Self {
        let joined = origin.damage.iter().flat_map(|damage| &damage.joined);
        Self {
            file: origin.file().map(Into::into),
            line: origin.line,
            joined: joined
                .map(|(id, value)| (*id, value.line, value.stray_line, value.words))
                .collect(),
        }
    }
}

impl From<StoredOrigin> for Origin {
    fn from(stored: StoredOrigin) -> Self {
        let mut damage = Damage::default();
        for (id, line, stray_line, words) in stored.joined {
            damage.joined.insert(id, Joined { line, stray_line, words });
            damage.stray_lines.insert(line, stray_line);
        }
        let mut origin = Self::default();
        origin.file = stored.file.map(|file| Path::new(&file).into());
        origin.line = stored.line;
        origin.damage = (!damage.joined.is_empty()).then(|| Arc::new(damage));
        origin
    }
}
