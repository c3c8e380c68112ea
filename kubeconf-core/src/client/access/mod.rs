//! Giving someone access to a running cluster, through the kubeconfig of one of its admins.
//!
//! This module needs the `pki` feature too.
//!
//! ```no_run
//! use kubeconf_core::client::access::{Grantee, Via};
//! use kubeconf_core::host;
//! use kubeconf_core::pki::Subject;
//!
//! let via = Via::new("admin.conf", Grantee::User(Subject::new("ada", ["dev"])));
//! let (mut options, grant) = via.request()?;
//! options.into = Some("ada.config".into());
//! host::generate(&options, Default::default())?;
//! println!("{} can sign in until {}", grant.user, grant.not_after);
//! # Ok::<(), kubeconf_core::Error>(())
//! ```

mod advice;
mod cluster;
mod credential;
mod settings;

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use self::credential::Issued;
use super::checks::sign_in::{SignIn, sign_in_all};
use crate::generate::login::DEFAULT_LIFETIME;
use crate::generate::{Credential, Options, TrustedCa};
use crate::host::{Cancel, Host};
use crate::pki::Subject;
use crate::{Fault, Kubeconfig, LoadingRules, Overrides, Result, Target};

const SHORTEST_LIFETIME: Duration = Duration::from_mins(10);
/// The signer counts a lifetime from five minutes ago, and clocks differ.
const LIFETIME_TOLERANCE: Duration = Duration::from_mins(9);
const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(10);

/// A request for access, and the admin's kubeconfig that it is made with.
#[derive(Clone)]
#[non_exhaustive]
pub struct Via {
    /// The admin's kubeconfig. The server and its CA come from there too.
    pub kubeconfig: PathBuf,
    /// The context in it; by default the current one.
    pub context: Option<String>,
    /// Who gets access.
    pub grantee: Grantee,
    /// The new context's namespace, and the ServiceAccount's, which is by default the admin's.
    pub namespace: Option<String>,
    /// How long the access should last. The default is 18 hours, and the cluster may grant less.
    pub lifetime: Duration,
    /// [`renew`](Self::renew) keeps a credential while it has longer than this left.
    pub renew_before: Option<Duration>,
    /// The domain that names the entries. The default is made from the name of the admin's cluster.
    pub domain: Option<String>,
    /// The server's URL, if the grantee reaches it at another than the admin does.
    pub server: Option<String>,
    /// The name to expect in the server's certificate. The admin's is kept unless `server` is set.
    pub tls_server_name: Option<String>,
    /// A proxy in place of the admin's. An empty one means none.
    pub proxy_url: Option<String>,
    /// What vouches for the server, in place of what the admin trusts.
    pub certificate_authority: Option<TrustedCa>,
    /// Ends a wait for the cluster.
    pub cancel: Cancel,
}

/// Who gets access.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Grantee {
    /// A user, who gets a certificate through a CertificateSigningRequest that the admin approves.
    User(Subject),
    /// The existing ServiceAccount of this name, which gets a token through a TokenRequest.
    ServiceAccount(String),
}

/// The access that a cluster has given. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Grant {
    /// The user that the cluster knows the grantee as.
    pub user: String,
    /// The groups in the certificate.
    pub groups: Vec<String>,
    /// When the access ends.
    pub not_after: Timestamp,
    /// The namespace of the new context.
    pub namespace: String,
    /// The shell command that lets the grantee change what is in that namespace.
    pub rolebinding: String,
    /// What is not as it was asked for.
    pub warnings: Vec<String>,
}

impl Via {
    /// Access for `grantee` to the cluster of the current context in `kubeconfig`.
    pub fn new(kubeconfig: impl Into<PathBuf>, grantee: Grantee) -> Self {
        Self {
            kubeconfig: kubeconfig.into(),
            context: None,
            grantee,
            namespace: None,
            lifetime: DEFAULT_LIFETIME,
            renew_before: None,
            domain: None,
            server: None,
            tls_server_name: None,
            proxy_url: None,
            certificate_authority: None,
            cancel: Cancel::default(),
        }
    }

    /// Sets [`cancel`](#structfield.cancel).
    #[must_use]
    pub fn cancel(self, cancel: impl Into<Cancel>) -> Self {
        Self { cancel: cancel.into(), ..self }
    }

    /// Gets a credential from the cluster and signs in with it. This blocks.
    ///
    /// The options hold that credential, and [`generate`](crate::host::generate) makes the kubeconfig
    /// from them. That way `generate` itself needs no network.
    ///
    /// # Errors
    ///
    /// `NotIssued` if the cluster gives no credential, and those of [`Target::whoami`] if the new
    /// one cannot sign in. The admin's cluster entry is refused if it skips the check of the
    /// server or has a proxy's password, unless a CA or another proxy is given.
    pub fn request(&self) -> Result<(Options, Grant)> {
        self.renew(&Kubeconfig::default())
    }

    /// Like [`request`](Self::request), but keeps the grantee's credential in `existing` if that
    /// signs in and has more than [`renew_before`](Self::renew_before) left.
    ///
    /// # Errors
    ///
    /// Those of `request`.
    pub fn renew(&self, existing: &Kubeconfig) -> Result<(Options, Grant)> {
        let (admin, mut options) = self.prepare()?;
        if let Some(kept) = credential::keep(self, &admin, &options, existing) {
            options.credential = kept.credential.clone();
            if self.sign_in(&options).is_ok() {
                return Ok((options, self.grant(&admin, kept)));
            }
        }
        let expected_end = Timestamp::now().checked_add(self.lifetime - LIFETIME_TOLERANCE);
        let issued = credential::issue(self, &admin);
        admin.finish_refresh();
        let issued = issued.map_err(|error| advice::for_refusal(self, &admin, error))?;
        options.credential = issued.credential.clone();
        self.sign_in(&options)?;

        let mut grant = self.grant(&admin, issued);
        if expected_end.ok().is_none_or(|expected| grant.not_after < expected) {
            grant.warnings.push(advice::shortened(&self.grantee, grant.not_after));
        }
        Ok((options, grant))
    }

    /// The options that [`renew`](Self::renew) would give, as far as they are known without a cluster.
    fn rehearse(&self, existing: &Kubeconfig) -> Result<Options> {
        let (admin, mut options) = self.prepare()?;
        if let Some(kept) = credential::keep(self, &admin, &options, existing) {
            options.credential = kept.credential;
        }
        Ok(options)
    }

    fn grant(&self, admin: &Target, Issued { subject, not_after, .. }: Issued) -> Grant {
        Grant {
            user: subject.user,
            groups: subject.groups,
            not_after,
            namespace: self.namespace_for(admin).into(),
            rolebinding: advice::rolebinding(self, admin),
            warnings: Vec::new(),
        }
    }

    /// The admin, and options that are sound but have a placeholder for the credential.
    fn prepare(&self) -> Result<(Target, Options)> {
        if self.lifetime < SHORTEST_LIFETIME {
            let fault = Fault::invalid("a cluster gives no access that lasts less than 10m");
            return Err(fault.under(["lifetime"]).remedy("give a longer lifetime").into());
        }
        if self.renew_before.is_some_and(|margin| margin >= self.lifetime) {
            let fault = Fault::invalid("the credential would be due for renewal at once");
            return Err(fault.under(["lifetime"]).remedy("give a longer lifetime").into());
        }
        let context = Overrides::new().context(self.context.as_deref().unwrap_or_default());
        let admin = LoadingRules::File(self.kubeconfig.clone()).load()?.resolve(&context)?;
        let placeholder = || "not-requested".into();
        let credential = match self.grantee {
            Grantee::User(_) => Credential::Pem([placeholder(), placeholder()]),
            Grantee::ServiceAccount(_) => Credential::Token(placeholder()),
        };
        let mut options = cluster::options(self, &admin, credential)?;
        options.user = self.grantee.name().into();
        options.namespace = match self.grantee {
            Grantee::User(_) => self.namespace.clone(),
            Grantee::ServiceAccount(_) => Some(self.namespace_for(&admin).into()),
        };
        // A mistake in the options must show before the cluster issues anything.
        options.render_in(&Host)?;
        Ok((admin, options))
    }

    fn namespace_for<'a>(&'a self, admin: &'a Target) -> &'a str {
        match (self.namespace.as_deref(), &self.grantee) {
            (Some(name), _) if !name.is_empty() => name,
            // The admin may be at work in kube-system, where rights would make another admin.
            (_, Grantee::User(_)) => "default",
            (_, Grantee::ServiceAccount(_)) => &admin.namespace,
        }
    }

    /// Signs in with the very kubeconfig that `options` give.
    fn sign_in(&self, options: &Options) -> Result<()> {
        let rules = LoadingRules::text(options.render_in(&Host)?.to_yaml());
        let target = rules.load()?.resolve(&Overrides::new())?;
        let mut fault = match sign_in_all(&[target], SIGN_IN_TIMEOUT, &self.cancel)?.remove(0) {
            SignIn::Accepted => return Ok(()),
            SignIn::Rejected(fault) => advice::for_rejection(&self.grantee, fault),
            SignIn::Unreachable(fault) => fault,
        };
        fault.message = format!("the new kubeconfig cannot sign in: {}", fault.message);
        Err(fault.into())
    }
}

impl Grantee {
    fn name(&self) -> &str {
        match self {
            Self::User(subject) => &subject.user,
            Self::ServiceAccount(name) => name,
        }
    }
}
