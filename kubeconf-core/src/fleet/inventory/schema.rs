//! An inventory as it is written. Values stay text here, so that every fault is found in one pass.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserializer, IgnoredAny, SeqAccess, Visitor};

use crate::Secret;
use crate::model::{ExecSettings, Origin};
use crate::text::yaml::Located;

pub(crate) type Text = Located<String>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Document {
    pub version: Option<Text>,
    pub name: Option<Text>,
    pub domain: Option<Text>,
    pub output_dir: Option<Text>,
    pub include_admin: bool,
    pub embed: Option<bool>,
    pub user_defaults: Permissions,
    pub rbac_groups: Vec<Located<GroupRule>>,
    pub issuers: BTreeMap<Text, Issuer>,
    pub clusters: BTreeMap<Text, Cluster>,
    pub services: BTreeMap<Text, BTreeMap<Text, Service>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Permissions {
    pub owner: Option<Text>,
    pub group: Option<Text>,
    pub mode: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct GroupRule {
    pub users: Option<Vec<String>>,
    pub add: Option<Vec<Text>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Issuer {
    pub local: Option<Local>,
    pub cfssl: Option<Cfssl>,
    pub kubernetes: Option<Kubernetes>,
    pub vault: Option<Vault>,
    pub command: Option<Command>,
    pub service_account: Option<ServiceAccount>,
    pub lifetime: Option<Text>,
    pub renew_before: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Local {
    pub cert: Option<Text>,
    pub key: Option<Text>,
    pub create: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Cfssl {
    pub url: String,
    pub label: Option<String>,
    pub profile: Option<String>,
    pub auth_key_file: Option<Text>,
    pub server_ca: Option<Text>,
    pub client_certificate: Option<Text>,
    pub client_key: Option<Text>,
    pub ca: Option<Located<Cas>>,
    pub timeout: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Kubernetes {
    pub kubeconfig: Option<Text>,
    pub context: Option<String>,
    pub signer_name: Option<String>,
    pub approve: bool,
    pub ca: Option<Located<Cas>>,
    pub timeout: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Vault {
    pub url: String,
    pub role: String,
    pub mount: Option<String>,
    pub verbatim: bool,
    pub token_file: Option<Text>,
    pub role_id_file: Option<Text>,
    pub secret_id_file: Option<Text>,
    pub approle_mount: Option<String>,
    pub namespace: Option<String>,
    pub server_ca: Option<Text>,
    pub ca: Option<Located<Cas>>,
    pub timeout: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Command {
    pub command: Option<Text>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, Secret>,
    pub ca: Option<Located<Cas>>,
    pub timeout: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ServiceAccount {
    pub kubeconfig: Option<Text>,
    pub context: Option<String>,
    pub audiences: Vec<Text>,
    pub create: bool,
    pub timeout: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Cluster {
    pub group: Option<Text>,
    pub server: Option<Text>,
    pub tls_server_name: String,
    pub proxy_url: Option<Text>,
    pub domain: Option<Text>,
    pub ca: Option<Located<Cas>>,
    pub issuer: Option<Text>,
    pub aliases: Vec<Text>,
    pub include_admin: Option<bool>,
    pub components: BTreeMap<Text, User>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Service {
    pub namespace: Option<Text>,
    pub ensure: Option<Text>,
    pub usernames: Option<Vec<Located<User>>>,
    pub clusters: Option<Located<Vec<Text>>>,
    /// Wikimedia's, and not about kubeconfigs.
    #[serde(rename = "private_files")]
    pub _private_files: IgnoredAny,
    #[serde(rename = "$origin")]
    pub origin: Origin,
}

impl Service {
    pub fn is_absent(&self) -> bool {
        self.ensure.as_ref().is_some_and(|ensure| ensure.value == "absent")
    }
}

/// An item of `usernames`, or a node component.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct User {
    pub name: Option<Text>,
    pub kubeconfig: Option<Text>,
    pub ensure: Option<Text>,
    pub groups: Option<Located<Vec<Text>>>,
    pub lifetime: Option<Text>,
    pub node: Option<Text>,
    pub nodes: Option<Located<Vec<Text>>>,
    pub server: Option<Text>,
    pub owner: Option<Text>,
    pub group: Option<Text>,
    pub mode: Option<Text>,
    pub embed: Option<bool>,
    pub client_certificate: Option<Text>,
    pub client_key: Option<Text>,
    pub token: Option<Located<Secret>>,
    pub token_file: Option<Text>,
    pub exec: Option<Located<ExecSettings>>,
    #[serde(rename = "$origin")]
    pub origin: Origin,
}

impl User {
    pub fn is_absent(&self) -> bool {
        self.ensure.as_ref().is_some_and(|ensure| ensure.value == "absent")
    }

    /// The start of its files' names.
    pub fn stem(&self) -> Option<&Text> {
        self.kubeconfig.as_ref().or(self.name.as_ref())
    }
}

/// The value of a `ca`. Each text is a path or PEM.
pub(crate) enum Cas {
    One(String),
    List(Vec<Text>),
}

impl<'de> Deserialize<'de> for Cas {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(CasVisitor)
    }
}

struct CasVisitor;

impl<'de> Visitor<'de> for CasVisitor {
    type Value = Cas;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a path or PEM as text, or a list of them")
    }

    fn visit_str<E>(self, text: &str) -> Result<Cas, E> {
        Ok(Cas::One(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Cas, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(Cas::List)
    }
}
