//! The guards against taking one cluster for another.
//!
//! As in a merge, another server with another CA is another cluster. Either one alone is not: a
//! cluster can have several addresses, and can change its CA.

use std::collections::{HashMap, HashSet};

use super::issuer_kubeconfig::entry_of;
use super::trusted::{Trusted, server_of};
use crate::fleet::Observed;
use crate::fleet::inventory::{ConfigFile, Signer};
use crate::fleet::output_folder::observed::pair_paths;
use crate::fleet::planning::deleting::leftovers::Retirement;
use crate::fleet::planning::proving::gets_another_issuer;
use crate::fleet::planning::render;
use crate::fleet::planning::situation::{Situation, some_of};
use crate::fleet::planning::survey::Survey;
use crate::model::{Cluster, redact};
use crate::pki::Chain;
use crate::{Fault, FaultCode};

fn is_another_cluster(old: &Cluster, new: &Cluster, observed: &Observed) -> bool {
    let [old_cas, new_cas] = [old, new].map(|entry| Trusted::as_far_as_known(entry, observed));
    server_of(old) != server_of(new) && !old_cas.shares_a_ca_with(&new_cas)
}

/// Refuses a `service_account` issuer whose tokens would be sent to a cluster that they are not for.
pub(crate) fn foreign_tokens(survey: &Survey<'_>) -> Vec<Fault> {
    let Situation { inventory, observed, .. } = survey.situation;
    let (mut faults, mut seen) = (Vec::new(), HashSet::new());
    for config in &inventory.configs {
        let Some(identity) = config.identity.map(|index| survey.identity(index)) else { continue };
        let issuer = &inventory.issuers[identity.issuer];
        let Signer::Tokens(api) = &issuer.signer else { continue };
        if !seen.insert(config.cluster) {
            continue;
        }
        let Some(kubeconfig) = observed.kubeconfig_at(&api.kubeconfig) else { continue };
        // A current context among several can change at any time, so the signer checks that one.
        let is_chosen = api.context.is_some() || kubeconfig.clusters.len() == 1;
        let Some(entry) = entry_of(&kubeconfig, api.context.as_ref()).filter(|_| is_chosen) else {
            continue;
        };
        let own = render::cluster(survey, config, config.login.embed);
        if Trusted::of_entry(entry, observed).is_none()
            || !is_another_cluster(entry, &own, observed)
        {
            continue;
        }
        let cluster = &inventory.clusters[config.cluster].name;
        let cause = format!(
            "the issuer {:?} gets its tokens from {}, but the cluster {:?} has another server and \
             another CA, and would be sent a token that is not its own",
            issuer.name,
            redact::url(&entry.server),
            cluster.value
        );
        let remedy = "give the issuer a `kubeconfig` or `context` for this cluster; if these are \
                      two addresses of one cluster, give it the cluster's `server`, or its CA as `ca`";
        let fault = Fault::new(FaultCode::TrustChange, cause).about(cluster.position());
        faults.push(fault.remedy(remedy));
    }
    faults
}

/// Refuses to point the kubeconfigs that get another server, which are `moved`, at another cluster.
pub(crate) fn moved_files(survey: &Survey<'_>, moved: &[&ConfigFile]) -> Vec<Fault> {
    let Situation { inventory, observed, options, .. } = survey.situation;
    if options.adopt || moved.is_empty() {
        return Vec::new();
    }
    let servers: HashSet<_> = inventory.clusters.iter().map(|of| server_of(&of.entry)).collect();
    let (mut faults, mut seen) = (Vec::new(), HashSet::new());
    for config in moved {
        let cluster = &inventory.clusters[config.cluster].name;
        let name = (config.cluster, &config.record.cluster);
        let renewal = config.identity.and_then(|index| survey.verdicts[index].renewal());
        // An edit is simply repaired, unless the issuer has changed too.
        let is_intact = observed.is_intact(&config.file);
        if seen.contains(&name)
            || !(is_intact || renewal.is_some_and(|renewal| renewal.changes_issuer))
        {
            continue;
        }
        // The intact files of one name agree, so one speaks for them all.
        if is_intact {
            seen.insert(name);
        }
        let Some((old, old_user)) = observed.current_entries(&config.file) else { continue };
        let new = render::cluster(survey, config, config.login.embed);
        // An alias or a component may move from one of the inventory's clusters to another.
        let is_handed_over =
            config.record.cluster != cluster.value && servers.contains(&server_of(&old));
        // The system's CAs vouch for anyone's server, so there the CA of the clients has to tell.
        let has_other_client_ca = survey.trusted[config.cluster].is_system()
            && server_of(&old) != server_of(&new)
            && config.identity.is_some_and(|index| survey.identity(index).token.is_none())
            && gets_another_issuer(survey, config, &old_user);
        if is_handed_over || !(has_other_client_ca || is_another_cluster(&old, &new, observed)) {
            continue;
        }
        seen.insert(name);
        let cause = format!(
            "the files of the cluster {:?} lead to {}, and would get both another server and \
             another CA, which makes it another cluster",
            cluster.value,
            redact::url(&old.server)
        );
        let remedy = "if this inventory is a copy, give it its own `output_dir`; to point the \
             files at the other cluster, pass `adopt`";
        let fault = Fault::new(FaultCode::TrustChange, cause).about(cluster.position());
        faults.push(fault.remedy(remedy));
    }
    faults
}

/// Refuses to replace, from another CA, what a file of another cluster refers to and will go on using.
pub(crate) fn borrowed_pairs(survey: &Survey<'_>, retirement: &Retirement) -> Option<Fault> {
    let situation @ Situation { inventory, observed, options, .. } = survey.situation;
    let orphans = retirement.leftovers.iter().filter(|left| !left.ends());
    let mut staying = Vec::from_iter(orphans.map(|orphan| orphan.record.as_str()));
    // Only an adoption can change the CA of a pair that another inventory uses too.
    if options.adopt {
        let wanted: HashSet<&str> = inventory.files().collect();
        for (name, other) in observed.state.others(&inventory.name) {
            let files = other.kubeconfigs.keys().map(String::as_str);
            let is_another = !survey.owners.is_earlier_name(name);
            staying.extend(files.filter(|file| is_another && !wanted.contains(file)));
        }
    }
    if staying.is_empty() {
        return None;
    }
    // The names and servers of the clusters that each pair from another CA is for, by its path.
    let mut uses = HashMap::<_, HashSet<_>>::new();
    for config in &inventory.configs {
        let Some(index) = config.identity else { continue };
        let Some(renewal) = survey.verdicts[index].renewal() else { continue };
        let identity = survey.identity(index);
        let has_same_ca = || {
            let old = renewal.replaced.as_ref().and_then(|pem| Chain::parse(pem).ok());
            old.and_then(|old| survey.sources.cas[identity.issuer].signed(&old)) == Some(true)
        };
        if renewal.changes_issuer && !has_same_ca() {
            let entry = render::cluster(survey, config, config.login.embed);
            let path = observed.folder.join(&identity.files.certificate);
            uses.entry(path).or_default().insert((&config.record.cluster, server_of(&entry)));
        }
    }
    let mut files = Vec::new();
    for file in staying.into_iter().filter(|_| !uses.is_empty()) {
        let Some((cluster, user)) = observed.current_entries(file) else { continue };
        let [certificate, _] = pair_paths(&user);
        let path = certificate.unwrap_or_else(|| user.origin.resolve_path(&user.token_file));
        let Some(uses) = uses.get(&path) else { continue };
        // An orphan keeps its old address when its cluster gets a new one.
        let name = situation.written().kubeconfigs.get(file).map(|old| &old.cluster);
        let server = server_of(&cluster);
        if !uses.iter().any(|(other, its_server)| Some(*other) == name || *its_server == server) {
            files.push(file);
        }
    }
    if files.is_empty() {
        return None;
    }
    let cause = format!(
        "credentials from another CA would replace those that another cluster's files refer to: {}",
        some_of(&files)
    );
    let remedy = "if this inventory is a copy, give it its own `output_dir`; otherwise give \
         the issuer another name, or delete those files with `prune`";
    Some(Fault::new(FaultCode::TrustChange, cause).at(&*observed.folder).remedy(remedy))
}
