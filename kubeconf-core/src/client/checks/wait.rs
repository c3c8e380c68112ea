//! Waiting for a cluster to come up.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use http::StatusCode;
use serde::Serialize;
use tokio::time::{Instant, sleep, timeout};

use super::nodes::Nodes;
use super::probe::Probe;
use crate::client::renewal;
use crate::client::session::Session;
use crate::client::transport::failure::{Failure, Stage};
use crate::client::transport::reply::Reply;
use crate::{Error, ErrorKind, Fault, FaultCode, Result, Target};

/// A new attempt finds a server sooner than the system's own retries of a lost packet.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

/// The pause after a 401, which runs a plugin again, as a plugin may open a browser or cost money.
/// Other pauses grow up to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// The first pause after a plugin's failure.
const PLUGIN_PAUSE: Duration = Duration::from_secs(1);
/// The first pause after a list of nodes, for each of its pages.
const PAGE_PAUSE: Duration = Duration::from_millis(250);

/// What to wait for, and how long.
///
/// ```no_run
/// use std::time::Duration;
/// use kubeconf_core::client::{Wait, blocking};
///
/// let target = kubeconf_core::load()?.resolve(&Default::default())?;
/// let wait = Wait { timeout: Duration::from_secs(600), nodes: 3, ..Wait::default() };
/// let ready = blocking::wait(&target, &wait, |_| {}, || false)?;
/// println!("three nodes are ready after {} s", ready.seconds);
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    /// When to give up; by default after five minutes. Zero checks once.
    pub timeout: Duration,
    /// The pause between checks; by default a quarter of a second.
    pub interval: Duration,
    /// How many checks in a row must succeed; by default one.
    pub successes: u32,
    /// How many nodes must be ready; by default none.
    pub nodes: u32,
}

impl Default for Wait {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(300),
            interval: Duration::from_millis(250),
            successes: 1,
            nodes: 0,
        }
    }
}

/// A wait that succeeded.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Ready {
    /// The server's URL.
    pub server: String,
    /// How long it took.
    pub seconds: f64,
    /// How many checks were made.
    pub checks: u64,
}

/// Needs the `client` feature.
impl Target {
    /// Waits until the server accepts the credentials and `/readyz` says that it is ready.
    ///
    /// The server, and its name in DNS, need not exist yet. Every failure is tried again, except
    /// those of the target's own files. `on_failure` hears of each that differs from the one before.
    ///
    /// # Errors
    ///
    /// At the timeout, the error has the code and cause of the last failure, as
    /// [`whoami`](Self::whoami) gives them, or [`FaultCode::NotReady`].
    pub async fn wait(&self, wait: &Wait, mut on_failure: impl FnMut(&Fault)) -> Result<Ready> {
        let started = Instant::now();
        let session = Session::new(self)?;
        let is_once = wait.timeout.is_zero();
        let (mut checks, in_a_row) = (0, AtomicU32::new(0));
        let mut last = None;
        let mut has_credentials = false;
        let checking = async {
            let mut tell = |failure: Failure| {
                in_a_row.store(0, Relaxed);
                if last.as_ref() != Some(&failure) && !is_once {
                    on_failure(&failure.clone().at(&session.server));
                }
                last = Some(failure);
            };
            let mut backoff = Backoff::default();
            loop {
                has_credentials = false;
                let sender = session.sender().await;
                has_credentials = true;
                checks += 1;
                let outcome = match sender {
                    Ok(sender) => {
                        let timeout = self.timeout.unwrap_or(REQUEST_TIMEOUT);
                        let probe = Probe { session: &session, sender: &sender, timeout, is_once };
                        self.check(&probe, wait.nodes, &mut backoff, &mut tell).await
                    }
                    Err(error) if may_pass(&error) => {
                        tell(error.into());
                        Err(backoff.next(PLUGIN_PAUSE))
                    }
                    Err(error) => return Err(error),
                };
                if outcome.is_ok() {
                    backoff = Backoff::default();
                    if in_a_row.fetch_add(1, Relaxed) + 1 >= wait.successes {
                        return Ok(true);
                    }
                } else if is_once {
                    return Ok(false);
                }
                sleep(outcome.err().unwrap_or_default().max(wait.interval)).await;
            }
        };
        let limit = if is_once { Duration::MAX } else { wait.timeout };
        let outcome = timeout(limit, checking).await;
        let in_a_row = in_a_row.into_inner();
        let failure = match (outcome, last) {
            (Ok(Ok(true)), _) => {
                let seconds = started.elapsed().as_secs_f64();
                return Ok(Ready { server: self.server.clone(), seconds, checks });
            }
            (Ok(Err(error)), _) => return Err(Failure::from(error).at(&session.server).into()),
            _ if in_a_row > 0 => {
                let cause =
                    format!("only {in_a_row} of {} checks in a row were made", wait.successes);
                Failure::new(Stage::Readiness, cause).remedy("raise the timeout")
            }
            (Ok(_), Some(last)) => return Err(last.at(&self.server).into()),
            (_, Some(last)) => last,
            _ if has_credentials => Failure::timed_out(wait.timeout),
            _ => Failure::new(Stage::Authentication, "the credential plugin has not answered")
                .map(|fault| fault.with_code(FaultCode::TimedOut)),
        };
        Err(failure
            .at(format_args!("{} is not ready after {:?}", self.server, wait.timeout))
            .into())
    }

    /// One check, which tells its failure. The error is the least pause before the next.
    async fn check(
        &self,
        probe: &Probe<'_>,
        nodes: u32,
        backoff: &mut Backoff,
        mut tell: impl FnMut(Failure),
    ) -> Result<(), Duration> {
        let mut failed = |failure: Failure| {
            let is_refused =
                failure.stage == Stage::Authentication || failure.refuses_certificate();
            let asked = match is_refused && renewal::uses_plugin(self) {
                true => LONGEST_PAUSE,
                false => failure.retry_after.unwrap_or_default().min(LONGEST_PAUSE),
            };
            tell(failure);
            asked
        };
        probe.get("/readyz").await.and_then(|reply| readiness(&reply)).map_err(&mut failed)?;
        let nodes = Nodes::list(probe, nodes).await;
        let mut nodes = nodes.map_err(|it| failed(it).max(backoff.next(PAGE_PAUSE)))?;
        if nodes.suffice() {
            return Ok(());
        }
        tell(nodes.shortfall());
        if !probe.is_once && nodes.watch(probe, &mut tell).await.is_some() {
            // A watch may be long, so the next check makes sure of the server too.
            return Err(Duration::ZERO);
        }
        tell(nodes.shortfall());
        Err(backoff.next(PAGE_PAUSE * nodes.pages()))
    }
}

/// Whether credentials that could not be had may be had later: a plugin's, or an issuer's.
fn may_pass(error: &Error) -> bool {
    error.code() == FaultCode::PluginFailed || error.kind() == ErrorKind::Connection
}

/// Pauses that double.
#[derive(Default)]
struct Backoff(Duration);

impl Backoff {
    fn next(&mut self, least: Duration) -> Duration {
        self.0 = (self.0 * 2).max(least).min(LONGEST_PAUSE);
        self.0
    }
}

fn readiness(reply: &Reply) -> Result<(), Failure> {
    let body = String::from_utf8_lossy(&reply.body);
    let failing = body.lines().filter_map(|line| line.strip_prefix("[-]")?.split(' ').next());
    let failing = failing.collect::<Vec<_>>().join(", ");
    let failure = |cause: String| reply.busy(cause);
    Err(match reply.status {
        StatusCode::OK if !body.trim_start().starts_with('<') => return Ok(()),
        StatusCode::OK | StatusCode::NOT_FOUND => failure("the server has no /readyz".into())
            .remedy("check that the URL is that of an API server"),
        StatusCode::FORBIDDEN => failure(reply.refusal().fault.message)
            .remedy("a server that is starting says so; if it lasts, check the user's permissions"),
        _ if failing.is_empty() => failure(reply.refusal().fault.message),
        _ => failure(format!("the server's own checks fail: {}", reply.quote(&failing))),
    })
}
