//! Fields that kubectl ignores, kept so that reading and writing a kubeconfig loses nothing.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;

/// The fields of one mapping that this version does not know, as [`Kubeconfig::parse`](super::Kubeconfig::parse) found them.
///
/// They are written back by [`Kubeconfig::to_yaml`](super::Kubeconfig::to_yaml), and left out of redacted output because they
/// may hold secrets. They have no effect on a request, so they do not count for `==`.
///
/// ```
/// let config = kubeconf_core::Kubeconfig::parse("clusters: [{name: a, cluster: {zone: east}}]")?;
/// assert_eq!(config.clusters["a"].unknown_fields.get("zone").unwrap(), "east");
/// assert!(config.to_yaml().contains("zone: east"));
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Default, Eq)]
pub struct UnknownFields(Option<Box<Fields>>);

#[derive(Clone, Default, PartialEq, Eq)]
struct Fields {
    own: BTreeMap<String, Value>,
    /// Those of the list item that holds this cluster, user or context.
    beside_name: BTreeMap<String, Value>,
}

impl UnknownFields {
    /// The value of one field.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.as_ref()?.own.get(key)
    }

    /// Every field, in order of key.
    pub fn iter(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.iter().flat_map(|fields| &fields.own)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(super) fn beside_name(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.iter().flat_map(|fields| &fields.beside_name)
    }

    /// Adds the fields of `later` whose keys are free.
    pub(crate) fn merge(&mut self, later: Self) {
        for (key, value) in later.0.into_iter().flat_map(|fields| fields.own) {
            self.0.get_or_insert_default().own.entry(key).or_insert(value);
        }
    }

    pub(super) fn new(own: BTreeMap<String, Value>, beside_name: BTreeMap<String, Value>) -> Self {
        let is_empty = own.is_empty() && beside_name.is_empty();
        Self((!is_empty).then(|| Box::new(Fields { own, beside_name })))
    }
}

impl PartialEq for UnknownFields {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Serialize for UnknownFields {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.iter())
    }
}

impl fmt::Debug for UnknownFields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({} unknown fields)", self.iter().count())
    }
}
