//! Changes that say how a document should be, for configuration management. Each can be repeated.

use serde::Deserialize;
use serde_json::json;

use super::Document;
use super::section::Section;
use crate::loading::validate;
use crate::model::{Cluster, Context, User};
use crate::{Error, Fault, Kubeconfig, Result, values};

/// The entries of one name, under their kubeconfig keys. Relative paths start at the document.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Entries {
    /// The name of all of them.
    pub name: String,
    /// The whole cluster.
    pub cluster: Option<Cluster>,
    /// The whole user.
    pub user: Option<User>,
    /// The whole context, which by default refers to `cluster` and `user`. With both of those, one
    /// is made in any case.
    pub context: Option<Context>,
    /// Whether the context of this name is the current one.
    pub current: bool,
}

impl Document {
    /// Makes the document say what `config` says, and nothing else. Comments stay.
    ///
    /// A value that Salt has masked is an error.
    pub fn ensure_contents(&mut self, config: Kubeconfig) -> Result<()> {
        values::check_unmasked(&json!(config))?;
        self.config = Kubeconfig { origin: self.config.origin.clone(), ..config };
        Ok(())
    }

    /// Makes the given entries exactly so, and leaves all others alone.
    ///
    /// ```
    /// use kubeconf_core::edit::{Document, Entries};
    /// use kubeconf_core::values::Values;
    ///
    /// let entries = r#"{"name": "ci", "cluster": {"server": "https://a.test"}, "user": {}}"#;
    /// let mut document = Document::parse("")?;
    /// document.ensure_present(Values::from_json(entries)?.decode::<Entries>()?)?;
    /// assert_eq!(document.config().contexts["ci"].user, "ci");
    /// document.ensure_absent("ci");
    /// assert!(!document.is_changed());
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    pub fn ensure_present(&mut self, entries: Entries) -> Result<()> {
        let Entries { name, cluster, user, mut context, current } = entries;
        if name.is_empty() || (cluster.is_none() && user.is_none() && context.is_none()) {
            let fault = Fault::invalid("there is no entry to write");
            return Err(fault.remedy("give a name, and a cluster, user or context").into());
        }
        let faults = cluster.iter().flat_map(validate::cluster);
        let faults = faults.chain(user.iter().flat_map(validate::user));
        Error::check(faults.map(|(_, fault)| fault).collect())?;
        let (has_cluster, has_user) = (cluster.is_some(), user.is_some());
        if has_cluster && has_user {
            // The namespace that someone chose in it is not ours to undo.
            let old = self.config.contexts.get(&name).cloned().unwrap_or_default();
            context.get_or_insert(Context { cluster: name.clone(), user: name.clone(), ..old });
        }
        if let Some(Context { cluster, user, .. }) = &mut context {
            for (reference, is_given) in [(cluster, has_cluster), (user, has_user)] {
                if is_given && reference.is_empty() {
                    reference.clone_from(&name);
                }
            }
        }
        self.config.contexts.extend(context.map(|context| (name.clone(), context)));
        if current {
            self.use_context(&name)?;
        }
        self.config.clusters.extend(cluster.map(|cluster| (name.clone(), cluster)));
        self.config.users.extend(user.map(|user| (name, user)));
        Ok(())
    }

    /// Removes the context, cluster and user of this name, where there are any.
    ///
    /// A cluster or user that another context refers to stays, and the warnings say so.
    pub fn ensure_absent(&mut self, name: &str) -> Vec<String> {
        self.move_entry::<Context>(name, None);
        if self.config.current_context == name {
            self.config.current_context.clear();
        }
        let kept = [self.remove_unused::<Cluster>(name), self.remove_unused::<User>(name)];
        kept.into_iter().flatten().collect()
    }

    fn remove_unused<T: Section>(&mut self, name: &str) -> Option<String> {
        T::of(&self.config).get(name)?;
        for (other, context) in &mut self.config.contexts {
            if T::reference(context).is_some_and(|reference| reference == name) {
                let kind = T::KIND;
                return Some(format!(
                    "the {kind} {name:?} stays, as the context {other:?} uses it"
                ));
            }
        }
        self.move_entry::<T>(name, None).and(None)
    }
}
