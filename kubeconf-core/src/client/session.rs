//! Requests to a target's server, with whichever credentials are current.

use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
use jiff::Timestamp;
use kube_client::client::Body;
use serde_json::Value;
use tokio::sync::Mutex;

use super::dial::{self, Dialer, Pool};
use super::failure::{Failure, Stage};
use super::reply::Reply;
use super::tls::{Identity, Trust};
use super::{headers, proxy, rejection};
use crate::host::{Credential, Credentials};
use crate::loading::{Authentication, Pem};
use crate::model::SecretData;
use crate::pki::Certificate;
use crate::{Fault, Result, Secret, Target};

pub(super) const JSON: HeaderValue = HeaderValue::from_static("application/json");
const AGENT: HeaderValue =
    HeaderValue::from_static(concat!("kubeconf/", env!("CARGO_PKG_VERSION")));
const REDIRECTS: usize = 10;

pub(super) struct Session {
    pub server: Uri,
    impersonation: HeaderMap,
    state: Arc<Mutex<State>>,
    /// A plugin that runs is stopped when this is dropped.
    alive: Arc<()>,
}

/// Only blocking threads read files and run plugins, and one at a time.
struct State {
    target: Target,
    credentials: Credentials,
    ca: Option<SecretData>,
    dialer: Dialer,
    current: Grant,
    rejected: bool,
}

/// Credentials, with connections that present their certificate.
#[derive(Clone)]
pub(super) struct Grant {
    credential: Arc<Credential>,
    authorization: Option<HeaderValue>,
    pool: Pool,
}

impl Session {
    /// Reads and checks the target's files. A plugin waits for the first request.
    pub fn new(target: &Target) -> Result<Self> {
        let ca = target.certificate_authority.as_ref().map(Pem::read).transpose()?;
        let dialer = dialer(target, ca.as_ref())?;
        let current =
            Grant { credential: Arc::default(), authorization: None, pool: dialer.pool(None)? };
        let credentials = target.credentials();
        let mut state =
            State { target: target.clone(), credentials, ca, dialer, current, rejected: false };
        if !uses_plugin(target) {
            state.refresh(|| false)?;
        }
        Ok(Self {
            server: server(target)?,
            impersonation: headers::impersonation(target)?,
            state: Arc::new(Mutex::new(state)),
            alive: Arc::default(),
        })
    }

    /// What the next request presents. No timeout covers this, as a plugin may wait for a person.
    pub async fn grant(&self) -> Result<Grant> {
        let mut state = self.state.clone().lock_owned().await;
        let alive = Arc::downgrade(&self.alive);
        let refresh = move || state.refresh(|| alive.strong_count() == 0);
        let refreshed = tokio::task::spawn_blocking(refresh).await;
        refreshed.map_err(|error| Fault::invalid(format!("cannot get credentials: {error}")))?
    }

    /// Sends `request` beneath the server's path, and follows redirects within the server.
    pub async fn send(
        &self,
        grant: &Grant,
        request: Request<Body>,
    ) -> Result<Response<Incoming>, Failure> {
        let (mut head, mut body) = request.into_parts();
        let path = head.uri.path_and_query().map_or("/", |it| it.as_str());
        head.uri = dial::beneath(&self.server, path).map_err(|error| Failure::diagnose(&error))?;
        head.headers.entry(USER_AGENT).or_insert(AGENT);
        if let Some(authorization) = &grant.authorization {
            head.headers.entry(AUTHORIZATION).or_insert(authorization.clone());
        }
        if !head.headers.contains_key("impersonate-user") {
            head.headers.extend(self.impersonation.clone());
        }
        let mut redirects = 0..REDIRECTS;
        loop {
            let copy = body.try_clone();
            let sent = grant.pool.request(Request::from_parts(head.clone(), body)).await;
            let response = sent.map_err(|error| Failure::diagnose(&error))?;
            if response.status() == StatusCode::UNAUTHORIZED {
                let mut state = self.state.lock().await;
                state.rejected |= state.current.credential == grant.credential;
            }
            match (self.redirect(&head.method, &response), copy, redirects.next()) {
                (Some(uri), Some(copy), Some(_)) => (head.uri, body) = (uri, copy),
                _ => return Ok(response),
            }
        }
    }

    /// One exchange of JSON. A 401 is a failure that gives its likely cause.
    pub async fn call(
        &self,
        grant: &Grant,
        (method, path): (Method, &str),
        body: Option<&Value>,
        timeout: Duration,
    ) -> Result<Reply, Failure> {
        let request = Request::builder().method(method).uri(path);
        let request = request.header(ACCEPT, JSON).header(CONTENT_TYPE, JSON);
        let request =
            request.body(body.map(Value::to_string).unwrap_or_default().into_bytes().into());
        let request = request.map_err(|error| Failure::diagnose(&error))?;
        let reply = Reply::receive(self.send(grant, request), timeout).await?;
        let is_anonymous =
            reply.status == StatusCode::FORBIDDEN && path != "/readyz" && grant.is_anonymous();
        if reply.status == StatusCode::UNAUTHORIZED || is_anonymous {
            let (cause, remedy) =
                rejection::explain(&grant.credential, &self.server, Timestamp::now());
            return Err(Failure::new(Stage::Authentication, cause).remedy(remedy));
        }
        Ok(reply)
    }

    fn redirect(&self, method: &Method, response: &Response<Incoming>) -> Option<Uri> {
        match response.status().as_u16() {
            301..=303 if method.is_safe() => {}
            307 | 308 => {}
            _ => return None,
        }
        let location = response.headers().get(LOCATION)?.to_str().ok()?;
        let mut to = location.parse::<Uri>().ok()?.into_parts();
        let own = self.server.clone().into_parts();
        if location.starts_with('/') && !location.starts_with("//") {
            (to.scheme, to.authority) = (own.scheme, own.authority);
        } else if (&to.scheme, &to.authority) != (&own.scheme, &own.authority) {
            return None;
        }
        Uri::from_parts(to).ok()
    }
}

impl Grant {
    fn is_anonymous(&self) -> bool {
        *self.credential == Credential::default()
    }
}

impl State {
    fn refresh(&mut self, cancelled: impl Fn() -> bool) -> Result<Grant> {
        if std::mem::take(&mut self.rejected) {
            self.credentials.reject(&self.current.credential);
        }
        let mut credential = self.credentials.get_unless(cancelled)?;
        let mut authorization = credential
            .authorization()
            .map(|it| headers::value("the token", it.expose()))
            .transpose()?;
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));

        let in_use = self.current.credential.certificate_and_key.clone();
        let has_new_ca = self.reload_ca();
        if has_new_ca || credential.certificate_and_key != in_use {
            let identity = match Identity::of(&credential, &self.target) {
                // Between the renewals of two files, the old pair still works.
                Err(_) if in_use.is_some() && !uses_plugin(&self.target) => {
                    credential.certificate_and_key = in_use.clone();
                    Identity::of(&credential, &self.target)?
                }
                Err(error) => {
                    self.credentials.reject(&credential);
                    return Err(error);
                }
                Ok(identity) => identity,
            };
            if has_new_ca || credential.certificate_and_key != in_use {
                // Old connections end with their requests, and take no new ones.
                self.current.pool = self.dialer.pool(identity.as_ref())?;
            }
        }
        self.current.credential = Arc::new(credential);
        self.current.authorization = authorization;
        Ok(self.current.clone())
    }

    /// Whether the CA's file has new contents that can be used.
    fn reload_ca(&mut self) -> bool {
        let Some(pem @ Pem::File(file)) = &self.target.certificate_authority else { return false };
        // A pipe has its contents once.
        let ca = file.is_file().then(|| pem.read().ok()).flatten();
        if ca.is_some()
            && ca != self.ca
            && let Ok(dialer) = dialer(&self.target, ca.as_ref())
        {
            (self.ca, self.dialer) = (ca, dialer);
            return true;
        }
        false
    }
}

pub(super) fn uses_plugin(target: &Target) -> bool {
    matches!(target.authentication, Some(Authentication::Plugin(_)))
}

pub(super) fn server(target: &Target) -> Result<Uri, Fault> {
    target.server.parse().map_err(|_| Fault::invalid("the server is not a URL"))
}

fn dialer(target: &Target, ca: Option<&SecretData>) -> Result<Dialer> {
    let trust = match target.certificate_authority.as_ref().zip(ca) {
        Some((pem, ca)) => {
            Some(pem.parse(ca.expose(), |ca| Trust::only(Certificate::parse_trusted(ca)?))?)
        }
        None => target.insecure_skip_tls_verify.then(Trust::anyone),
    };
    let server = server(target)?;
    let proxy = proxy::choose(&server, target.proxy_url.as_ref().map(Secret::expose))?;
    Dialer::new(&server, target.tls_server_name.as_deref(), trust, proxy)
}
