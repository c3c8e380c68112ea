//! The client's rate limit.

use std::time::Duration;

use http::Uri;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::formats::openshift::ConnectionOverrides;
use crate::{Fault, Result};

/// Discovery asks about every API group at once, so it has a bucket of its own.
const DISCOVERY_BURST: u32 = 100;

/// How fast a client and all its clones may send requests. See [`Target::client_with`].
///
/// Discovery has the same rate and a burst of 100 of its own. As in client-go, watches are not
/// limited.
///
/// [`Target::client_with`]: crate::Target::client_with
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RateLimit {
    /// Requests a second, over time. It must be positive.
    pub qps: f64,
    /// Requests that may go at once after a pause.
    pub burst: u32,
}

impl RateLimit {
    /// A limit of `qps` requests a second, after the first `burst`.
    pub fn new(qps: f64, burst: u32) -> Self {
        Self { qps, burst }
    }
}

impl From<&Self> for RateLimit {
    fn from(limit: &Self) -> Self {
        *limit
    }
}

impl From<&ConnectionOverrides> for RateLimit {
    fn from(overrides: &ConnectionOverrides) -> Self {
        let (qps, burst) = overrides.rate_limit();
        Self { qps, burst }
    }
}

/// Holds requests back to a [`RateLimit`].
pub(super) struct Throttle {
    resources: Bucket,
    discovery: Bucket,
}

impl Throttle {
    /// A throttle with its whole burst left.
    pub fn new(RateLimit { qps, burst }: RateLimit) -> Result<Self> {
        if qps.is_nan() || qps <= 0.0 {
            let fault = Fault::invalid("a rate limit's qps must be positive").under(["qps"]);
            return Err(fault.remedy("for no limit, use `client()`").into());
        }
        Ok(Self {
            resources: Bucket::new(qps, burst),
            discovery: Bucket::new(qps, DISCOVERY_BURST),
        })
    }

    /// Returns when a request for `uri` may go.
    pub(super) async fn admit(&self, uri: &Uri) {
        if let Some(bucket) = self.bucket(uri) {
            bucket.take().await;
        }
    }

    fn bucket(&self, uri: &Uri) -> Option<&Bucket> {
        let mut query = uri.query().unwrap_or_default().split('&');
        if query.any(|parameter| matches!(parameter, "watch=true" | "watch=True" | "watch=1")) {
            return None;
        }
        Some(match uri.path().trim_matches('/').split('/').collect::<Vec<_>>()[..] {
            ["api" | "apis" | "version"]
            | ["api" | "apis", _]
            | ["apis", _, _]
            | ["openapi", ..] => &self.discovery,
            _ => &self.resources,
        })
    }
}

struct Bucket {
    qps: f64,
    burst: f64,
    /// The tokens there were, and when. The lock is fair, so requests go in turn.
    level: Mutex<(f64, Instant)>,
}

impl Bucket {
    fn new(qps: f64, burst: u32) -> Self {
        Self { qps, burst: burst.into(), level: Mutex::new((burst.into(), Instant::now())) }
    }

    /// A request that is dropped while it waits takes nothing.
    async fn take(&self) {
        let mut level = self.level.lock().await;
        let (delay, next) = self.draw(*level);
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        *level = next;
    }

    /// The wait for one token, and the level once it is taken.
    fn draw(&self, (tokens, then): (f64, Instant)) -> (Duration, (f64, Instant)) {
        let now = Instant::now();
        let tokens = (tokens + (now - then).as_secs_f64() * self.qps).min(self.burst);
        let delay = Duration::try_from_secs_f64((1.0 - tokens).max(0.0) / self.qps);
        (delay.unwrap_or(Duration::MAX), (tokens - 1.0, now))
    }
}
