//! An edit that also sets who may read the file.

use std::io;
use std::path::Path;

use super::{EditOutcome, Editor, commit};
use crate::edit::{Action, Change, Kind};
use crate::host::system;
use crate::host::system::{group_id, user_id};
use crate::model::access::{Access, FileMode};
use crate::model::{Cluster, Redact, User};
use crate::{Fault, Kubeconfig, Result};

/// The Unix owner and group to give a file, by name or number, and its mode. `None` keeps what it has.
pub type Ownership = Access<String, Option<FileMode>>;

impl Editor {
    /// Like [`commit`](Self::commit), and also gives the file this owner, group and mode.
    ///
    /// That shows as a change of the kind `file`.
    ///
    /// ```
    /// use kubeconf_core::host::{Editor, Ownership};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("config");
    /// let mut editor = Editor::open(&path, Default::default())?;
    /// editor.document_mut().set_context("prod", &Default::default())?;
    /// let shared = Ownership { mode: Some("0640".parse()?), ..Ownership::default() };
    /// assert_eq!(editor.commit_and_set_ownership(&shared)?.changes[1].fields, ["mode"]);
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Besides the faults of `commit`, it refuses an account that does not exist, and a mode that
    /// lets everyone read a secret. It also refuses a file that is a symlink, or is reached through
    /// another account's symlink, with which that account could have root give away any file.
    /// On Windows, any of the three fails with `Unsupported`.
    pub fn commit_and_set_ownership(self, ownership: &Ownership) -> Result<EditOutcome> {
        if *ownership == Ownership::default() {
            return self.commit();
        }
        system::require_unix("`owner`, `group` and `mode`")?;
        self.file.check_process()?;
        let (path, is_dry_run) = (&*self.file.path, self.options.dry_run);
        let (wanted, unknown) = look_up(ownership);
        refuse_exposure(wanted.mode, self.document.config()).map_err(|fault| fault.at(path))?;
        // In a dry run, an earlier step of the real run may yet create the account.
        if let Some(fault) = unknown.first().filter(|_| !is_dry_run) {
            return Err(fault.clone().into());
        }
        let old = present_access(path).map_err(|error| failure(path, &error))?;
        let fields = differences(ownership, wanted, old);
        let is_changed = self.document.is_changed();

        if is_changed && !is_dry_run {
            // Those who lose access must not see the new contents, and a read-only file takes none.
            let mode = wanted.mode.zip(old).map(|(new, old)| new & old.mode | 0o200);
            set_access(path, Access { mode, ..wanted })?;
        }
        let outcome = commit(&[(&self.file, &self.document)], &self.options);
        if !is_dry_run && (is_changed || !fields.is_empty()) {
            set_access(path, wanted)?;
        }

        let mut outcome = outcome?;
        if wanted.mode.is_some() {
            // The warnings of a commit are about the old mode.
            outcome.warnings.clear();
        }
        outcome.warnings.extend(unknown.into_iter().map(|fault| fault.message));
        if !fields.is_empty() && (is_changed || old.is_some()) {
            outcome.changes.push(Change {
                action: if old.is_some() { Action::Update } else { Action::Create },
                kind: Kind::File,
                name: String::new(),
                from: None,
                fields,
                path: Some(path.to_string_lossy().into()),
            });
        }
        Ok(outcome)
    }
}

/// An [`Ownership`] in numbers.
type Wanted = Access<u32, Option<u32>>;

/// The accounts' numbers, and a fault for each that does not exist.
fn look_up(ownership: &Ownership) -> (Wanted, Vec<Fault>) {
    let mut unknown = Vec::new();
    let mut id = |key, what, name: &Option<String>, id_of: fn(&str) -> Option<u32>| {
        let name = name.as_deref()?;
        let id = id_of(name);
        if id.is_none() {
            let fault = Fault::invalid(format!("there is no {what} {name:?}"));
            unknown.push(fault.under([key]).remedy("create it first"));
        }
        id
    };
    let owner = id("owner", "user", &ownership.owner, user_id);
    let group = id("group", "group", &ownership.group, group_id);
    (Access { owner, group, mode: ownership.mode.map(FileMode::bits) }, unknown)
}

/// The names of the settings that `asked` gives and the file lacks.
fn differences(asked: &Ownership, wanted: Wanted, old: Option<Access>) -> Vec<String> {
    let differs =
        |is_same: fn(Access, Wanted) -> bool| !old.is_some_and(|old| is_same(old, wanted));
    let settings = [
        ("owner", asked.owner.is_some() && differs(|old, new| old.owner == new.owner)),
        ("group", asked.group.is_some() && differs(|old, new| old.group == new.group)),
        ("mode", asked.mode.is_some() && differs(|old, new| Some(old.mode) == new.mode)),
    ];
    settings.into_iter().filter(|(_, differs)| *differs).map(|(name, _)| name.into()).collect()
}

fn present_access(path: &Path) -> io::Result<Option<Access>> {
    let metadata = system::open_trusted(path)?.map(|file| file.metadata()).transpose()?;
    Ok(metadata.as_ref().map(system::access_of))
}

fn set_access(path: &Path, access: Wanted) -> Result<(), Fault> {
    let set =
        || system::open_trusted(path)?.map_or(Ok(()), |file| system::set_access(&file, access));
    set().map_err(|error| failure(path, &error))
}

fn failure(path: &Path, error: &io::Error) -> Fault {
    Fault::io("set the owner and mode of", path, error)
        .remedy("name the file by a path without symlinks, and run as root to give files away")
}

fn refuse_exposure(mode: Option<u32>, config: &Kubeconfig) -> Result<(), Fault> {
    if mode.is_some_and(|mode| mode & 0o004 != 0) && may_hold_secret(config) {
        return Err(Fault::invalid("the file would hold a secret, and its mode is world-readable")
            .under(["mode"])
            .remedy("use a mode such as \"0640\", or refer to the secret by path"));
    }
    Ok(())
}

/// Whether masking hides anything but certificates and other tools' extensions.
fn may_hold_secret(config: &Kubeconfig) -> bool {
    let in_cluster = |cluster: &Cluster| {
        let mut cluster = cluster.clone();
        cluster.certificate_authority_data = Default::default();
        cluster.extensions.clear();
        cluster.clone().redacted() != cluster
    };
    let in_user = |user: &User| {
        let mut user = user.clone();
        user.client_certificate_data = Default::default();
        user.extensions.clear();
        user.clone().redacted() != user
    };
    config.clusters.values().any(in_cluster) || config.users.values().any(in_user)
}
