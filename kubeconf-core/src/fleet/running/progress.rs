//! Word of how far a run has got.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde::Serialize;

use crate::host::Cancel;

/// How far a run has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// What it is doing.
    pub stage: Stage,
    /// How many certificates or files of this stage are done.
    pub done: usize,
    /// How many there are.
    pub total: usize,
}

/// What a run is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// Waiting for another run to leave the output folder.
    Waiting,
    /// Issuing certificates.
    Signing,
    /// Writing files.
    Writing,
}

/// The caller of a run, who hears of its progress and may cancel it.
#[derive(Clone, Copy)]
pub(super) struct Listener<'a> {
    pub on_progress: &'a (dyn Fn(Progress) + Sync),
    pub cancel: &'a Cancel,
}

pub(super) struct Counter<'a> {
    listener: Listener<'a>,
    stage: Stage,
    done: AtomicUsize,
    total: usize,
}

impl<'a> Listener<'a> {
    pub fn quiet(cancel: &'a Cancel) -> Self {
        Self { on_progress: &|_| {}, cancel }
    }

    pub fn start(self, stage: Stage, total: usize) -> Counter<'a> {
        if total > 0 {
            (self.on_progress)(Progress { stage, done: 0, total });
        }
        Counter { listener: self, stage, done: AtomicUsize::new(0), total }
    }
}

impl Counter<'_> {
    pub fn advance(&self) {
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        (self.listener.on_progress)(Progress { stage: self.stage, done, total: self.total });
    }
}
