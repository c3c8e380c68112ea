//! One run of a plugin, or one refresh, for all who ask at the same time.

use jiff::Timestamp;

use crate::host::{Cancel, waiting};
use crate::loading::Reply;
use crate::loading::plugins::shared_run::{Question, Runs};
use crate::{FaultCode, Result};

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
        let known = waiting::retry(cancel, |_| {
            let mut state = self.lock();
            if let Some((_, outcome)) = state.last.as_ref().filter(|(asked, _)| *asked == question)
                // Those who waited for a run share its failure too, or each would prompt again.
                && (state.finished != finished_before || outcome.as_ref().is_ok_and(is_valid))
            {
                return outcome.clone().map(|reply| Some(Some(reply)));
            }
            let process = Some(std::process::id());
            Ok((std::mem::replace(&mut state.running_in, process) != process).then_some(None))
        })?;
        if let Some(reply) = known {
            return Ok(reply);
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
