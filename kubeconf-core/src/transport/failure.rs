//! Why a request failed: the stage that it reached, and the likely cause.

use std::error::Error as StdError;
use std::time::Duration;
use std::{fmt, io};

use rustls::pki_types::InvalidDnsNameError;
use rustls::{AlertDescription, CertificateError};

use crate::{Error, Fault, FaultCode};

/// The steps of a request, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    NameLookup,
    Connection,
    Tls,
    Authentication,
    Readiness,
    /// The server understood the request, and did not fulfil it.
    Request,
}

/// A fault that does not name its server yet, and the stage that the request had reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Failure {
    pub stage: Stage,
    pub fault: Box<Fault>,
    /// When a busy server wants to be asked again.
    pub retry_after: Option<Duration>,
    /// Whether the connection was made, and broke before the answer began.
    pub is_lost: bool,
}

impl Failure {
    pub fn new(stage: Stage, cause: impl Into<String>) -> Self {
        let code = match stage {
            Stage::NameLookup | Stage::Connection => FaultCode::ConnectionFailed,
            Stage::Tls => FaultCode::TlsFailed,
            Stage::Authentication => FaultCode::Unauthorized,
            Stage::Readiness => FaultCode::NotReady,
            Stage::Request => FaultCode::RequestRefused,
        };
        Self::of(stage, Fault::new(code, cause))
    }

    pub fn of(stage: Stage, fault: Fault) -> Self {
        Self { stage, fault: fault.into(), retry_after: None, is_lost: false }
    }

    pub fn map(self, change: impl FnOnce(Fault) -> Fault) -> Self {
        Self { fault: change(*self.fault).into(), ..self }
    }

    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        self.map(|fault| fault.remedy(remedy))
    }

    pub fn timed_out(after: Duration) -> Self {
        Self::new(Stage::Connection, format!("no answer within {after:.1?}"))
            .remedy("check the address, and any firewall or VPN on the way")
            .map(|fault| fault.with_code(FaultCode::TimedOut))
    }

    pub fn unknown_ca() -> Self {
        Self::new(Stage::Tls, "the server's certificate is not from a CA that you trust")
            .remedy("set the server's CA, or fetch it again if the server was rebuilt")
    }

    pub fn unsupported_signature() -> Self {
        let (cause, remedy) = match cfg!(feature = "p521") {
            true => ("SHA-1", "have its certificate signed with SHA-256"),
            false => {
                ("SHA-1, or ECDSA with SHA-512", "use SHA-256, or build with the `p521` feature")
            }
        };
        let cause =
            format!("the server uses a kind of signature that is not accepted, such as {cause}");
        Self::new(Stage::Tls, cause).remedy(remedy)
    }

    /// Explains an error of the transport by the first of its causes that tells something.
    pub fn diagnose(error: &(dyn StdError + 'static)) -> Self {
        // An io::Error's `source` skips the error that it wraps.
        let causes = std::iter::successors(Some(error), |&error| {
            match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
                Some(wrapped) => Some(wrapped as _),
                None => error.source(),
            }
        });
        let mut last = error;
        for cause in causes {
            if let Some(failure) = cause.downcast_ref::<Self>() {
                return failure.clone();
            } else if let Some(error) = cause.downcast_ref::<rustls::Error>() {
                return Self::of_tls(error).map(|fault| fault.caused_by(error.clone()));
            } else if cause.is::<InvalidDnsNameError>() {
                return Self::new(Stage::NameLookup, "the host's name is not a valid DNS name");
            }
            last = cause;
        }
        let Some(error) = last.downcast_ref::<io::Error>() else {
            return Self::new(Stage::Connection, last.to_string());
        };
        let failure = match error.kind() {
            io::ErrorKind::ConnectionRefused => Self::new(Stage::Connection, "refused")
                .remedy("check the address and port, and that the server is running"),
            _ => Self::new(Stage::Connection, error.to_string()),
        };
        failure.map(|fault| fault.caused_by_io(error))
    }

    fn of_tls(error: &rustls::Error) -> Self {
        use {AlertDescription as Alert, CertificateError as Flaw, rustls::Error::*};
        let (cause, remedy) = match error {
            InvalidCertificate(Flaw::Other(other)) => {
                let own = other.0.downcast_ref::<Self>().cloned();
                return own.unwrap_or_else(|| Self::new(Stage::Tls, other.to_string()));
            }
            InvalidCertificate(Flaw::UnknownIssuer) => return Self::unknown_ca(),
            InvalidCertificate(
                Flaw::UnsupportedSignatureAlgorithmContext { .. }
                | Flaw::UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
            ) => return Self::unsupported_signature(),
            AlertReceived(Alert::HandshakeFailure | Alert::ProtocolVersion)
            | PeerIncompatible(_) => (
                "the server and kubeconf could not agree on a version, cipher and type of key"
                    .into(),
                "check that it offers TLS 1.2 or later with ECDHE, and whether it wants a client certificate",
            ),
            InvalidCertificate(flaw @ Flaw::NotValidForNameContext { .. }) => {
                (format!("the server's {flaw}"), "use one of its names, or set tls-server-name")
            }
            AlertReceived(
                alert @ (Alert::BadCertificate
                | Alert::CertificateExpired
                | Alert::CertificateRequired
                | Alert::UnknownCA),
            ) => (
                format!("the server wants a client certificate that it trusts ({alert:?})"),
                "check the client certificate and its CA",
            ),
            InvalidMessage(_) => {
                ("the server does not speak TLS".into(), "check the port, and https:// in the URL")
            }
            other => return Self::new(Stage::Tls, other.to_string()),
        };
        Self::new(Stage::Tls, cause).remedy(remedy)
    }

    /// The fault to report about `server`.
    pub fn at(self, server: impl fmt::Display) -> Fault {
        let message = format!("{}: {self}", server.to_string().trim_end_matches('/'));
        Fault { message, ..*self.fault }
    }
}

/// An error in getting credentials, which keeps its own code.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(Stage::Authentication, "").map(|_| error.into_first())
    }
}

impl StdError for Failure {}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} failed: {}", self.stage, self.fault.message)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NameLookup => "name lookup",
            Self::Connection => "connection",
            Self::Tls => "TLS",
            Self::Authentication => "authentication",
            Self::Readiness => "readiness",
            Self::Request => "request",
        })
    }
}
