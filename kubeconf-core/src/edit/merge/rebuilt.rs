//! What `overwrite` does to clusters: a rebuilt one gets its new CA, and a moved one its new server.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Merge;
use super::incoming::Incoming;
use crate::edit::identity::copy_trust;
use crate::model::Cluster;
use crate::{Error, Fault, FaultCode, Result};

impl<'a> Merge<'a> {
    pub(super) fn overwrite_clusters(&mut self, incoming: &[Incoming<'a, Cluster>]) -> Result<()> {
        let offered: HashSet<_> = incoming.iter().filter_map(Incoming::endpoint).collect();
        let offered_servers: HashSet<_> = offered.iter().map(|endpoint| endpoint.server).collect();
        let mut present: HashSet<_> = self.endpoints.values().copied().collect();
        let mut replaceable_by_server = HashMap::<_, Vec<&str>>::new();
        for (name, endpoint) in &self.endpoints {
            let names = replaceable_by_server.entry(endpoint.server).or_default();
            // An entry that a source has as it is belongs to that source, and no other replaces it.
            if !offered.contains(endpoint) {
                names.push(name);
            }
        }

        let (mut replacements, mut faults) = (BTreeMap::new(), Vec::new());
        for new in incoming {
            let Some(endpoint) = new.endpoint() else { continue };
            if !present.insert(endpoint) {
                continue;
            }
            if let Some(names) = replaceable_by_server.get_mut(&endpoint.server) {
                faults.extend(self.several_clusters(names));
                for name in names.drain(..) {
                    replacements.insert(name.to_owned(), (new, endpoint));
                }
            } else if let Some(namesake) = self.endpoints.get(new.name)
                && !replacements.contains_key(new.name)
                && !offered_servers.contains(&namesake.server)
            {
                if namesake.shares_ca(endpoint) {
                    replacements.insert(new.name.to_owned(), (new, endpoint));
                } else {
                    faults.push(self.not_replaced(new.name, "has another server and another CA"));
                }
            }
        }
        Error::check(faults)?;

        for (name, (new, endpoint)) in replacements {
            let cluster = self.target.config.clusters.entry(name.clone()).or_default();
            copy_trust(&new.entry, cluster);
            if self.endpoints[&name].server != endpoint.server {
                cluster.server.clone_from(&new.entry.server);
            }
            self.endpoints.insert(name, endpoint);
        }
        Ok(())
    }

    /// Entries with one server and different CAs are several clusters, and only one was rebuilt.
    fn several_clusters(&self, names: &[&str]) -> Option<Fault> {
        let (&first, others) = names.split_first()?;
        for &other in others {
            if self.endpoints[other] != self.endpoints[first] {
                let cause = format!("and {other:?} have that server, with different CAs");
                return Some(self.not_replaced(first, &cause));
            }
        }
        None
    }

    fn not_replaced(&self, cluster: &str, cause: &str) -> Fault {
        Fault::new(FaultCode::NameTaken, format!("the cluster {cluster:?} {cause}"))
            .at(self.target.location(self.target.config.clusters[cluster].origin.line))
            .under(["clusters", cluster])
            .remedy("say with `name` which context to add or replace, or leave out `overwrite`")
    }
}
