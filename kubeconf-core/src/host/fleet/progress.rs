//! Work spread over the processor's cores, and word of how far it has got.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use serde::Serialize;

/// Below this many items, starting threads costs more than it saves.
const WORTH_THREADS: usize = 32;
/// More threads than this only queue for the output folder.
const MOST_THREADS: usize = 8;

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

#[derive(Clone, Copy)]
pub(super) struct Listener<'a>(pub &'a (dyn Fn(Progress) + Sync));

pub(super) struct Counter<'a> {
    listener: Listener<'a>,
    stage: Stage,
    done: AtomicUsize,
    total: usize,
}

impl<'a> Listener<'a> {
    pub fn start(self, stage: Stage, total: usize) -> Counter<'a> {
        if total > 0 {
            self.0(Progress { stage, done: 0, total });
        }
        Counter { listener: self, stage, done: AtomicUsize::new(0), total }
    }
}

impl Counter<'_> {
    pub fn advance(&self) {
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        self.listener.0(Progress { stage: self.stage, done, total: self.total });
    }
}

/// Maps `items` in order, on threads that have ended when it returns: callers may fork afterwards.
pub(super) fn in_parallel<T: Sync, R: Send>(items: &[T], each: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let threaded = (items.len() >= WORTH_THREADS).then(|| {
        let threads =
            std::thread::available_parallelism().map_or(1, |count| count.get().min(MOST_THREADS));
        let builder = rayon::ThreadPoolBuilder::new().num_threads(threads);
        builder
            .build_scoped(
                |thread| thread.run(),
                |pool| pool.install(|| items.par_iter().map(&each).collect()),
            )
            .ok()
    });
    threaded.flatten().unwrap_or_else(|| items.iter().map(each).collect())
}
