//! One kubeconfig's text, and what it is to say.

mod changing;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::changes::changes;
use super::commands::warnings::warnings_among;
use super::rewriting::patch::patch;
use super::rewriting::source::Source;
use super::rewriting::verify::is_faithful;
use super::section::Section;
use super::{Change, Kind, masked_diff};
use crate::model::{Cluster, User};
use crate::text::yaml;
use crate::text::yaml::{Comment, Node, Position};
use crate::{Fault, Kubeconfig, Location, Result, limits};

/// A kubeconfig that can be changed and written back with every other byte as it was.
///
/// Changes are made to [`config`](Self::config), and reach the text all at once in
/// [`to_bytes`](Self::to_bytes). A change that fails leaves the document as it was.
///
/// ```
/// use kubeconf_core::edit::Document;
///
/// let mut document = Document::parse("contexts:\n- name: 'old'  # mine\ncurrent-context: old\n")?;
/// document.rename_context("old", "new")?;
/// assert_eq!(document.to_bytes()?, b"contexts:\n- name: 'new'  # mine\ncurrent-context: new\n");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Document {
    pub(super) source: Source,
    /// What messages call it. This is its file, unless it came from standard input.
    name: Option<Arc<Path>>,
    pub(super) original: Kubeconfig,
    pub(super) config: Kubeconfig,
    /// By kind and name in the text: the entry's name now, or `None` once it is removed.
    moved: BTreeMap<Kind, BTreeMap<String, Option<String>>>,
    /// By kind and name now: what the text calls an entry that was renamed.
    renamed: BTreeMap<(Kind, String), String>,
    /// The entries that a merge added, by kind and name.
    pub(super) imported: BTreeMap<(Kind, String), Imported>,
    /// The unknown top-level keys that a merge added.
    pub(super) imported_keys: BTreeMap<String, Value>,
}

/// An entry as its own file has it.
#[derive(Clone)]
pub(super) struct Imported {
    pub(super) source: Source,
    pub(super) position: Position,
    pub(super) comments: Vec<Comment>,
}

impl Imported {
    pub(super) fn item(&self) -> Node<'_> {
        self.source.tree().at(self.position)
    }
}

impl Document {
    /// Reads a kubeconfig as kubectl does. Empty input gives an empty document.
    ///
    /// # Errors
    ///
    /// If kubectl could not read it either, or it is past one of the [`limits`].
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Self> {
        Self::new(Arc::new(bytes.as_ref().into()))
    }

    fn new(bytes: Arc<Vec<u8>>) -> Result<Self> {
        let source = Source::parse(bytes)?;
        let config = Kubeconfig::from_tree(source.tree())?.lenient()?;
        Ok(Self {
            source,
            name: None,
            original: config.clone(),
            config,
            moved: BTreeMap::new(),
            renamed: BTreeMap::new(),
            imported: BTreeMap::new(),
            imported_keys: BTreeMap::new(),
        })
    }

    /// Like [`parse`](Self::parse), for the contents of `file`, which should be absolute: errors
    /// name it, and relative paths start beside it.
    ///
    /// # Errors
    ///
    /// As for [`parse`](Self::parse).
    pub fn parse_file(file: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<Self> {
        Self::of_file(file.as_ref(), Arc::new(bytes.as_ref().into()))
    }

    /// Like [`parse_file`](Self::parse_file), without a copy of the bytes.
    pub(crate) fn of_file(file: &Path, bytes: Arc<Vec<u8>>) -> Result<Self> {
        Self::named(file, file, bytes)
    }

    /// Like [`of_file`](Self::of_file), for input that messages call `name`.
    pub(crate) fn named(name: &Path, file: &Path, bytes: Arc<Vec<u8>>) -> Result<Self> {
        let mut document = Self::new(bytes).map_err(|error| error.in_file(name))?;
        document.name = Some(name.into());
        document.config = document.config.with_file(file);
        document.original.origin = document.config.origin.clone();
        Ok(document)
    }

    /// The file that the text came from.
    pub fn file(&self) -> Option<&Path> {
        self.original.origin.file()
    }

    /// What the text said before any change.
    pub(crate) fn original(&self) -> &Kubeconfig {
        &self.original
    }

    /// What the document says, with the changes so far.
    pub fn config(&self) -> &Kubeconfig {
        &self.config
    }

    /// For any change at all, such as setting a whole entry. Fields that the model does not know
    /// stay with their entry. The relative paths of an entry that was read from another file are
    /// rewritten to mean the same files.
    ///
    /// ```
    /// use kubeconf_core::edit::Document;
    /// use kubeconf_core::model::User;
    ///
    /// let mut document = Document::parse("users: []\n")?;
    /// let user = User::new().token_file("token");
    /// document.config_mut().users.insert("ci".into(), user);
    /// assert_eq!(document.to_bytes()?, b"users:\n- name: ci\n  user:\n    tokenFile: token\n");
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    pub fn config_mut(&mut self) -> &mut Kubeconfig {
        &mut self.config
    }

    /// Whether the document says anything other than its text did.
    pub fn is_changed(&self) -> bool {
        !self.imported_keys.is_empty() || *self.intended() != self.original
    }

    /// Each entry that differs from the text, with the names of its changed fields.
    ///
    /// ```
    /// use kubeconf_core::edit::{Action, Document};
    ///
    /// let mut document = Document::parse("users: [{name: ci}]")?;
    /// document.remove_user("ci")?;
    /// assert_eq!(document.changes()[0].action, Action::Delete);
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    pub fn changes(&self) -> Vec<Change> {
        changes(self)
    }

    /// What the changes so far leave unusable, such as a context whose user does not exist.
    ///
    /// ```
    /// use kubeconf_core::edit::Document;
    ///
    /// let mut document = Document::parse("{users: [{name: ci}], contexts: [{context: {user: ci}}]}")?;
    /// document.remove_user("ci")?;
    /// assert_eq!(document.warnings().len(), 1);
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    pub fn warnings(&self) -> Vec<String> {
        warnings_among(self, &self.changes(), &[self])
    }

    /// The new contents of the file. They have been read back, and mean what was intended.
    ///
    /// # Errors
    ///
    /// If the change cannot be written into this text without changing something else, which takes
    /// very unusual YAML, or if the result would be too large to read again.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let bytes = self.source.encoding().file(self.to_text()?);
        if bytes.len() > limits::INPUT_BYTES {
            return Err(limits::too_large().at(self.original.origin.location()).into());
        }
        Ok(bytes)
    }

    /// A unified diff of the changes, with secrets, comments and unknown values masked.
    ///
    /// # Errors
    ///
    /// As for [`to_bytes`](Self::to_bytes).
    pub fn diff(&self) -> Result<String> {
        Ok(masked_diff(self.source.text(), &self.to_text()?, self.file().unwrap_or(Path::new("-"))))
    }

    /// Like [`to_bytes`](Self::to_bytes), as text without a byte order mark.
    ///
    /// # Errors
    ///
    /// As for [`to_bytes`](Self::to_bytes).
    pub fn to_text(&self) -> Result<String> {
        let intended = self.intended();
        let (text, tree) = (self.source.text(), self.source.tree());
        let Some(patch) = patch(self, &intended) else { return Ok(text.into()) };
        let text = yaml::add_comments(yaml::edit(tree, &patch), &self.imported_comments());
        if !is_faithful(self, &text, patch, &intended) {
            let cause =
                "the change cannot be written into this text without changing something else";
            return Err(Fault::invalid(cause)
                .at(self.original.origin.location())
                .remedy("make it in an editor, or write the entry in plainer YAML first")
                .into());
        }
        Ok(text)
    }

    /// A line of the text or, for 0, the whole of it.
    pub(super) fn location(&self, line: u32) -> Location {
        Location { file: self.name.clone(), ..line.into() }
    }

    /// The comments of merged entries, under the names that those have now.
    fn imported_comments(&self) -> Vec<Comment> {
        let mut comments = Vec::new();
        for ((_, name), imported) in &self.imported {
            for mut comment in imported.comments.iter().cloned() {
                comment.path[1].clone_from(name);
                comments.push(comment);
            }
        }
        comments
    }

    /// The configuration as it will read back: with the defaults that reading fills in, and with
    /// every path starting at this file.
    pub(super) fn intended(&self) -> Cow<'_, Kubeconfig> {
        let mut config = Cow::Borrowed(&self.config);
        let mut plugins = config.users.values().filter_map(|user| user.exec.as_ref());
        if plugins.any(|exec| exec.interactive_mode.is_none()) {
            let users = config.to_mut().users.values_mut();
            users.filter_map(|user| user.exec.as_mut()).for_each(|exec| exec.fill_defaults());
        }
        self.relocate_foreign::<Cluster>(&mut config);
        self.relocate_foreign::<User>(&mut config);
        config
    }

    fn relocate_foreign<T: Section>(&self, config: &mut Cow<'_, Kubeconfig>) {
        let home = &self.original.origin;
        for (name, entry) in T::of(&self.config) {
            if entry.is_foreign_to(home)
                && let Some(foreign) = T::of_mut(config.to_mut()).get_mut(name)
            {
                *foreign = foreign.relocated(home, home);
            }
        }
    }

    /// Renames an entry or, given no new name, removes it, so that its text follows.
    pub(super) fn move_entry<T: Section>(&mut self, name: &str, new: Option<&str>) -> Option<T> {
        let entry = T::of_mut(&mut self.config).remove(name)?;
        let imported = self.imported.remove(&(T::ENTRY_KIND, name.into()));
        if let Some(new) = new {
            T::of_mut(&mut self.config).insert(new.into(), entry.clone());
            self.imported.extend(imported.map(|imported| ((T::ENTRY_KIND, new.into()), imported)));
        }
        let moved = self.moved.entry(T::ENTRY_KIND).or_default();
        // An entry that is not in the text may have the name of one that has moved away.
        let written = self.renamed.remove(&(T::ENTRY_KIND, name.into()));
        if let Some(written) = written.or_else(|| (!moved.contains_key(name)).then(|| name.into()))
        {
            self.renamed.extend(new.map(|new| ((T::ENTRY_KIND, new.into()), written.clone())));
            moved.insert(written, new.map(Into::into));
        }
        Some(entry)
    }

    /// The present name of the entry that the text calls `name`.
    pub(super) fn name_now<'a, T: Section>(&'a self, name: &'a str) -> Option<&'a str> {
        self.moved
            .get(&T::ENTRY_KIND)
            .and_then(|moved| moved.get(name))
            .map_or(Some(name), Option::as_deref)
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Document").field(&self.config).finish()
    }
}
