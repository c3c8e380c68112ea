//! The ways to change a document: kubectl's commands, and merging.

use std::slice;

use super::Document;
use crate::Result;
use crate::edit::files::Files;
use crate::edit::section::Section;
use crate::edit::{
    ClusterFields, ContextFields, MergeOptions, Merged, PropertyValue, UserFields, merge,
};
use crate::loading::{Environment, Snapshot};
use crate::model::{Cluster, User};

impl Document {
    fn alone(&mut self) -> Files<'_> {
        Files { documents: slice::from_mut(self), default: 0 }
    }

    pub(crate) fn rename<T: Section>(&mut self, old: &str, new: &str) -> Result<()> {
        self.alone().rename::<T>(old, new)
    }

    /// Makes an existing context current.
    ///
    /// # Errors
    ///
    /// `ContextNotFound` if there is no such context.
    pub fn use_context(&mut self, name: &str) -> Result<()> {
        self.alone().use_context(name)
    }

    /// Sets some fields of a context, which is created if need be.
    ///
    /// # Errors
    ///
    /// `InvalidValue` if the name is empty.
    pub fn set_context(&mut self, name: &str, fields: &ContextFields) -> Result<()> {
        self.alone().set(name, fields)
    }

    /// Sets some fields of a cluster, which is created if need be.
    ///
    /// ```
    /// use kubeconf_core::edit::{ClusterFields, Document};
    ///
    /// let mut document = Document::parse("clusters: [{name: a, cluster: {tls-server-name: b}}]")?;
    /// document.set_cluster("a", &ClusterFields::default().server("https://a.example.org"))?;
    /// assert_eq!(document.config().clusters["a"].tls_server_name, "");
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the name is empty, two fields exclude each other, or a path is given a file's contents.
    pub fn set_cluster(&mut self, name: &str, fields: &ClusterFields) -> Result<()> {
        self.alone().set(name, fields)
    }

    /// Sets some fields of a user, which is created if need be.
    ///
    /// # Errors
    ///
    /// If the name is empty, two fields exclude each other, or a value cannot be used.
    pub fn set_credentials(&mut self, name: &str, fields: &UserFields) -> Result<()> {
        self.alone().set(name, fields)
    }

    /// Renames a context. If it is the current one, it stays so.
    ///
    /// # Errors
    ///
    /// `ContextNotFound` if there is no context `old`, and `NameTaken` if there is one named `new`.
    pub fn rename_context(&mut self, old: &str, new: &str) -> Result<()> {
        self.alone().rename_context(old, new)
    }

    /// Renames a cluster, in the contexts that refer to it too.
    ///
    /// # Errors
    ///
    /// `ClusterNotFound` if there is no cluster `old`, and `NameTaken` if there is one named `new`.
    pub fn rename_cluster(&mut self, old: &str, new: &str) -> Result<()> {
        self.rename::<Cluster>(old, new)
    }

    /// Renames a user, in the contexts that refer to it too.
    ///
    /// # Errors
    ///
    /// `UserNotFound` if there is no user `old`, and `NameTaken` if there is one named `new`.
    pub fn rename_user(&mut self, old: &str, new: &str) -> Result<()> {
        self.rename::<User>(old, new)
    }

    /// Removes a context; with `cascade`, also its cluster and user if no other refers to them.
    /// As in kubectl, `current-context` may go on naming it.
    ///
    /// # Errors
    ///
    /// `ContextNotFound` if there is no such context.
    pub fn remove_context(&mut self, name: &str, cascade: bool) -> Result<()> {
        self.alone().delete_contexts(&[name], cascade)
    }

    /// Removes a cluster, whatever refers to it.
    ///
    /// # Errors
    ///
    /// `ClusterNotFound` if there is no such cluster.
    pub fn remove_cluster(&mut self, name: &str) -> Result<()> {
        self.alone().remove::<Cluster>(&[name]).map(drop)
    }

    /// Removes a user, whatever refers to it.
    ///
    /// # Errors
    ///
    /// `UserNotFound` if there is no such user.
    pub fn remove_user(&mut self, name: &str) -> Result<()> {
        self.alone().remove::<User>(&[name]).map(drop)
    }

    /// Sets one property and nothing else. An entry is created if need be, and its name may have dots.
    ///
    /// ```
    /// use kubeconf_core::edit::Document;
    ///
    /// let mut document = Document::parse("")?;
    /// document.set("contexts.shop.example.org.namespace", "web")?;
    /// assert_eq!(document.config().contexts["shop.example.org"].namespace, "web");
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `InvalidValue` if the property names no single value, or the value is empty or does not suit it.
    pub fn set(&mut self, property: &str, value: impl Into<PropertyValue>) -> Result<()> {
        self.alone().assign(property, Some(&value.into())).map(drop)
    }

    /// Clears a property such as `users.ci.exec`, or removes an entry such as `users.ci`, if it is there.
    ///
    /// # Errors
    ///
    /// `InvalidValue` if there is no such property. `ClusterNotFound`, `UserNotFound` or
    /// `ContextNotFound` for a field of an entry that is not defined.
    pub fn unset(&mut self, property: &str) -> Result<()> {
        self.alone().assign(property, None).map(drop)
    }

    /// Adds every entry of `sources`, each context with its own server and credentials.
    ///
    /// An entry that is here already, under any name, is not added again. A renewed certificate or
    /// JWT of the same identity on the same cluster replaces the old one, and an older one is left
    /// out. Any other entry whose name is taken becomes `<name>-<domain>`.
    ///
    /// This opens no file and has no clock, so it compares only embedded certificates, and takes
    /// each to have started; see [`merge_in`](Self::merge_in).
    ///
    /// ```
    /// use kubeconf_core::edit::{Document, MergeOptions};
    ///
    /// let file = |host| format!("clusters: [{{name: default, cluster: {{server: 'https://{host}'}}}}]");
    /// let mut target = Document::parse(file("east.example.org"))?;
    /// let source = Document::parse(file("api.west.example.org:6443"))?;
    /// let merged = target.merge(&[source], &MergeOptions::default())?;
    /// assert_eq!(merged.renames[0].to, "default-west.example.org");
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `NameTaken` if `overwrite` alone would replace another cluster, or if `name` is taken and
    /// `overwrite` is not set. `InvalidValue` if `name` or `server` is given and the sources do not
    /// have exactly one context or cluster for it. `Untrusted` if an entry that is to be merged names
    /// a local file or a plugin, and its source is not [`trusted`](MergeOptions#structfield.trusted).
    /// `Mangled` or `InvalidValue` if a source is empty or damaged, as by a wrongly indented line.
    pub fn merge(&mut self, sources: &[Document], options: &MergeOptions) -> Result<Merged> {
        self.merge_in(sources, options, &Snapshot::default())
    }

    /// Like [`merge`](Self::merge), but also compares certificates that entries name by path.
    ///
    /// The files that an untrusted source or a target from memory names are never opened.
    ///
    /// # Errors
    ///
    /// As for [`merge`](Self::merge).
    pub fn merge_in(
        &mut self,
        sources: &[Document],
        options: &MergeOptions,
        environment: &dyn Environment,
    ) -> Result<Merged> {
        merge::merge(self, sources, options, environment)
    }
}
