//! Contexts that merging would join to another file's cluster or user.
//!
//! Many tools call their user `admin`. With two such files in `KUBECONFIG`, kubectl sends the first
//! file's credentials to the second file's server. An earlier file may also redefine an entry on
//! purpose, so it counts as a mismatch only if that file uses the entry with something else.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::equivalence::Referent;
use crate::loading::{Loaded, Overrides};
use crate::model::{Cluster, Context, Origin, User, redact};
use crate::{Fault, FaultCode};

/// The cluster that a user is used with, or the user of a cluster.
#[derive(Default)]
struct Partner {
    /// A cluster's server, or all of a user. It is empty for none.
    essence: String,
    /// Clusters behind tunnels often have one URL, and only their CAs tell them apart.
    ca: Vec<u8>,
}

/// What a file uses one of its entries with: the CAs of each essence.
#[derive(Default)]
struct Partners(HashMap<String, HashSet<Vec<u8>>>);

impl Partners {
    fn insert(&mut self, partner: Partner) {
        self.0.entry(partner.essence).or_default().insert(partner.ca);
    }

    fn contains(&self, Partner { essence, ca }: &Partner) -> bool {
        let cas = self.0.get(essence);
        cas.is_some_and(|cas| ca.is_empty() || cas.contains(ca) || cas.contains(&Vec::new()))
    }
}

/// Judges any number of contexts, and looks at the earlier files' contexts only once.
pub(crate) struct Mismatches<'a> {
    loaded: &'a Loaded,
    /// By kind and name, the contexts of its own file that use an entry which hides another.
    uses: HashMap<(&'static str, &'a str), Vec<&'a Context>>,
    partners: HashMap<(&'static str, &'a str), Partners>,
}

impl<'a> Mismatches<'a> {
    pub(crate) fn new(loaded: &'a Loaded) -> Self {
        let mut mismatches = Self { loaded, uses: HashMap::new(), partners: HashMap::new() };
        mismatches.find_uses::<Cluster>();
        mismatches.find_uses::<User>();
        mismatches
    }

    fn find_uses<T: Referent>(&mut self) {
        let Loaded { config, hidden, .. } = self.loaded;
        for context in config.contexts.values().chain(hidden.contexts.values().flatten()) {
            let name = T::name(context);
            if T::hidden(hidden).contains_key(name)
                && T::all(config)[name].origin().file == context.origin.file
            {
                self.uses.entry((T::KIND, name)).or_default().push(context);
            }
        }
    }

    /// The context's own cluster, if one that is meant for something else hides it.
    fn own_cluster(&mut self, context: &'a Context) -> Option<&'a Cluster> {
        let loaded = self.loaded;
        let own = loaded.hidden_from::<Cluster>(context)?;
        let user_of = |context: &Context| loaded.user_as_partner(loaded.meant_by(context));
        let is_for_this_user =
            self.partners::<Cluster>(context, user_of)?.contains(&user_of(context));
        // One login may serve many clusters. Another address for the same cluster has the same CA.
        let [one, other] = [own, &loaded.config.clusters[&context.cluster]]
            .map(|cluster| loaded.cluster_as_partner(Some(cluster)));
        let is_another = one.essence != other.essence
            && one.ca != other.ca
            && !(one.ca.is_empty() || other.ca.is_empty());
        (is_another || !is_for_this_user).then_some(own)
    }

    /// The context's own user, if one that is not meant for `cluster` hides it.
    pub(crate) fn own_user(
        &mut self,
        context: &'a Context,
        cluster: Option<&Cluster>,
    ) -> Option<&'a User> {
        let loaded = self.loaded;
        let own = loaded.hidden_from::<User>(context)?;
        let cluster_of = |context: &Context| loaded.cluster_as_partner(loaded.meant_by(context));
        let partners = self.partners::<User>(context, cluster_of)?;
        (!partners.contains(&loaded.cluster_as_partner(cluster))).then_some(own)
    }

    /// The context's own cluster or user, if the one that hides it serves contexts of its own file.
    /// They may be two people on one server, or two servers of one CA, and a saved view would lose one.
    pub(crate) fn to_save<T: Referent>(&self, context: &'a Context) -> Option<&'a T> {
        let own = self.loaded.hidden_from::<T>(context)?;
        self.uses.contains_key(&(T::KIND, T::name(context).as_str())).then_some(own)
    }

    /// What the earlier file uses its `T` of the name in `context` with; `None` if with nothing.
    fn partners<T: Referent>(
        &mut self,
        context: &'a Context,
        partner_of: impl Fn(&Context) -> Partner,
    ) -> Option<&Partners> {
        let key = (T::KIND, T::name(context).as_str());
        let uses = self.uses.get(&key)?;
        Some(self.partners.entry(key).or_insert_with(|| {
            let mut partners = Partners::default();
            uses.iter().for_each(|context| partners.insert(partner_of(context)));
            partners
        }))
    }
}

impl Loaded {
    /// The faults of using the context `name`, but for an entry that `layers` name or replace.
    pub(crate) fn mismatches(&self, name: &str, layers: &[&Overrides]) -> Vec<Fault> {
        let Some(context) =
            self.config.contexts.get(name).filter(|context| self.may_mismatch(context))
        else {
            return Vec::new();
        };
        let named_cluster =
            layers.iter().map(|layer| &layer.cluster).rfind(|name| !name.is_empty());
        let (mut mismatches, mut faults) = (Mismatches::new(self), Vec::new());
        if named_cluster.is_none() {
            let own = mismatches.own_cluster(context);
            faults.extend(own.map(|own| self.mismatch(name, own, "user or CA")));
        }
        // Of a user whose credentials are replaced, only the impersonation is left.
        let is_replaced = layers.iter().any(|layer| layer.user_fields.has_credentials())
            && self.config.users.get(&context.user).is_some_and(|user| user.as_user.is_empty());
        if !is_replaced && layers.iter().all(|layer| layer.user.is_empty()) {
            let cluster = match named_cluster {
                Some(name) => self.config.clusters.get(name),
                None => self.meant_by(context),
            };
            let own = mismatches.own_user(context, cluster);
            faults.extend(own.map(|own| self.mismatch(name, own, "server")));
        }
        faults
    }

    /// Whether several files define the context's cluster or user.
    pub(crate) fn may_mismatch(&self, context: &Context) -> bool {
        self.hidden.clusters.contains_key(&context.cluster)
            || self.hidden.users.contains_key(&context.user)
    }

    /// The fault of a context whose `own` entry is hidden by one for another `partner`.
    fn mismatch<T: Referent>(&self, context_name: &str, own: &T, partner: &str) -> Fault {
        let context = &self.config.contexts[context_name];
        let (kind, name) = (T::KIND, T::name(context));
        let context_name = &*redact::name(context_name, &context.origin);
        let message = format!(
            "context {context_name:?}: its {kind} {:?} at {} is hidden by the different one at {}, \
             which that file uses with another {partner}",
            redact::name(name, own.origin()),
            own.origin().location(),
            T::all(&self.config)[name].origin().location(),
        );
        let remedy = format!(
            "use the files apart, join them with `kubeconf merge`, rename one of the two, \
             or choose the earlier one by name with `{kind}`"
        );
        let fault = Fault::new(FaultCode::ShadowedEntry, message).remedy(remedy);
        fault.at(context.origin.location_of(kind)).under([
            "contexts",
            context_name,
            "context",
            kind,
        ])
    }

    /// The `T` of the context's own file, if an earlier file hides it with a different one.
    pub(crate) fn hidden_from<T: Referent>(&self, context: &Context) -> Option<&T> {
        let (own, winner) =
            (self.meant_by::<T>(context)?, T::all(&self.config).get(T::name(context))?);
        let is_hidden = own.origin().file != winner.origin().file;
        (is_hidden && self.normalized(own) != self.normalized(winner)).then_some(own)
    }

    /// The entry that `context` refers to: its own file's if that has one, else the merged one.
    pub(crate) fn meant_by<T: Referent>(&self, context: &Context) -> Option<&T> {
        let name = T::name(context);
        let mut hidden = T::hidden(&self.hidden).get(name).into_iter().flatten();
        let own = hidden.find(|entry| entry.origin().file == context.origin.file);
        own.or_else(|| T::all(&self.config).get(name))
    }

    /// Whether the two contexts lead to one cluster, each by its own file.
    pub(crate) fn share_server(&self, one: &Context, other: &Context) -> bool {
        let mut partners = Partners::default();
        partners.insert(self.cluster_as_partner(self.meant_by(one)));
        partners.contains(&self.cluster_as_partner(self.meant_by(other)))
    }

    fn cluster_as_partner(&self, cluster: Option<&Cluster>) -> Partner {
        let Some(cluster) = cluster.map(|cluster| self.normalized(cluster)) else {
            return Partner::default();
        };
        Partner { essence: cluster.server, ca: cluster.certificate_authority_data.to_vec() }
    }

    fn user_as_partner(&self, user: Option<&User>) -> Partner {
        let essence = user.map(|user| json!(self.normalized(user)).to_string());
        Partner { essence: essence.unwrap_or_default(), ca: Vec::new() }
    }

    fn normalized<T: Referent>(&self, entry: &T) -> T {
        entry.clone().normalized(&|origin, file, data| self.pem_text(origin, file, data))
    }

    /// A PEM without its white space, or else the path of a file that is not to be read.
    fn pem_text(&self, origin: &Origin, file: &str, data: &[u8]) -> Vec<u8> {
        let mut pem = data.to_vec();
        if !file.is_empty() {
            let path = origin.resolve_path(file);
            let may_read = self.is_trusted && self.environment.file_mode(&path).is_some();
            match may_read.then(|| self.environment.read(&path)) {
                Some(Ok(contents)) => pem = contents,
                _ => return path.into_os_string().into_encoded_bytes(),
            }
        }
        pem.retain(|byte| !byte.is_ascii_whitespace());
        pem
    }
}
