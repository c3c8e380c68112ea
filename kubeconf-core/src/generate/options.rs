//! What to generate.

use std::path::PathBuf;

use super::Credential;
use crate::Secret;

/// A cluster, and one way to log in to it. Relative paths start at the working directory.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The cluster's domain, which names the entries.
    pub domain: String,
    /// How the user logs in.
    pub credential: Credential,
    /// Whose entry this is, and an issued certificate's common name. The default is `admin`.
    pub user: String,
    /// The context's namespace.
    pub namespace: Option<String>,
    /// The API server's URL. The default is `https://api.<domain>`.
    pub server: Option<String>,
    /// The name to expect in the server's certificate.
    pub tls_server_name: Option<String>,
    /// An http, https or socks5 proxy.
    pub proxy_url: Option<String>,
    /// What vouches for the server. The default is the issuing CA, or else the system's CAs.
    pub certificate_authority: Option<TrustedCa>,
    /// Whether to copy existing certificates and keys into the kubeconfig, which is the default.
    pub embed: bool,
    /// The file to put the entries in. Without one, the result is only returned.
    pub into: Option<PathBuf>,
    /// Whether the context gets this user and becomes current, whatever that file had.
    pub use_context: bool,
    /// Whether to replace entries of that file that seem to be another cluster's or another user's.
    pub overwrite: bool,
    /// What [`parse`](Self::parse) found doubtful, such as a lifetime of a few hours without a unit.
    pub warnings: Vec<String>,
    /// Whether the CA comes from an admin's kubeconfig, and not from the caller.
    pub(crate) has_admins_ca: bool,
}

/// The CA certificates that vouch for a server.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum TrustedCa {
    /// Those in a PEM file.
    File(PathBuf),
    /// Those in PEM text, which is held as a secret because a key often comes with it.
    Pem(Secret),
    /// Those that the client's system trusts, as for a load balancer with a public certificate.
    System,
}

impl Options {
    /// The `admin` of the cluster at `https://api.<domain>`, who logs in with `credential`.
    pub fn new(domain: impl Into<String>, credential: Credential) -> Self {
        Self {
            domain: domain.into(),
            credential,
            user: "admin".into(),
            namespace: None,
            server: None,
            tls_server_name: None,
            proxy_url: None,
            certificate_authority: None,
            embed: true,
            into: None,
            use_context: false,
            overwrite: false,
            warnings: Vec::new(),
            has_admins_ca: false,
        }
    }

    /// What to tell the user: the [`warnings`](Self::warnings), and that the server is a guess.
    pub fn all_warnings(&self) -> Vec<String> {
        let mut warnings = self.warnings.clone();
        if self.server.is_none() {
            let domain = &self.domain;
            warnings.push(format!(
                "the server is taken to be https://api.{domain}; give `server` if it is not"
            ));
        }
        warnings
    }
}
