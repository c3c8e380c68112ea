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
        let mut own = Vec::new();
        for (name, contexts) in &logins {
            let endpoints = contexts.keys().flatten().filter(|it| offered.contains(it));
            own.extend(
                endpoints.map(|it| (&**name, describe(*it, &self.target.config.users[name]))),
            );
        }
        let present: HashSet<_> = own.iter().map(|(_, it)| it.essence.0).collect();
        let matches = match_up(&own, incoming, |new| {
            let endpoint = new.endpoint().filter(|it| present.contains(it))?;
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
        let describe = |essence, cluster| Description { essence, settings: route(cluster) };
        let own = self.endpoints.iter();
        let own =
            own.map(|(name, it)| (&**name, describe(*it, &self.target.config.clusters[name])));
        let unset = route(&Cluster::default());
        match_up(&own.collect::<Vec<_>>(), incoming, |new| {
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
        let mut describe = |it: &Context| {
            let cluster = endpoint(it).map(|found| (found, route(&config.clusters[&it.cluster])));
            let user = config.users.get(&it.user);
            let user = user.map(|user| (self.identifier.credentials(user), impersonation(user)));
            Description {
                essence: (cluster.ok_or(it.cluster.clone()), user.ok_or(it.user.clone())),
                settings: json!(chosen_namespace(it)),
            }
        };
        let offered: HashSet<_> = incoming.iter().map(|new| endpoint(&new.entry)).collect();
        let own = config.contexts.iter().filter(|(_, it)| offered.contains(&endpoint(it)));
        let own: Vec<_> = own.map(|(name, it)| (&**name, describe(it))).collect();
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
    let similar = [Likeness::Own, Likeness::Given, Likeness::GivenNumbered, Likeness::OwnNumbered];
    let rounds = (similar.map(|it| (it, Tolerance::None)).into_iter())
        .chain([(Likeness::Any, Tolerance::None)])
        .chain(similar.map(|it| (it, Tolerance::SameName)))
        .chain([(Likeness::Any, Tolerance::AnyName)]);
    for (likeness, needed) in rounds {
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
            if let Some(free) = std::iter::from_fn(|| queue.pop_front()).find(|it| !taken[*it]) {
                taken[free] = true;
                found.insert(key(at), own[free].0);
            }
        }
    }
    (0..incoming.len()).map(|at| found.get(&key(at)).map(|name| name.to_string())).collect()
}
