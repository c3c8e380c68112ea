//! The Rust client, at the service of HTTP libraries that are not ours, such as Python's.
//!
//! A library gets one end of a socket pair and waits on it in its own way, so threads, event loops
//! and Ctrl-C need nothing from us. It sees no key or token, and makes no connection to the server.
//!
//! urllib3 and httpx hand a request over as values, which saves parsing HTTP in Python. aiohttp and
//! websocket-client cannot build a response from values, so they speak HTTP/1.1 on the socket.

mod forward;
mod line;
mod listener;

use std::sync::{Arc, Mutex, PoisonError};

use http::uri::PathAndQuery;
use http::{Request, Uri};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

pub use self::line::Line;
pub use self::listener::Listener;
use super::rate::RateLimit;
use super::renewal;
use super::service::Service;
use super::session::Beneath;
use super::transport::runtime::PerProcess;
use crate::model::redact;
use crate::{Fault, Result, Target};

/// What libraries leave in a URL, and a request line cannot have.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

/// One client of a target. The first request of any relay starts the thread that all of them share.
///
/// Requests have the server's own URLs. Each may have the header `kubeconf-timeouts`, with the
/// seconds allowed to connect, between pieces of the answer, and in all, as in `3,None,60`.
///
/// ```
/// use kubeconf_core::{LoadingRules, Overrides, bindings::Relay};
///
/// let overrides = Overrides::new().server("https://api.test").insecure_skip_tls_verify(true);
/// let relay = Relay::new(&LoadingRules::text("").load()?.resolve(&overrides)?, None)?;
/// for elsewhere in ["http://api.test/", "https://api.test:444/", "https://api.test@other.test/", "/api"] {
///     assert!(relay.connect(elsewhere).is_err());
/// }
/// assert!(relay.connect("wss://API.test:443/api?owner=a@b c").is_ok());
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
pub struct Relay {
    target: Target,
    /// The server's URL without its path, which the requests have already.
    root: Beneath,
    limit: Option<RateLimit>,
    service: Mutex<PerProcess<Arc<Service>>>,
}

impl Relay {
    /// Reads and checks the target's files, as [`Target::client`] does.
    pub fn new(target: &Target, limit: Option<RateLimit>) -> Result<Self> {
        let mut root = renewal::server(target)?.into_parts();
        root.path_and_query = Some(PathAndQuery::from_static("/"));
        let root = Uri::from_parts(root).map_err(|_| Fault::invalid("the server is not a URL"))?;
        let root = Beneath(root);
        let relay = Self { target: target.clone(), root, limit, service: Mutex::default() };
        relay.service()?;
        Ok(relay)
    }

    /// Starts one request, which saves a library the work of speaking HTTP.
    ///
    /// The line's socket gives one byte when [`Line::head`] is ready, and then the body. After a
    /// 101 it carries the new protocol both ways.
    pub fn send(
        &self,
        method: &str,
        url: &str,
        headers: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)],
        body: Vec<u8>,
    ) -> Result<Line> {
        let mut request = Request::builder().method(method).uri(self.on_server(url)?);
        for (name, value) in headers {
            request = request.header(name.as_ref(), value.as_ref());
        }
        let request = request
            .extension(self.root.clone())
            .body(body.into())
            .map_err(|error| Fault::invalid(format!("the request cannot be sent: {error}")))?;
        Line::for_request(self.service()?, request)
    }

    /// A line whose socket speaks plain HTTP/1.1, for requests to the origin of `url`. It closes
    /// when one of them fails.
    pub fn connect(&self, url: &str) -> Result<Line> {
        self.on_server(url)?;
        Line::for_http(self.service()?, self.root.clone())
    }

    /// Closes the connections to the server, once their requests end. A later request opens new ones.
    pub fn close(&self) {
        *self.service.lock().unwrap_or_else(PoisonError::into_inner) = PerProcess::default();
    }

    fn service(&self) -> Result<Arc<Service>> {
        let mut service = self.service.lock().unwrap_or_else(PoisonError::into_inner);
        service.get_or_make(|| Service::new(&self.target, self.limit)).cloned()
    }

    fn on_server(&self, url: &str) -> Result<Uri, Fault> {
        let uri = utf8_percent_encode(url, ESCAPED).to_string().parse::<Uri>();
        let uri =
            uri.map_err(|error| Fault::invalid(format!("the URL cannot be used: {error}")))?;
        if origin(&uri) != origin(&self.root.0) {
            let server = redact::url(&self.target.server);
            let fault = Fault::invalid(format!("this client is for {server}, and no other server"));
            return Err(fault.remedy("resolve a target for each server"));
        }
        Ok(uri)
    }
}

/// Whether `uri` uses TLS, its host and its port.
fn origin(uri: &Uri) -> Option<(bool, String, u16)> {
    let is_secure = match uri.scheme_str()? {
        "https" | "wss" => true,
        "http" | "ws" => false,
        _ => return None,
    };
    let port = uri.port_u16().unwrap_or(if is_secure { 443 } else { 80 });
    Some((is_secure, uri.host()?.to_ascii_lowercase(), port))
}
