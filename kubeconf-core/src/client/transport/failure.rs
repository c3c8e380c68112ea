//! Why a request failed: the stage that it reached, and the likely cause.

use std::error::Error as StdError;
use std::time::Duration;
use std::{fmt, io};

use rustls::pki_types::InvalidDnsNameError;
use rustls::{AlertDescription, CertificateError};

use crate::{Error, Fault, FaultCode};

const CERTIFICATE_REFUSED: &str = "the server wants a client certificate that it trusts";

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
    /// Whether no connection could be made for the request.
    pub is_unsent: bool,
    /// Whether either side refused the other's certificate, so that the request was not served.
    pub is_about_certificate: bool,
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
        Self {
            stage,
            fault: fault.into(),
            retry_after: None,
            is_lost: false,
            is_unsent: false,
            is_about_certificate: false,
        }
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

    /// Whether the server ended the handshake because of our certificate.
    pub fn refuses_certificate(&self) -> bool {
        self.fault.message.starts_with(CERTIFICATE_REFUSED)
    }

    pub fn unknown_ca() -> Self {
        Self::new(Stage::Tls, "the server's certificate is not from a CA that you trust")
            .remedy("set the server's CA, or fetch it again if the server was rebuilt")
    }

    pub fn unreadable_certificate() -> Self {
        Self::new(Stage::Tls, "the server sent a certificate that cannot be read")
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
                return Self::of_tls(error);
            } else if let Some(reason) = cause.downcast_ref().and_then(h2::Error::reason) {
                return Self::of_http2(reason);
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

    /// h2's own text may end with the server's bytes in Rust's notation, so only the reason is kept.
    fn of_http2(reason: h2::Reason) -> Self {
        if reason == h2::Reason::NO_ERROR {
            Self::new(Stage::Connection, "the server closed the connection before it answered")
        } else {
            Self::new(Stage::Connection, format!("HTTP/2 error: {reason}"))
        }
    }

    /// rustls words most of its errors as Rust values, so they are neither quoted nor kept as sources.
    fn of_tls(error: &rustls::Error) -> Self {
        use AlertDescription as Alert;
        use rustls::Error::*;
        let failure = |cause: &str| Self::new(Stage::Tls, cause);
        match error {
            InvalidCertificate(flaw) => {
                Self { is_about_certificate: true, ..Self::of_certificate(flaw) }
            }
            AlertReceived(
                Alert::BadCertificate
                | Alert::CertificateExpired
                | Alert::CertificateRequired
                | Alert::CertificateRevoked
                | Alert::CertificateUnknown
                | Alert::UnknownCA,
            ) => {
                let failure = failure(CERTIFICATE_REFUSED)
                    .remedy("check the client certificate, its dates and its CA");
                Self { is_about_certificate: true, ..failure }
            }
            AlertReceived(Alert::HandshakeFailure | Alert::ProtocolVersion)
            | PeerIncompatible(_) => {
                failure("the server and kubeconf could not agree on a version, cipher and type of key")
                    .remedy("check that it offers TLS 1.2 or later with ECDHE, and whether it wants a client certificate")
            }
            AlertReceived(Alert::UnrecognisedName) => failure("the server does not know this name")
                .remedy("check the host's name, and tls-server-name"),
            AlertReceived(alert) => {
                failure(&format!("the server ended the connection with alert {}", u8::from(*alert)))
                    .remedy("look for the cause in the server's log")
            }
            InvalidMessage(_) => {
                failure("the server does not speak TLS").remedy("check the port, and https:// in the URL")
            }
            General(cause) => failure(cause),
            DecryptError | NoApplicationProtocol | NoCertificatesPresented
            | FailedToGetCurrentTime | FailedToGetRandomBytes => failure(&error.to_string()),
            _ => failure("the server broke the rules of the protocol")
                .remedy("check any proxy or load balancer on the way"),
        }
    }

    /// Where the system judges certificates, its verdict is one of rustls's or a text of its own.
    fn of_certificate(flaw: &CertificateError) -> Self {
        use CertificateError::*;
        let refused = |flaw| Self::new(Stage::Tls, format!("the server's certificate {flaw}"));
        match flaw {
            Other(other) => match other.0.downcast_ref::<Self>() {
                Some(own) => own.clone(),
                None if other.0.is::<webpki::Error>() => Self::unreadable_certificate(),
                None => Self::new(Stage::Tls, other.0.to_string()),
            },
            UnknownIssuer => Self::unknown_ca(),
            BadEncoding => Self::unreadable_certificate(),
            UnsupportedSignatureAlgorithmContext { .. }
            | UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
                Self::unsupported_signature()
            }
            BadSignature => refused("does not fit the signature that came with it"),
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. } => {
                refused("has expired or is not valid yet")
                    .remedy("renew it, or check this machine's clock")
            }
            NotValidForName | NotValidForNameContext { .. } => {
                refused("is not valid for this name")
                    .remedy("use one of its names, or set tls-server-name")
            }
            InvalidPurpose | InvalidPurposeContext { .. } => refused("is not for servers"),
            Revoked => refused("is revoked"),
            _ => refused("is refused by the system"),
        }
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
