//! What the planner knows of the world.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::access::Access;
use super::state::State;
use crate::fleet::inventory::CaSource;
use crate::model::{Cluster, SecretData, User};
use crate::pki::Certificate;
use crate::text::yaml::{Located, Position};
use crate::{Fault, FaultCode, Kubeconfig, Result};

/// An output folder, the files that an inventory names and the host's accounts, at one moment.
///
/// `host::fleet::Job` observes this machine. To plan for any other folder, such as a backup or
/// another machine's, start from [`empty`](Self::empty) and add what is there:
///
/// ```
/// use kubeconf_core::fleet::{Action, Inventory, Observed, Options};
///
/// let inventory = Inventory::parse(
///     "version: 1
/// clusters: {east: {server: 'https://api.example.org', ca: system}}
/// services: {east: {shop: {usernames: [{name: shop, token_file: /run/token, owner: www}]}}}",
///     "/etc/kubeconf",
/// )?;
/// let observed = Observed::empty("/srv")
///     .with_user("www", 33)
///     .with_file("shop-east.config", "kind: Config", 33, 33, 0o600);
/// let now = "2030-01-01T00:00:00Z".parse().unwrap();
///
/// // No state file says that kubeconf wrote the file, so it has to be adopted.
/// assert!(inventory.plan(&observed, &Options::default(), now).is_err());
/// let plan = inventory.plan(&observed, &Options::default().adopt(true), now)?;
/// assert_eq!(plan.changes[0].action, Action::Update);
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub(crate) folder: PathBuf,
    pub(crate) state: State,
    /// `None` if there is no state file.
    pub(crate) state_mode: Option<u32>,
    /// By path from the folder. What is not here does not exist.
    pub(crate) files: HashMap<String, Found>,
    pub(crate) inputs: HashMap<PathBuf, Result<SecretData>>,
    /// The files of the folder that the inventory's paths lead to, by whatever links.
    pub(crate) named: HashSet<String>,
    pub(crate) owners: HashMap<Arc<str>, u32>,
    pub(crate) groups: HashMap<Arc<str>, u32>,
    /// The caller's user and Unix group.
    pub(crate) caller: (u32, u32),
}

#[derive(Clone, Debug)]
pub(crate) enum Found {
    File {
        contents: SecretData,
        access: Access,
    },
    /// A symlink, a pipe or a file too large to be ours. It can be replaced.
    Other,
    Folder,
    Unreadable(Box<Fault>),
}

impl Observed {
    /// An output folder with nothing in it yet, at the absolute path `folder`.
    pub fn empty(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    /// Adds a file that the inventory names, such as a CA's certificate or key.
    pub fn with_input(mut self, path: impl Into<PathBuf>, contents: impl Into<Vec<u8>>) -> Self {
        self.inputs.insert(path.into(), Ok(contents.into().into()));
        self
    }

    /// Adds a file of the output folder, by its path from there, such as `pki/prod__shop.pem`.
    /// `owner` and `group` are the numbers of its Unix accounts.
    pub fn with_file(
        mut self,
        file: impl Into<String>,
        contents: impl Into<Vec<u8>>,
        owner: u32,
        group: u32,
        mode: u32,
    ) -> Self {
        let access = Access { owner: Some(owner), group: Some(group), mode };
        self.files.insert(file.into(), Found::File { contents: contents.into().into(), access });
        self
    }

    /// Takes the contents of the folder's `.kubeconf-state.json`, which says whose its files are.
    ///
    /// # Errors
    ///
    /// Fails if the state is damaged, or was written by a later release.
    pub fn with_state(self, contents: impl AsRef<[u8]>) -> Result<Self> {
        Ok(Self { state: State::parse(contents.as_ref())?, ..self })
    }

    /// Adds a user account that the inventory may name as an `owner`.
    pub fn with_user(mut self, name: &str, id: u32) -> Self {
        self.owners.insert(name.into(), id);
        self
    }

    /// Adds a Unix group that the inventory may name as a file's `group`.
    pub fn with_group(mut self, name: &str, id: u32) -> Self {
        self.groups.insert(name.into(), id);
        self
    }

    /// Sets the user and Unix group that `apply` would run as. The default is root.
    pub fn with_caller(self, user: u32, group: u32) -> Self {
        Self { caller: (user, group), ..self }
    }

    pub(crate) fn contents(&self, file: &str) -> Option<&[u8]> {
        match self.files.get(file)? {
            Found::File { contents, .. } => Some(contents.expose()),
            _ => None,
        }
    }

    /// Whether the kubeconfig at `file` is just as kubeconf wrote it.
    pub(crate) fn is_intact(&self, file: &str) -> bool {
        self.contents(file).is_some_and(super::digest_line::is_intact)
    }

    pub(crate) fn input(&self, path: &Path) -> Result<&[u8]> {
        match self.inputs.get(path) {
            Some(read) => read.as_ref().map(SecretData::expose).map_err(Clone::clone),
            None => Err(Fault::new(
                FaultCode::FileNotFound,
                format!("{} does not exist", path.display()),
            )
            .into()),
        }
    }

    /// Reads a file that the inventory names. A fault is placed on the line that names it.
    pub(crate) fn parse_input<T>(
        &self,
        path: &Located<PathBuf>,
        parse: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<T, Vec<Fault>> {
        let bytes = self.input(path).map_err(|error| placed(error, "", path.position()))?;
        parse(bytes)
            .map_err(|error| placed(error, &format!("in {}, ", path.display()), path.position()))
    }

    /// Like [`contents`](Self::contents), but through a symlink that is being adopted.
    pub(crate) fn followed(&self, file: &str) -> Option<&[u8]> {
        match self.files.get(file)? {
            Found::Other => self.input(&self.folder.join(file)).ok(),
            _ => self.contents(file),
        }
    }

    /// The contents of the file at an absolute path, in the output folder or not, if it was read.
    pub(crate) fn at(&self, path: &Path) -> Option<&[u8]> {
        let in_folder = || self.contents(path.strip_prefix(&self.folder).ok()?.to_str()?);
        in_folder().or_else(|| self.input(path).ok())
    }

    /// The certificates of one item of a `ca`.
    pub(crate) fn certificates(&self, source: &CaSource) -> Result<Vec<Certificate>, Vec<Fault>> {
        match source {
            CaSource::File(path) => self.parse_input(path, |pem| Certificate::parse_all(pem)),
            CaSource::Inline(certificates) => Ok(certificates.value.clone()),
        }
    }

    pub(crate) fn kubeconfig(&self, file: &str) -> Option<Kubeconfig> {
        Kubeconfig::parse_file(self.folder.join(file), self.followed(file)?).ok()
    }

    /// The kubeconfig at an absolute path, if it was read.
    pub(crate) fn kubeconfig_at(&self, path: &Path) -> Option<Kubeconfig> {
        Kubeconfig::parse_file(path, self.at(path)?).ok()
    }

    /// The cluster and user of the current context of the kubeconfig now at `file`.
    pub(crate) fn current_entries(&self, file: &str) -> Option<(Cluster, User)> {
        let mut config = self.kubeconfig(file)?;
        let context = config.contexts.get(&config.current_context)?;
        let user = config.users.remove(&context.user).unwrap_or_default();
        Some((config.clusters.remove(&context.cluster)?, user))
    }

    /// The user that the kubeconfig now at `file` logs in as.
    pub(crate) fn current_user(&self, file: &str) -> Option<User> {
        let mut config = self.kubeconfig(file)?;
        let context = config.contexts.get(&config.current_context);
        let current = context.and_then(|context| config.users.remove(&context.user));
        current.or_else(|| config.users.into_values().next())
    }

    /// The name and entry of the cluster that the kubeconfig now at `file` connects to.
    pub(crate) fn current_cluster(&self, file: &str) -> Option<(String, Cluster)> {
        let mut config = self.kubeconfig(file)?;
        config.clusters.remove_entry(&config.contexts.get(&config.current_context)?.cluster)
    }

    /// How a kubeconfig refers to a file of the folder.
    ///
    /// An absolute path survives copying or linking the kubeconfig. A relative one also works, and
    /// is all that YAML can hold of a folder whose name is not UTF-8.
    pub(crate) fn reference(&self, file: &str) -> String {
        self.folder.join(file).to_str().unwrap_or(file).into()
    }
}

/// The certificate and key files that `user` refers to.
pub(crate) fn pair_paths(user: &User) -> [Option<PathBuf>; 2] {
    [&user.client_certificate, &user.client_key]
        .map(|path| (!path.is_empty()).then(|| user.origin.resolve_path(path)))
}

/// The faults of `error`, each with `context` before its cause, about a value of the inventory.
pub(crate) fn placed(error: crate::Error, context: &str, position: Position) -> Vec<Fault> {
    let place = |fault: Fault| {
        Fault { message: format!("{context}{}", fault.message), keys: vec![], ..fault }
            .about(position)
    };
    error.into_iter().map(place).collect()
}
