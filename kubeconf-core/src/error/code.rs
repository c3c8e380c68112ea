//! The stable names of what can go wrong.

use std::fmt;

use serde::Serialize;

/// The family that a [`FaultCode`] belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is not well formed, or a value has the wrong type.
    Parse,
    /// The input is past one of the [`limits`](crate::limits).
    Limit,
    /// The input was understood, but its settings cannot be used.
    Invalid,
    /// A named entry or file does not exist.
    NotFound,
    /// A name or file is already taken.
    Conflict,
    /// Another process holds a lock.
    Locked,
    /// The operating system refused to read or write.
    Io,
    /// A plugin, token or certificate did not yield usable credentials.
    Credential,
    /// A certificate could not be issued.
    Signer,
    /// A server could not be reached, or refused the request.
    Connection,
    /// The caller cancelled the work.
    Cancelled,
}

/// Lists each code once, under its kind.
macro_rules! codes {
    ($($kind:ident { $($(#[$doc:meta])* $code:ident,)* })*) => {
        /// What went wrong, for programs. Codes are stable, while messages may change.
        ///
        /// In JSON and Python a code is written like `context-not-found`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
        #[serde(rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum FaultCode {
            $($($(#[$doc])* $code,)*)*
        }

        impl FaultCode {
            /// The family that this code belongs to.
            pub fn kind(self) -> ErrorKind {
                match self {
                    $($(Self::$code)|* => ErrorKind::$kind,)*
                }
            }
        }
    };
}

codes! {
    Parse {
        /// The input is not well formed.
        Malformed,
        /// A value has the wrong type.
        WrongType,
        /// A key is not one of those that are allowed there.
        UnknownKey,
        /// A required key is absent.
        MissingKey,
        /// A key or a name appears twice.
        Repeated,
        /// The bytes are not text in an encoding that is read.
        Encoding,
        /// The input was wrapped, encoded or escaped on its way here.
        Mangled,
        /// A certificate or key is damaged, or is not PEM.
        InvalidPem,
        /// A fleet's state file is damaged.
        DamagedState,
    }
    Limit {
        /// The input is past one of the [`limits`](crate::limits).
        LimitExceeded,
    }
    Invalid {
        /// A setting has a value that cannot be used.
        InvalidValue,
        /// A file's contents were given where its path belongs.
        ContentsAsPath,
        /// An untrusted kubeconfig names a local file or a plugin.
        Untrusted,
        /// An earlier file hides a context's own cluster or user.
        ShadowedEntry,
        /// This operating system does not offer what was asked for.
        Unsupported,
    }
    NotFound {
        /// A file does not exist.
        FileNotFound,
        /// A CA that kubeconf created is gone, and cannot be made again.
        CreatedCaMissing,
        /// There is no kubeconfig, no pod and no server to fall back on.
        NoConfiguration,
        /// There are contexts, but none is selected.
        NoCurrentContext,
        /// No context has the name.
        ContextNotFound,
        /// No cluster has the name.
        ClusterNotFound,
        /// No user has the name.
        UserNotFound,
        /// No service has a kubeconfig for that cluster.
        ServiceNotFound,
    }
    Conflict {
        /// A name belongs to something else.
        NameTaken,
        /// Another program changed a file during an edit.
        ChangedMeanwhile,
        /// A file is in the way that this inventory did not write.
        FileNotOurs,
        /// The run would change what a file trusts, and nobody asked for that.
        TrustChange,
        /// Pruning would delete more than was allowed.
        TooManyDeletions,
        /// A change would replace kubeconfigs that sign in with ones that do not.
        WouldLockOut,
    }
    Locked {
        /// Another process holds a lock.
        Locked,
    }
    Io {
        /// The operating system denied access to a file.
        PermissionDenied,
        /// The operating system could not read or write.
        Io,
    }
    Credential {
        /// A token, certificate or key cannot be used.
        UnusableCredential,
        /// A token or certificate is not valid at this time.
        Expired,
        /// A plugin did not yield a credential.
        PluginFailed,
        /// The server refused the credentials.
        Unauthorized,
    }
    Signer {
        /// A certificate could not be issued.
        NotIssued,
    }
    Connection {
        /// A server or proxy could not be reached.
        ConnectionFailed,
        /// A server did not answer in time.
        TimedOut,
        /// A server's certificate is not trusted, or the handshake failed in another way.
        TlsFailed,
        /// A server is starting, overloaded or unhealthy, or has too few nodes.
        NotReady,
        /// A server understood a request, and did not fulfil it.
        RequestRefused,
    }
    Cancelled {
        /// The caller cancelled the work.
        Cancelled,
    }
}

impl fmt::Display for FaultCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
