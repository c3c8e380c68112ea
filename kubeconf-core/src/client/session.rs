//! Requests to a target's server, with whichever credentials are current.

use std::sync::{self, Arc};
use std::time::Duration;

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION, USER_AGENT};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, Uri};
use jiff::Timestamp;
use kube_client::client::Body;
use serde_json::Value;
use tokio::sync::Mutex;

use super::headers::JSON;
use super::renewal::{self, Renewal, Sender};
use super::transport::failure::{Failure, Stage};
use super::transport::reply::{Incoming, Reply};
use super::transport::retry::Retries;
use super::transport::{OWN_USER_AGENT, dial, gzip, proxy, redirect};
use super::{headers, rejection};
use crate::host::Cancel;
use crate::host::credentials::{Credential, Credentials};
use crate::{Fault, FaultCode, Result, Secret, Target};

const REDIRECTS: usize = 10;

/// A request's extension, with the URL that its path is beneath in place of the server's.
#[derive(Clone)]
pub(super) struct Beneath(pub Uri);

/// A response's extension, with the credential that took the place of a refused one.
#[derive(Clone)]
struct Renewed(Arc<Credential>);

/// The credential that `response` answers, which messages about it must explain and mask.
pub(super) fn presented(sender: &Sender, response: &Response<Incoming>) -> Arc<Credential> {
    response.extensions().get().map_or(&sender.credential, |Renewed(renewed)| renewed).clone()
}

pub(crate) struct Session {
    pub server: Uri,
    impersonation: HeaderMap,
    compresses: bool,
    /// What a failure to connect adds about the proxy rules.
    proxy_note: Option<String>,
    credentials: Credentials,
    fetches_credentials: bool,
    follows_kubeconfig: bool,
    /// What `renewal` gives and until when, if it need not be asked for each request.
    fixed: Arc<sync::RwLock<Option<(Sender, Timestamp)>>>,
    /// Only blocking threads read files and run plugins, and one at a time.
    renewal: Arc<Mutex<Renewal>>,
    /// A plugin that runs is stopped when this is dropped.
    pub alive: Arc<()>,
}

impl Session {
    /// Reads and checks the target's files. A plugin waits for the first request.
    pub fn new(target: &Target) -> Result<Self> {
        let (server, impersonation) = (renewal::server(target)?, headers::impersonation(target)?);
        let renewal = Renewal::new(target)?;
        let proxy_url = target.proxy_url.as_ref().map(Secret::expose);
        Ok(Self {
            proxy_note: proxy::explain(&server, proxy_url, target.environment()),
            server,
            impersonation,
            compresses: !target.disable_compression,
            credentials: renewal.credentials.clone(),
            fetches_credentials: target.fetches_credentials(),
            follows_kubeconfig: renewal.follows_kubeconfig(),
            fixed: Arc::new(renewal.fixed().into()),
            renewal: Arc::new(Mutex::new(renewal)),
            alive: Arc::default(),
        })
    }

    /// What the next request presents. No timeout covers this, as a plugin may wait for a person.
    pub async fn sender(&self) -> Result<Sender> {
        self.sender_while(&self.alive).await
    }

    /// Like [`sender`](Self::sender), but a plugin is stopped as soon as `alive` is dropped.
    pub async fn sender_while(&self, alive: &Arc<()>) -> Result<Sender> {
        if let Ok(Some((sender, until))) = self.fixed.read().as_deref()
            && Timestamp::now() < *until
        {
            return Ok(sender.clone());
        }
        let alive = Arc::downgrade(alive);
        let dropped = Cancel::when(move || alive.strong_count() == 0);
        self.with_renewal(move |renewal| renewal.refresh(&dropped)).await
    }

    async fn with_renewal<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Renewal) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (mut renewal, fixed) = (self.renewal.clone().lock_owned().await, self.fixed.clone());
        let done = tokio::task::spawn_blocking(move || {
            let outcome = work(&mut renewal);
            if let Ok(mut fixed) = fixed.write() {
                *fixed = renewal.fixed();
            }
            outcome
        });
        done.await.map_err(|error| {
            Fault::new(FaultCode::Io, format!("cannot get credentials: {error}"))
        })?
    }

    /// Sends `request` beneath the server's path, and follows redirects within the server.
    pub async fn send(
        &self,
        sender: &Sender,
        request: Request<Body>,
    ) -> Result<Response<Incoming>, Failure> {
        let (mut head, mut body) = request.into_parts();
        let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
        let root = head.extensions.get().map_or(&self.server, |Beneath(root)| root);
        head.uri = dial::beneath(root, path).map_err(|error| Failure::diagnose(&error))?;
        head.headers.entry(USER_AGENT).or_insert(HeaderValue::from_static(OWN_USER_AGENT));
        // As in client-go, a request that names a user of its own gets none of the target's.
        if !head.headers.contains_key("impersonate-user") {
            head.headers.extend(self.impersonation.clone());
        }
        let unpacks = self.compresses && gzip::ask(&mut head);
        let mut redirects = 0..REDIRECTS;
        loop {
            let copy = body.try_clone();
            let response = Box::pin(self.present(sender, &head, body)).await?;
            let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
            let to = location.and_then(|to| {
                redirect::to_follow(&self.server, &head.method, response.status().as_u16(), to)
            });
            match (to, copy, redirects.next()) {
                (Some(uri), Some(copy), Some(_)) => (head.uri, body) = (uri, copy),
                _ if unpacks => return Ok(gzip::unpack(response)),
                _ => return Ok(response),
            }
        }
    }

    /// Drops a plugin's certificate that the server has refused, and explains the way that was taken.
    fn failed(&self, sender: &Sender, mut failure: Failure) -> Failure {
        if failure.refuses_certificate() {
            self.credentials.reject(&sender.credential);
        } else if sender.credential.certificate_and_key.is_some() {
            // A server that refuses it may hang up before we have read why.
            self.credentials.stop_sharing();
        }
        let is_unreached = matches!(failure.stage, Stage::NameLookup | Stage::Connection);
        if let Some(note) = self.proxy_note.as_ref().filter(|_| is_unreached && !failure.is_lost) {
            failure.fault.remedy = Some(match failure.fault.remedy.take() {
                Some(remedy) if remedy.ends_with(note) => remedy,
                Some(remedy) => format!("{remedy}; {note}"),
                None => note.clone(),
            });
        }
        failure
    }

    /// One request. If either side refuses the other and the kubeconfig has been renewed, it is
    /// made once more, which is safe since the server has not served it.
    async fn present(
        &self,
        sender: &Sender,
        head: &Parts,
        body: Body,
    ) -> Result<Response<Incoming>, Failure> {
        let copy = body.try_clone();
        let outcome = self.present_once(sender, head, body).await;
        let stage = match &outcome {
            _ if !self.follows_kubeconfig => return outcome,
            Err(failure) if failure.is_about_certificate => Stage::Tls,
            Ok(response)
                if response.status() == StatusCode::UNAUTHORIZED
                    && !head.headers.contains_key(AUTHORIZATION)
                    && !self.fetches_credentials =>
            {
                Stage::Authentication
            }
            _ => return outcome,
        };
        let refused = sender.clone();
        let renewed = self.with_renewal(move |renewal| renewal.after_refusal(&refused)).await;
        match renewed.map_err(|error| Failure::of(stage, error.into_first()))?.zip(copy) {
            Some((renewed, copy)) => {
                let mut response = self.present_once(&renewed, head, copy).await?;
                response.extensions_mut().insert(Renewed(renewed.credential));
                Ok(response)
            }
            None => outcome,
        }
    }

    async fn present_once(
        &self,
        sender: &Sender,
        head: &Parts,
        body: Body,
    ) -> Result<Response<Incoming>, Failure> {
        let mut request = Request::from_parts(head.clone(), body);
        if let Some(authorization) = &sender.authorization {
            request.headers_mut().entry(AUTHORIZATION).or_insert(authorization.clone());
        }
        let response = sender.pool.request(request).await;
        let response = response.map_err(|failure| self.failed(sender, failure))?;
        if response.status() == StatusCode::UNAUTHORIZED {
            self.credentials.reject(&sender.credential);
        }
        Ok(response)
    }

    /// [`call`](Self::call), again for as long as [`Retries`] says.
    pub async fn call_with_retries(
        &self,
        sender: &Sender,
        (method, path): (Method, &str),
        body: Option<&Value>,
        timeout: Duration,
    ) -> Result<Reply, Failure> {
        let mut retries = Retries::new(Some(timeout));
        loop {
            let outcome = self.call(sender, (method.clone(), path), body, timeout).await;
            match retries.after(&method, outcome.as_ref().map(|reply| reply.retry_after)) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return outcome,
            }
        }
    }

    /// One exchange of JSON. A 401 is a failure that gives its likely cause.
    pub async fn call(
        &self,
        sender: &Sender,
        (method, path): (Method, &str),
        body: Option<&Value>,
        timeout: Duration,
    ) -> Result<Reply, Failure> {
        let request = Request::builder().method(method).uri(path);
        let request = request.header(ACCEPT, JSON).header(CONTENT_TYPE, JSON);
        let request =
            request.body(body.map(Value::to_string).unwrap_or_default().into_bytes().into());
        let request = request.map_err(|error| Failure::diagnose(&error))?;
        let mut credential = sender.credential.clone();
        let sending = async {
            let response = self.send(sender, request).await?;
            credential = presented(sender, &response);
            Ok(response)
        };
        let mut reply = match Reply::receive(sending, timeout).await {
            Err(failure) if failure.fault.code == FaultCode::TimedOut => {
                sender.pool.note_silence();
                return Err(self.failed(sender, failure));
            }
            reply => reply?,
        };
        let Credential { token, basic, .. } = (*credential).clone();
        reply.sent.extend(token.into_iter().chain(basic.map(|(_, password)| password)));
        // Anyone may read /readyz, so there a 403 means that the server is still starting.
        let is_anonymous = reply.status == StatusCode::FORBIDDEN
            && path != "/readyz"
            && rejection::names_nobody(&credential);
        if reply.status == StatusCode::UNAUTHORIZED || is_anonymous {
            return Err(rejection::failure(&credential, &self.server));
        }
        Ok(reply)
    }
}
