//! Generating the kubeconfig for one cluster and one login.
//!
//! This module needs the `pki` feature.
//!
//! The cluster and the context are named after the cluster's domain, and the user `<user>-<domain>`,
//! so the files of several clusters can be merged. `host::generate` also saves the result.
//!
//! ```
//! use kubeconf_core::generate::{Credential, Options};
//! use kubeconf_core::loading::Snapshot;
//!
//! let mut options = Options::new("east.example.org", Credential::Token("hunter2".into()));
//! options.user = "ci".into();
//! let config = options.render_in(&Snapshot::default())?;
//! assert_eq!(config.clusters["east.example.org"].server, "https://api.east.example.org");
//! assert_eq!(config.users["ci-east.example.org"].token.expose(), "hunter2");
//! # Ok::<(), kubeconf_core::Error>(())
//! ```

mod credentials;
#[cfg(feature = "pki")]
pub(crate) mod login;
mod options;
pub(crate) mod settings;

pub use options::{Options, TrustedCa};

use self::credentials::Credentials;
use crate::edit::{
    ClusterFields, ContextFields, Document, copy_credentials, copy_login, has_other_cas,
    has_other_server,
};
use crate::loading::Environment;
use crate::loading::resolving::validate;
use crate::loading::sources::free_names::FreeNames;
use crate::model::{Cluster, Context, User};
use crate::naming::Names;
use crate::{Error, Fault, FaultCode, Kubeconfig, Result};
pub use login::{Credential, Issuance, Oidc};

impl Options {
    /// The names of the three entries.
    pub(crate) fn names(&self) -> Result<Names> {
        let domain = self.domain.parse().map_err(|error: Error| error.under("domain"))?;
        Names::for_role(&self.user, &domain).map_err(|error| error.under("user"))
    }

    /// A kubeconfig of the cluster, the user and their context. This ignores `into`.
    ///
    /// # Errors
    ///
    /// If an option cannot be used, or a file that is needed cannot be read. The fault's first key
    /// names the option.
    pub fn render_in(&self, environment: &dyn Environment) -> Result<Kubeconfig> {
        let (cluster, user) = self.entries(environment, None)?;
        Ok(self.names()?.kubeconfig(cluster, user, self.namespace.as_deref().unwrap_or_default()))
    }

    /// Adds the three entries to `document`, or refreshes them and keeps what else is set in them.
    ///
    /// A context of the cluster's name that has another user keeps it, unless `use_context` or
    /// `overwrite` is set. The new user then gets a context of its own, as the returned names show.
    ///
    /// # Errors
    ///
    /// As for [`render_in`](Self::render_in), and `NameTaken` if the entries of these names are
    /// another cluster's and `overwrite` is not set.
    pub fn apply_in(
        &self,
        document: &mut Document,
        environment: &dyn Environment,
    ) -> Result<Names> {
        let (names, config) = (self.names()?, document.config());
        let old_user = config.users.get(names.user());
        let (cluster, credentials) = self.entries(environment, old_user)?;
        let is_anothers = match self.check_own(document, &names, &cluster, environment) {
            Err(fault) if !self.overwrite => return Err(fault.into()),
            checked => checked.is_err(),
        };
        let names = if self.use_context || self.overwrite {
            names
        } else {
            with_own_context(names, config)
        };
        let mut user = old_user.cloned().unwrap_or_default();
        if is_anothers {
            copy_credentials(&credentials, &mut user);
        } else {
            copy_login(&credentials, &mut user, &document.original().origin);
        }
        let old_server = config.clusters.get(names.cluster()).map(|old| &old.server);
        // An empty value clears the entry's CA, which only the choice of the system's asks for.
        let trusts_system = matches!(self.certificate_authority, Some(TrustedCa::System));
        let cluster = ClusterFields {
            server: Some(cluster.server).filter(|server| Some(server) != old_server),
            tls_server_name: self.tls_server_name.clone(),
            proxy_url: self.proxy_url.clone(),
            certificate_authority: Some(cluster.certificate_authority)
                .filter(|path| trusts_system || !path.is_empty()),
            certificate_authority_data: Some(cluster.certificate_authority_data)
                .filter(|data| trusts_system || !data.is_empty()),
            insecure_skip_tls_verify: trusts_system.then_some(false),
        };
        let context = ContextFields {
            cluster: Some(names.cluster().into()),
            user: Some(names.user().into()),
            namespace: self.namespace.clone(),
        };
        document.set_cluster(names.cluster(), &cluster)?;
        document.config_mut().users.insert(names.user().into(), user);
        document.set_context(names.context(), &context)?;
        if self.use_context || document.config().current_context.is_empty() {
            document.use_context(names.context())?;
        }
        Ok(names)
    }

    fn entries(
        &self,
        environment: &dyn Environment,
        old: Option<&User>,
    ) -> Result<(Cluster, User)> {
        let credentials = Credentials { options: self, environment };
        let default_server = format!("https://api.{}", self.names()?.cluster());
        let mut cluster = Cluster {
            tls_server_name: self.tls_server_name.clone().unwrap_or_default(),
            proxy_url: self.proxy_url.clone().unwrap_or_default(),
            ..Cluster::new(self.server.clone().unwrap_or(default_server))
        };
        if !cluster.server.starts_with("https://") {
            let fault =
                Fault::invalid("the server is not an https URL, so no credentials would be sent");
            return Err(fault
                .under(["server"])
                .remedy("write it like https://api.example.org:6443")
                .into());
        }
        let file = match (&self.certificate_authority, &self.credential) {
            (Some(TrustedCa::Pem(pem)), _) => {
                cluster.certificate_authority_data =
                    credentials.trusted_text(pem)?.into_bytes().into();
                None
            }
            (Some(TrustedCa::File(file)), _) => Some(("certificate_authority", file)),
            (None, Credential::Issued(issuance)) => Some(("ca_cert", &issuance.ca_cert)),
            (Some(TrustedCa::System), _) | (None, _) => None,
        };
        match file {
            Some((key, file)) if self.embed => {
                cluster.certificate_authority_data =
                    credentials.trusted(key, file)?.into_bytes().into();
            }
            Some((key, file)) => cluster.certificate_authority = credentials.path(key, file)?,
            None => {}
        }
        let user = credentials.user(old)?;
        let faults =
            [validate::cluster(&cluster), validate::user(&user), validate::user_over_tls(&user)];
        let keyed = |(key, fault): (&str, Fault)| {
            fault.under([&*validate::outer_key(key).replace('-', "_")])
        };
        Error::check(faults.into_iter().flatten().map(keyed).collect())?;
        Ok((cluster, user))
    }

    /// Fails if the entries of these `names` belong to another cluster, whose credentials would be lost.
    fn check_own(
        &self,
        document: &Document,
        names: &Names,
        new: &Cluster,
        environment: &dyn Environment,
    ) -> Result<(), Fault> {
        let config = document.config();
        let conflict = |message: String| {
            Fault::new(FaultCode::NameTaken, message).remedy(
                "give this cluster a domain of its own, or replace the other with `overwrite`",
            )
        };
        // Clusters behind tunnels often have one name and address, so only the caller can give one a new CA.
        if let Some(old) = config.clusters.get(names.cluster())
            && (self.has_admins_ca || has_other_server(old, new))
            && has_other_cas(document, old, new, environment)
        {
            let server = if has_other_server(old, new) { "another server and " } else { "" };
            let message = format!("the cluster {:?} here has {server}another CA", names.cluster());
            return Err(conflict(message)
                .at(old.origin.location())
                .under(["clusters", names.cluster()]));
        }
        // `admin` of `eu-prod` and `admin-eu` of `prod` come to one name.
        let other = config.contexts.iter().find(|(name, context)| {
            *name != names.context()
                && context.user == names.user()
                && context.user.ends_with(&format!("-{name}"))
                && context.cluster == **name
        });
        other.map_or(Ok(()), |(name, context)| {
            let message =
                format!("the user {:?} here is that of the cluster {name:?}", names.user());
            Err(conflict(message).at(context.origin.location()).under(["users", names.user()]))
        })
    }
}

/// Chooses another context if someone has pointed the usual one at their own login or cluster.
fn with_own_context(names: Names, config: &Kubeconfig) -> Names {
    let joins =
        |context: &Context| context.cluster == names.cluster() && context.user == names.user();
    let is_unfinished = |context: &Context| {
        context.user.is_empty() && ["", names.cluster()].contains(&&*context.cluster)
    };
    if config
        .contexts
        .get(names.context())
        .is_none_or(|context| joins(context) || is_unfinished(context))
    {
        return names;
    }
    let mut contexts =
        config.contexts.get_key_value(names.user()).into_iter().chain(&config.contexts);
    let own = contexts.find(|(_, context)| joins(context)).map(|(name, _)| name.clone());
    let free =
        || FreeNames::default().first(names.user(), |name| config.contexts.contains_key(name));
    let context = own.unwrap_or_else(free);
    names.in_context(context)
}
