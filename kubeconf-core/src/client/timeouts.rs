//! How long one attempt at a request may take. Waits for a plugin, a turn or a retry do not count.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use http::Uri;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use tokio::time::{Instant, timeout};

use super::transport::failure::Failure;
use super::transport::reply::Incoming;
use crate::Error;

#[derive(Clone, Copy, Default)]
pub(super) struct Timeouts {
    /// For a new connection, with its proxy and handshake.
    pub connect: Option<Duration>,
    /// For the start of the answer, and for each later piece of it.
    pub silence: Option<Duration>,
    /// For the whole answer.
    pub total: Option<Duration>,
}

impl Timeouts {
    pub fn limit_the_answer(self) -> bool {
        self.silence.is_some() || self.total.is_some()
    }

    /// The outcome of `work`, unless it outlasts an attempt that began at `start`.
    pub async fn wait<T>(
        self,
        start: Instant,
        work: impl Future<Output = T>,
    ) -> Result<T, Failure> {
        let total = self.total.map(|total| (total.saturating_sub(start.elapsed()), total));
        let silence = self.silence.map(|silence| (silence, silence));
        match total.into_iter().chain(silence).min() {
            Some((left, limit)) => timeout(left, work).await.map_err(|_| Failure::timed_out(limit)),
            None => Ok(work.await),
        }
    }

    /// `body`, which ends with an error about `server` if it comes too slowly.
    pub fn limit(self, start: Instant, body: Incoming, server: &Uri) -> Incoming {
        if !self.limit_the_answer() {
            return body;
        }
        let reading = Some((BodyStream::new(body), server.clone()));
        let frames = stream::unfold(reading, move |reading| async move {
            let (mut frames, server) = reading?;
            match self.wait(start, frames.next()).await {
                Ok(frame) => Some((frame?, Some((frames, server)))),
                Err(late) => Some((Err(Error::from(late.at(server)).into()), None)),
            }
        });
        StreamBody::new(frames.fuse()).boxed_unsync()
    }
}
