//! A loopback port, for libraries that take only a URL and a token.

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use http::header::{AUTHORIZATION, CONNECTION, CONTENT_TYPE, LOCATION};
use http::{HeaderName, HeaderValue, Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use ring::digest::{Digest, SHA256, digest};
use ring::rand::{SystemRandom, generate};
use tokio::net::{TcpListener, TcpSocket};

use super::{Relay, forward};
use crate::client::headers::JSON;
use crate::client::rejection::status_body;
use crate::client::service::{Answer, Service};
use crate::client::transport::failure::{Failure, Stage};
use crate::client::transport::runtime;
use crate::client::transport::runtime::{PerProcess, Task};
use crate::host::cancel::POLL;
use crate::{Fault, FaultCode, Result, Secret, text};

const BACKLOG: u32 = 1024;

/// Acts as a relay's target for callers whose bearer token is its secret, until it is dropped.
pub struct Listener {
    relay: Relay,
    secret: Secret,
    port: Mutex<PerProcess<Port>>,
}

struct Port {
    url: String,
    /// Connections refer to this weakly, so they take no new request once the port has closed.
    _door: Arc<Door>,
    _accepting: Task,
}

struct Door {
    service: Arc<Service>,
    /// Of the Authorization header. The time that comparing digests takes tells nothing.
    expected: Digest,
    impersonates: bool,
}

impl Listener {
    /// Makes the secret. [`url`](Self::url) opens the port.
    pub fn new(relay: Relay) -> Result<Self> {
        let random = generate::<[u8; 32]>(&SystemRandom::new())
            .map_err(|_| Fault::new(FaultCode::Io, "the system gives no random numbers"))?;
        let secret = text::hex(&random.expose());
        Ok(Self { relay, secret: secret.into(), port: Mutex::default() })
    }

    /// The token that callers must have.
    pub fn secret(&self) -> &Secret {
        &self.secret
    }

    /// Where this process listens. The child of a fork gets a port of its own, as it may outlive its parent.
    pub fn url(&self) -> Result<String> {
        let mut port = self.port.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(port.get_or_make(|| self.open())?.url.clone())
    }

    /// Closes the port. Requests that are under way go on.
    pub fn close(&self) {
        *self.port.lock().unwrap_or_else(PoisonError::into_inner) = PerProcess::default();
        self.relay.close();
    }

    fn open(&self) -> Result<Port> {
        let runtime = runtime::shared()?;
        let bind = || -> io::Result<_> {
            let _inside = runtime.enter();
            let socket = TcpSocket::new_v4()?;
            socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
            Ok((socket.local_addr()?, socket.listen(BACKLOG)?))
        };
        let (address, listener) = bind().map_err(|error| {
            Fault::new(FaultCode::Io, format!("cannot listen on loopback: {error}"))
                .caused_by(error)
        })?;
        let expected = digest(&SHA256, format!("Bearer {}", self.secret.expose()).as_bytes());
        let impersonates = self.relay.target.impersonation.is_some();
        let door = Arc::new(Door { service: self.relay.service()?, expected, impersonates });
        let accepting = Task::start(accept(listener, Arc::downgrade(&door)))?;
        Ok(Port { url: format!("http://{address}"), _door: door, _accepting: accepting })
    }
}

async fn accept(listener: TcpListener, door: Weak<Door>) {
    let mut http = http1::Builder::new();
    // With a timer, hyper closes a connection that sends no request for 30 seconds.
    http.title_case_headers(true).timer(TokioTimer::new());
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // The process may have run out of descriptors for now.
            tokio::time::sleep(POLL).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let door = door.clone();
        let respond = service_fn(move |request| respond(door.clone(), request));
        let socket = TokioIo::new(forward::socket(stream));
        tokio::spawn(http.serve_connection(socket, respond).with_upgrades());
    }
}

async fn respond(door: Weak<Door>, mut request: Request<Incoming>) -> Result<Answer, Infallible> {
    let given = request.headers_mut().remove(AUTHORIZATION);
    let given = digest(&SHA256, given.as_ref().map_or(&[], HeaderValue::as_bytes));
    let Some(door) = door.upgrade().filter(|door| door.expected.as_ref() == given.as_ref()) else {
        return Ok(refusal(StatusCode::UNAUTHORIZED, "that is not the secret of this address"));
    };
    // The server would allow it by the rights of the user beneath, which the secret does not give.
    if door.impersonates && request.headers().keys().any(is_for_impersonation) {
        let message = "this address impersonates a user already, so a request cannot name another";
        return Ok(refusal(StatusCode::FORBIDDEN, message));
    }
    let service = door.service.clone();
    // A slow request must not keep a closed port's other connections in service.
    drop(door);
    let server = service.server().clone();
    let outcome = forward::send_http(service, request).await;
    Ok(match outcome.map_err(|unanswered| unanswered.error) {
        // Some callers would take the secret along.
        Ok(answer) if leads_elsewhere(&answer) => {
            let failure = Failure::new(Stage::Request, "it was redirected to another server");
            refusal(StatusCode::BAD_GATEWAY, &failure.at(server).to_string())
        }
        Ok(answer) => answer,
        Err(error) if error.code() == FaultCode::TimedOut => {
            refusal(StatusCode::GATEWAY_TIMEOUT, &error.to_string())
        }
        Err(error) => refusal(StatusCode::BAD_GATEWAY, &error.to_string()),
    })
}

fn is_for_impersonation(header: &HeaderName) -> bool {
    header.as_str().starts_with("impersonate-")
}

/// Whether this is a redirect to anything but a path.
fn leads_elsewhere(answer: &Answer) -> bool {
    let is_path = |location: &HeaderValue| match location.as_bytes() {
        [b'/', b'/' | b'\\' | b'\t', ..] => false,
        other => other.starts_with(b"/"),
    };
    answer.status().is_redirection() && !answer.headers().get_all(LOCATION).iter().all(is_path)
}

fn refusal(code: StatusCode, message: &str) -> Answer {
    let mut answer = Response::new(status_body(code, &format!("kubeconf: {message}")));
    *answer.status_mut() = code;
    answer.headers_mut().insert(CONTENT_TYPE, JSON);
    answer.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    answer
}
