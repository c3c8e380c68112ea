//! The outcome of resolving: one server, and one identity.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::explaining::trace::Trace;
use super::resolving::entries_on_disk::Entries;
use super::{Environment, Explanation, Oidc, Plugin, Settings};
use crate::model::{Origin, SecretData, User, redact};
use crate::{Result, Secret};

/// The settings that kubectl would make a request with. What would not be used is absent.
///
/// ```
/// use kubeconf_core::{LoadingRules, Overrides, loading::Snapshot};
///
/// let loaded = LoadingRules::text("").load_in(Snapshot::default())?;
/// let at = |server| loaded.resolve(&Overrides::new().server(server).token("hunter2"));
/// assert_eq!(at("https://api.test")?.token().unwrap().expose(), "hunter2");
/// assert!(at("http://api.test")?.token().is_none());
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Target {
    /// The name of the selected context.
    pub context: Option<String>,
    /// The name of the selected cluster.
    pub cluster: Option<String>,
    /// The name of the selected user.
    pub user: Option<String>,
    /// The server's URL: `https` or `http`, the host, and any path prefix.
    pub server: String,
    /// The namespace of requests that name none.
    pub namespace: String,
    /// The name to expect in the server's certificate, in place of the URL's host.
    pub tls_server_name: Option<String>,
    /// Whether any server certificate is accepted.
    pub insecure_skip_tls_verify: bool,
    /// The CA certificates to trust, in place of the system's.
    pub certificate_authority: Option<Pem>,
    /// The proxy for every request. Its URL may hold a password.
    pub proxy_url: Option<Secret>,
    /// Whether to ask for uncompressed replies.
    pub disable_compression: bool,
    /// How long a request may take.
    pub timeout: Option<Duration>,
    /// The client certificate, which is presented beside any other authentication.
    pub client_certificate: Option<ClientCertificate>,
    /// Where the Authorization header comes from.
    pub authentication: Option<Authentication>,
    /// Whom requests act as, once they are authenticated.
    pub impersonation: Option<Impersonation>,
    pub(super) trace: Trace,
    /// Credentials are read again later, and must come from the same place.
    pub(super) environment: Arc<dyn Environment>,
    /// Where the user's entry is, if its file has a stray line that must be masked.
    pub(super) damaged_user: Option<Origin>,
    pub(super) entries: Option<Arc<Entries>>,
}

/// Certificates or a key, in PEM.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pem {
    /// In a file, which may be replaced while a program runs.
    File(PathBuf),
    /// Embedded.
    Data(SecretData),
}

/// A client certificate and its key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClientCertificate {
    /// The certificate, and any chain after it.
    pub certificate: Pem,
    /// The private key.
    pub key: Pem,
}

/// A source for the Authorization header.
#[derive(Clone)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a target has only one")]
pub enum Authentication {
    /// A bearer token.
    Token {
        /// Its value at the time of resolving.
        token: Secret,
        /// The file that has its latest value.
        file: Option<PathBuf>,
    },
    /// Basic authentication.
    Basic {
        /// The name.
        username: String,
        /// The password.
        password: Secret,
    },
    /// The id-token of an oidc auth provider.
    Oidc(Oidc),
    /// A program that prints a token or a certificate.
    Plugin(Plugin),
}

/// The `Impersonate-*` headers.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Impersonation {
    /// The user's name.
    pub user: String,
    /// Its UID, or empty.
    pub uid: String,
    /// Its Kubernetes groups.
    pub groups: Vec<String>,
    /// Its other attributes.
    pub extra: BTreeMap<String, Vec<String>>,
}

impl Target {
    /// The effective settings, under their kubeconfig keys.
    pub fn settings(&self) -> Settings {
        Settings::of(self)
    }

    /// Explains `settings`, which are this target's, redacted or not.
    ///
    /// ```
    /// use kubeconf_core::{LoadingRules, Overrides, loading::Snapshot, model::Redact};
    ///
    /// let overrides = Overrides::new().server("http://localhost:8001").token("hunter2");
    /// let target = LoadingRules::Default.load_in(Snapshot::default())?.resolve(&overrides)?;
    /// let explanation = target.explain(&target.settings().redacted());
    /// assert_eq!(explanation.settings[0].dropped[0].key, "token");
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    pub fn explain(&self, settings: &Settings) -> Explanation {
        self.trace.explain(settings)
    }

    /// What the overrides did not do although they seem to ask for it, as in kubectl.
    pub fn warnings(&self) -> Vec<String> {
        self.trace.warnings(self.server.starts_with("https:"))
    }

    /// The environment that this was resolved in. Its files, variables and time are the only ones used.
    pub fn environment(&self) -> &dyn Environment {
        &*self.environment
    }

    /// The text of one of this target's certificates or keys, from its file if it has one.
    ///
    /// # Errors
    /// If that file cannot be read.
    pub fn read_pem(&self, pem: &Pem) -> Result<SecretData> {
        pem.read_in(self.environment())
    }

    /// What the file of `pem` holds now, unless that is nothing or cannot be read.
    pub(crate) fn read_again(&self, pem: &Pem) -> Option<SecretData> {
        let is_file = matches!(pem, Pem::File(file) if self.can_read_again(file));
        is_file.then(|| self.read_pem(pem).ok())?.filter(|renewed| !renewed.is_empty())
    }

    /// A pipe has its contents once, and would block the second time.
    pub(crate) fn can_read_again(&self, file: &Path) -> bool {
        self.environment.file_mode(file).is_some()
    }

    /// Whether getting the credentials may wait for a plugin or an issuer.
    pub fn fetches_credentials(&self) -> bool {
        matches!(self.authentication, Some(Authentication::Plugin(_) | Authentication::Oidc(_)))
    }

    /// The bearer token that is known without running a plugin or asking an issuer.
    pub fn token(&self) -> Option<&Secret> {
        match self.authentication.as_ref()? {
            Authentication::Token { token, .. } => Some(token),
            Authentication::Oidc(oidc) => oidc.provider.id_token(self.environment.now()).ok(),
            Authentication::Basic { .. } | Authentication::Plugin(_) => None,
        }
    }
}

impl Pem {
    /// The PEM text, from its file if it has one.
    pub(crate) fn read_in(&self, environment: &dyn Environment) -> Result<SecretData> {
        match self {
            Self::File(file) => environment.read(file).map(Into::into),
            Self::Data(data) => Ok(data.clone()),
        }
    }

    /// What `parse` makes of this PEM's `contents`. Errors name the file, if there is one.
    pub(crate) fn parse<'a, T>(
        &self,
        contents: &'a [u8],
        parse: impl FnOnce(&'a [u8]) -> Result<T>,
    ) -> Result<T> {
        parse(contents).map_err(|error| match self {
            Self::File(file) => error.in_file(file),
            Self::Data(_) => error,
        })
    }
}

impl Impersonation {
    pub(super) fn of(user: &User) -> Option<Self> {
        (!user.as_user.is_empty()).then(|| Self {
            user: user.as_user.clone(),
            uid: user.as_uid.clone(),
            groups: user.as_groups.clone(),
            extra: user.as_user_extra.clone(),
        })
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Target").field(&self.settings()).finish()
    }
}

impl fmt::Debug for Impersonation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Impersonation")
            .field("user", &redact::prose(&self.user))
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Authentication {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Token { .. } => f.debug_struct("Token").finish_non_exhaustive(),
            Self::Basic { .. } => f.debug_struct("Basic").finish_non_exhaustive(),
            Self::Oidc(provider) => f.debug_tuple("Oidc").field(provider).finish(),
            Self::Plugin(plugin) => plugin.fmt(f),
        }
    }
}
