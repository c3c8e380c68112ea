//! The way to a server: straight there, or through a proxy.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use http::Uri;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_rustls::MaybeHttpsStream;
use hyper_util::client::legacy::connect::dns::{GaiResolver, Name};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt, service_fn};

use super::failure::{Failure, Stage};
use super::tls::Tls;
use crate::Fault;

/// The values are client-go's. A watch on a connection that has died ends once these probes go unanswered.
const KEEP_ALIVE: Duration = Duration::from_secs(30);
const PROBE_INTERVAL: Duration = Duration::from_secs(15);

pub(super) type Connector<S> = BoxCloneSyncService<Uri, S, BoxError>;
/// A connection to the server, with TLS if that is https.
pub(super) type Secured = MaybeHttpsStream<Stream>;

pub(super) enum Route {
    Direct,
    Socks(Intercept),
    /// An HTTP proxy is asked to CONNECT to an https server.
    Tunnel(Intercept),
    /// An HTTP proxy is handed the requests for an http server, as many proxies tunnel to TLS ports alone.
    Relay(Intercept),
}

impl Route {
    pub fn new(server: &Uri, proxy: Option<Intercept>) -> Self {
        let Some(proxy) = proxy else { return Self::Direct };
        match (proxy.uri().scheme_str(), server.scheme_str()) {
            (Some("http" | "https"), Some("http")) => Self::Relay(proxy),
            (Some("http" | "https"), _) => Self::Tunnel(proxy),
            _ => Self::Socks(proxy),
        }
    }

    /// As in kubectl, an https proxy is met with the server's `tls`: its CA, name and client.
    pub fn connector(&self, tls: &Tls) -> Connector<Stream> {
        let stream = |io| Stream { io, is_relay: false };
        let plain = move |io| stream(MaybeHttpsStream::Http(io));
        match self {
            Self::Direct => Connector::new(tcp().map_response(plain)),
            Self::Socks(proxy) => {
                let port = if proxy.uri().port().is_some() { "" } else { ":1080" };
                let uri = format!("socks5://{}{port}", address(proxy)).parse();
                let mut socks = SocksV5::new(uri.unwrap_or_else(|_| proxy.uri().clone()), tcp());
                if let Some((user, password)) = proxy.raw_auth() {
                    socks = socks.with_auth(user.into(), password.into());
                }
                naming_proxy(
                    proxy,
                    Connector::new(socks.map_response(plain).map_err(BoxError::from)),
                )
            }
            Self::Tunnel(proxy) => {
                let mut tunnel = Tunnel::new(proxy.uri().clone(), tls.over(tcp(), &[]));
                if let Some(login) = proxy.basic_auth() {
                    tunnel = tunnel.with_auth(login.clone());
                }
                naming_proxy(
                    proxy,
                    Connector::new(tunnel.map_response(stream).map_err(BoxError::from)),
                )
            }
            Self::Relay(proxy) => {
                let uri = proxy.uri().clone();
                let relay = tls.over(tcp(), &[]).map_request(move |_server| uri.clone());
                naming_proxy(
                    proxy,
                    Connector::new(relay.map_response(|io| Stream { io, is_relay: true })),
                )
            }
        }
    }
}

fn tcp() -> Connector<TokioIo<TcpStream>> {
    let resolver = service_fn(|name: Name| {
        Box::pin(async move {
            GaiResolver::new().oneshot(name.clone()).await.map_err(|error| {
                Failure::new(Stage::NameLookup, format!("{name}: {error}"))
                    .remedy("check the host's name, and that DNS has it yet")
                    .map(|fault| fault.caused_by(error))
            })
        })
    });
    let mut tcp = HttpConnector::new_with_resolver(resolver);
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEP_ALIVE));
    tcp.set_keepalive_interval(Some(PROBE_INTERVAL));
    Connector::new(tcp.map_err(BoxError::from))
}

/// `connector`, with failures that name the proxy.
fn naming_proxy(proxy: &Intercept, connector: Connector<Stream>) -> Connector<Stream> {
    let address = address(proxy);
    Connector::new(connector.map_err(move |error| {
        let named = |fault: Fault| Fault {
            message: format!("the proxy {address}: {}", fault.message),
            ..fault
        };
        Failure::diagnose(&*error).map(named).into()
    }))
}

fn address(proxy: &Intercept) -> String {
    proxy.uri().authority().map(ToString::to_string).unwrap_or_default()
}

/// A connection to the server or its proxy. Only an https proxy has TLS at this level.
pub(super) struct Stream {
    io: MaybeHttpsStream<TokioIo<TcpStream>>,
    /// Tells hyper to put the whole URL in each request.
    is_relay: bool,
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        self.io.connected().proxy(self.is_relay)
    }
}

pub(super) type Polled<T> = Poll<io::Result<T>>;

impl Read for Stream {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, into: ReadBufCursor) -> Polled<()> {
        Pin::new(&mut self.io).poll_read(cx, into)
    }
}

impl Write for Stream {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Polled<usize> {
        Pin::new(&mut self.io).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Polled<()> {
        Pin::new(&mut self.io).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Polled<()> {
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}
