//! From clusters, services and components to one entry per kubeconfig.

mod claims;
mod cluster_files;
pub(super) mod login;

use std::collections::{HashMap, HashSet};

use self::claims::Claims;
use self::cluster_files::ClusterFiles;
use super::checker::Checker;
use super::schema::{self, Document, Text};
use super::services::Members;
use super::services::cluster_groups;
use super::{Cluster, Inventory};
use crate::naming::Domain;
use crate::{Fault, FaultCode, limits};

pub(crate) fn expand(document: &Document, inventory: &mut Inventory, check: &mut Checker<'_>) {
    let members = Members::new(document, inventory, check);
    let counts = document.clusters.iter().map(|(name, cluster)| {
        let users: usize = members.parts(name, cluster).map(<[_]>::len).sum();
        let nodes = cluster
            .components
            .values()
            .filter_map(|component| Some(component.nodes.as_ref()?.len()));
        (cluster.aliases.len() + 1) * (users + 1) + nodes.sum::<usize>()
    });
    if counts.sum::<usize>() > limits::KUBECONFIGS {
        let cause = format!("the inventory has more than {} kubeconfigs", limits::KUBECONFIGS);
        return check.faults.push(Fault::new(FaultCode::LimitExceeded, cause).remedy("split it"));
    }

    let mut claims = Claims::default();
    let mut domains = HashMap::new();
    cluster_groups::check(document, check);
    for (name, written) in &document.clusters {
        let Some((domain, cluster)) = cluster(name, written, document, inventory, check) else {
            continue;
        };
        if let Some(other) = domains.insert(domain.clone(), name) {
            let cause = format!(
                "the clusters {:?} and {:?} both have the domain {domain}",
                other.value, name.value
            );
            check.note(
                FaultCode::NameTaken,
                name.position().max(other.position()),
                cause,
                "give each a `domain` of its own",
            );
            continue;
        }
        let index = inventory.clusters.len();
        inventory.clusters.push(cluster);
        let mut files = ClusterFiles { index, domain, claims: &mut claims, inventory, check };
        let mut labels = HashSet::new();
        for label in std::iter::once(name).chain(&written.aliases) {
            if !labels.insert(label.as_str()) {
                let cause =
                    format!("the cluster {:?} is already called {:?}", name.value, label.value);
                files.check.note(FaultCode::Repeated, label.position(), cause, "remove this alias");
                continue;
            }
            let keys = members.keys(name, written).map(String::from).collect();
            files.inventory.service_keys.insert(label.value.clone(), keys);
            if !files.check.file_name("cluster name", label) {
                continue;
            }
            if written.include_admin.unwrap_or(document.include_admin) {
                files.admin(label, document.embed.unwrap_or(true));
            }
            for member in members.of(name, written) {
                files.member(member, label);
            }
        }
        for (key, component) in &written.components {
            files.component(key, component, document.embed);
        }
    }
    claims.finish(inventory, check);
}

fn cluster(
    name: &Text,
    cluster: &schema::Cluster,
    document: &Document,
    inventory: &Inventory,
    check: &mut Checker<'_>,
) -> Option<(Domain, Cluster)> {
    let issuer = cluster.issuer.as_ref().map(|issuer| {
        inventory.issuers.binary_search_by(|known| known.name.cmp(issuer)).map_err(|_| {
            let names = inventory.issuers.iter().map(|known| &known.name);
            let fault = Fault::invalid(format!("the issuer {:?} is unknown", issuer.value));
            check.faults.push(
                fault.about(issuer.position()).remedy("add it to `issuers`").suggest(issuer, names),
            );
        })
    });
    let server = cluster.server.as_ref().map(|url| check.server(url)).unwrap_or_else(|| {
        let cause = format!("the cluster {:?} has no server", name.value);
        check.missing(name.position(), cause, "add `server: https://HOST:PORT`");
        String::new()
    });
    let proxy_url = cluster
        .proxy_url
        .as_ref()
        .map(|url| check.url("proxy_url", url, &["http", "https", "socks5"]));
    let ca = cluster.ca.as_ref().map(|ca| check.server_cas(ca));
    let domain = match cluster.domain.as_ref().or(document.domain.as_ref()) {
        Some(domain) => check.accept(domain.position(), domain.parse())?,
        None => {
            let remedy = "give this cluster a `domain`, as its name cannot stand in for one";
            check.accept(
                name.position(),
                Domain::parse(name).map_err(|fault| fault.remedy(remedy).into()),
            )?
        }
    };
    let entry = crate::model::Cluster {
        server,
        tls_server_name: cluster.tls_server_name.clone(),
        proxy_url: proxy_url.unwrap_or_default(),
        ..Default::default()
    };
    let cluster = Cluster {
        name: name.clone(),
        entry,
        ca,
        issuer: issuer.and_then(Result::ok),
        names_issuer: issuer.is_some(),
        has_files: false,
        has_file_by_path: false,
        has_embedding_file: false,
    };
    Some((domain, cluster))
}
