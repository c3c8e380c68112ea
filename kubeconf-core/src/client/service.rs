//! A `kube_client::Client` over a session: rate limit, retries and timeout as client-go has them.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Request, Response, StatusCode, Uri};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::Body as _;
use kube_client::Client;
use kube_client::client::Body;
use tokio::time::{Instant, timeout_at};

use super::headers::JSON;
use super::rate::{RateLimit, Throttle};
use super::rejection;
use super::renewal::Sender;
use super::session::Session;
use crate::transport::failure::Failure;
use crate::transport::reply::Incoming;
use crate::transport::retry::{Retries, retry_after};
use crate::{Error, Fault, Result, Target};

/// kube-client decodes JSON alone. The rest is for logs and proxied pages.
const ACCEPTED: HeaderValue = HeaderValue::from_static("application/json, */*");

/// Needs the `client` feature.
impl Target {
    /// A client that connects and authenticates as kubectl would, with no rate limit.
    ///
    /// It reads token, certificate and CA files again as they change. A plugin runs for the first
    /// request, and again once its answer expires or gets a 401. A request that fails before the
    /// server answers gives a `kube_client::Error::Service` that holds this crate's [`Error`].
    /// A 401 is a `kube_client::Error::Api` whose message gives the likely cause.
    ///
    /// ```no_run
    /// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
    /// let client = kubeconf_core::load()?.resolve(&Default::default())?.client()?;
    /// println!("{}", client.apiserver_version().await?.git_version);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Fails outside a Tokio runtime, and if the CA, certificate, key, token or proxy cannot be
    /// read or used. Nothing is sent yet.
    pub fn client(&self) -> Result<Client> {
        self.build_client(None)
    }

    /// Like [`client`](Self::client), with a rate limit that all clones of the client share.
    ///
    /// ```no_run
    /// use kubeconf_core::client::RateLimit;
    ///
    /// # fn example(target: kubeconf_core::Target) -> kubeconf_core::Result<()> {
    /// let client = target.client_with(RateLimit { qps: 50.0, burst: 100 })?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`client`](Self::client), and if the limit's `qps` is not positive.
    pub fn client_with(&self, limit: impl Into<RateLimit>) -> Result<Client> {
        self.build_client(Some(Throttle::new(limit.into())?))
    }

    fn build_client(&self, limit: Option<Throttle>) -> Result<Client> {
        tokio::runtime::Handle::try_current().map_err(|_| {
            Fault::invalid("a client needs a Tokio runtime").remedy("create it in async code")
        })?;
        let service =
            Arc::new(Service { session: Session::new(self)?, limit, timeout: self.timeout });
        let serve = move |request| service.clone().serve(request);
        Ok(Client::new(tower::service_fn(serve), &self.namespace))
    }
}

struct Service {
    session: Session,
    limit: Option<Throttle>,
    timeout: Option<Duration>,
}

type Answer = Response<Incoming>;

impl Service {
    async fn serve(self: Arc<Self>, request: Request<Body>) -> Result<Answer> {
        let (mut head, mut body) = request.into_parts();
        head.headers.entry(ACCEPT).or_insert(ACCEPTED);
        if !body.is_end_stream() {
            head.headers.entry(CONTENT_TYPE).or_insert(JSON);
        }
        if let Some(uri) = self.timeout.and_then(|timeout| with_timeout(&head.uri, timeout)) {
            head.uri = uri;
        }
        let mut retries = None;
        loop {
            let sender = self.sender_in_turn(&head.uri).await?;
            let retries = retries.get_or_insert_with(|| Retries::new(self.timeout));
            let copy = body.try_clone();
            let outcome = self.attempt(&sender, Request::from_parts(head.clone(), body)).await;
            let pause = retries.after(&head.method, outcome.as_ref().map(retry_after));
            let Some((pause, copy)) = pause.zip(copy) else {
                return Ok(outcome.map_err(|failure| failure.at(&self.session.server))?);
            };
            drop(outcome);
            tokio::time::sleep(pause).await;
            body = copy;
        }
    }

    async fn sender_in_turn(&self, uri: &Uri) -> Result<Sender> {
        // In this order, so that requests do not pile up behind a plugin and then leave together.
        let sender = self.session.sender().await?;
        if let Some(limit) = &self.limit {
            let arrived = Instant::now();
            limit.admit(uri).await;
            if arrived.elapsed() > Duration::from_secs(1) {
                return self.session.sender().await;
            }
        }
        Ok(sender)
    }

    async fn attempt(&self, sender: &Sender, request: Request<Body>) -> Result<Answer, Failure> {
        let server = &self.session.server;
        let presents_ours = !request.headers().contains_key(AUTHORIZATION);
        let sending = async {
            let response = self.session.send(sender, request).await?;
            if presents_ours && response.status() == StatusCode::UNAUTHORIZED {
                return rejection::with_cause(response, &sender.credential, server).await;
            }
            Ok(response)
        };
        let deadline = self.timeout.and_then(|it| Some((it, Instant::now().checked_add(it)?)));
        let Some((timeout, deadline)) = deadline else { return sending.await };
        let late = Failure::timed_out(timeout);
        let Ok(response) = timeout_at(deadline, sending).await else {
            sender.pool.note_silence();
            return Err(late);
        };
        Ok(response?.map(|body| until(deadline, body, late.at(server).into())))
    }
}

/// The server is told too, so that it stops working on the request.
fn with_timeout(uri: &Uri, timeout: Duration) -> Option<Uri> {
    let query = uri.query().unwrap_or_default().split('&');
    let others = query.filter(|it| !it.is_empty() && !it.starts_with("timeout="));
    let others: String = others.flat_map(|parameter| [parameter, "&"]).collect();
    format!("{}?{others}timeout={}s", uri.path(), timeout.as_secs_f64()).parse().ok()
}

/// `body`, which ends with the error `late` if it is still coming at `deadline`.
fn until(deadline: Instant, body: Incoming, late: Error) -> Incoming {
    let frames = stream::unfold(Some((BodyStream::new(body), late)), move |state| async move {
        let (mut frames, late) = state?;
        match timeout_at(deadline, frames.next()).await {
            Ok(frame) => Some((frame?, Some((frames, late)))),
            Err(_) => Some((Err(late.into()), None)),
        }
    });
    StreamBody::new(frames.fuse()).boxed_unsync()
}
