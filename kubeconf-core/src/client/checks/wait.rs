//! Waiting for a cluster to come up.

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
use crate::host::Cancel;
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
/// let wait = Wait::default().timeout(Duration::from_secs(600)).nodes(3);
/// let ready = blocking::wait(&target, &wait, |_| {})?;
/// println!("three nodes are ready after {} s", ready.seconds);
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Wait {
    /// When to give up; by default after five minutes. Zero checks once.
    pub timeout: Duration,
    /// The pause between checks; by default a quarter of a second.
    pub interval: Duration,
    /// How many checks in a row must succeed; by default one.
    pub successes: u32,
    /// How many nodes must be ready; by default none.
    pub nodes: u32,
    /// When to give up early.
    pub cancel: Cancel,
}

impl Default for Wait {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(300),
            interval: Duration::from_millis(250),
            successes: 1,
            nodes: 0,
            cancel: Cancel::default(),
        }
    }
}

impl Wait {
    /// Sets [`timeout`](#structfield.timeout).
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets [`interval`](#structfield.interval).
    #[must_use]
    pub fn interval(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    /// Sets [`successes`](#structfield.successes).
    #[must_use]
    pub fn successes(self, successes: u32) -> Self {
        Self { successes, ..self }
    }

    /// Sets [`nodes`](#structfield.nodes).
    #[must_use]
    pub fn nodes(self, nodes: u32) -> Self {
        Self { nodes, ..self }
    }

    /// Sets [`cancel`](#structfield.cancel).
    #[must_use]
    pub fn cancel(self, cancel: impl Into<Cancel>) -> Self {
        Self { cancel: cancel.into(), ..self }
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

/// The caller sees to `wait.cancel`, since a blocking one must ask it on its own thread.
pub(in crate::client) async fn until_ready(
    target: &Target,
    wait: &Wait,
    on_failure: impl FnMut(&Fault),
) -> Result<Ready> {
    let started = Instant::now();
    let session = Session::new(target)?;
    let progress = Progress::default();
    let mut checker = Checker { target, wait, session: &session, on_failure, progress };
    let limit = if wait.timeout.is_zero() { Duration::MAX } else { wait.timeout };
    let Ok(outcome) = timeout(limit, checker.repeat()).await else {
        let subject = format!("{} is not ready after {:?}", target.server, wait.timeout);
        return Err(checker.progress.shortfall(wait).at(subject).into());
    };
    outcome.map_err(|failure| failure.at(&target.server))?;
    let seconds = started.elapsed().as_secs_f64();
    Ok(Ready { server: target.server.clone(), seconds, checks: checker.progress.checks })
}

struct Checker<'a, Listener> {
    target: &'a Target,
    wait: &'a Wait,
    session: &'a Session,
    on_failure: Listener,
    progress: Progress,
}

#[derive(Default)]
struct Progress {
    checks: u64,
    successes_in_a_row: u32,
    last_failure: Option<Failure>,
    awaits_credentials: bool,
    backoff: Backoff,
}

enum Check {
    Passed,
    Failed { least_pause: Duration },
}

impl<Listener: FnMut(&Fault)> Checker<'_, Listener> {
    async fn repeat(&mut self) -> Result<(), Failure> {
        loop {
            let mut pause = self.wait.interval;
            match self.check().await? {
                Check::Passed => {
                    self.progress.backoff = Backoff::default();
                    self.progress.successes_in_a_row += 1;
                    if self.progress.successes_in_a_row >= self.wait.successes {
                        return Ok(());
                    }
                }
                Check::Failed { .. } if self.is_once() => {
                    return Err(self.progress.shortfall(self.wait));
                }
                Check::Failed { least_pause } => pause = pause.max(least_pause),
            }
            sleep(pause).await;
        }
    }

    /// The error is one that waiting cannot mend.
    async fn check(&mut self) -> Result<Check> {
        self.progress.awaits_credentials = true;
        let sender = self.session.sender().await;
        self.progress.awaits_credentials = false;
        self.progress.checks += 1;
        let sender = match sender {
            Ok(sender) => sender,
            Err(error) if may_pass(&error) => {
                self.tell(error.into());
                return Ok(Check::Failed { least_pause: self.progress.backoff.next(PLUGIN_PAUSE) });
            }
            Err(error) => return Err(error),
        };
        let timeout = self.target.timeout.unwrap_or(REQUEST_TIMEOUT);
        let is_once = self.is_once();
        let probe = Probe { session: self.session, sender: &sender, timeout, is_once };
        if let Err(failure) = probe.get("/readyz").await.and_then(|reply| readiness(&reply)) {
            let least_pause = self.pause_after(&failure);
            self.tell(failure);
            return Ok(Check::Failed { least_pause });
        }
        Ok(self.check_nodes(&probe).await)
    }

    async fn check_nodes(&mut self, probe: &Probe<'_>) -> Check {
        let mut nodes = match Nodes::list(probe, self.wait.nodes).await {
            Ok(nodes) if nodes.suffice() => return Check::Passed,
            Ok(nodes) => nodes,
            Err(failure) => {
                let asked = self.pause_after(&failure);
                self.tell(failure);
                let least_pause = asked.max(self.progress.backoff.next(PAGE_PAUSE));
                return Check::Failed { least_pause };
            }
        };
        self.tell(nodes.shortfall());
        if !probe.is_once && nodes.watch(probe, |failure| self.tell(failure)).await.is_some() {
            // A watch may be long, so the next check makes sure of the server too.
            return Check::Failed { least_pause: Duration::ZERO };
        }
        self.tell(nodes.shortfall());
        Check::Failed { least_pause: self.progress.backoff.next(PAGE_PAUSE * nodes.pages()) }
    }

    fn pause_after(&self, failure: &Failure) -> Duration {
        let is_refused = failure.stage == Stage::Authentication || failure.refuses_certificate();
        if is_refused && renewal::uses_plugin(self.target) {
            return LONGEST_PAUSE;
        }
        failure.retry_after.unwrap_or_default().min(LONGEST_PAUSE)
    }

    fn tell(&mut self, failure: Failure) {
        if self.progress.last_failure.as_ref() != Some(&failure) && !self.is_once() {
            (self.on_failure)(&failure.clone().at(&self.session.server));
        }
        self.progress.successes_in_a_row = 0;
        self.progress.last_failure = Some(failure);
    }

    fn is_once(&self) -> bool {
        self.wait.timeout.is_zero()
    }
}

impl Progress {
    /// Why the wait has not succeeded yet.
    fn shortfall(&self, wait: &Wait) -> Failure {
        if self.successes_in_a_row > 0 {
            let (made, wanted) = (self.successes_in_a_row, wait.successes);
            let cause = format!("only {made} of {wanted} checks in a row were made");
            Failure::new(Stage::Readiness, cause).remedy("raise the timeout")
        } else if let Some(failure) = &self.last_failure {
            failure.clone()
        } else if self.awaits_credentials {
            Failure::new(Stage::Authentication, "the credential plugin has not answered")
                .map(|fault| fault.with_code(FaultCode::TimedOut))
        } else {
            Failure::timed_out(wait.timeout)
        }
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
