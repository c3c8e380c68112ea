//! Whether each of many targets can sign in, asked of all their servers at once.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use http::{Method, StatusCode};

use super::whoami::{ANONYMOUS, review};
use crate::client::rejection;
use crate::client::renewal::Sender;
use crate::client::session::Session;
use crate::client::transport::failure::{Failure, Stage};
use crate::client::transport::runtime;
use crate::host::Cancel;
use crate::loading::Authentication;
use crate::model::InteractiveMode;
use crate::{Fault, FaultCode, Result, Secret, Target};

/// The servers share this many connections, as macOS allows a process only 256 open files.
const CONNECTIONS: usize = 192;
const MOST_FOR_ONE_SERVER: usize = 32;

/// What came of signing in. A fault is the one that `whoami` gives.
#[derive(Clone, Debug)]
pub(crate) enum SignIn {
    Accepted,
    /// The server refused the credential or took it for nobody's, or there was none to present.
    Rejected(Fault),
    /// No API server that the target trusts gave a verdict.
    Unreachable(Fault),
}

impl SignIn {
    pub fn failed(fault: Fault) -> Self {
        use FaultCode::{ConnectionFailed, NotReady, RequestRefused, TimedOut, TlsFailed};
        match fault.code {
            ConnectionFailed | TimedOut | TlsFailed | NotReady | RequestRefused => {
                Self::Unreachable(fault)
            }
            _ => Self::Rejected(fault),
        }
    }

    fn has_timed_out(&self) -> bool {
        matches!(self, Self::Unreachable(fault) if fault.code == FaultCode::TimedOut)
    }
}

/// The outcome for each of `targets`, in order. Servers that are silent cost one `timeout` between them.
///
/// A plugin is run without a terminal, and has twice `timeout`, since many may start together.
pub(crate) fn sign_in_all(
    targets: &[Target],
    timeout: Duration,
    cancel: &Cancel,
) -> Result<Vec<SignIn>> {
    sign_in_within(targets, timeout, Duration::MAX, cancel)
}

/// Like [`sign_in_all`], but all of it ends after `limit`. A target that is cut short of its
/// `timeout` is unreachable with the code [`FaultCode::Cancelled`], which says nothing of its server.
pub(crate) fn sign_in_within(
    targets: &[Target],
    timeout: Duration,
    limit: Duration,
    cancel: &Cancel,
) -> Result<Vec<SignIn>> {
    if targets.is_empty() {
        return Ok(Vec::new());
    }
    let mut servers = HashMap::<_, Vec<_>>::new();
    for (index, target) in targets.iter().enumerate() {
        let route = (&target.server, target.proxy_url.as_ref().map(Secret::expose));
        servers.entry(route).or_default().push((index, target));
    }
    let at_once = (CONNECTIONS / servers.len()).clamp(2, MOST_FOR_ONE_SERVER);
    let asking = servers.values().map(|targets| at_one_server(targets, at_once, timeout, limit));
    let asking = join_all(asking);
    let outcomes = runtime::run(async { Ok(asking.await) }, cancel);
    targets.iter().for_each(Target::finish_refresh);

    let mut outcomes = outcomes?.concat();
    outcomes.sort_by_key(|(index, _)| *index);
    Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
}

/// Asks in rounds, and stops asking after one in which nobody got an answer in time.
async fn at_one_server(
    targets: &[(usize, &Target)],
    at_once: usize,
    timeout: Duration,
    limit: Duration,
) -> Vec<(usize, SignIn)> {
    let (mut outcomes, started, mut time_left) = (Vec::new(), Instant::now(), limit);
    for round in targets.chunks(at_once) {
        let mut attempts = Vec::new();
        for (_, target) in round {
            attempts.push(sign_in(target, timeout.min(time_left)));
        }
        let mut answers = join_all(attempts).await;
        let is_silent = answers.iter().all(SignIn::has_timed_out);
        for answer in &mut answers {
            if time_left < timeout && answer.has_timed_out() {
                *answer = SignIn::Unreachable(Fault::new(FaultCode::Cancelled, "no time was left"));
            }
        }
        outcomes.extend_from_slice(&answers);
        if is_silent {
            outcomes.resize(targets.len(), answers[0].clone());
            break;
        }
        time_left = limit.saturating_sub(started.elapsed());
    }
    targets.iter().map(|(index, _)| *index).zip(outcomes).collect()
}

async fn sign_in(target: &Target, timeout: Duration) -> SignIn {
    match attempt(target, timeout).await {
        Ok(()) => SignIn::Accepted,
        Err(error) => SignIn::failed(error.into_first()),
    }
}

async fn attempt(target: &Target, timeout: Duration) -> Result<()> {
    let session = Session::new(&unattended(target, timeout.saturating_mul(2))?)?;
    let failed = |failure: Failure| failure.at(&session.server);
    let sender = session.sender().await.map_err(|error| failed(error.into()))?;
    let verdict = tokio::time::timeout(timeout, ask(&session, &sender, timeout)).await;
    Ok(verdict.unwrap_or_else(|_| Err(Failure::timed_out(timeout))).map_err(failed)?)
}

/// `target`, with a plugin that asks nobody and is stopped after `timeout`.
fn unattended(target: &Target, timeout: Duration) -> Result<Target, Fault> {
    let mut target = target.clone();
    if let Some(Authentication::Plugin(plugin)) = &mut target.authentication {
        if plugin.exec.interactive_mode == Some(InteractiveMode::Always) {
            let fault = plugin.fault("has interactiveMode Always, so it cannot run unattended");
            return Err(fault.remedy("try this context with `whoami`"));
        }
        plugin.exec.interactive_mode = Some(InteractiveMode::Never);
        plugin.timeout = Some(timeout);
    }
    Ok(target)
}

async fn ask(session: &Session, sender: &Sender, timeout: Duration) -> Result<(), Failure> {
    match review(session, sender, timeout).await {
        Ok(user) if user.username == ANONYMOUS => {
            Err(rejection::failure(&sender.credential, &session.server))
        }
        Ok(_) => Ok(()),
        Err(failure) if failure.stage == Stage::Request => discover(session, sender, timeout).await,
        Err(failure) => Err(failure),
    }
}

/// For a server that gives no review. By default only those who have signed in may list its APIs.
async fn discover(session: &Session, sender: &Sender, timeout: Duration) -> Result<(), Failure> {
    let reply = session.call_with_retries(sender, (Method::GET, "/api"), None, timeout).await?;
    if reply.status.is_success() && reply.json()["kind"] == "APIVersions" {
        Ok(())
    } else if reply.status == StatusCode::FORBIDDEN {
        Err(reply.refusal().map(|fault| fault.with_code(FaultCode::Unauthorized)))
    } else {
        Err(reply.refusal())
    }
}
