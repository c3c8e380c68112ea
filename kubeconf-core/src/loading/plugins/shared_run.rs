//! What a target and its clones share of a plugin or an issuer: its last answer, and who is asking.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Result;
use crate::loading::Reply;
use crate::model::Exec;

/// Clones share one state. It is never locked while a run lasts, so a wait can be cancelled.
#[derive(Clone, Default)]
pub(crate) struct Runs(Arc<Mutex<State>>);

#[derive(Default)]
pub(crate) struct State {
    /// The process in which a run is under way. The child of a fork does not wait for its parent's.
    pub running_in: Option<u32>,
    pub finished: u64,
    pub last: Option<(Question, Result<Reply>)>,
}

/// The server and plugin that an answer is for. A clone of a target may have been given others.
pub(crate) type Question = (String, Option<Exec>);

impl Runs {
    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
