//! The kinds of finding. Scripts match on their names, so a name never changes.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::{Error, Fault, Result};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// A context is unusable or unsafe.
    Error,
    /// It works, but perhaps not as meant, or not for long.
    Warning,
}

macro_rules! codes {
    ($($(#[$doc:meta])* $variant:ident $name:literal $severity:ident,)*) => {
        /// A kind of finding.
        ///
        /// ```
        /// use kubeconf_core::lint::{Code, Severity};
        ///
        /// assert_eq!("unknown-key".parse::<Code>()?.severity(), Severity::Warning);
        /// # Ok::<(), kubeconf_core::Error>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $($(#[$doc])* $variant,)*
        }

        impl Code {
            /// Every code, with the errors first.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The stable name, such as `dangling-user`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The severity of a finding of this kind, unless an earlier file hides its subject.
            pub fn severity(self) -> Severity {
                match self {
                    $(Self::$variant => Severity::$severity,)*
                }
            }
        }
    };
}

codes! {
    /// A kubeconfig cannot be read.
    UnreadableConfig "unreadable-config" Error,
    /// A kubeconfig is malformed, or past a limit.
    ParseError "parse-error" Error,
    /// No file defines anything.
    EmptyConfig "empty-config" Error,
    /// `current-context` names no context.
    DanglingContext "dangling-context" Error,
    /// A context names no cluster that exists.
    DanglingCluster "dangling-cluster" Error,
    /// A context names a user that does not exist.
    DanglingUser "dangling-user" Error,
    /// A context gets another file's different cluster.
    ShadowedCluster "shadowed-cluster" Error,
    /// A context gets another file's different user.
    ShadowedUser "shadowed-user" Error,
    /// A context has no name, or an impossible namespace.
    InvalidContext "invalid-context" Error,
    /// A cluster's settings cannot be used.
    InvalidCluster "invalid-cluster" Error,
    /// A user's settings cannot be used.
    InvalidUser "invalid-user" Error,
    /// A CA, certificate, key or token file cannot be read.
    MissingFile "missing-file" Error,
    /// A credential plugin is not installed.
    MissingPlugin "missing-plugin" Error,
    /// An untrusted kubeconfig names a local file or a plugin.
    UntrustedReference "untrusted-reference" Error,
    /// A CA, certificate or key is damaged, or of the wrong kind.
    InvalidPem "invalid-pem" Error,
    /// A key does not belong to its certificate.
    KeyMismatch "key-mismatch" Error,
    /// A client certificate has expired, or is not valid yet.
    CertificateExpired "certificate-expired" Error,
    /// None of a cluster's CAs is valid now.
    CaExpired "ca-expired" Error,
    /// A JWT has expired, or is not valid yet.
    TokenExpired "token-expired" Error,
    /// A server will refuse a token or certificate, for a reason that the file shows.
    RefusedCredential "refused-credential" Error,
    /// Every account can read a file that holds a secret.
    ExposedSecret "exposed-secret" Error,
    /// Every account can change a kubeconfig.
    WorldWritable "world-writable" Error,
    /// The server's certificate is not verified.
    InsecureTls "insecure-tls" Error,
    /// A context has credentials, and a server that is plain http.
    CredentialsOverHttp "credentials-over-http" Error,
    /// A client certificate expires soon.
    CertificateExpiring "certificate-expiring" Warning,
    /// The last of a cluster's CAs expires soon.
    CaExpiring "ca-expiring" Warning,
    /// A JWT expires soon.
    TokenExpiring "token-expiring" Warning,
    /// One of several CAs has expired, or expires soon.
    StaleCa "stale-ca" Warning,
    /// One of several CAs is damaged, and so not trusted.
    SkippedCa "skipped-ca" Warning,
    /// An oidc id-token must be refreshed.
    StaleIdToken "stale-id-token" Warning,
    /// A context makes anonymous requests.
    NoCredentials "no-credentials" Warning,
    /// An earlier file has a different entry of the same name.
    ShadowedEntry "shadowed-entry" Warning,
    /// A setting has no effect.
    UnusedSetting "unused-setting" Warning,
    /// No context uses a cluster.
    UnusedCluster "unused-cluster" Warning,
    /// No context uses a user.
    UnusedUser "unused-user" Warning,
    /// A key is not one that kubectl reads.
    UnknownKey "unknown-key" Warning,
    /// A value is lost, as its key is set again.
    RepeatedKey "repeated-key" Warning,
    /// A file has a second YAML document.
    IgnoredDocument "ignored-document" Warning,
    /// A file in `KUBECONFIG` does not exist.
    SkippedConfig "skipped-config" Warning,
}

impl FromStr for Code {
    type Err = Error;

    /// # Errors
    /// If no code has that name. The remedy offers the nearest.
    fn from_str(name: &str) -> Result<Self> {
        let all = || Self::ALL.iter().copied();
        all().find(|code| code.name() == name).ok_or_else(|| {
            let fault = Fault::invalid(format!("there is no lint code {name:?}"));
            fault.suggest(name, all().map(Self::name)).into()
        })
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Error { "error" } else { "warning" })
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl Serialize for Severity {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_code_with_its_severity() {
        let documented: Vec<_> = include_str!("../../../docs/reference/lint.md")
            .lines()
            .skip_while(|line| *line != "## Codes")
            .skip(1)
            .take_while(|line| !line.starts_with("## "))
            .filter_map(|row| row.strip_prefix("| `"))
            .map(|row| row.split(" | ").take(2).collect::<Vec<_>>().join(" "))
            .collect();
        let all = Code::ALL.iter().map(|code| format!("{code}` {}", code.severity()));
        assert_eq!(documented, all.collect::<Vec<_>>());
    }
}
