//! kubectl's editing commands.

use std::slice;

use crate::edit::files::Files;
use crate::edit::section::Section;
use crate::edit::{ClusterFields, ContextFields, Document, PropertyValue, UserFields};
use crate::model::{Cluster, User};
use crate::{Fault, FaultCode, Result};

/// One of `kubectl config`'s commands. [`Document`] has a method for each.
#[derive(Clone)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a program holds few, and a box would burden callers")]
pub enum Edit {
    /// Makes the named context current.
    UseContext(String),
    /// Sets fields of the named context or, given no name, of the current one.
    SetContext(Option<String>, ContextFields),
    /// Sets fields of the named cluster.
    SetCluster(String, ClusterFields),
    /// Sets fields of the named user.
    SetCredentials(String, UserFields),
    /// Gives the context with the first name the second.
    RenameContext(String, String),
    /// Removes contexts: all of them or, if one is not defined, none.
    DeleteContexts {
        /// Which ones.
        names: Vec<String>,
        /// Whether their clusters and users go too, once no context in any file refers to them.
        cascade: bool,
    },
    /// Removes the named clusters: all of them, or none.
    DeleteClusters(Vec<String>),
    /// Removes the named users: all of them, or none.
    DeleteUsers(Vec<String>),
    /// Sets a property, such as `users.ci.token`.
    Set(String, PropertyValue),
    /// Clears a property, or removes the entry or the entries that it names.
    Unset(String),
}

impl Edit {
    /// Makes the change in the `documents` of a `KUBECONFIG` list, and returns a warning for each
    /// setting that had no effect.
    ///
    /// An entry changes in the first document that has it. New entries and the current context go
    /// to `documents[default]`: for kubectl, the first file that exists, or else the last.
    ///
    /// ```
    /// use kubeconf_core::edit::{Document, Edit};
    ///
    /// let mut documents = [Document::parse("")?, Document::parse("contexts: [{name: prod}]")?];
    /// Edit::UseContext("prod".into()).apply(&mut documents, 0)?;
    /// assert!(documents[0].is_changed() && !documents[1].is_changed());
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for the method of [`Document`] that does the same. `NoCurrentContext` if one is needed,
    /// and `NoConfiguration` if there is no such document as `default`.
    pub fn apply(&self, documents: &mut [Document], default: usize) -> Result<Vec<String>> {
        if default >= documents.len() {
            let fault =
                Fault::new(FaultCode::NoConfiguration, "there is no kubeconfig file to edit");

            return Err(fault.remedy("name one in KUBECONFIG, or pass its path").into());
        }
        let mut files = Files { documents, default };
        let mut warnings = Vec::new();
        match self {
            Self::UseContext(name) => files.use_context(name)?,
            Self::SetContext(Some(name), fields) => files.set(name, fields)?,
            Self::SetContext(None, fields) => files.set_current(fields)?,
            Self::SetCluster(name, fields) => files.set(name, fields)?,
            Self::SetCredentials(name, fields) => {
                files.set(name, fields)?;
                let user = &files.documents[files.find::<User>(name)?].config.users[name];
                warnings.extend(fields.ignored_in(user));
            }
            Self::RenameContext(old, new) => files.rename_context(old, new)?,
            Self::DeleteContexts { names, cascade } => files.delete_contexts(names, *cascade)?,
            Self::DeleteClusters(names) => drop(files.remove::<Cluster>(names)?),
            Self::DeleteUsers(names) => drop(files.remove::<User>(names)?),
            Self::Set(property, value) => warnings.extend(files.assign(property, Some(value))?),
            Self::Unset(property) => warnings.extend(files.assign(property, None)?),
        }
        Ok(warnings)
    }
}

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
    /// let server = Some("https://a.example.org".into());
    /// document.set_cluster("a", &ClusterFields { server, ..ClusterFields::default() })?;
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
}
