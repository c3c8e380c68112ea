//! ServiceAccount tokens, for clusters that take no client certificates. These are plain values.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use crate::naming::is_dns_label;
use crate::{Fault, Result, Secret};

const LONGEST_NAME: usize = 253;

/// A cluster that gives tokens through its TokenRequest API.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TokenApi {
    /// The kubeconfig of an account that may create `serviceaccounts/token`.
    pub kubeconfig: PathBuf,
    /// The context in it; by default the current one.
    pub context: Option<String>,
    /// The server that the tokens are meant for. If the kubeconfig has several clusters, its
    /// current context is used only while that leads here.
    pub server: Option<String>,
    /// Who is to accept the tokens; by default the API server.
    pub audiences: Vec<String>,
    /// Create a ServiceAccount that does not exist.
    pub create: bool,
    /// How long to wait for one answer; by default 10 seconds.
    pub timeout: Option<Duration>,
}

/// A request for a ServiceAccount's token.
///
/// ```
/// use std::time::Duration;
/// use kubeconf_core::pki::remote::TokenRequest;
///
/// let request = TokenRequest::new("shop", "deploy", Duration::from_secs(3600))?;
/// assert_eq!(request.user(), "system:serviceaccount:shop:deploy");
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TokenRequest {
    namespace: String,
    name: String,
    lifetime: Duration,
}

/// A token, as the server granted it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Token {
    /// The bearer token.
    pub secret: Secret,
    /// When it expires, which may be sooner than was asked.
    pub not_after: Timestamp,
}

impl TokenRequest {
    /// Asks for a token of the ServiceAccount `name`. The server may grant another `lifetime`.
    ///
    /// # Errors
    ///
    /// Fails if Kubernetes allows no such namespace or name.
    pub fn new(namespace: &str, name: &str, lifetime: Duration) -> Result<Self> {
        let flaw = if !is_dns_label(namespace) {
            format!("namespace {namespace:?}")
        } else if name.len() > LONGEST_NAME || !name.split('.').all(is_dns_label) {
            format!("ServiceAccount {name:?}")
        } else {
            return Ok(Self { namespace: namespace.into(), name: name.into(), lifetime });
        };
        Err(Fault::invalid(format!("Kubernetes allows no {flaw}, so it can have no token"))
            .remedy("use lower-case letters, digits and inner hyphens")
            .into())
    }

    /// The ServiceAccount's namespace.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The ServiceAccount's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How long the token should last.
    pub fn lifetime(&self) -> Duration {
        self.lifetime
    }

    /// The user that the cluster knows the token's bearer as.
    pub fn user(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.namespace, self.name)
    }
}
