//! Where the remote signers are. These are plain values; `client::signers::sign` reads the files
//! that they name, and only when there is something to sign.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use http::Uri;

pub use super::tokens::{Token, TokenApi, TokenRequest};
use crate::text::address::is_loopback;
use crate::{Error, Fault, Result, Secret};

/// A CA whose key is elsewhere.
///
/// ```
/// use kubeconf_core::pki::remote::{Cfssl, Service, Signer};
///
/// let at = |url: &str| Signer::new(Service::Cfssl(Cfssl { url: url.into(), ..Cfssl::default() }));
/// assert!(at("https://pki.example.org:8888").check().is_ok());
/// assert!(at("http://pki.example.org:8888").check().is_err());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signer {
    /// How it is reached.
    pub service: Service,
    /// A PEM file of the signing CA and those above it. If set, a certificate from any other CA is
    /// refused, and the file's intermediates complete each chain.
    pub ca: Option<PathBuf>,
    /// How long to wait for one answer; by default 10 seconds, and 30 for a command. For the Kubernetes API, also how
    /// long to wait for the next approval or signature; by default 30 seconds.
    pub timeout: Option<Duration>,
    /// The servers that the certificates are for, if known. A cluster that signs through a
    /// kubeconfig's current context, among several, must be one of them.
    pub servers: Vec<String>,
}

/// The protocols that signers speak.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Service {
    /// `cfssl serve` or `multirootca`.
    Cfssl(Cfssl),
    /// A cluster's CertificateSigningRequest API.
    Kubernetes(CsrApi),
    /// The PKI engine of Vault or OpenBao.
    Vault(Vault),
    /// Any program that signs.
    Command(Command),
}

/// A server of cfssl's `authsign`. Its profile decides the lifetime.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cfssl {
    /// `https://HOST:PORT`, or `http://` on loopback.
    pub url: String,
    /// Which of the server's CAs signs.
    pub label: Option<String>,
    /// The signing profile.
    pub profile: Option<String>,
    /// A file that holds the auth key in hex.
    pub auth_key_file: PathBuf,
    /// The CA of the server's TLS certificate; by default the system's.
    pub server_ca: Option<PathBuf>,
    /// The certificate for mutual TLS.
    pub client_cert: Option<PathBuf>,
    /// Its key; by default in the certificate's file.
    pub client_key: Option<PathBuf>,
}

/// A cluster that signs through its CertificateSigningRequest API.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CsrApi {
    /// The kubeconfig of an account that may create, get and delete such requests.
    pub kubeconfig: PathBuf,
    /// The context in it; by default the current one.
    pub context: Option<String>,
    /// By default `kubernetes.io/kube-apiserver-client`.
    pub signer_name: Option<String>,
    /// Approve each request with the same account, rather than wait for someone to.
    pub approve: bool,
}

/// A PKI secrets engine of Vault or OpenBao. The role may shorten the lifetime.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vault {
    /// `https://HOST:PORT`, or `http://` on loopback.
    pub url: String,
    /// The role that signs.
    pub role: String,
    /// Where the engine is mounted.
    pub mount: String,
    /// Use `sign-verbatim`, which keeps the request's groups. `sign` gives the role's instead.
    pub verbatim: bool,
    /// How to get a token.
    pub login: VaultLogin,
    /// The namespace of the engine and of the login.
    pub namespace: Option<String>,
    /// The CA of the server's TLS certificate; by default the system's.
    pub server_ca: Option<PathBuf>,
}

/// Where a Vault token comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VaultLogin {
    /// A file that holds it.
    TokenFile(PathBuf),
    /// An AppRole, which logs in again whenever its token is used up.
    AppRole {
        /// Where the method is mounted beneath `auth/`, usually `approle`.
        mount: String,
        /// A file that holds the role ID.
        role_id_file: PathBuf,
        /// A file that holds the secret ID.
        secret_id_file: PathBuf,
    },
}

/// A program that reads a request as PEM on standard input, and prints the certificate and then
/// any intermediates. No shell is involved, and up to four run at once.
///
/// It gets the variables `KUBECONF_USER`, `KUBECONF_GROUPS` (one on each line) and
/// `KUBECONF_LIFETIME` (in seconds).
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Command {
    /// A path, or a name in `PATH`.
    pub program: PathBuf,
    /// Its arguments.
    pub args: Vec<String>,
    /// Variables to add to this process's.
    pub env: BTreeMap<String, Secret>,
    /// Its working directory; by default this process's.
    pub folder: Option<PathBuf>,
}

/// Arguments may be secret.
impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Command").field("program", &self.program).finish_non_exhaustive()
    }
}

impl Signer {
    /// The signer behind `service`, with the default timeout and no check of which CA signs.
    pub fn new(service: Service) -> Self {
        Self { service, ca: None, timeout: None, servers: Vec::new() }
    }

    /// Finds what is wrong with the settings, without reading a file.
    ///
    /// # Errors
    ///
    /// Lists each setting that cannot be used, such as plain http to another machine.
    pub fn check(&self) -> Result<()> {
        let mut faults = Vec::new();
        if self.timeout == Some(Duration::ZERO) {
            faults.push(Fault::invalid("a signer's timeout cannot be 0").remedy("try 10s"));
        }
        match &self.service {
            Service::Cfssl(cfssl) => {
                faults.extend(cfssl.uri().err());
                if cfssl.client_key.is_some() && cfssl.client_cert.is_none() {
                    faults
                        .push(Fault::invalid("mutual TLS needs a certificate as well as its key"));
                }
            }
            Service::Vault(vault) => faults.extend(vault.faults()),
            Service::Command(command) => faults.extend(command.faults()),
            Service::Kubernetes(_) => {}
        }
        Error::check(faults)
    }
}

impl Cfssl {
    pub(crate) fn uri(&self) -> Result<Uri, Fault> {
        parse_url("cfssl", &self.url)
    }
}

impl Vault {
    /// Signs with `sign/ROLE` of the engine at `pki`.
    pub fn new(url: impl Into<String>, role: impl Into<String>, login: VaultLogin) -> Self {
        let (url, role, mount) = (url.into(), role.into(), "pki".into());
        Self { url, role, mount, verbatim: false, login, namespace: None, server_ca: None }
    }

    pub(crate) fn uri(&self) -> Result<Uri, Fault> {
        parse_url("Vault", &self.url)
    }

    fn faults(&self) -> impl Iterator<Item = Fault> {
        let is_name = |name: &str| {
            !matches!(name, "" | "." | "..")
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"-_.@+:~".contains(&byte))
        };
        let is_path = |path: &str| path.trim_matches('/').split('/').all(is_name);
        let has_login_path = match &self.login {
            VaultLogin::AppRole { mount, .. } => is_path(mount),
            VaultLogin::TokenFile(_) => true,
        };
        let settings = [
            ("role", is_name(&self.role), "kubernetes-client"),
            ("mount", is_path(&self.mount), "pki"),
            ("approle_mount", has_login_path, "approle"),
            ("namespace", self.namespace.as_deref().is_none_or(is_path), "platform/kubernetes"),
        ];
        let unsound = settings.into_iter().filter(|(_, is_sound, _)| !is_sound);
        let faults = unsound.map(|(key, _, example)| {
            Fault::invalid(format!("Vault's `{key}` is missing, or is not a name"))
                .remedy(format!("write it like `{key}: {example}`"))
        });
        self.uri().err().into_iter().chain(faults)
    }
}

impl Command {
    fn faults(&self) -> impl Iterator<Item = Fault> {
        let mut texts =
            self.args.iter().map(String::as_str).chain(self.env.values().map(Secret::expose));
        let flaws = [
            (self.program.as_os_str().is_empty(), "names no program", "add `command: PROGRAM`"),
            (
                self.env.keys().any(|name| name.is_empty() || name.contains(['=', '\0'])),
                "has a variable with an impossible name",
                "write `env` as `{NAME: VALUE}`",
            ),
            (
                texts.any(|text| text.contains('\0')),
                "has a NUL in an argument or variable",
                "remove it",
            ),
        ];
        flaws.into_iter().filter(|(applies, ..)| *applies).map(|(_, flaw, remedy)| {
            Fault::invalid(format!("the signing command {flaw}")).remedy(remedy)
        })
    }
}

fn parse_url(server: &str, url: &str) -> Result<Uri, Fault> {
    // The URL is not quoted, as it may hold a password.
    let refuse = |why| {
        Err(Fault::invalid(format!("the {server} URL {why}"))
            .remedy("write it as https://HOST:PORT"))
    };
    let Ok(uri) = url.parse::<Uri>() else { return refuse("is not a URL") };
    match uri.scheme_str() {
        _ if url.contains(['@', '?']) => refuse("cannot have a user, password or query"),
        _ if uri.host().is_none_or(str::is_empty) => refuse("has no host"),
        _ if uri.port().is_none()
            && uri.authority().map(|authority| authority.as_str()) != uri.host() =>
        {
            refuse("has an invalid port")
        }
        Some("https") => Ok(uri),
        Some("http") if is_loopback(&uri) => Ok(uri),
        Some("http") => refuse("may use plain http only on loopback"),
        _ => refuse("does not start with https://"),
    }
}
