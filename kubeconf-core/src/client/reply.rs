//! One whole exchange, bounded in time and size.

use std::error::Error as StdError;
use std::time::Duration;

use http::{Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Body;
use serde_json::Value;
use tower::BoxError;

use super::failure::{Failure, Stage};
use crate::limits;

/// More than this of a server's own words is not shown.
const QUOTED_CHARS: usize = 300;

/// A server's answer, whatever its status.
pub(super) struct Reply {
    pub status: StatusCode,
    pub body: Vec<u8>,
}

impl Reply {
    pub async fn receive<B: Body<Error: Into<BoxError>>>(
        sending: impl Future<Output = Result<Response<B>, impl StdError + 'static>>,
        timeout: Duration,
    ) -> Result<Self, Failure> {
        let exchange = async {
            let response = sending.await.map_err(|error| Failure::diagnose(&error))?;
            let status = response.status();
            let body = Limited::new(response.into_body(), limits::INPUT_BYTES).collect().await;
            let body = body.map_err(|error| Failure::diagnose(&*error))?;
            Ok(Self { status, body: body.to_bytes().into() })
        };
        tokio::time::timeout(timeout, exchange).await.map_err(|_| Failure::timed_out(timeout))?
    }

    /// The body, or null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// The status, with the message at `pointer` in the body if there is one.
    pub fn describe(&self, pointer: &str) -> String {
        match self.json().pointer(pointer).and_then(Value::as_str) {
            Some(message) => format!("{} ({})", shorten(message), self.status),
            None => format!("the server answered {}", self.status),
        }
    }

    /// The failure for an API server's answer that is not the one hoped for.
    pub fn refusal(&self) -> Failure {
        let failure = |stage| Failure::new(stage, self.describe("/message"));
        if is_transient(self.status) {
            failure(Stage::Readiness)
        } else if self.json()["kind"] == "Status" {
            failure(Stage::Request)
        } else {
            failure(Stage::Request).remedy("check that the URL is that of an API server")
        }
    }
}

/// Whether asking again may help.
pub(super) fn is_transient(status: StatusCode) -> bool {
    status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS
}

pub(super) fn shorten(text: &str) -> &str {
    &text[..text.char_indices().nth(QUOTED_CHARS).map_or(text.len(), |(end, _)| end)]
}
