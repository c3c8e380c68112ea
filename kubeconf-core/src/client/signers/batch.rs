//! Many requests to one signer: a few at a time, with retries, and none once it is found dead.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::{FutureExt, StreamExt, stream};

use crate::transport::failure::{Failure, Stage};
use crate::transport::retry::RETRIES;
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
    dead: OnceLock<Error>,
}

impl Batch {
    pub fn new(signer: String) -> Self {
        Self { signer, answered: AtomicUsize::new(0), dead: OnceLock::new() }
    }

    /// Makes one call, again if its failure may pass. The failure's stage decides:
    /// `Request` concerns this call alone, `Tls` and `Authentication` concern every call, and the
    /// others concern every call if no other call was answered meanwhile.
    pub async fn call<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        let answered_before = self.answered.load(Relaxed);
        let (mut pauses, mut retries, mut answered) =
            (PAUSES.into_iter(), 0..RETRIES, answered_before);
        loop {
            if let Some(error) = self.dead.get() {
                return Err(error.clone());
            }
            let failure = match attempt().await {
                Err(failure) if failure.stage != Stage::Request => failure,
                answer => {
                    self.answered.fetch_add(1, Relaxed);
                    return answer.map_err(|refusal| self.error(refusal));
                }
            };
            // Under a rate limit the calls take turns, and waiting for a turn uses up no retry.
            if std::mem::replace(&mut answered, self.answered.load(Relaxed)) != answered {
                retries = 0..RETRIES;
            }
            let lasting = matches!(failure.stage, Stage::Tls | Stage::Authentication);
            let pause = match failure.retry_after {
                Some(asked) if asked > LONGEST_PAUSE => None,
                Some(asked) => retries.next().map(|_| asked.max(PAUSES[0])),
                None => pauses.next(),
            };
            match pause {
                Some(pause) if !lasting => tokio::time::sleep(pause).await,
                None if !lasting && answered != answered_before => return Err(self.error(failure)),
                _ => return Err(self.dead.get_or_init(|| self.error(failure)).clone()),
            }
        }
    }

    pub fn error(&self, failure: Failure) -> Error {
        failure.at(&self.signer).with_code(FaultCode::NotIssued).into()
    }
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
    let numbered = stream::iter(0..items.len())
        .map(|index| work(&items[index]).map(move |result| (index, result)));
    let mut results: Vec<_> = numbered.buffer_unordered(at_once).collect().await;
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
