//! The name that an entry gets when its own is taken, in a merge or in a view of several files.

use std::collections::HashMap;

use crate::loading::resolving::server::Server;
use crate::model::Cluster;

/// The cluster's domain, going by its server: `east.example.org` for `https://api.east.example.org:6443`.
pub(crate) fn host(cluster: &Cluster) -> Option<String> {
    let host = Server::parse(&cluster.server).ok()?.host();
    Some(host.strip_prefix("api.").unwrap_or(&host).into()).filter(|host: &String| !host.is_empty())
}

/// `name-domain`, unless the name ends with the domain already.
pub(crate) fn qualified(name: &str, domain: Option<&str>) -> String {
    match domain {
        Some(domain) if name.is_empty() => domain.into(),
        Some(domain) if !name.ends_with(domain) => format!("{name}-{domain}"),
        _ => name.into(),
    }
}

/// Counts through `name`, `name-2`, `name-3` and so on, going on from where it last stopped.
#[derive(Default)]
pub(crate) struct FreeNames(HashMap<String, usize>);

impl FreeNames {
    pub(crate) fn first(&mut self, name: &str, mut is_taken: impl FnMut(&str) -> bool) -> String {
        let number = self.0.entry(name.into()).or_insert(1);
        loop {
            let candidate = if *number == 1 { name.into() } else { format!("{name}-{number}") };
            if !is_taken(&candidate) {
                return candidate;
            }
            *number += 1;
        }
    }
}

/// `name` without the number that [`FreeNames`] may have added.
pub(crate) fn without_number(name: &str) -> &str {
    let parts = name.rsplit_once('-').filter(|(_, number)| number.parse::<u32>().is_ok());
    parts.map_or(name, |(name, _)| name)
}
