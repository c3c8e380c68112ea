//! A whole kubeconfig.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::parsing::named;
use super::{Cluster, Context, Extensions, Origin, UnknownFields, User, is_unset};
use crate::text::yaml;

/// The contents of one kubeconfig, or of several that were merged.
///
/// ```
/// use kubeconf_core::Kubeconfig;
/// use kubeconf_core::model::{Cluster, Context, Exec, User};
///
/// let login = Exec::new("aws").args(["eks", "get-token", "--cluster-name", "east"]);
/// let config = Kubeconfig::new()
///     .cluster("east", Cluster::new("https://api.example.org").certificate_authority("ca.crt"))
///     .user("ci", User::new().exec(login))
///     .context("prod", Context::new("east", "ci").namespace("web"))
///     .current_context("prod");
/// assert_eq!(Kubeconfig::parse(config.to_yaml())?, config);
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Default, Eq, Serialize, Deserialize)]
#[serde(remote = "Self", default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Kubeconfig {
    /// Settings that kubectl no longer uses.
    #[serde(skip_serializing_if = "Preferences::is_empty")]
    pub preferences: Preferences,
    /// Clusters by name.
    #[serde(with = "named")]
    pub clusters: BTreeMap<String, Cluster>,
    /// Users by name.
    #[serde(with = "named")]
    pub users: BTreeMap<String, User>,
    /// Contexts by name.
    #[serde(with = "named")]
    pub contexts: BTreeMap<String, Context>,
    /// The name of the context to use when none is asked for.
    pub current_context: String,
    /// Other tools' data.
    #[serde(skip_serializing_if = "is_unset", with = "named")]
    pub extensions: Extensions,
    /// Fields that this version does not know.
    #[serde(flatten, skip_deserializing)]
    pub unknown_fields: UnknownFields,
    /// Where this was written; after a merge, the file that gave `current_context`.
    #[serde(rename = "$origin", skip_serializing)]
    pub origin: Origin,
}

/// A kubeconfig's `preferences`.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Preferences {
    /// Whether output is coloured.
    #[serde(skip_serializing_if = "is_unset")]
    pub colors: bool,
    /// Other tools' data.
    #[serde(skip_serializing_if = "is_unset", with = "named")]
    pub extensions: Extensions,
    /// Fields that this version does not know.
    #[serde(flatten, skip_deserializing)]
    pub unknown_fields: UnknownFields,
}

impl Preferences {
    fn is_empty(&self) -> bool {
        is_unset(self) && self.unknown_fields.is_empty()
    }
}

/// The keys that say what a document is, and what they say in a kubeconfig.
pub(super) const TYPE_KEYS: [(&str, &str); 2] = [("kind", "Config"), ("apiVersion", "v1")];

pub(super) fn is_type_key(key: &str) -> bool {
    TYPE_KEYS.iter().any(|(name, _)| name.eq_ignore_ascii_case(key))
}

impl Kubeconfig {
    pub(crate) fn with_file(mut self, file: &Path) -> Self {
        let file = Arc::<Path>::from(file);
        self.origins_mut().for_each(|origin| origin.file = Some(file.clone()));
        self
    }

    pub(super) fn origins_mut(&mut self) -> impl Iterator<Item = &mut Origin> {
        let clusters = self.clusters.values_mut().map(|cluster| &mut cluster.origin);
        let users = self.users.values_mut().map(|user| &mut user.origin);
        let contexts = self.contexts.values_mut().map(|context| &mut context.origin);
        clusters.chain(users).chain(contexts).chain([&mut self.origin])
    }

    /// The text of a new file, in kubectl's layout and with its secrets.
    pub fn to_yaml(&self) -> String {
        yaml::to_yaml(self).expect("every key of the model is text")
    }
}

// What edits change most often, and is quickest to compare, comes first.
impl PartialEq for Kubeconfig {
    fn eq(&self, other: &Self) -> bool {
        let Self {
            preferences,
            clusters,
            users,
            contexts,
            current_context,
            extensions,
            unknown_fields: _,
            origin: _,
        } = self;
        *current_context == other.current_context
            && *contexts == other.contexts
            && *clusters == other.clusters
            && *users == other.users
            && *preferences == other.preferences
            && *extensions == other.extensions
    }
}

impl Serialize for Kubeconfig {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Typed<'a> {
            kind: &'a str,
            api_version: &'a str,
            #[serde(flatten, with = "Kubeconfig")]
            fields: &'a Kubeconfig,
        }
        let [(_, kind), (_, api_version)] = TYPE_KEYS;
        Typed { kind, api_version, fields: self }.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Kubeconfig {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::deserialize(from)
    }
}
