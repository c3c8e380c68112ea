//! Connections to one server.
//!
//! kube-client's own stack cannot change a certificate in use or log in to a SOCKS proxy, and it
//! judges certificates differently from kubectl. This one is made of the same parts.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{self, Either};
use http::header::{PROXY_AUTHORIZATION, UPGRADE};
use http::{HeaderValue, Request, Response, Uri};
use http_body_util::BodyExt;
use hyper_util::client::legacy::Client;
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube_client::client::Body;
use rustls::pki_types::ServerName;
use tower::{BoxError, ServiceExt, service_fn};

use super::failure::{Failure, Stage};
use super::http2::{self, Pings, Sent};
use super::reply::Incoming;
use super::route::{Connector, Route, Secured};
use super::tls::{Identity, Tls};
use super::trust::Trust;
use crate::{Fault, Result};

// client-go's dial timeout, and OpenShift's number of idle connections.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const IDLE_CONNECTIONS: usize = 100;

tokio::task_local! {
    /// A request's own limit on a connection that is opened for it.
    pub(crate) static CONNECT_WITHIN: Option<Duration>;
}

/// How one server is reached and recognised.
pub(crate) struct Dialer {
    server_name: Option<ServerName<'static>>,
    trust: Trust,
    route: Route,
    http2: Option<Pings>,
}

impl Dialer {
    /// With no `trust`, the system's CAs apply. It speaks HTTP/1.1 alone.
    pub fn new(
        server: &Uri,
        server_name: Option<&str>,
        trust: Option<Trust>,
        proxy: Option<Intercept>,
    ) -> Result<Self> {
        let is_https = |uri: &Uri| uri.scheme_str() == Some("https");
        let uses_tls =
            is_https(server) || proxy.as_ref().is_some_and(|proxy| is_https(proxy.uri()));
        let trust = match trust {
            Some(trust) => trust,
            None if uses_tls => Trust::system()?,
            None => Trust::anyone(),
        };
        let server_name = server_name.map(|name| {
            ServerName::try_from(name.trim_matches(['[', ']']).to_owned()).map_err(|_| {
                Fault::invalid(format!("tls-server-name {name:?} is not a host name or address"))
            })
        });
        let route = Route::new(server, proxy);
        Ok(Self { server_name: server_name.transpose()?, trust, route, http2: None })
    }

    /// Offers HTTP/2 to an https server too.
    pub fn with_http2(self, pings: Option<Pings>) -> Self {
        Self { http2: pings, ..self }
    }

    pub fn pool(&self, identity: Option<&Identity>) -> Result<Pool> {
        let tls = Tls::new(&self.trust, self.server_name.clone(), identity)?;
        let connector = |protocols| {
            let connector = tls.over(self.route.connector(&tls), protocols);
            Connector::new(connector.map_future(|connecting| async {
                let limit = CONNECT_WITHIN.try_get().ok().flatten().unwrap_or(CONNECT_TIMEOUT);
                let connected = tokio::time::timeout(limit, connecting).await;
                connected.map_err(|_| Failure::timed_out(limit))?
            }))
        };
        let spare = Arc::<Mutex<Option<Secured>>>::default();
        let (at_hand, fresh) = (spare.clone(), connector(&[]));
        let spare_or_fresh = service_fn(move |server| {
            match at_hand.lock().ok().and_then(|mut spare| spare.take()) {
                Some(spare) => Either::Left(future::ok(spare)),
                None => Either::Right(fresh.clone().oneshot(server)),
            }
        });
        let http1 = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_max_idle_per_host(IDLE_CONNECTIONS)
            .build(Connector::new(spare_or_fresh));
        let http2 =
            self.http2.map(|pings| http2::Connections::new(connector(&["h2", "http/1.1"]), pings));
        let relay_login = match &self.route {
            Route::Relay(proxy) => proxy.basic_auth().cloned(),
            _ => None,
        };
        Ok(Pool(Arc::new(Protocols { http1, http2, spare, relay_login })))
    }
}

/// Connections that all present one identity. It follows no redirects.
#[derive(Clone)]
pub(crate) struct Pool(Arc<Protocols>);

struct Protocols {
    http1: Client<Connector<Secured>, Body>,
    http2: Option<http2::Connections>,
    /// The connection on which the server declined HTTP/2, for `http1` to use.
    spare: Arc<Mutex<Option<Secured>>>,
    relay_login: Option<HeaderValue>,
}

impl Pool {
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub async fn request(&self, mut request: Request<Body>) -> Result<Response<Incoming>, Failure> {
        let Protocols { http1, http2, spare, relay_login } = &*self.0;
        let is_upgrade = request.headers().contains_key(UPGRADE);
        if let Some(http2) = http2
            && request.uri().scheme_str() == Some("https")
            && !is_upgrade
        {
            match http2.send(request).await? {
                Sent::Answered(response) => return Ok(response),
                Sent::Declined { request: unsent, spare: connection } => {
                    request = *unsent;
                    if let (Some(connection), Ok(mut spare)) = (connection, spare.lock()) {
                        *spare = Some(*connection);
                    }
                }
            }
        }
        if let Some(login) = relay_login {
            request.headers_mut().insert(PROXY_AUTHORIZATION, login.clone());
        }
        let response = http1.request(request).await.map_err(|error| {
            let failure = Failure::diagnose(&error);
            let cause = std::error::Error::source(&error).and_then(|cause| cause.downcast_ref());
            // An upgrade is a GET, but it may have started a command in a pod.
            let is_lost = !is_upgrade
                && !error.is_connect()
                && failure.stage == Stage::Connection
                && cause.is_some_and(|cause: &hyper::Error| !cause.is_parse() && !cause.is_user());
            Failure { is_lost, is_unsent: error.is_connect(), ..failure }
        })?;
        Ok(response.map(|body| body.map_err(explain_break).boxed_unsync()))
    }

    /// Says that a request got no answer in time. Its connection may be dead, which pings would
    /// take a while to show, so later requests get another.
    pub fn note_silence(&self) {
        self.0.http2.iter().for_each(http2::Connections::retire);
    }
}

/// An error in the middle of a body. One of TLS is put into words; kube-client knows the others.
fn explain_break(error: hyper::Error) -> BoxError {
    let failure = Failure::diagnose(&error);
    if failure.stage == Stage::Tls { failure.into() } else { error.into() }
}

/// `path` beneath the server's own path. Nothing in it can name another server.
pub(crate) fn beneath(server: &Uri, path: &str) -> Result<Uri, http::Error> {
    let mut parts = server.clone().into_parts();
    let prefix = server.path().trim_end_matches('/');
    parts.path_and_query = Some(format!("{prefix}{path}").try_into()?);
    Ok(Uri::from_parts(parts)?)
}
