//! The rules for one request of an HTTP client that is not ours: where it may go, what it carries,
//! and when it is sent again.

use std::time::Duration;

use http::{Method, Uri};

use super::adapter::{Adapter, RequestCredentials};
use super::rate::Throttle;
use super::renewal;
use crate::model::redact;
use crate::transport::redirect;
use crate::transport::retry::Retries;
use crate::{Fault, Result};

const REDIRECTS: usize = 10;

/// What another client is about to send.
#[derive(Clone, Copy)]
pub struct Outgoing<'a> {
    /// Its method.
    pub method: &'a str,
    /// Its absolute URL.
    pub url: &'a str,
    /// The names of the headers that it has already.
    pub headers: &'a [String],
    /// Whether its body can be sent again.
    pub can_repeat: bool,
    /// Whether its caller wants redirects followed.
    pub redirects: bool,
}

/// One request, through its retries and redirects.
///
/// ```
/// use kubeconf_core::bindings::{Adapter, Outgoing};
/// use kubeconf_core::{LoadingRules, Overrides};
///
/// let target = LoadingRules::text("").load()?.resolve(&Overrides::new().server("https://api.test"))?;
/// let adapter = Adapter::new(target);
/// let post = |url| Outgoing { method: "POST", url, headers: &[], can_repeat: true, redirects: true };
/// for elsewhere in ["http://api.test/", "https://api.test:444/", "https://api.test@other.test/", "/api"] {
///     assert!(adapter.exchange(post(elsewhere)).is_err());
/// }
/// let mut exchange = adapter.exchange(post("https://API.test:443/api?owner=a@b"))?;
/// assert!(exchange.repeats_after(429, Some("2"), None));
/// assert_eq!(exchange.pause(None).as_secs(), 2);
/// assert!(!exchange.repeats_after(307, None, Some("https://other.test/api")));
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
pub struct Exchange {
    server: Uri,
    method: Method,
    url: String,
    headers: Vec<(String, String)>,
    has_authorization: bool,
    is_upgrade: bool,
    can_repeat: bool,
    redirects: usize,
    retries: Retries,
    pause: Duration,
}

impl Adapter {
    /// Starts a request. Its own authorization, impersonation and encodings take the target's place.
    ///
    /// # Errors
    /// If it is for another server, or the impersonation does not fit in headers.
    pub fn exchange(&self, request: Outgoing<'_>) -> Result<Exchange> {
        let target = self.target();
        if origin(request.url).is_none_or(|theirs| Some(theirs) != origin(&target.server)) {
            let server = redact::url(&target.server);
            let fault = Fault::invalid(format!("this client is for {server}, and no other server"));
            return Err(fault.remedy("resolve a target for each server").into());
        }
        let method: Method =
            request.method.parse().map_err(|_| Fault::invalid("that is not an HTTP method"))?;
        let has = |name| request.headers.iter().any(|given| given.eq_ignore_ascii_case(name));
        let mut headers = if has("impersonate-user") { Vec::new() } else { self.headers()? };
        if target.disable_compression {
            headers.push(("accept-encoding".into(), "identity".into()));
        } else if !has("accept-encoding") && !has("range") && method != Method::HEAD {
            headers.push(("accept-encoding".into(), "gzip".into()));
        }
        Ok(Exchange {
            server: renewal::server(target)?,
            method,
            url: request.url.into(),
            headers,
            has_authorization: has("authorization"),
            is_upgrade: has("upgrade"),
            can_repeat: request.can_repeat,
            redirects: if request.redirects { REDIRECTS } else { 0 },
            retries: Retries::new(target.timeout),
            pause: Duration::ZERO,
        })
    }
}

impl Exchange {
    /// Where the next attempt goes.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// How long to wait before the next attempt, which takes its turn from `throttle`.
    pub fn pause(&self, throttle: Option<&Throttle>) -> Duration {
        let turn = |it: &Throttle| it.reserve(&self.url.parse().unwrap_or_default());
        self.pause.max(throttle.map(turn).unwrap_or_default())
    }

    /// The headers that replace any of their names. A name may be repeated.
    pub fn headers(&self, credentials: &RequestCredentials) -> Vec<(String, String)> {
        let authorization = credentials.authorization.iter().filter(|_| !self.has_authorization);
        let authorization = authorization.map(|it| ("authorization".into(), it.expose().into()));
        authorization.chain(self.headers.iter().cloned()).collect()
    }

    /// Whether an answer with these Retry-After and Location headers leads to another attempt.
    pub fn repeats_after(
        &mut self,
        status: u16,
        retry_after: Option<&str>,
        location: Option<&str>,
    ) -> bool {
        let location = location.filter(|_| self.redirects > 0);
        let pause = match location
            .and_then(|it| redirect::to_follow(&self.server, &self.method, status, it))
        {
            Some(url) => {
                (self.url, self.redirects) = (url.to_string(), self.redirects - 1);
                Some(Duration::ZERO)
            }
            None => self.retries.after_answer(status, retry_after),
        };
        self.repeats(pause)
    }

    /// Whether a connection that broke before the answer leads to another attempt. It never does
    /// for an upgrade, which may have started a command in a pod.
    pub fn repeats_after_loss(&mut self) -> bool {
        let pause = self.retries.after_lost_connection(self.method.as_str());
        self.repeats(pause.filter(|_| !self.is_upgrade))
    }

    fn repeats(&mut self, pause: Option<Duration>) -> bool {
        self.pause = pause.unwrap_or_default();
        self.can_repeat && pause.is_some()
    }
}

/// Whether `url` uses TLS, its host and its port. A URL with a login has none.
fn origin(url: &str) -> Option<(bool, String, u16)> {
    let (scheme, rest) = url.split_once("://")?;
    let is_secure = match scheme {
        "https" | "wss" => true,
        "http" | "ws" => false,
        _ => return None,
    };
    let authority = rest.split(['/', '?', '#']).next().filter(|it| !it.contains('@'))?;
    let authority: http::uri::Authority = authority.parse().ok()?;
    let port = authority.port_u16().unwrap_or(if is_secure { 443 } else { 80 });
    Some((is_secure, authority.host().to_ascii_lowercase(), port))
}
