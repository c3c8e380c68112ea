//! Many requests to one signer: a few at a time, with retries, and none once it is found to be down.

use std::hash::{BuildHasher, RandomState};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use futures_util::{FutureExt, StreamExt, stream};
use tokio::sync::Mutex;

use crate::client::transport::failure::{Failure, Stage};
use crate::client::transport::reply::Reply;
use crate::client::transport::retry::{RETRIES, is_transient};
use crate::{Error, FaultCode, Result};

/// How long to wait for one answer, unless the settings say.
pub(super) const TIMEOUT: Duration = Duration::from_secs(10);
const AT_ONCE: usize = 16;
/// The pauses after failures that do not say when to come back.
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];
/// A run holds its folder's lock, so a server that asks for a longer pause is left to the next run.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub(super) struct Batch {
    /// "cfssl at URL", for errors.
    signer: String,
    answered: AtomicUsize,
    /// Whether a call has used up its tries since the last answer. The next ones then get one
    /// each, so that hundreds of users who all fail do not each wait out the pauses.
    is_failing: AtomicBool,
    /// Held while the signer is asked whether it is up, so that one that is down is asked once.
    checking: Mutex<()>,
    down: OnceLock<Error>,
}

impl Batch {
    pub fn new(signer: String) -> Self {
        Self {
            signer,
            answered: AtomicUsize::new(0),
            is_failing: AtomicBool::new(false),
            checking: Mutex::new(()),
            down: OnceLock::new(),
        }
    }

    /// Makes one call, again if its failure may pass.
    ///
    /// Any number of users may fail for reasons of their own, such as a webhook on their namespace.
    /// So a failure ends the batch only if it cannot depend on the user, or if the signer also
    /// fails `is_up`, a question that names no user.
    pub async fn call<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        attempt: impl Fn() -> F,
        is_up: impl Future<Output = bool>,
    ) -> Result<T> {
        let answered_before = self.answered.load(Relaxed);
        let failure = match self.retry(attempt).await? {
            Ok(answer) => return Ok(answer),
            Err(failure) if failure.stage == Stage::Request => return Err(self.error(failure)),
            Err(failure) => failure,
        };
        if concerns_everyone(&failure) {
            return Err(self.give_up(self.error(failure)));
        }
        if self.answered.load(Relaxed) == answered_before {
            self.is_failing.store(true, Relaxed);
            let _turn = self.checking.lock().await;
            if self.down.get().is_some() || !is_up.await {
                return Err(self.give_up(self.error(failure)));
            }
        }
        Err(self.error(failure))
    }

    /// The outcome of the last attempt. This itself fails once the signer is known to be down.
    async fn retry<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<Result<T, Failure>> {
        let mut pauses = PAUSES.into_iter();
        let mut retries = 0..RETRIES;
        let mut answered = self.answered.load(Relaxed);
        loop {
            if let Some(error) = self.down.get() {
                return Err(error.clone());
            }
            let failure = match attempt().await {
                Err(failure) if failure.stage != Stage::Request => failure,
                answer => {
                    self.answered.fetch_add(1, Relaxed);
                    self.is_failing.store(false, Relaxed);
                    return Ok(answer);
                }
            };
            // Under a rate limit the calls take turns, and waiting for a turn uses up no retry.
            if self.answered.load(Relaxed) != answered {
                answered = self.answered.load(Relaxed);
                retries = 0..RETRIES;
            }
            let pause = match failure.retry_after {
                _ if concerns_everyone(&failure) || self.is_failing.load(Relaxed) => None,
                Some(asked) => retries.next().map(|_| asked.max(PAUSES[0])),
                None => pauses.next(),
            };
            match pause {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Ok(Err(failure)),
            }
        }
    }

    /// Has every later call fail as the first one that gave up did, and returns that error.
    pub fn give_up(&self, error: Error) -> Error {
        self.down.get_or_init(|| error).clone()
    }

    pub fn error(&self, failure: Failure) -> Error {
        failure.at(&self.signer).with_code(FaultCode::NotIssued).into()
    }
}

fn concerns_everyone(failure: &Failure) -> bool {
    matches!(failure.stage, Stage::Tls | Stage::Authentication)
        || failure.retry_after.is_some_and(|pause| pause > LONGEST_PAUSE)
}

/// Whether `answer` comes from a server that is at work. Even a refusal shows that.
pub(super) fn shows_life(answer: Result<Reply, Failure>) -> bool {
    answer.is_ok_and(|reply| !is_transient(reply.status) && !reply.status.is_redirection())
}

/// The results of `work` on each of `items`, in order. A slow one holds up no other.
pub(super) async fn each<'a, I, T, F: Future<Output = T>>(
    items: &'a [I],
    work: impl Fn(&'a I) -> F,
) -> Vec<T> {
    at_most(AT_ONCE, items, work).await
}

/// Like [`each`], with no more than `at_once` of them under way.
pub(super) async fn at_most<'a, I, T, F: Future<Output = T>>(
    at_once: usize,
    items: &'a [I],
    work: impl Fn(&'a I) -> F,
) -> Vec<T> {
    // Users who fail together are often neighbours, and must not always be the first to be tried.
    let shuffle = RandomState::new();
    let mut order = Vec::from_iter(0..items.len());
    order.sort_by_cached_key(|index| shuffle.hash_one(index));
    let numbered =
        stream::iter(order).map(|index| work(&items[index]).map(move |result| (index, result)));
    let mut results: Vec<_> = numbered.buffer_unordered(at_once).collect().await;
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
