//! Contexts that merging would join to another file's cluster or user.
//!
//! Many tools call their user `admin`. With two such files in `KUBECONFIG`, kubectl sends the first
//! file's credentials to the second file's server. An earlier file may also redefine an entry on
//! purpose, so it counts as a mismatch only if that file uses the entry with something else.

use super::View;
use super::meaning::Referent;
use super::{Loaded, Overrides};
use crate::error::setting;
use crate::model::{Cluster, Context, Origin, User, redact};
use crate::{Fault, FaultCode, Kubeconfig};

/// Each check reads every context, so a view checks no more than this many.
const MOST_CHECKED: usize = 100;

impl Loaded {
    /// A warning if `view` has a context that [`resolve`](Self::resolve) refuses for a hidden entry.
    ///
    /// A saved view no longer shows that the entry came from another file.
    #[doc(hidden)]
    pub fn mismatch_in(&self, view: &Kubeconfig, options: &View) -> Option<String> {
        if !options.shows_secrets() {
            return None;
        }
        let has_hidden = |it: &Context| {
            self.hidden.users.contains_key(&it.user)
                || self.hidden.clusters.contains_key(&it.cluster)
        };
        let suspects = view.contexts.iter().filter(|(_, it)| has_hidden(it)).take(MOST_CHECKED);
        let fault = suspects.flat_map(|(name, _)| self.mismatches(name, &[])).next()?;
        let remedy = "do not save this view, but join the files with `kubeconf merge`";
        Some(fault.remedy(remedy).to_string())
    }

    /// The faults of using the context `name`, but for an entry that `layers` name or replace.
    pub(super) fn mismatches(&self, name: &str, layers: &[&Overrides]) -> Vec<Fault> {
        let Some(context) = self.config.contexts.get(name) else { return Vec::new() };
        let named_cluster = layers.iter().map(|it| &it.cluster).rfind(|name| !name.is_empty());
        let mut faults = Vec::new();
        if named_cluster.is_none() {
            let user = || self.meant_by::<User>(context);
            faults.extend(self.mismatch::<Cluster, _>(name, user, "user", Self::are_alike));
        }
        // Of a user whose credentials are replaced, only the impersonation is left.
        let is_replaced = layers.iter().any(|it| it.user_fields.has_credentials())
            && self.config.users.get(&context.user).is_some_and(|user| user.as_user.is_empty());
        if !is_replaced && layers.iter().all(|it| it.user.is_empty()) {
            let cluster = || match named_cluster {
                Some(name) => self.config.clusters.get(name),
                None => self.meant_by(context),
            };
            faults.extend(self.mismatch::<User, _>(name, cluster, "server", Self::share_server));
        }
        faults
    }

    /// The fault if the context's own `T` is hidden by one that is not meant for its `partner`.
    fn mismatch<'a, T: Referent, Partner: Referent>(
        &'a self,
        context_name: &str,
        partner: impl FnOnce() -> Option<&'a Partner>,
        partner_noun: &str,
        is_same: fn(&Self, &Partner, &Partner) -> bool,
    ) -> Option<Fault> {
        let context = &self.config.contexts[context_name];
        let name = T::name(context);
        let (own, winner) = (self.meant_by::<T>(context)?, T::all(&self.config).get(name)?);
        let earlier_file = &winner.origin().file;
        if own.origin().file == *earlier_file || self.are_alike(own, winner) {
            return None;
        }
        let contexts = self.config.contexts.values().chain(self.hidden.contexts.values().flatten());
        let mut pairings = contexts
            .filter(|it| it.origin.file == *earlier_file && T::name(it) == name)
            .map(|it| self.meant_by::<Partner>(it))
            .peekable();
        pairings.peek()?;
        let partner = partner();
        let is_partner = |paired: Option<&Partner>| match (paired, partner) {
            (Some(paired), Some(partner)) => is_same(self, paired, partner),
            _ => paired.is_none() && partner.is_none(),
        };
        if pairings.any(is_partner) {
            return None;
        }
        let (kind, context_name) = (T::KIND, &*redact::name(context_name, &context.origin));
        let message = format!(
            "context {context_name:?}: its {kind} {:?} at {} is hidden by the different one at {}, \
             which that file uses with another {partner_noun}",
            redact::name(name, own.origin()),
            own.origin().location(),
            winner.origin().location(),
        );
        let remedy = format!(
            "use the files apart, join them with `kubeconf merge`, rename one of the two, \
             or choose the earlier one by name with {}",
            setting(kind)
        );
        let fault = Fault::new(FaultCode::ShadowedEntry, message).remedy(remedy);
        Some(fault.at(context.origin.location_of(kind)).under([
            "contexts",
            context_name,
            "context",
            kind,
        ]))
    }

    /// The entry that `context` refers to: its own file's if that has one, else the merged one.
    fn meant_by<T: Referent>(&self, context: &Context) -> Option<&T> {
        let name = T::name(context);
        let mut hidden = T::hidden(&self.hidden).get(name).into_iter().flatten();
        let own = hidden.find(|entry| entry.origin().file == context.origin.file);
        own.or_else(|| T::all(&self.config).get(name))
    }

    fn are_alike<T: Referent>(&self, one: &T, other: &T) -> bool {
        self.normalized(one) == self.normalized(other)
    }

    /// Clusters behind tunnels often have one URL, and only their CAs tell them apart.
    fn share_server(&self, one: &Cluster, other: &Cluster) -> bool {
        let [one, other] = [one, other].map(|cluster| self.normalized(cluster));
        let [ca, other_ca] = [&one, &other].map(|cluster| &cluster.certificate_authority_data);
        one.server == other.server && (ca == other_ca || ca.is_empty() || other_ca.is_empty())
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
