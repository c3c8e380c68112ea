//! kubectl's editing commands.

use crate::edit::files::Files;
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
