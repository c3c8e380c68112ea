//! One whole exchange, bounded in time and size.

use std::time::Duration;

use http::{Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use serde_json::Value;
use tower::BoxError;

use super::failure::{Failure, Stage};
use super::retry::{is_transient, retry_after};
use crate::model::redact;
use crate::{Secret, text};

/// The size of an answer that we read ourselves, once it is unpacked.
pub(crate) const MOST_BYTES: usize = 16 << 20;

/// The body of an answer.
pub(crate) type Incoming = UnsyncBoxBody<Bytes, BoxError>;

pub(crate) fn whole_body(bytes: impl Into<Bytes>) -> Incoming {
    Full::new(bytes.into()).map_err(BoxError::from).boxed_unsync()
}

/// A server's answer, whatever its status.
pub(crate) struct Reply {
    pub status: StatusCode,
    pub body: Vec<u8>,
    pub retry_after: Option<Duration>,
    /// The secrets of the request. Some servers and proxies quote the credential that they refuse.
    pub sent: Vec<Secret>,
}

impl Reply {
    pub async fn receive(
        sending: impl Future<Output = Result<Response<Incoming>, Failure>>,
        timeout: Duration,
    ) -> Result<Self, Failure> {
        let exchange = async {
            let mut response = sending.await?;
            let mut body = Vec::new();
            while let Some(frame) = response.frame().await {
                let data = frame.map_err(|error| Failure::diagnose(&*error))?.into_data();
                body.extend_from_slice(&data.unwrap_or_default());
                if body.len() > MOST_BYTES {
                    return Err(too_large());
                }
            }
            Ok(Self {
                status: response.status(),
                body,
                retry_after: retry_after(&response),
                sent: Vec::new(),
            })
        };
        tokio::time::timeout(timeout, exchange).await.map_err(|_| Failure::timed_out(timeout))?
    }

    /// The body, or null if it is not a small JSON document. A list needs a type of its own.
    pub fn json(&self) -> Value {
        text::small_json(&self.body).unwrap_or_default()
    }

    /// The server's own `words`, made fit for a message.
    pub fn quote(&self, words: &str) -> String {
        redact::first_words(words, self.sent.iter().map(Secret::expose))
    }

    /// The status, with the message at `pointer` in the body if there is one.
    pub fn describe(&self, pointer: &str) -> String {
        match self.json().pointer(pointer).and_then(Value::as_str) {
            Some(message) => format!("{} ({})", self.quote(message), self.status),
            None => format!("the server answered {}", self.status),
        }
    }

    /// The failure for an answer that may be different next time.
    pub fn busy(&self, cause: String) -> Failure {
        // Vault's rate limit, for one, does not say when to come back.
        let is_limited = self.status == StatusCode::TOO_MANY_REQUESTS;
        let retry_after = self.retry_after.or(is_limited.then_some(Duration::from_secs(1)));
        Failure { retry_after, ..Failure::new(Stage::Readiness, cause) }
    }

    /// The failure for an API server's answer that is not the one hoped for.
    pub fn refusal(&self) -> Failure {
        let failure = |stage| Failure::new(stage, self.describe("/message"));
        if is_transient(self.status) {
            self.busy(self.describe("/message"))
        } else if self.json()["kind"] == "Status" {
            failure(Stage::Request)
        } else {
            failure(Stage::Request).remedy("check that the URL is that of an API server")
        }
    }
}

fn too_large() -> Failure {
    Failure::new(Stage::Request, format!("the answer is larger than {} MiB", MOST_BYTES >> 20))
        .remedy("check that the URL is that of the right server")
}
