//! A program's requests over a session, with the rate limit, retries and timeout of client-go.

use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Request, Response, StatusCode, Uri};
use hyper::body::Body as _;
use kube_client::client::Body;
use tokio::time::Instant;

use super::headers::JSON;
use super::rate::{RateLimit, Throttle};
use super::rejection;
use super::renewal::Sender;
use super::session::{Session, presented};
use super::timeouts::Timeouts;
use super::transport::dial::CONNECT_WITHIN;
use super::transport::failure::Failure;
use super::transport::reply::Incoming;
use super::transport::retry::{Retries, retry_after};
use crate::{Error, Result, Target};

/// kube-client decodes JSON alone. The rest is for logs and proxied pages.
const ACCEPTED: HeaderValue = HeaderValue::from_static("application/json, */*");

pub(super) struct Service {
    session: Session,
    limit: Option<Throttle>,
    timeout: Option<Duration>,
}

pub(super) type Answer = Response<Incoming>;

/// The extension of a request that comes from another library, through a relay.
#[derive(Clone, Copy)]
pub(super) struct Relayed {
    /// A limit on the answer takes the place of the target's, so that one call can outlast that.
    pub timeouts: Timeouts,
    pub can_repeat: bool,
}

/// Why a request has no answer.
pub(super) struct Unanswered {
    pub error: Error,
    /// Libraries tell their users when a request cannot have reached the server.
    pub is_unsent: bool,
}

impl From<Error> for Unanswered {
    fn from(error: Error) -> Self {
        Self { error, is_unsent: true }
    }
}

impl Service {
    pub fn new(target: &Target, limit: Option<RateLimit>) -> Result<Arc<Self>> {
        let limit = limit.map(Throttle::new).transpose()?;
        Ok(Arc::new(Self { session: Session::new(target)?, limit, timeout: target.timeout }))
    }

    pub fn server(&self) -> &Uri {
        &self.session.server
    }

    pub async fn serve(self: Arc<Self>, request: Request<Body>) -> Result<Answer, Unanswered> {
        let (mut head, mut body) = request.into_parts();
        head.headers.entry(ACCEPT).or_insert(ACCEPTED);
        if !body.is_end_stream() {
            head.headers.entry(CONTENT_TYPE).or_insert(JSON);
        }
        // A relayed request takes its plugin with it when it is cancelled.
        let (mut timeouts, can_repeat, alive) = match head.extensions.get() {
            Some(&Relayed { timeouts, can_repeat }) => (timeouts, can_repeat, Arc::default()),
            None => (Timeouts::default(), true, self.session.alive.clone()),
        };
        if let Some(timeout) = self.timeout.filter(|_| !timeouts.limit_the_answer()) {
            timeouts.total = Some(timeout);
            head.uri = with_timeout(&head.uri, timeout).unwrap_or(head.uri);
        }
        let pauses_end = timeouts.total.or(self.timeout);
        let mut retries = None;
        loop {
            let sender = self.sender_in_turn(&head.uri, &alive).await?;
            let retries = retries.get_or_insert_with(|| Retries::new(pauses_end));
            let copy = body.try_clone().filter(|_| can_repeat);
            let request = Request::from_parts(head.clone(), body);
            let outcome = self.attempt(&sender, request, timeouts).await;
            let pause = retries.after(&head.method, outcome.as_ref().map(retry_after));
            let Some((pause, copy)) = pause.zip(copy) else {
                return outcome.map_err(|failure| Unanswered {
                    is_unsent: failure.is_unsent,
                    error: failure.at(self.server()).into(),
                });
            };
            drop(outcome);
            tokio::time::sleep(pause).await;
            body = copy;
        }
    }

    async fn sender_in_turn(&self, uri: &Uri, alive: &Arc<()>) -> Result<Sender> {
        // In this order, so that requests do not pile up behind a plugin and then leave together.
        let sender = self.session.sender_while(alive).await?;
        if let Some(limit) = &self.limit {
            let arrived = Instant::now();
            limit.admit(uri).await;
            if arrived.elapsed() > Duration::from_secs(1) {
                return self.session.sender_while(alive).await;
            }
        }
        Ok(sender)
    }

    async fn attempt(
        &self,
        sender: &Sender,
        request: Request<Body>,
        timeouts: Timeouts,
    ) -> Result<Answer, Failure> {
        let server = self.server();
        let presents_ours = !request.headers().contains_key(AUTHORIZATION);
        let sending = CONNECT_WITHIN.scope(timeouts.connect, async {
            let response = self.session.send(sender, request).await?;
            if presents_ours && response.status() == StatusCode::UNAUTHORIZED {
                let credential = presented(sender, &response);
                return rejection::with_cause(response, &credential, server).await;
            }
            Ok(response)
        });
        let start = Instant::now();
        let response = timeouts.wait(start, sending).await;
        let response = response.inspect_err(|_| sender.pool.note_silence())??;
        Ok(response.map(|body| timeouts.limit(start, body, server)))
    }
}

/// The server is told too, so that it stops working on the request.
fn with_timeout(uri: &Uri, timeout: Duration) -> Option<Uri> {
    let mut query = String::new();
    for parameter in uri.query().unwrap_or_default().split('&') {
        if !parameter.is_empty() && !parameter.starts_with("timeout=") {
            query += parameter;
            query += "&";
        }
    }
    format!("{}?{query}timeout={}s", uri.path(), timeout.as_secs_f64()).parse().ok()
}
