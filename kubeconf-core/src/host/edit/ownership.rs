//! An edit that also sets who may read the file.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use nix::unistd::{Group, User};
use rustix::fs::OFlags;
use serde::Deserialize;

use super::{EditOutcome, Editor, commit};
use crate::edit::{Action, Change};
use crate::fleet::access::parse_mode;
use crate::{Fault, Result};

/// A file's owner, group and mode. `None` keeps what the file has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Ownership {
    /// An account's name or number.
    pub owner: Option<String>,
    /// A group's name or number.
    pub group: Option<String>,
    /// Octal digits, such as `0640`.
    pub mode: Option<String>,
}

impl Editor {
    /// Like [`commit`](Self::commit), and gives the file this ownership, if there is a file.
    ///
    /// That shows as a change of the kind `file`. A symlink is refused.
    pub fn commit_with(self, ownership: &Ownership) -> Result<EditOutcome> {
        if *ownership == Ownership::default() {
            return self.commit();
        }
        let (path, is_dry) = (&*self.file.path, self.options.dry_run);
        let mode = ownership.mode.as_deref().map(parse_mode).transpose()?;
        let mut warnings = Vec::new();
        let mut look_up = |name: &Option<String>, what, id_of: fn(&str) -> Option<u32>| {
            let Some(name) = name else { return Ok(None) };
            let id = id_of(name).or_else(|| name.parse().ok().filter(|id| *id != u32::MAX));
            let unknown = format!("there is no {what} {name:?}");
            match id {
                // An earlier step of the real run may create it.
                None if is_dry => warnings.push(unknown),
                None => return Err(Fault::invalid(unknown).remedy("create it first")),
                Some(_) => {}
            }
            Ok(id.or(Some(u32::MAX)))
        };
        let owner =
            look_up(&ownership.owner, "user", |it| Some(User::from_name(it).ok()??.uid.as_raw()))?;
        let group = look_up(&ownership.group, "group", |it| {
            Some(Group::from_name(it).ok()??.gid.as_raw())
        })?;

        let failed = |error| {
            Fault::io("set the owner and mode of", path, &error)
                .remedy("name the file and not a symlink, and run as root to give files away")
        };
        let old = open(path).and_then(|file| file.map(|it| it.metadata()).transpose());
        let old = old.map_err(failed)?.map(|old| [old.uid(), old.gid(), old.mode() & 0o7777]);
        let wanted = [("owner", owner), ("group", group), ("mode", mode)].into_iter().enumerate();
        let fields = wanted.filter(|(at, (_, new))| new.is_some() && *new != old.map(|it| it[*at]));
        let fields: Vec<String> = fields.map(|(_, (field, _))| field.into()).collect();
        let is_changed = self.document.is_changed();
        let set = |mode: Option<u32>| {
            let Some(file) = open(path)? else { return Ok(()) };
            fchown(&file, owner, group)?;
            mode.map_or(Ok(()), |mode| file.set_permissions(Permissions::from_mode(mode)))
        };

        if is_changed && !is_dry {
            // Those who lose access must not see the new contents, and a read-only file takes none.
            set(mode.zip(old).map(|(new, [.., old])| new & old | 0o200)).map_err(failed)?;
        }
        let outcome = commit(&[(&self.file, &self.document)], self.options);
        if !is_dry && (is_changed || !fields.is_empty()) {
            set(mode).map_err(failed)?;
        }
        let mut outcome = EditOutcome { warnings, ..outcome? };
        if !fields.is_empty() && (is_changed || old.is_some()) {
            outcome.changes.push(Change {
                action: if old.is_some() { Action::Update } else { Action::Create },
                kind: "file",
                name: String::new(),
                from: None,
                fields,
                path: Some(path.to_string_lossy().into()),
            });
        }
        Ok(outcome)
    }
}

/// Through a symlink, its owner could have root give away any file.
fn open(path: &Path) -> io::Result<Option<File>> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
    match File::options().read(true).custom_flags(flags).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        file => file.map(Some),
    }
}
