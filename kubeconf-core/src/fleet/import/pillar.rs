//! The master and pool pillars of salt-formula-kubernetes.

use std::num::NonZeroU16;

use serde_json::{Map, json};

use super::{Imported, OUTPUT_DIR, is_word, server_url};
use crate::naming::Domain;
use crate::text::yaml::{Dialect, Located, Node, Tree, add_keys};
use crate::{Error, Fault, FaultCode, Result, text};

/// Where the formula keeps its certificates.
pub const PILLAR_SSL_DIR: &str = "/etc/kubernetes/ssl";

/// Where `kubernetes_cluster_domain` can be. It exists to differ from the hosts' domain, so it wins.
const OVERRIDING_DOMAINS: [&str; 4] = [
    "kubernetes:common:kubernetes_cluster_domain",
    "kubernetes:kubernetes_cluster_domain",
    "_param:kubernetes_cluster_domain",
    "kubernetes_cluster_domain",
];
const OTHER_DOMAINS: [&str; 3] = [
    "kubernetes:common:cluster_domain",
    "kubernetes:master:addons:dns:domain",
    "kubernetes:pool:cluster_domain",
];
/// Only the formula's later versions have it, and there it takes the domain's place in every name.
const CLUSTER_NAME: &str = "kubernetes:common:cluster_name";
/// The keys on the way to any value that is read.
const KEYS: &str = "parameters _param kubernetes common master pool enabled addons dns domain ca \
    cluster_name cluster_domain kubernetes_cluster_domain apiserver host address secure_port";
const DEFAULT_PORT: NonZeroU16 = NonZeroU16::new(443).unwrap();
/// How many `${…}` references one value may take to resolve, which also ends a cycle.
const MOST_REFERENCES: usize = 32;

/// Makes an inventory of the node component files that a pillar, in YAML or JSON, enables.
///
/// They use the formula's certificates in `ssl_dir`, which is usually [`PILLAR_SSL_DIR`].
///
/// ```
/// use kubeconf_core::fleet::import::{PILLAR_SSL_DIR, pillar};
///
/// let data = "kubernetes:
///   pool: {enabled: true, cluster_domain: k8s.test, apiserver: {host: 10.0.0.1}}";
/// let imported = pillar(data, PILLAR_SSL_DIR)?;
/// assert_eq!(imported.inventory["clusters"]["k8s.test"]["server"], "https://10.0.0.1:443");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
///
/// # Errors
/// Fails if the pillar enables no role, or lacks or garbles a setting that the files need.
pub fn pillar(bytes: impl AsRef<[u8]>, ssl_dir: &str) -> Result<Imported> {
    read(bytes.as_ref(), ssl_dir).map_err(|error| {
        let mut faults = Vec::from_iter(error);
        add_keys(bytes.as_ref(), Dialect::Settings, &mut faults);
        Error::check(faults).expect_err("an error has a fault")
    })
}

fn read(bytes: &[u8], ssl_dir: &str) -> Result<Imported> {
    let text = text::decode(bytes)?;
    check_spaces(&text)?;
    let tree = Tree::parse(&text, Dialect::Settings)?;
    // Reclass keeps a node's pillar under `parameters`.
    let pillar = Pillar(tree.root().get("parameters").unwrap_or(tree.root()));
    let (master, pool) = (pillar.enables("master")?, pillar.enables("pool")?);
    if !master && !pool {
        let fault =
            Fault::invalid("the pillar enables neither kubernetes:master nor kubernetes:pool");
        return Err(fault
            .remedy("check that this is the right file, or set `enabled: true`")
            .into());
    }
    let cluster_name = pillar.cluster_name()?;
    let is_last_version = cluster_name.is_some();
    let domain = cluster_name.map_or_else(|| pillar.domain(), Ok)?;
    let has_pool_server = pool || pillar.node("kubernetes:pool:apiserver:host").is_some();
    let server = if has_pool_server {
        pillar.server("pool", "host")
    } else {
        pillar.server("master", "address")
    }?;
    let role = if master { "master" } else { "pool" };
    let ca = pillar.ca(role)?;

    let (mut components, mut assumed) = (Map::new(), vec![]);
    let enabled = [
        ("kubelet", true),
        ("proxy", pool),
        ("scheduler", master),
        ("controller-manager", master),
        ("admin", master),
    ];
    for (name, _) in enabled.into_iter().filter(|(_, enabled)| *enabled) {
        let own_server = (master && name == "kubelet").then(|| pillar.server("master", "address"));
        let mut stem = "kubelet-client".to_owned();
        if is_last_version && !matches!(name, "kubelet" | "admin") {
            stem = format!("kube-{name}-client");
            assumed.push(format!("{stem}.crt"));
        }
        let component = json!({
            "client_certificate": format!("{ssl_dir}/{stem}.crt"),
            "client_key": format!("{ssl_dir}/{stem}.key"),
            "server": own_server.transpose()?.filter(|own| *own != server),
            "mode": (name != "admin").then_some("0644"),
        });
        components.insert(name.into(), component);
    }
    let inventory = json!({
        "version": 1,
        "output_dir": OUTPUT_DIR,
        "embed": false,
        "clusters": {domain.as_str(): {
            "domain": domain,
            "server": server,
            "ca": format!("{ssl_dir}/ca-{ca}.crt"),
            "components": components,
        }},
    });
    // The names changed five months before the certificates, and nothing in a pillar shows which.
    let warning = is_last_version.then(|| {
        format!(
            "the pillar has {CLUSTER_NAME}, so the certificates of the formula's last version are \
             assumed: {}; if your formula is from before January 2018, change those and their keys \
             to kubelet-client in the inventory",
            assumed.join(", ")
        )
    });
    Imported::checked(inventory, Vec::from_iter(warning))
}

/// YAML takes a no-break space for part of a key or value, so the setting would seem to be absent.
fn check_spaces(text: &str) -> Result<(), Fault> {
    const NO_BREAK: char = '\u{a0}';
    for (number, line) in (1_u32..).zip(text.lines()).filter(|(_, line)| line.contains(NO_BREAK)) {
        let parts = line.split('#').next().unwrap_or_default().split(':');
        for (before, after) in parts.clone().zip(parts.skip(1)) {
            let written = before.rsplit(['{', ',']).next().unwrap_or_default();
            let key = written.trim_matches([NO_BREAK, ' ', '"', '\'']);
            let value = after.split(['{', ',', '}']).next().unwrap_or_default();
            if (written.contains(NO_BREAK) || value.contains(NO_BREAK))
                && KEYS.split(' ').any(|known| known == key)
            {
                let cause = format!("there is a no-break space in the entry {key:?}");
                return Err(Fault::new(FaultCode::Mangled, cause)
                    .at(number)
                    .remedy("type a plain space"));
            }
        }
    }
    Ok(())
}

struct Pillar<'a>(Node<'a>);

impl<'a> Pillar<'a> {
    fn node(&self, path: &str) -> Option<Node<'a>> {
        path.split(':').try_fold(self.0, Node::get).filter(|node| !node.is_null())
    }

    /// A value, with its references to other values of this pillar filled in.
    fn text(&self, path: &str) -> Result<Option<Located<String>>> {
        let Some(node) = self.node(path) else { return Ok(None) };
        let refuse = |cause: &str| {
            Fault::invalid(format!("{path} {cause}"))
                .about(node.locate(()).position())
                .remedy("write the value out, or pass the pillar as Salt has rendered it")
        };
        let mut value = node.text().ok_or_else(|| refuse("is not a single value"))?.to_owned();
        for _ in 0..MOST_REFERENCES {
            if value.contains("{{") || value.contains("{%") {
                return Err(refuse("has a Jinja expression").into());
            }
            let Some((before, rest)) = value.rsplit_once("${") else {
                return Ok(Some(node.locate(value)));
            };
            let filled = rest.split_once('}').and_then(|(reference, after)| {
                Some([before, self.node(reference)?.text()?, after].concat())
            });
            // Only host names, ports and domains are read, and those are short.
            let Some(filled) = filled.filter(|filled| filled.len() < 4096) else { break };
            value = filled;
        }
        Err(refuse("has a ${…} reference that this pillar does not resolve").into())
    }

    fn enables(&self, role: &str) -> Result<bool> {
        let path = format!("kubernetes:{role}:enabled");
        let Some(text) = self.text(&path)? else { return Ok(false) };
        let decoded =
            Tree::parse(&text, Dialect::Settings).and_then(|tree| tree.root().decode()?.strict());
        decoded.map_err(|_| {
            Fault::invalid(format!("{path} is not a boolean"))
                .about(text.position())
                .remedy("write true or false")
                .into()
        })
    }

    fn server(&self, role: &str, host_key: &str) -> Result<String> {
        let path = format!("kubernetes:{role}:apiserver:{host_key}");
        let missing = || {
            Fault::new(FaultCode::MissingKey, format!("the pillar has no {path}"))
                .under(path.split(':'))
                .remedy("add the API server's address")
        };
        let host = self.text(&path)?.ok_or_else(missing)?;
        let port_path = format!("kubernetes:{role}:apiserver:secure_port");
        let port = self.text(&port_path)?.map_or(Ok(DEFAULT_PORT), |port| {
            let fault = Fault::invalid(format!("{port_path} is not a port")).about(port.position());
            port.parse().map_err(|_| fault.remedy("write a number from 1 to 65535"))
        })?;
        Ok(server_url(&path, &host, port).map_err(|fault| fault.about(host.position()))?)
    }

    fn ca(&self, role: &str) -> Result<String> {
        let path = format!("kubernetes:{role}:ca");
        match self.text(&path)? {
            None => Ok("kubernetes".into()),
            Some(name) if is_word(&name) => Ok(name.value),
            Some(name) => Err(Fault::invalid(format!("{path} is not a CA's name"))
                .about(name.position())
                .remedy("write the NAME of the file ca-NAME.crt")
                .into()),
        }
    }

    fn cluster_name(&self) -> Result<Option<Domain>> {
        // A key with no value still shows the version, whose identities must not change.
        let Some(node) = CLUSTER_NAME.split(':').try_fold(self.0, Node::get) else {
            return Ok(None);
        };
        let name = self.text(CLUSTER_NAME)?.unwrap_or_else(|| node.locate(String::new()));
        let parsed = Domain::parse(&name).map_err(|_| {
            Fault::invalid(format!("{CLUSTER_NAME} cannot name a kubeconfig's entries"))
                .about(name.position())
                .remedy("write it in lower-case letters, digits, inner hyphens and dots")
        });
        Ok(Some(parsed?))
    }

    fn domain(&self) -> Result<Domain> {
        let is_overridden = OVERRIDING_DOMAINS.iter().any(|path| self.node(path).is_some());
        let mut first: Option<(&str, Domain)> = None;
        for path in if is_overridden { &OVERRIDING_DOMAINS[..] } else { &OTHER_DOMAINS } {
            let Some(text) = self.text(path)? else { continue };
            let domain = Domain::parse(&text).map_err(|fault| fault.about(text.position()))?;
            let (first_path, first) = first.get_or_insert((path, domain.clone()));
            if *first != domain {
                let cause = format!(
                    "the cluster domains disagree: {first_path} is {first}, but {path} is {domain}"
                );
                let remedy = "make them agree, or give kubernetes_cluster_domain one value";
                return Err(Fault::invalid(cause).about(text.position()).remedy(remedy).into());
            }
        }
        first.map(|(_, domain)| domain).ok_or_else(|| {
            let remedy = format!("set {}", OVERRIDING_DOMAINS[0]);
            Fault::new(FaultCode::MissingKey, "the pillar has no cluster domain")
                .remedy(remedy)
                .into()
        })
    }
}
