//! The ways to log in, of which a generated user has exactly one.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use crate::model::{Exec, User};
use crate::{Fault, Secret};

/// As for the admin of kops.
pub(crate) const DEFAULT_LIFETIME: Duration = Duration::from_hours(18);

/// How a generated user logs in.
///
/// The type parameters are for inventories, which name their issuers and files in their own way.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Credential<Issuer = Issuance, File = PathBuf> {
    /// A certificate that is issued now, with a new key.
    Issued(Issuer),
    /// An existing certificate and its key, in that order.
    Files([File; 2]),
    /// The same as PEM text, which is copied into the kubeconfig as it is.
    Pem([Secret; 2]),
    /// A bearer token, which is copied into the kubeconfig.
    Token(Secret),
    /// A file that each client reads the token from.
    TokenFile(PathBuf),
    /// A credential plugin.
    Plugin(Exec),
    /// An OpenID Connect login through kubelogin.
    Oidc(Oidc),
}

/// The CA that is to issue a certificate, and what the certificate says.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Issuance {
    /// The CA's certificate.
    pub ca_cert: PathBuf,
    /// The CA's key.
    pub ca_key: PathBuf,
    /// The Kubernetes groups that the certificate puts its user in. There are none by default.
    pub groups: Vec<String>,
    /// How long the certificate lasts. The default is 18 hours, as for the admin of kops.
    pub lifetime: Duration,
    /// If this is set, an existing certificate is kept while it has longer than this left.
    pub renew_before: Option<Duration>,
}

impl Issuance {
    /// An 18-hour certificate from the CA in these two files.
    pub fn new(ca_cert: impl Into<PathBuf>, ca_key: impl Into<PathBuf>) -> Self {
        Self {
            ca_cert: ca_cert.into(),
            ca_key: ca_key.into(),
            groups: Vec::new(),
            lifetime: DEFAULT_LIFETIME,
            renew_before: None,
        }
    }
}

/// An OpenID Connect provider.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Oidc {
    /// The issuer's URL.
    pub issuer_url: String,
    /// The client's id.
    pub client_id: String,
    /// The client's secret, if it has one.
    pub client_secret: Option<Secret>,
    /// The scopes to ask for beside `openid`.
    pub scopes: Vec<String>,
    /// The CA certificates of the issuer's server.
    pub certificate_authority: Option<PathBuf>,
    /// The same as PEM text, which is held as a secret because a key often comes with it.
    pub certificate_authority_pem: Option<Secret>,
}

impl<Issuer, File> Credential<Issuer, File> {
    /// The one of `choices` that was given, if any was. Each comes with its key in the settings.
    pub(crate) fn choose(
        choices: impl IntoIterator<Item = (&'static str, Option<Self>)>,
    ) -> Result<Option<Self>, Fault> {
        let mut given = choices.into_iter().filter_map(|(key, choice)| Some((key, choice?)));
        match (given.next(), given.next()) {
            (Some((first, _)), Some((second, _))) => {
                Err(Fault::invalid("this user has more than one kind of credential")
                    .remedy(format!("keep either {first} or {second}")))
            }
            (only, _) => Ok(only.map(|(_, credential)| credential)),
        }
    }

    pub(crate) fn is_certificate(&self) -> bool {
        matches!(self, Self::Issued(_) | Self::Files(_) | Self::Pem(_))
    }

    /// The user entry, for the kinds that need no certificate to be issued or read.
    pub(crate) fn entry(&self) -> Option<User> {
        match self {
            Self::Pem([certificate, key]) => Some(User {
                client_certificate_data: certificate.expose().as_bytes().into(),
                client_key_data: key.expose().as_bytes().into(),
                ..User::default()
            }),
            Self::Token(token) => Some(User::new().token(token.clone())),
            Self::TokenFile(file) => Some(User::new().token_file(file.to_string_lossy())),
            Self::Plugin(exec) => Some(User::new().exec(exec.clone())),
            Self::Issued(_) | Self::Files(_) | Self::Oidc(_) => None,
        }
    }
}
