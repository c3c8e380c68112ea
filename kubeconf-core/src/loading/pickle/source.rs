//! Where a setting came from, as plain data. A `Source` itself serializes as a sentence.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Location;
use crate::loading::Source;

/// One of this crate's few constant texts. Under its own name, serde would borrow it from the input.
pub(crate) type Constant = &'static str;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Source")]
pub(crate) enum StoredSource {
    File(#[serde(serialize_with = "store_place", deserialize_with = "restore_place")] Location),
    Flag(#[serde(deserialize_with = "constant")] Constant),
    Method(String),
    Variable(#[serde(deserialize_with = "constant")] Constant),
    Block(
        #[serde(deserialize_with = "constant")] Constant,
        #[serde(serialize_with = "store_place", deserialize_with = "restore_place")] Location,
    ),
    Pod,
    Default,
}

fn store_place<S: Serializer>(place: &Location, to: S) -> Result<S::Ok, S::Error> {
    (place.file.as_deref().map(Path::as_os_str), place.line).serialize(to)
}

fn restore_place<'de, D: Deserializer<'de>>(from: D) -> Result<Location, D::Error> {
    let (file, line): (Option<OsString>, _) = Deserialize::deserialize(from)?;
    Ok(Location { file: file.map(|file| Path::new(&file).into()), line })
}

/// Makes a stored text a constant again. Each is kept once, however many targets are restored.
pub(crate) fn constant<'de, D: Deserializer<'de>>(from: D) -> Result<Constant, D::Error> {
    static KNOWN: Mutex<BTreeSet<Constant>> = Mutex::new(BTreeSet::new());
    let text = String::deserialize(from)?;
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let constant = known.get(&*text).copied().unwrap_or_else(|| text.leak());
    known.insert(constant);
    Ok(constant)
}
