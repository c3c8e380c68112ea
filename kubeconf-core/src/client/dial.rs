//! Connections to one server.
//!
//! kube-client's own stack cannot change a certificate in use or log in to a SOCKS proxy, and it
//! refuses some certificates that kubectl takes. This one is made of the same parts.

use std::sync::Arc;
use std::time::Duration;

use http::Uri;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::connect::dns::{GaiResolver, Name};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::{Client, connect::HttpConnector};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use kube_client::client::Body;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt, service_fn};

use super::failure::{Failure, Stage};
use super::tls::{self, Identity, Trust};
use crate::{Fault, Result};

// client-go's dial timeout and keep-alive, and OpenShift's number of idle connections.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const KEEP_ALIVE: Duration = Duration::from_secs(30);
const IDLE_CONNECTIONS: usize = 100;

/// To the server, or to a proxy that leads there. Only an https proxy has TLS at this level.
type Stream = MaybeHttpsStream<TokioIo<TcpStream>>;
type Connector<S> = BoxCloneSyncService<Uri, S, BoxError>;

/// Connections that all present one identity. It follows no redirects.
pub(super) type Pool = Client<Connector<MaybeHttpsStream<Stream>>, Body>;

/// The way to one server.
pub(super) struct Dialer {
    server_name: Option<ServerName<'static>>,
    trust: Arc<Trust>,
    route: Connector<Stream>,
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
        let trust = Arc::new(match trust {
            Some(trust) => trust,
            None if uses_tls => Trust::system()?,
            None => Trust::anyone(),
        });
        let server_name = server_name.map(|name| {
            ServerName::try_from(name.trim_matches(['[', ']']).to_owned()).map_err(|_| {
                Fault::invalid(format!("tls-server-name {name:?} is not a host name or address"))
            })
        });
        let route = match proxy {
            Some(proxy) => through(&proxy, &trust)?,
            None => Connector::new(tcp().map_response(MaybeHttpsStream::Http)),
        };
        Ok(Self { server_name: server_name.transpose()?, trust, route })
    }

    pub fn pool(&self, identity: Option<&Identity>) -> Result<Pool> {
        let tls = tls::config(&self.trust, identity)?;
        let mut https = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
        if let Some(name) = self.server_name.clone() {
            https = https.with_server_name_resolver(FixedServerNameResolver::new(name));
        }
        let https = https.enable_http1().wrap_connector(self.route.clone());
        let connector = https.map_future(|connecting| async {
            let connected = tokio::time::timeout(CONNECT_TIMEOUT, connecting).await;
            connected.map_err(|_| Failure::timed_out(CONNECT_TIMEOUT))?
        });
        Ok(Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_max_idle_per_host(IDLE_CONNECTIONS)
            .build(Connector::new(connector)))
    }
}

/// `path` beneath the server's own path. Nothing in it can name another server.
pub(super) fn beneath(server: &Uri, path: &str) -> Result<Uri, http::Error> {
    let mut parts = server.clone().into_parts();
    let prefix = server.path().trim_end_matches('/');
    parts.path_and_query = Some(format!("{prefix}{path}").try_into()?);
    Ok(Uri::from_parts(parts)?)
}

fn tcp() -> Connector<TokioIo<TcpStream>> {
    let resolver = service_fn(|name: Name| {
        Box::pin(async move {
            GaiResolver::new().oneshot(name.clone()).await.map_err(|error| {
                Failure::new(Stage::NameLookup, format!("{name}: {error}"))
                    .remedy("check the host's name, and that DNS has it yet")
            })
        })
    });
    let mut tcp = HttpConnector::new_with_resolver(resolver);
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEP_ALIVE));
    Connector::new(tcp.map_err(BoxError::from))
}

fn through(proxy: &Intercept, trust: &Arc<Trust>) -> Result<Connector<Stream>> {
    let address = proxy.uri().authority().map(ToString::to_string).unwrap_or_default();
    let route = if matches!(proxy.uri().scheme_str(), Some("http" | "https")) {
        let https = HttpsConnectorBuilder::new().with_tls_config(tls::config(trust, None)?);
        let https = https.https_or_http().enable_http1().wrap_connector(tcp());
        let tunnel = Tunnel::new(proxy.uri().clone(), https);
        let tunnel = proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth);
        Connector::new(tunnel.map_err(BoxError::from))
    } else {
        let port = if proxy.uri().port().is_some() { "" } else { ":1080" };
        let uri = format!("socks5://{address}{port}").parse();
        let mut socks = SocksV5::new(uri.unwrap_or_else(|_| proxy.uri().clone()), tcp());
        if let Some((user, password)) = proxy.raw_auth() {
            socks = socks.with_auth(user.into(), password.into());
        }
        Connector::new(socks.map_response(MaybeHttpsStream::Http).map_err(BoxError::from))
    };
    Ok(Connector::new(route.map_err(move |error| {
        let failure = Failure::diagnose(&*error);
        Failure { cause: format!("the proxy {address}: {}", failure.cause), ..failure }.into()
    })))
}
