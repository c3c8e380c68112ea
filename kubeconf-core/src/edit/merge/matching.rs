//! Recognising the entries that the target has already, whatever they are called by now.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use serde_json::{Value, json};

use super::Merge;
use super::incoming::Incoming;
use super::placing::Matches;
use crate::edit::identity::{Endpoint, impersonation};
use crate::loading::sources::free_names::without_number;
use crate::model::{Cluster, Context, User};

/// What an entry is, and the settings that its owner may have changed since it was merged.
struct Description<Essence> {
    essence: Essence,
    settings: Value,
}

/// Which of the target's entries stand for an incoming one although their settings differ.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Tolerance {
    None,
    SameName,
    AnyName,
}

impl Merge<'_> {
    /// Also returns the clusters on which the target has a source's credentials.
    pub(super) fn match_users(
        &mut self,
        incoming: &[Incoming<'_, User>],
    ) -> (Matches, HashSet<Endpoint>) {
        let logins = self.logins();
        let offered: HashSet<_> = incoming.iter().filter_map(Incoming::endpoint).collect();
        let mut describe = |endpoint, user: &User| Description {
            essence: (endpoint, self.identifier.credentials(user)),
            settings: impersonation(user),
        };
        let (mut own, mut present) = (Vec::new(), HashSet::new());
        for (name, contexts) in &logins {
            for endpoint in contexts.keys().flatten().filter(|endpoint| offered.contains(endpoint))
            {
                own.push((name.as_str(), describe(*endpoint, &self.target.config.users[name])));
                present.insert(*endpoint);
            }
        }
        let matches = match_up(&own, incoming, |new| {
            let endpoint = new.endpoint().filter(|endpoint| present.contains(endpoint))?;
            let tolerance =
                if new.entry.as_user.is_empty() { Tolerance::SameName } else { Tolerance::None };
            Some((describe(endpoint, &new.entry), tolerance))
        });
        let matched = incoming.iter().zip(&matches).filter(|(_, found)| found.is_some());
        let known = matched.flat_map(|(new, _)| new.endpoints.iter().copied()).collect();
        (matches, known)
    }

    /// A proxy or a TLS server name can lead from one address to another cluster. So the target's
    /// are kept over a source's own only where the login is `known` to be the same.
    pub(super) fn match_clusters(
        &self,
        incoming: &[Incoming<'_, Cluster>],
        known: &HashSet<Endpoint>,
    ) -> Matches {
        let mut own = Vec::new();
        for (name, endpoint) in &self.endpoints {
            let settings = route(&self.target.config.clusters[name]);
            own.push((name.as_str(), Description { essence: *endpoint, settings }));
        }
        let unset = route(&Cluster::default());
        match_up(&own, incoming, |new| {
            let description = Description { essence: new.endpoint()?, settings: route(&new.entry) };
            let tolerance =
                match (description.settings == unset, known.contains(&description.essence)) {
                    (true, true) => Tolerance::AnyName,
                    (false, false) => Tolerance::None,
                    _ => Tolerance::SameName,
                };
            Some((description, tolerance))
        })
    }

    /// Contexts are compared by what their cluster and user are, since those may have several names.
    pub(super) fn match_contexts(&mut self, incoming: &[Incoming<'_, Context>]) -> Matches {
        let config = &self.target.config;
        let endpoint = |context: &Context| self.endpoints.get(&context.cluster).copied();
        let mut describe = |context: &Context| {
            let cluster =
                endpoint(context).map(|found| (found, route(&config.clusters[&context.cluster])));
            let user = config.users.get(&context.user);
            let user = user.map(|user| (self.identifier.credentials(user), impersonation(user)));
            Description {
                essence: (cluster.ok_or(context.cluster.clone()), user.ok_or(context.user.clone())),
                settings: json!(chosen_namespace(context)),
            }
        };
        let offered: HashSet<_> = incoming.iter().map(|new| endpoint(&new.entry)).collect();
        let mut own = Vec::new();
        for (name, context) in &config.contexts {
            if offered.contains(&endpoint(context)) {
                own.push((name.as_str(), describe(context)));
            }
        }
        match_up(&own, incoming, |new| {
            // A context with a namespace and a name of its own is there for that namespace.
            let written = &self.sources[new.source].config.contexts[new.name];
            let is_the_clusters = new.name.rsplit('@').next() == written.cluster.rsplit('@').next();
            let is_general = is_the_clusters || chosen_namespace(written).is_none();
            let tolerance = if is_general { Tolerance::AnyName } else { Tolerance::SameName };
            (!new.entry.cluster.is_empty()).then(|| (describe(&new.entry), tolerance))
        })
    }
}

/// What else decides where requests go, beside the server.
pub(super) fn route(cluster: &Cluster) -> Value {
    let for_plugins = cluster.extensions.get("client.authentication.k8s.io/exec");
    json!((&cluster.proxy_url, &cluster.tls_server_name, for_plugins))
}

fn chosen_namespace(context: &Context) -> Option<&str> {
    Some(&*context.namespace).filter(|namespace| !["", "default"].contains(namespace))
}

/// Which name to look for: the source's own, the one that a merge would give it, or any.
#[derive(Clone, Copy)]
enum Likeness {
    Own,
    Given,
    GivenNumbered,
    OwnNumbered,
    Any,
}

/// The order in which matches are sought: equal settings first, and within those the closest name.
const ROUNDS: [(Likeness, Tolerance); 10] = [
    (Likeness::Own, Tolerance::None),
    (Likeness::Given, Tolerance::None),
    (Likeness::GivenNumbered, Tolerance::None),
    (Likeness::OwnNumbered, Tolerance::None),
    (Likeness::Any, Tolerance::None),
    (Likeness::Own, Tolerance::SameName),
    (Likeness::Given, Tolerance::SameName),
    (Likeness::GivenNumbered, Tolerance::SameName),
    (Likeness::OwnNumbered, Tolerance::SameName),
    (Likeness::Any, Tolerance::AnyName),
];

/// A name in the index of the target's entries.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name<'a> {
    Exact(&'a str),
    /// With any number after it.
    Numbered(&'a str),
    Any,
}

/// Pairs incoming entries with `own` ones of the same essence, the closest first.
///
/// One entry stands for one other, so a source's second name for the same thing is still added.
fn match_up<T, Essence: Eq + Hash>(
    own: &[(&str, Description<Essence>)],
    incoming: &[Incoming<'_, T>],
    describe: impl FnMut(&Incoming<'_, T>) -> Option<(Description<Essence>, Tolerance)>,
) -> Matches {
    if own.is_empty() {
        return vec![None; incoming.len()];
    }
    let wanted: Vec<_> = incoming.iter().map(describe).collect();
    let given: Vec<_> = incoming.iter().map(Incoming::qualified_name).collect();
    let mut index = HashMap::<_, VecDeque<_>>::new();
    for (at, (name, Description { essence, settings })) in own.iter().enumerate() {
        for name in [Name::Exact(name), Name::Numbered(without_number(name)), Name::Any] {
            for settings in [Some(settings), None] {
                index.entry((essence, settings, name)).or_default().push_back(at);
            }
        }
    }
    // Sources that repeat an entry share its match.
    let key = |at: usize| {
        let (Description { essence, settings }, _) = wanted[at].as_ref()?;
        Some((incoming[at].name, &given[at], essence, settings))
    };
    let (mut found, mut taken) = (HashMap::new(), vec![false; own.len()]);
    for (likeness, needed) in ROUNDS {
        for (at, wanted) in wanted.iter().enumerate() {
            let Some((Description { essence, settings }, tolerance)) = wanted else { continue };
            if *tolerance < needed || found.contains_key(&key(at)) {
                continue;
            }
            let name = match likeness {
                Likeness::Own => Name::Exact(incoming[at].name),
                Likeness::Given => Name::Exact(&given[at]),
                Likeness::GivenNumbered => Name::Numbered(&given[at]),
                Likeness::OwnNumbered => Name::Numbered(incoming[at].name),
                Likeness::Any => Name::Any,
            };
            let settings = (needed == Tolerance::None).then_some(settings);
            let Some(queue) = index.get_mut(&(essence, settings, name)) else { continue };
            while let Some(candidate) = queue.pop_front() {
                if !taken[candidate] {
                    taken[candidate] = true;
                    found.insert(key(at), own[candidate].0);
                    break;
                }
            }
        }
    }
    (0..incoming.len()).map(|at| found.get(&key(at)).map(|name| name.to_string())).collect()
}
