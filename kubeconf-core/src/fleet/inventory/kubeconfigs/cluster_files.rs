//! The kubeconfigs of one cluster: its services', its admin's and its node components'.

use std::collections::HashSet;
use std::sync::Arc;

use super::claims::Claims;
use super::login::{Credential, Login};
use crate::fleet::inventory::checker::Checker;
use crate::fleet::inventory::schema::{self, Text};
use crate::fleet::inventory::services::Member;
use crate::fleet::inventory::{ConfigFile, Inventory, Signer};
use crate::fleet::output_folder::access::Readers;
use crate::fleet::output_folder::layout;
use crate::fleet::output_folder::state::ConfigRecord;
use crate::naming::{Domain, Names};
use crate::pki::Subject;
use crate::text::yaml::Located;
use crate::{Fault, FaultCode};

/// One of Kubernetes' own programs, or its admin.
struct Component {
    /// Its key in `components`.
    key: &'static str,
    file: &'static str,
    /// The start of its user entry's name.
    role: &'static str,
    /// The user that Kubernetes' built-in RBAC knows it as.
    user: &'static str,
}

const COMPONENTS: [Component; 5] = [
    Component { key: KUBELET, file: "kubelet.kubeconfig", role: KUBELET, user: "system:node:" },
    Component {
        key: "proxy",
        file: "proxy.kubeconfig",
        role: "kube_proxy",
        user: "system:kube-proxy",
    },
    Component {
        key: "scheduler",
        file: "scheduler.kubeconfig",
        role: "scheduler",
        user: "system:kube-scheduler",
    },
    Component {
        key: "controller-manager",
        file: "controller-manager.kubeconfig",
        role: "controller_manager",
        user: "system:kube-controller-manager",
    },
    Component { key: ADMIN, file: "admin-kube-config", role: ADMIN, user: ADMIN_USER },
];
const KUBELET: &str = "kubelet";
const ADMIN: &str = "admin";
const ADMIN_USER: &str = "kubernetes-admin";
const ADMIN_GROUP: &str = "system:masters";

/// Adds the files of one cluster.
pub(crate) struct ClusterFiles<'a, 'b> {
    pub index: usize,
    pub domain: Domain,
    pub claims: &'a mut Claims,
    pub inventory: &'a mut Inventory,
    pub check: &'a mut Checker<'b>,
}

impl ClusterFiles<'_, '_> {
    pub fn member(&mut self, member: &Member<'_>, label: &Text) {
        self.refuse_groups_for_token(member);
        let record = ConfigRecord {
            stem: member.stem.into(),
            cluster: label.value.clone(),
            namespace: member.namespace.into(),
            service: Some([member.key.into(), member.service.into()]),
            ..Default::default()
        };
        let names = Names::for_service(member.stem, &member.subject.user, &self.domain);
        let file = layout::kubeconfig(member.stem, label);
        self.add(file, names, record, member.login.clone(), None, &member.subject);
    }

    fn refuse_groups_for_token(&mut self, member: &Member<'_>) {
        let cluster = &self.inventory.clusters[self.index];
        if let (Some(position), Some(issuer)) = (member.own_groups, cluster.issuer)
            && matches!(member.login.credential, Credential::Issued(()))
            && matches!(self.inventory.issuers[issuer].signer, Signer::Tokens(_))
        {
            let cause = format!(
                "this user gets a ServiceAccount token on the cluster {:?}, and a token cannot \
                 have `groups`",
                cluster.name.value
            );
            let remedy = "remove them and bind roles to the ServiceAccount; if they are for the \
                          user's certificates on other clusters, give them in `rbac_groups`";
            self.check.refuse(position, cause, remedy);
        }
    }

    pub fn admin(&mut self, label: &Text, embed: bool) {
        let record =
            ConfigRecord { stem: ADMIN.into(), cluster: label.value.clone(), ..Default::default() };
        let login = Login {
            credential: Credential::Issued(()),
            lifetime: None,
            embed,
            readers: Readers::PRIVATE,
            position: label.position(),
        };
        let subject = Subject::new(ADMIN_USER, [ADMIN_GROUP]);
        let names = Names::for_role(ADMIN, &self.domain);
        self.add(layout::kubeconfig(ADMIN, label), names, record, login.into(), None, &subject);
    }

    /// `embed` is the inventory's, if it is written.
    pub fn component(&mut self, key: &Text, written: &schema::User, embed: Option<bool>) {
        let Some(Component { file, role, user, .. }) =
            COMPONENTS.into_iter().find(|known| known.key == key.value)
        else {
            let known = COMPONENTS.map(|known| known.key);
            let fault = Fault::new(
                FaultCode::UnknownKey,
                format!("the component {:?} is unknown", key.value),
            )
            .about(key.position());
            let fault = fault.remedy(format!("the components are {}", known.join(", ")));
            return self.check.faults.push(fault.suggest(key, known));
        };
        let schema::User { name, kubeconfig, groups, node, nodes, owner, group, mode, .. } =
            written;
        self.check.refuse_keys([("name", name), ("kubeconfig", kubeconfig)], "a component");
        self.check.refuse_keys([("groups", groups)], "a component");
        self.check.refuse_keys([("ensure", &written.ensure)], "a component");
        // A component runs for longer than a certificate lasts, and reloads only one that is a file.
        // The files of `nodes` are copied to other hosts, where paths would lead nowhere.
        let embed = role == ADMIN || nodes.is_some() || embed == Some(true);
        let login = Arc::new(self.check.login(written, key.position(), embed, &Readers::PRIVATE));
        let of_node = |node: &Text| Subject::new([user, node.as_str()].concat(), ["system:nodes"]);
        let files = match (role, node, nodes) {
            (KUBELET, _, Some(nodes)) => {
                self.check.refuse_keys([("node", node)], "a kubelet that has `nodes`");
                let file =
                    |node: &Text| (format!("kubelet-{}.kubeconfig", node.value), of_node(node));
                self.usable_nodes(nodes).into_iter().map(file).collect()
            }
            (KUBELET, Some(node), None) => {
                self.check.file_name("node", node);
                vec![(file.into(), of_node(node))]
            }
            _ => {
                self.check.refuse_keys([("node", node)], "this component");
                self.check.refuse_keys([("nodes", nodes)], "this component");
                if role == KUBELET && matches!(login.credential, Credential::Issued(())) {
                    let cause = "the kubelet's certificate must name its node";
                    let remedy = "add `node: NAME`, or `nodes` with a list of names";
                    self.check.missing(key.position(), cause, remedy);
                }
                vec![(file.into(), Subject::new(user, (role == ADMIN).then_some(ADMIN_GROUP)))]
            }
        };
        if role == ADMIN {
            let of = "the admin's file, which is for the caller alone";
            self.check.refuse_keys([("owner", owner), ("group", group), ("mode", mode)], of);
        }
        let server = written.server.as_ref().map(|url| self.check.server(url));
        for (file, subject) in files {
            let names = Names::for_role(role, &self.domain);
            self.add(file, names, ConfigRecord::default(), login.clone(), server.clone(), &subject);
        }
    }

    fn usable_nodes<'n>(&mut self, nodes: &'n Located<Vec<Text>>) -> Vec<&'n Text> {
        if nodes.is_empty() {
            let remedy = "name a node, or remove the kubelet";
            self.check.refuse(nodes.position(), "the list of nodes is empty", remedy);
        }
        let mut seen = HashSet::new();
        let usable = nodes.iter().filter(|node| {
            let is_new = seen.insert(node.value.clone());
            if !is_new {
                let cause = format!("the node {:?} is listed twice", node.value);
                self.check.note(FaultCode::Repeated, node.position(), cause, "remove one");
            }
            is_new && self.check.file_name("node", node)
        });
        usable.collect()
    }

    fn add(
        &mut self,
        file: String,
        names: crate::Result<Names>,
        record: ConfigRecord,
        login: Arc<Login>,
        server: Option<String>,
        subject: &Subject,
    ) {
        let Some(names) = self.check.accept(login.position, names) else { return };
        let config =
            ConfigFile { file, cluster: self.index, server, names, login, identity: None, record };
        self.claims.add(config, subject, self.inventory, self.check);
    }
}
