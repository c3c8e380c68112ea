//! The Hiera data of Wikimedia's `profile::kubernetes::deployment_server`.

mod data;
mod issuer;

use std::collections::BTreeMap;
use std::mem::take;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use self::data::{Data, Text};
pub use self::issuer::HieraOptions;
use super::{Imported, OUTPUT_DIR, server_url};
use crate::fleet::output_folder::access::parse_mode;
use crate::text::yaml::{Decoded, Dialect, Located, Node, Position, Tree};
use crate::{Fault, FaultCode, Key, Result, text};

const DEFAULTS: &str = "kubernetes::clusters_defaults";
const CLUSTERS: &str = "kubernetes::clusters";
const SERVICES: &str = "profile::kubernetes::deployment_server::services";
const USER_DEFAULTS: &str = "profile::kubernetes::deployment_server::user_defaults";
const INCLUDE_ADMIN: &str = "profile::kubernetes::deployment_server::include_admin";
const ISSUERS: &str = "kubeconf::deployment_server::issuers";
const DEFAULT_PORT: NonZeroU16 = NonZeroU16::new(6443).unwrap();
const MOST_TRACED: usize = 1000;

type ByGroup<T> = BTreeMap<Located<String>, BTreeMap<Located<String>, T>>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cluster {
    master: Text,
    master_port: Text,
    cluster_alias: Text,
    pki_intermediate_base: Text,
    pki_renew_seconds: Text,
    /// These two are kubeconf's own, for managed clusters.
    ca: Text,
    include_admin: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Service {
    usernames: Option<Vec<User>>,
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
    ensure: Text,
    owner: Text,
    group: Text,
    mode: Text,
}

/// Makes an inventory from Hiera files, each given as its name and its YAML or JSON.
///
/// As in a hierarchy, the first file that has a key gives its whole value.
///
/// ```
/// use kubeconf_core::fleet::import::{HieraOptions, hiera};
///
/// let data = "
/// kubernetes::clusters: {main: {east: {master: east.test, pki_intermediate_base: prod}}}
/// profile::kubernetes::deployment_server::services: {main: {shop: {usernames: [{name: shop}]}}}";
/// let imported = hiera(&[("common.yaml", data)], &HieraOptions::default())?;
/// assert_eq!(imported.inventory["clusters"]["east"]["server"], "https://east.test:6443");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
///
/// # Errors
/// Fails with every fault of the data, each at its file, line and keys there.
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
    let mut origins = Origins::new();

    let (clusters, renewals) = clusters(&mut data, &mut origins)?;
    let issuers = issuers(&mut data, &renewals, options)?;
    let user_defaults = data.lookup::<Option<User>>(USER_DEFAULTS, Decoded::strict)?;
    let services = services(&mut data)?;
    let inventory = json!({
        "version": 1,
        "output_dir": OUTPUT_DIR,
        "include_admin": include_admin(&mut data)?,
        "embed": false,
        "user_defaults": user_defaults.map(|defaults| user(&mut data, USER_DEFAULTS, &defaults)),
        "rbac_groups": rbac_groups(&services),
        "issuers": issuers,
        "clusters": clusters,
        "services": services,
    });
    if data.files_with(CLUSTERS).next().is_none() {
        let fault = Fault::new(FaultCode::MissingKey, format!("no file has the key {CLUSTERS}"));
        let fault = fault.under([CLUSTERS]).remedy("name the Hiera file that has it too");
        data.faults.push((CLUSTERS, fault));
    }
    if data.files_with(SERVICES).next().is_none() {
        let files = if inventory["include_admin"] == true {
            "the admin files alone".into()
        } else {
            format!("no kubeconfigs until {INCLUDE_ADMIN} is true")
        };
        data.warnings.push(format!("no file has the key {SERVICES}, so the inventory has {files}"));
    }
    let creates_cas = options.cfssl.is_none() && data.files_with(ISSUERS).next().is_none();
    data.check(files)?;
    if creates_cas {
        data.warnings.push(
"this inventory creates its own CAs, and a new CA is trusted by no cluster; add each to \
             its API servers' --client-ca-file, or sign with the existing ones through `cfssl`".into());
    }
    Imported::checked(inventory, take(&mut data.warnings)).map_err(|error| {
        error.into_iter().for_each(|fault| trace(&mut data, &origins, fault));
        data.check(files).expect_err("faults were just added")
    })
}

/// The `pki_renew_seconds` of each CA label.
type Renewals = BTreeMap<String, Option<u32>>;

/// Where the data has each part of `clusters` and `issuers`, whose shape is not the data's.
type Origins = BTreeMap<Vec<Key>, (&'static str, Position)>;

fn clusters(data: &mut Data<'_>, origins: &mut Origins) -> Result<(Map<String, Value>, Renewals)> {
    // A cluster has many settings that are not about kubeconfigs, so unknown keys are passed over.
    let defaults = data.lookup::<Cluster>(DEFAULTS, Decoded::lenient)?;
    let (mut clusters, mut renewals) = (Map::new(), Renewals::new());
    for (group, members) in data.lookup::<ByGroup<Cluster>>(CLUSTERS, Decoded::lenient)? {
        data.is_literal(CLUSTERS, &group);
        for (name, own) in &members {
            data.is_literal(CLUSTERS, name);
            let setting = |field: fn(&Cluster) -> &Text| match field(own) {
                Some(_) => (CLUSTERS, field(own)),
                None => (DEFAULTS, field(&defaults)),
            };
            let mut required = |field_name: &str, (key, text): (&'static str, &Text)| {
                if text.is_none() {
                    let fault = Fault::new(
                        FaultCode::MissingKey,
                        format!("the cluster {:?} has no {field_name}", name.value),
                    );
                    data.refuse(
                        CLUSTERS,
                        name.position(),
                        fault.remedy(format!("add it there, or to {DEFAULTS}")),
                    );
                }
                text.clone().filter(|text| data.is_literal(key, text)).map(|text| (key, text))
            };
            let master = required("master", setting(|cluster| &cluster.master));
            let label = required(
                "pki_intermediate_base",
                setting(|cluster| &cluster.pki_intermediate_base),
            );
            let port = data.number(setting(|cluster| &cluster.master_port), "a port");
            let server = master.and_then(|(key, host)| {
                let server = server_url("master", &host, port.unwrap_or(DEFAULT_PORT));
                server.map_err(|fault| data.refuse(key, host.position(), fault)).ok()
            });
            let seconds = data
                .number(setting(|cluster| &cluster.pki_renew_seconds), "a number of seconds")
                .map(NonZeroU32::get);
            let Some((key, label)) = label else { continue };
            origins.insert(keys(&["issuers", &label]), (key, label.position()));
            let label = label.value;
            // Clusters with one label share certificates, so the earliest renewal serves them all.
            let renewal = renewals.entry(label.clone()).or_default();
            *renewal = seconds.max(*renewal);
            let (key, alias) = setting(|cluster| &cluster.cluster_alias);
            if let Some(alias) = alias {
                origins.insert(keys(&["clusters", name, "aliases"]), (key, alias.position()));
            }
            origins.insert(keys(&["clusters", name]), (CLUSTERS, name.position()));
            origins.insert(keys(&["clusters", name, "group"]), (CLUSTERS, group.position()));
            let (ca_key, ca) = setting(|cluster| &cluster.ca);
            let ca = data.text(ca_key, ca);
            let cluster = json!({
                "group": group.value,
                "server": server,
                "domain": name.value,
                // Wikimedia's class names no CA: the host's trust store vouches for the servers.
                "ca": ca.as_deref().unwrap_or("system"),
                "include_admin": own.include_admin.or(defaults.include_admin),
                "issuer": label,
                "aliases": data.text(key, alias).map(|alias| [alias]),
            });
            if clusters.insert(name.value.clone(), cluster).is_some() {
                let fault = Fault::new(
                    FaultCode::Repeated,
                    format!("the cluster {:?} is in two cluster groups", name.value),
                );
                data.refuse(CLUSTERS, name.position(), fault.remedy("rename one of the two"));
            }
        }
    }
    Ok((clusters, renewals))
}

/// An issuer for each CA label. Data that names any must name all, so that no CA is made unasked.
fn issuers(
    data: &mut Data<'_>,
    renewals: &Renewals,
    options: &HieraOptions,
) -> Result<Map<String, Value>> {
    let mut named =
        data.lookup::<BTreeMap<String, Located<Map<String, Value>>>>(ISSUERS, Decoded::strict)?;
    let position = data.files_with(ISSUERS).next().map(|(_, node)| node.locate(()).position());
    // With a cfssl server, a misspelt label would silently leave its clusters to that server.
    if options.cfssl.is_some() && renewals.keys().any(|label| !named.contains_key(label)) {
        for (label, settings) in named.iter().filter(|(label, _)| !renewals.contains_key(*label)) {
            let fault = Fault::invalid(format!("no cluster has the CA label {label:?}"));
            data.refuse(
                ISSUERS,
                settings.position(),
                fault.remedy("remove it").suggest(label, renewals.keys()),
            );
        }
    }
    let mut issuers = Map::new();
    for (label, seconds) in renewals {
        let mut issuer = issuer::unnamed(label, *seconds, options);
        if let Some(located) = named.remove(label) {
            data.is_literal(ISSUERS, &located.with(json!(located.value).to_string()));
            issuer::overlay(&mut issuer, label, located.value);
        } else if let Some(position) = position.filter(|_| options.cfssl.is_none()) {
            let fault = Fault::invalid(format!("the CA label {label:?} has no issuer"));
            data.refuse(ISSUERS, position, fault.remedy(format!("add it to {ISSUERS}")));
        }
        issuers.insert(label.clone(), issuer);
    }
    Ok(issuers)
}

fn services(data: &mut Data<'_>) -> Result<Map<String, Value>> {
    let groups = data.lookup::<ByGroup<Service>>(SERVICES, Decoded::strict)?;
    for (group, services) in &groups {
        for name in services.keys().chain([group]) {
            data.is_literal(SERVICES, name);
        }
    }
    let mut service = |(name, service): (Located<String>, Service)| {
        let users: Option<Vec<_>> = service
            .usernames
            .map(|users| users.iter().map(|written| user(data, SERVICES, written)).collect());
        let service = json!({
            "usernames": users,
            "namespace": data.text(SERVICES, &service.namespace),
            "ensure": data.text(SERVICES, &service.ensure),
        });
        (name.value, service)
    };
    let group = |(group, services): (Located<String>, BTreeMap<_, _>)| {
        (group.value, Value::Object(services.into_iter().map(&mut service).collect()))
    };
    Ok(groups.into_iter().map(group).collect())
}

fn user(data: &mut Data<'_>, key: &'static str, user: &User) -> Value {
    let mode = user.mode.as_ref().and_then(|mode| {
        parse_mode(mode).map_err(|fault| data.refuse(key, mode.position(), fault)).ok()
    });
    json!({
        "name": data.text(key, &user.name),
        "kubeconfig": data.text(key, &user.kubeconfig),
        "ensure": data.text(key, &user.ensure),
        "owner": data.text(key, &user.owner),
        "group": data.text(key, &user.group),
        "mode": mode.map(|mode| format!("{mode:04o}")),
    })
}

fn include_admin(data: &mut Data<'_>) -> Result<bool> {
    let node = data.files_with(INCLUDE_ADMIN).next().map(|(_, node)| node);
    let text = node.and_then(|node| Some(node.locate(node.text()?.into())));
    if text.is_some_and(|text| !data.is_literal(INCLUDE_ADMIN, &text)) {
        return Ok(false);
    }
    data.lookup(INCLUDE_ADMIN, Decoded::strict)
}

/// Moves a fault of the inventory to the value of the data that caused it.
fn trace(data: &mut Data<'_>, origins: &Origins, mut fault: Fault) {
    let keys = take(&mut fault.keys);
    let node = |key| data.files_with(key).next().map(|(_, node)| node);
    let within = |key, rest| Some((key, position_of(node(key)?, rest)));
    // Each search takes time, and only the first faults are shown.
    let origin = match &keys[..] {
        _ if data.faults.len() >= MOST_TRACED => None,
        [Key::Name(top), rest @ ..] if top == "services" => within(SERVICES, rest),
        [Key::Name(top), rest @ ..] if top == "user_defaults" => within(USER_DEFAULTS, rest),
        [Key::Name(top), Key::Name(label), ..]
            if top == "issuers"
                && node(ISSUERS).is_some_and(|issuers| issuers.get(label).is_some()) =>
        {
            within(ISSUERS, &keys[1..])
        }
        _ => (2..=keys.len()).rev().find_map(|end| origins.get(&keys[..end]).copied()),
    };
    let (key, position) = origin.unwrap_or_default();
    data.refuse(key, position, Fault { keys_in_message: 0, ..fault });
}

/// The class's rule for Kubernetes groups, less any pattern that would be warned of for matching nobody.
fn rbac_groups(services: &Map<String, Value>) -> Value {
    let services = services.values().filter_map(Value::as_object).flat_map(Map::values);
    let present = services.filter(|service| service["ensure"] != "absent");
    let users = present.filter_map(|service| service["usernames"].as_array()).flatten();
    let users = users.filter(|user| user["ensure"] != "absent");
    let names = Vec::from_iter(users.filter_map(|user| user["name"].as_str()));
    let deployers = [
        names.iter().any(|name| name.ends_with("-deploy")).then_some("*-deploy"),
        names.contains(&"ci").then_some("ci"),
    ];
    let deployers = Vec::from_iter(deployers.into_iter().flatten());
    let deploy = (!deployers.is_empty()).then(|| json!({"users": deployers, "add": ["deploy"]}));
    [json!({"users": ["*"], "add": ["view"]})].into_iter().chain(deploy).collect()
}

fn keys(names: &[&str]) -> Vec<Key> {
    names.iter().copied().map(Key::from).collect()
}

/// Where the value is that `keys` lead to from `node`, or as far as they do lead.
fn position_of(mut node: Node<'_>, keys: &[Key]) -> Position {
    let mut written = node;
    for key in keys {
        let child = match key {
            Key::Name(name) => node.entries().find(|(key, _)| key.text() == Some(name)),
            Key::Index(index) => node.items().nth(*index).map(|item| (item, item)),
        };
        let Some(child) = child else { break };
        (written, node) = child;
    }
    written.locate(()).position()
}
