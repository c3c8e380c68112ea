//! The users of the services, and the clusters on which each gets a file.

pub(super) mod absent;
pub(super) mod cluster_groups;
mod rbac_groups;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use self::cluster_groups::{cluster_keys, group_of};
use self::rbac_groups::GroupRules;
use super::checker::Checker;
use super::kubeconfigs::login::Login;
use super::schema::{self, Document, Text};
use super::{AbsentService, Inventory};
use crate::Fault;
use crate::fleet::output_folder::access::Readers;
use crate::naming::is_dns_label;
use crate::pki::Subject;
use crate::text::yaml::{Located, Position};

/// Comparing names is slow, so faults after this many get no suggestion.
const MOST_COMPARED: usize = 100;

/// An item of `usernames`, which gets a file on each cluster of its service.
pub(crate) struct Member<'a> {
    pub subject: Subject,
    /// Where its own `groups` are written, if it has any.
    pub own_groups: Option<Position>,
    pub stem: &'a str,
    /// The key of `services` that its service is under.
    pub key: &'a str,
    pub service: &'a str,
    pub namespace: &'a str,
    pub login: Arc<Login>,
}

#[derive(Default)]
pub(crate) struct Members<'a> {
    /// Those of the services that run on every cluster that their key in `services` stands for.
    by_key: HashMap<&'a str, Vec<Member<'a>>>,
    /// Those of each service that names its `clusters`.
    by_cluster: HashMap<&'a str, Vec<Rc<[Member<'a>]>>>,
    /// The keys of `services` that name one cluster, each with that cluster's group.
    cluster_keys: HashMap<&'a str, &'a str>,
    /// Each cluster and service that is absent there, whatever the cluster's group says.
    absent_on_cluster: HashSet<[&'a str; 2]>,
    /// Each cluster, service and stem that is written under the cluster's own name.
    set_by_cluster: HashSet<[&'a str; 3]>,
}

/// The name and the cluster group of the cluster that each name or alias stands for.
type Labels<'a> = HashMap<&'a str, (&'a str, &'a str)>;

impl<'a> Members<'a> {
    /// Absent services and users are noted in `inventory` instead.
    pub fn new(document: &'a Document, inventory: &mut Inventory, check: &mut Checker<'_>) -> Self {
        let schema::Permissions { owner, group, mode } = &document.user_defaults;
        let mut reader = Reader {
            defaults: check.readers([owner, group, mode], &Readers::PRIVATE),
            rules: GroupRules::new(&document.rbac_groups, check),
            labels: labels(document),
            document,
            check,
        };
        let by_name = services_by_name(document);
        let mut members = Self { cluster_keys: cluster_keys(document), ..Self::default() };
        for (key, services) in &document.services {
            let cluster_group = members.cluster_keys.get(key.as_str()).copied();
            for (name, service) in services {
                let in_group = cluster_group.and_then(|group| by_name.get(&[group, name.as_str()]));
                let group_namespace = in_group.and_then(|service| service.namespace.as_ref());
                let namespace = service.namespace.as_ref().or(group_namespace).unwrap_or(name);
                if in_group.is_some() {
                    members.note_exceptions(key, name, service);
                }
                if let Some(absent) = AbsentService::of(service, namespace) {
                    inventory.absent.insert([key.value.clone(), name.value.clone()], absent);
                }
                if service.is_absent() {
                    continue;
                }
                let users = reader.users(key, name, namespace, service);
                let Some(clusters) = &service.clusters else {
                    // A template whose variable is unset must not open every cluster to the service.
                    let remedy = "list them, or remove the key for all of the cluster group";
                    reader.check.refuse_empty(name.position(), &service.origin, "clusters", remedy);
                    members.by_key.entry(key.as_str()).or_default().extend(users);
                    continue;
                };
                let users = Rc::<[_]>::from(users);
                for cluster in reader.clusters(clusters, key, cluster_group.is_some()) {
                    members.by_cluster.entry(cluster).or_default().push(users.clone());
                }
            }
        }
        reader.check.warnings.extend(reader.rules.unmatched());
        members
    }

    /// `service` is written under the name of `cluster`, and under that cluster's group too.
    fn note_exceptions(&mut self, cluster: &'a str, name: &'a str, service: &'a schema::Service) {
        if service.is_absent() {
            self.absent_on_cluster.insert([cluster, name]);
        }
        for stem in service.usernames.iter().flatten().filter_map(|user| user.stem()) {
            self.set_by_cluster.insert([cluster, name, stem.as_str()]);
        }
    }

    /// The keys of `services` that apply to a cluster.
    pub fn keys(
        &self,
        name: &'a Text,
        cluster: &'a schema::Cluster,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        let own = self.cluster_keys.contains_key(name.as_str()).then_some(name.as_str());
        std::iter::once(group_of(name, cluster)).chain(own)
    }

    /// All who are listed for a cluster, in parts that are quick to count.
    pub fn parts(
        &self,
        name: &'a Text,
        cluster: &'a schema::Cluster,
    ) -> impl Iterator<Item = &[Member<'a>]> {
        let of_keys = self.keys(name, cluster).filter_map(|key| self.by_key.get(key));
        let listed = self.by_cluster.get(name.as_str()).into_iter().flatten();
        of_keys.map(Vec::as_slice).chain(listed.map(|users| &**users))
    }

    /// Those who get a file on a cluster. What is written under its own name wins over its group.
    pub fn of(
        &self,
        name: &'a Text,
        cluster: &'a schema::Cluster,
    ) -> impl Iterator<Item = &Member<'a>> {
        let is_overruled = |member: &Member<'a>| {
            self.absent_on_cluster.contains(&[name.as_str(), member.service])
                || self.set_by_cluster.contains(&[name.as_str(), member.service, member.stem])
        };
        let listed = self.parts(name, cluster).flatten();
        listed.filter(move |member| member.key == name.as_str() || !is_overruled(member))
    }
}

/// Checks the services that are present.
struct Reader<'a, 'b, 'c> {
    document: &'a Document,
    defaults: Readers,
    rules: GroupRules<'a>,
    labels: Labels<'a>,
    check: &'b mut Checker<'c>,
}

impl<'a> Reader<'a, '_, '_> {
    fn users(
        &mut self,
        key: &'a str,
        name: &'a Text,
        namespace: &'a Text,
        service: &'a schema::Service,
    ) -> Vec<Member<'a>> {
        self.check.ensure(&service.ensure);
        self.check.printable("namespace", namespace);
        if !is_dns_label(namespace) {
            self.check.warnings.push(format!(
                "Kubernetes allows no namespace {:?}; set `namespace` for the service {:?}",
                namespace.value, name.value
            ));
        }
        if service.usernames.is_none() {
            let cause = format!("the service {:?} has no `usernames`", name.value);
            self.check.missing(name.position(), cause, "list its users, or write `usernames: []`");
        }
        let users = service.usernames.iter().flatten();
        users.filter_map(|user| self.user(user, key, name, namespace)).collect()
    }

    fn user(
        &mut self,
        user: &'a Located<schema::User>,
        key: &'a str,
        service: &'a str,
        namespace: &'a str,
    ) -> Option<Member<'a>> {
        let check = &mut *self.check;
        check.ensure(&user.ensure);
        if user.is_absent() && user.name.is_some() {
            return None;
        }
        check.refuse_keys([("node", &user.node), ("server", &user.server)], "a service's user");
        check.refuse_keys([("nodes", &user.nodes)], "a service's user");
        let embed = self.document.embed.unwrap_or(true);
        let login = check.login(user, user.position(), embed, &self.defaults).into();
        let Some(name) = &user.name else {
            check.missing(user.position(), "this user has no name", "write `- name: NAME`");
            return None;
        };
        let groups = user.groups.as_ref().map_or(&[][..], |groups| groups.as_slice());
        groups.iter().for_each(|group| check.printable("group", group));
        let subject = self.rules.subject(name, groups);
        let is_usable = check.file_name("user name", name)
            && user.kubeconfig.as_ref().is_none_or(|stem| check.file_name("kubeconfig", stem));
        let stem = user.stem()?.as_str();
        let own_groups =
            user.groups.as_ref().filter(|list| !list.is_empty()).map(Located::position);
        is_usable.then_some(Member { subject, own_groups, stem, key, service, namespace, login })
    }

    /// The names of the clusters that a service lists, which is under the key `group` of `services`.
    fn clusters(
        &mut self,
        listed: &Located<Vec<Text>>,
        group: &str,
        is_cluster_key: bool,
    ) -> HashSet<&'a str> {
        if listed.is_empty() {
            let remedy = "name a cluster, or write `ensure: absent` to delete the service's files";
            self.check.refuse(listed.position(), "the list of clusters is empty", remedy);
        }
        let found = listed.iter().filter_map(|label| {
            let fault = match self.labels.get(label.as_str()) {
                Some(&(name, own_group)) if own_group == group || (name == group && is_cluster_key) => return Some(name),
                Some((_, own_group)) => Fault::invalid(format!(
                    "the cluster {:?} has the group {own_group:?}, but this service is in {group:?}",
                    label.value
                ))
                .remedy("list the service under that cluster group too"),
                None => {
                    let compares = self.check.faults.len() < MOST_COMPARED;
                    let names = self.document.clusters.keys().take_while(|_| compares);
                    Fault::invalid(format!("the cluster {:?} is unknown", label.value))
                        .remedy("name one of `clusters`")
                        .suggest(label, names.map(|name| name.as_str()))
                }
            };
            self.check.faults.push(fault.about(label.position()));
            None
        });
        found.collect()
    }
}

fn labels(document: &Document) -> Labels<'_> {
    let labels = document.clusters.iter().flat_map(|(name, cluster)| {
        let meant = (name.as_str(), group_of(name, cluster));
        std::iter::once(name).chain(&cluster.aliases).map(move |label| (label.as_str(), meant))
    });
    labels.collect()
}

/// Each service, by its key in `services` and its name.
fn services_by_name(document: &Document) -> HashMap<[&str; 2], &schema::Service> {
    let mut by_name = HashMap::new();
    for (key, services) in &document.services {
        for (name, service) in services {
            by_name.insert([key.as_str(), name.as_str()], service);
        }
    }
    by_name
}
