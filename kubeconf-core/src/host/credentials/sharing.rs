//! One run of a plugin, or one refresh, for all who ask at the same time.

use jiff::Timestamp;

use crate::host::{Cancel, waiting};
use crate::loading::Reply;
use crate::loading::plugins::shared_run::{Question, Runs};
use crate::{FaultCode, Result};

/// What a caller does once it need wait no longer.
enum Next {
    Take(Box<Reply>),
    Run,
}

/// The right to run. Dropping it lets the next caller in, even after a panic.
struct Turn<'a>(&'a Runs);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.lock().running_in = None;
    }
}

impl Runs {
    /// The last reply while it is valid, or else the outcome of a run: the one under way, or `run`.
    pub(super) fn share(
        &self,
        question: Question,
        cancel: &Cancel,
        run: impl FnOnce() -> Result<Reply>,
    ) -> Result<Reply> {
        let finished_before = self.lock().finished;
        let next = waiting::retry(cancel, |_| {
            let mut state = self.lock();
            // Those who waited for a run share its failure too, or each would prompt again.
            let has_waited = state.finished != finished_before;
            if let Some((asked, outcome)) = &state.last
                && *asked == question
                && (has_waited || outcome.as_ref().is_ok_and(is_valid))
            {
                return Ok(Some(Next::Take(outcome.clone()?.into())));
            }
            // A run that a parent began before a fork never ends here, so it does not count.
            let process = std::process::id();
            let is_free = state.running_in.replace(process) != Some(process);
            Ok(is_free.then_some(Next::Run))
        })?;
        if let Next::Take(reply) = next {
            return Ok(*reply);
        }
        let _turn = Turn(self);
        let outcome = run();
        if !outcome.as_ref().is_err_and(|error| error.code() == FaultCode::Cancelled) {
            let mut state = self.lock();
            state.finished += 1;
            state.last = Some((question, outcome.clone()));
        }
        outcome
    }

    /// Waits until no run is under way in this process.
    pub(super) fn settle(&self) {
        let is_idle = || self.lock().running_in != Some(std::process::id());
        let _ = waiting::retry(&Cancel::never(), |_| Ok(is_idle().then_some(())));
    }
}

fn is_valid(reply: &Reply) -> bool {
    reply.expiry.is_none_or(|expiry| Timestamp::now() <= expiry)
}
