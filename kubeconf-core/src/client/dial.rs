//! Connections to one server.
//!
//! kube-client's own stack cannot change a certificate in use or log in to a SOCKS proxy, and it
//! judges certificates differently from kubectl. This one is made of the same parts.

use std::time::Duration;

use http::header::PROXY_AUTHORIZATION;
use http::{HeaderValue, Request, Uri};
use hyper_rustls::MaybeHttpsStream;
use hyper_util::client::legacy::{Client, ResponseFuture};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube_client::client::Body;
use rustls::pki_types::ServerName;
use tower::ServiceExt;

use super::failure::Failure;
use super::route::{Connector, Route, Stream};
use super::tls::{Identity, Tls};
use super::trust::Trust;
use crate::{Fault, Result};

// client-go's dial timeout, and OpenShift's number of idle connections.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const IDLE_CONNECTIONS: usize = 100;

/// How one server is reached and recognised.
pub(super) struct Dialer {
    server_name: Option<ServerName<'static>>,
    trust: Trust,
    route: Route,
}

impl Dialer {
    /// With no `trust`, the system's CAs apply.
    pub fn new(
        server: &Uri,
        server_name: Option<&str>,
        trust: Option<Trust>,
        proxy: Option<Intercept>,
    ) -> Result<Self> {
        let is_https = |uri: &Uri| uri.scheme_str() == Some("https");
        let uses_tls = is_https(server) || proxy.as_ref().is_some_and(|it| is_https(it.uri()));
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
        Ok(Self { server_name: server_name.transpose()?, trust, route: Route::new(server, proxy) })
    }

    pub fn pool(&self, identity: Option<&Identity>) -> Result<Pool> {
        let tls = Tls::new(&self.trust, self.server_name.clone(), identity)?;
        let connector = tls.over(self.route.connector(&tls)).map_future(|connecting| async {
            let connected = tokio::time::timeout(CONNECT_TIMEOUT, connecting).await;
            connected.map_err(|_| Failure::timed_out(CONNECT_TIMEOUT))?
        });
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_max_idle_per_host(IDLE_CONNECTIONS)
            .build(Connector::new(connector));
        let relay_login = match &self.route {
            Route::Relay(proxy) => proxy.basic_auth().cloned(),
            _ => None,
        };
        Ok(Pool { client, relay_login })
    }
}

/// Connections that all present one identity. It follows no redirects.
#[derive(Clone)]
pub(super) struct Pool {
    client: Client<Connector<MaybeHttpsStream<Stream>>, Body>,
    relay_login: Option<HeaderValue>,
}

impl Pool {
    pub fn request(&self, mut request: Request<Body>) -> ResponseFuture {
        if let Some(login) = &self.relay_login {
            request.headers_mut().insert(PROXY_AUTHORIZATION, login.clone());
        }
        self.client.request(request)
    }
}

/// `path` beneath the server's own path. Nothing in it can name another server.
pub(super) fn beneath(server: &Uri, path: &str) -> Result<Uri, http::Error> {
    let mut parts = server.clone().into_parts();
    let prefix = server.path().trim_end_matches('/');
    parts.path_and_query = Some(format!("{prefix}{path}").try_into()?);
    Ok(Uri::from_parts(parts)?)
}
