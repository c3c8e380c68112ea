//! The client's rate limit.

use std::time::Duration;

use http::Uri;
use tokio::sync::Mutex;
use tokio::time::Instant;

/// Discovery asks about every API group at once, so it has a bucket of its own.
const DISCOVERY_BURST: u32 = 100;

pub(super) struct RateLimit {
    resources: Bucket,
    discovery: Bucket,
}

impl RateLimit {
    pub fn new((qps, burst): (f64, u32)) -> Self {
        Self { resources: Bucket::new(qps, burst), discovery: Bucket::new(qps, DISCOVERY_BURST) }
    }

    /// Returns when a request for `uri` may go. As in client-go, watches are not limited.
    pub async fn admit(&self, uri: &Uri) {
        let mut query = uri.query().unwrap_or_default().split('&');
        if query.any(|parameter| matches!(parameter, "watch=true" | "watch=1")) {
            return;
        }
        match uri.path().trim_matches('/').split('/').collect::<Vec<_>>()[..] {
            ["api" | "apis" | "version"]
            | ["api" | "apis", _]
            | ["apis", _, _]
            | ["openapi", ..] => {
                self.discovery.take().await;
            }
            _ => self.resources.take().await,
        }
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
        let now = Instant::now();
        let tokens = (level.0 + (now - level.1).as_secs_f64() * self.qps).min(self.burst);
        if tokens < 1.0 {
            let delay = Duration::try_from_secs_f64((1.0 - tokens) / self.qps);
            tokio::time::sleep(delay.unwrap_or(Duration::MAX)).await;
        }
        *level = (tokens - 1.0, now);
    }
}
