//! The Hiera data of Wikimedia's `profile::kubernetes::deployment_server`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value, json};

use super::{HieraOptions, Imported, OUTPUT_DIR, hiera_issuer, server_url};
use crate::fleet::access::parse_mode;
use crate::fleet::inventory::check_in_order;
use crate::yaml::{Dialect, Located, Tree};
use crate::{Fault, Location, Result, text};

const DEFAULTS: &str = "kubernetes::clusters_defaults";
const CLUSTERS: &str = "kubernetes::clusters";
const SERVICES: &str = "profile::kubernetes::deployment_server::services";
const USER_DEFAULTS: &str = "profile::kubernetes::deployment_server::user_defaults";
const INCLUDE_ADMIN: &str = "profile::kubernetes::deployment_server::include_admin";
const ISSUERS: &str = "kubeconf::deployment_server::issuers";

type Text = Option<Located<String>>;
type ByGroup<T> = BTreeMap<String, BTreeMap<Located<String>, T>>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cluster {
    master: Text,
    master_port: Text,
    cluster_alias: Text,
    pki_intermediate_base: Text,
    pki_renew_seconds: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Service {
    usernames: Vec<User>,
    namespace: Text,
    ensure: Text,
    #[serde(rename = "private_files")]
    _private_files: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    name: Text,
    kubeconfig: Text,
    owner: Text,
    group: Text,
    mode: Text,
}

/// Makes an inventory from Hiera files, each given as its name and its YAML or JSON.
///
/// As in a hierarchy, the first file that has a key gives its whole value.
pub fn hiera(
    files: &[(impl AsRef<Path>, impl AsRef<[u8]>)],
    options: &HieraOptions,
) -> Result<Imported> {
    let texts = files
        .iter()
        .map(|(file, bytes)| text::decode(bytes.as_ref()).map_err(|error| error.in_file(file)));
    let texts = texts.collect::<Result<Vec<_>>>()?;
    let trees = files.iter().zip(&texts).map(|((file, _), text)| {
        Ok((file.as_ref(), Tree::parse(text, Dialect::Hiera).map_err(|error| error.in_file(file))?))
    });
    let trees = trees.collect::<Result<Vec<_>>>()?;
    let mut data = Data { trees: &trees, faults: vec![], warnings: vec![] };

    let (clusters, renewals) = data.clusters()?;
    let issuers = data.issuers(&renewals, options)?;
    let user_defaults = data.lookup::<Option<User>>(USER_DEFAULTS)?;
    let inventory = json!({
        "version": 1,
        "output_dir": OUTPUT_DIR,
        "include_admin": data.lookup::<bool>(INCLUDE_ADMIN)?,
        "embed": false,
        "user_defaults": user_defaults.map(|defaults| data.user(USER_DEFAULTS, &defaults)),
        "rbac_groups": [
            {"users": ["*"], "add": ["view"]},
            {"users": ["*-deploy", "ci"], "add": ["deploy"]},
        ],
        "issuers": issuers,
        "clusters": clusters,
        "services": data.services()?,
    });
    for key in [CLUSTERS, SERVICES] {
        if data.files_with(key).next().is_none() {
            let fault = Fault::invalid(format!("no file has the key {key}"));
            data.faults.push(fault.remedy("name the Hiera file that has it too"));
        }
    }
    let creates_cas = options.cfssl.is_none() && data.files_with(ISSUERS).next().is_none();
    check_in_order(data.faults)?;
    if creates_cas {
        data.warnings.push(
            "this inventory creates its own CAs, and a new CA is trusted by no cluster; add each to \
             its API servers' --client-ca-file, or sign with the existing ones through --cfssl URL"
                .into(),
        );
    }
    Imported::checked(inventory, data.warnings)
}

/// The `pki_renew_seconds` of each CA label.
type Renewals = BTreeMap<String, Option<u32>>;

struct Data<'a> {
    trees: &'a [(&'a Path, Tree<'a>)],
    faults: Vec<Fault>,
    warnings: Vec<String>,
}

impl<'a> Data<'a> {
    fn files_with(
        &self,
        key: &'a str,
    ) -> impl Iterator<Item = (&'a Path, crate::yaml::Node<'a>)> + use<'a> {
        self.trees.iter().filter_map(move |(file, tree)| Some((*file, tree.root().get(key)?)))
    }

    fn lookup<T: DeserializeOwned + Default>(&mut self, key: &'a str) -> Result<T> {
        let mut files = self.files_with(key);
        let Some((file, node)) = files.next() else { return Ok(T::default()) };
        for (later, _) in files {
            let (file, later) = (file.display(), later.display());
            self.warnings.push(format!(
                "{key} is taken from {file}, which comes first, and not from {later}"
            ));
        }
        let decoded = node.decode::<T>();
        // A cluster has many settings that are not about kubeconfigs; a user has none.
        let is_about_clusters = [CLUSTERS, DEFAULTS].contains(&key);
        decoded
            .and_then(
                |decoded| if is_about_clusters { decoded.lenient() } else { decoded.strict() },
            )
            .map_err(|error| error.in_file(file))
    }

    /// Notes a fault on a line of the file that gave `key`.
    fn refuse(&mut self, key: &'a str, line: u32, fault: Fault) {
        let file = self.files_with(key).next().map(|(file, _)| file.into());
        self.faults.push(fault.at(Location { file, line: Some(line) }));
    }

    fn text(&mut self, key: &'a str, text: &Text) -> Option<String> {
        let text = text.as_ref()?;
        if text.contains("%{") {
            let fault =
                Fault::invalid("this value has an interpolation, which only Puppet can resolve");
            self.refuse(
                key,
                text.line,
                fault.remedy("write the value out, or pass what `puppet lookup` gives"),
            );
        }
        Some(text.value.clone())
    }

    fn number<T: std::str::FromStr>(
        &mut self,
        (key, text): (&'a str, &Text),
        what: &str,
    ) -> Option<T> {
        let text = text.as_ref()?;
        let fault = || {
            Fault::invalid(format!("{:?} is not {what}", text.value)).remedy("write a whole number")
        };
        text.parse().map_err(|_| self.refuse(key, text.line, fault())).ok()
    }

    fn clusters(&mut self) -> Result<(Map<String, Value>, Renewals)> {
        let defaults = self.lookup::<Cluster>(DEFAULTS)?;
        let (mut clusters, mut renewals) = (Map::new(), Renewals::new());
        for (group, members) in self.lookup::<ByGroup<Cluster>>(CLUSTERS)? {
            for (name, own) in &members {
                let setting = |field: fn(&Cluster) -> &Text| match field(own) {
                    Some(_) => (CLUSTERS, field(own)),
                    None => (DEFAULTS, field(&defaults)),
                };
                let mut required = |field_name: &str, (key, text): (&'a str, &Text)| {
                    self.text(key, text).unwrap_or_else(|| {
                        let fault = Fault::invalid(format!(
                            "the cluster {:?} has no {field_name}",
                            name.value
                        ));
                        self.refuse(
                            CLUSTERS,
                            name.line,
                            fault.remedy(format!("add it there, or to {DEFAULTS}")),
                        );
                        String::new()
                    })
                };
                let master = required("master", setting(|cluster| &cluster.master));
                let label = required(
                    "pki_intermediate_base",
                    setting(|cluster| &cluster.pki_intermediate_base),
                );
                let port = self.number::<u16>(setting(|cluster| &cluster.master_port), "a port");
                let seconds = self
                    .number(setting(|cluster| &cluster.pki_renew_seconds), "a number of seconds");
                // Clusters with one label share certificates, so the earliest renewal serves them all.
                let renewal = renewals.entry(label.clone()).or_default();
                *renewal = seconds.max(*renewal);
                let (key, alias) = setting(|cluster| &cluster.cluster_alias);
                let cluster = json!({
                    "group": group,
                    "server": server_url(&master, &port.unwrap_or(6443).to_string()),
                    "domain": name.value,
                    // The class names no CA: the host's trust store vouches for the servers.
                    "ca": "system",
                    "issuer": label,
                    "aliases": self.text(key, alias).map(|alias| [alias]),
                });
                if clusters.insert(name.value.clone(), cluster).is_some() {
                    let fault =
                        Fault::invalid(format!("the cluster {:?} is in two groups", name.value));
                    self.refuse(CLUSTERS, name.line, fault.remedy("rename one of the two"));
                }
            }
        }
        Ok((clusters, renewals))
    }

    /// An issuer for each CA label. Data that names any must name all, so that no CA is made unasked.
    fn issuers(
        &mut self,
        renewals: &Renewals,
        options: &HieraOptions,
    ) -> Result<Map<String, Value>> {
        let mut named = self.lookup::<BTreeMap<String, Located<Map<String, Value>>>>(ISSUERS)?;
        let line = self.files_with(ISSUERS).next().map(|(_, node)| node.line());
        let mut issuers = Map::new();
        for (label, seconds) in renewals {
            let mut issuer = hiera_issuer::unnamed(label, *seconds, options);
            if let Some(Located { value: settings, line }) = named.remove(label) {
                self.text(ISSUERS, &Some(Located { value: json!(settings).to_string(), line }));
                hiera_issuer::overlay(&mut issuer, label, settings);
            } else if let Some(line) = line.filter(|_| options.cfssl.is_none()) {
                let fault = Fault::invalid(format!("the CA label {label:?} has no issuer"));
                self.refuse(ISSUERS, line, fault.remedy(format!("add it to {ISSUERS}")));
            }
            issuers.insert(label.clone(), issuer);
        }
        Ok(issuers)
    }

    fn services(&mut self) -> Result<Map<String, Value>> {
        let groups = self.lookup::<ByGroup<Service>>(SERVICES)?;
        let mut service = |(name, service): (Located<String>, Service)| {
            let users: Vec<_> =
                service.usernames.iter().map(|user| self.user(SERVICES, user)).collect();
            let service = json!({
                "usernames": users,
                "namespace": self.text(SERVICES, &service.namespace),
                "ensure": self.text(SERVICES, &service.ensure),
            });
            (name.value, service)
        };
        let group = |(group, services): (String, BTreeMap<_, _>)| {
            (group, Value::Object(services.into_iter().map(&mut service).collect()))
        };
        Ok(groups.into_iter().map(group).collect())
    }

    fn user(&mut self, key: &'a str, user: &User) -> Value {
        let mode = user.mode.as_ref().and_then(|mode| {
            parse_mode(mode).map_err(|fault| self.refuse(key, mode.line, fault)).ok()
        });
        json!({
            "name": self.text(key, &user.name),
            "kubeconfig": self.text(key, &user.kubeconfig),
            "owner": self.text(key, &user.owner),
            "group": self.text(key, &user.group),
            "mode": mode.map(|mode| format!("{mode:04o}")),
        })
    }
}
