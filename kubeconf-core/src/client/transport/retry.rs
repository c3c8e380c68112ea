//! When a request is made again, by the rules of client-go and kubectl.

use std::time::{Duration, Instant};

use http::header::RETRY_AFTER;
use http::{Response, StatusCode};
use ring::rand::{self, SystemRandom};

use super::failure::Failure;

/// How often a request is repeated for a server that asks for that, or after a conflict.
pub(crate) const RETRIES: usize = 10;
const AFTER_LOST_CONNECTION: Duration = Duration::from_secs(1);

/// The retries that one call has left.
#[derive(Clone, Debug)]
pub(crate) struct Retries {
    left: usize,
    started: Instant,
    timeout: Option<Duration>,
}

impl Retries {
    /// For a call that starts now. No pause ends after its `timeout`.
    pub fn new(timeout: Option<Duration>) -> Self {
        Self { left: RETRIES, started: Instant::now(), timeout }
    }

    /// The pause before the next attempt, or `None` if the outcome stands.
    ///
    /// A 429 or 5xx is retried if its [`retry_after`] says when, whatever the method. If the
    /// connection broke before the answer began, only a GET is, since the server may have acted.
    pub fn after(
        &mut self,
        method: &http::Method,
        outcome: Result<Option<Duration>, &Failure>,
    ) -> Option<Duration> {
        match outcome {
            Ok(asked) => self.spend(asked?),
            Err(failure) if failure.is_lost && method == http::Method::GET => {
                self.spend(AFTER_LOST_CONNECTION)
            }
            Err(_) => None,
        }
    }

    fn spend(&mut self, pause: Duration) -> Option<Duration> {
        self.left = self.left.checked_sub(1)?;
        let end = self.started.elapsed().saturating_add(pause);
        self.timeout.is_none_or(|timeout| end < timeout).then_some(pause)
    }
}

/// The pause after an HTTP/2 server has refused a request, which it had refused `before` times
/// already. As in Go it is none, then a second, then doubles, with up to a tenth added at random.
pub(super) fn after_refused_stream(before: u32) -> Duration {
    let [chance]: [u8; 1] = rand::generate(&SystemRandom::new()).map_or([0], rand::Random::expose);
    let pause = Duration::from_secs((1 << before) / 2);
    pause + pause / 10 * u32::from(chance) / 255
}

/// Whether asking again may help.
pub(crate) fn is_transient(status: StatusCode) -> bool {
    status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS
}

/// When the server says to come back.
pub(crate) fn retry_after<B>(response: &Response<B>) -> Option<Duration> {
    asked_pause(response.status(), response.headers().get(RETRY_AFTER)?.to_str().ok()?)
}

/// As in client-go, only whole seconds count.
fn asked_pause(status: StatusCode, retry_after: &str) -> Option<Duration> {
    let seconds: u32 = retry_after.trim().parse().ok()?;
    is_transient(status).then(|| Duration::from_secs(seconds.into()))
}
