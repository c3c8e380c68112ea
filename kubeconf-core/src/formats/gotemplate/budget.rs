//! What one rendering may still spend. A template can loop, recurse and double a text at will.

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use gotmpl::{TemplateError, Value};

use crate::limits;

/// The steps that a template gets however small it and the configuration are.
const LEAST_STEPS: usize = 500_000;
/// Enough for a loop over the clusters inside a loop over thousands of contexts.
const STEPS_PER_CHARACTER_AND_VALUE: usize = 16;
/// Comparing this many bytes of text counts as a step.
pub(super) const BYTES_PER_STEP: usize = 64;

pub(super) struct Budget {
    steps: AtomicUsize,
    /// For all that is printed or that functions make, whether or not it is kept.
    bytes: AtomicUsize,
    is_overdrawn: AtomicBool,
}

impl Budget {
    pub fn new(template_length: usize, root: &Value) -> Self {
        let steps = count(root).saturating_mul(template_length * STEPS_PER_CHARACTER_AND_VALUE);
        Self {
            steps: steps.max(LEAST_STEPS).into(),
            bytes: (2 * limits::INPUT_BYTES).into(),
            is_overdrawn: false.into(),
        }
    }

    pub fn spend_steps(&self, steps: usize) -> gotmpl::Result<()> {
        self.spend(&self.steps, steps)
    }

    pub fn spend_bytes(&self, bytes: usize) -> gotmpl::Result<()> {
        self.spend(&self.bytes, bytes)
    }

    /// Fails unless that many bytes could be spent.
    pub fn check_bytes(&self, bytes: usize) -> gotmpl::Result<()> {
        self.spend(&self.bytes.load(Relaxed).into(), bytes)
    }

    pub fn is_overdrawn(&self) -> bool {
        self.is_overdrawn.load(Relaxed)
    }

    fn spend(&self, account: &AtomicUsize, amount: usize) -> gotmpl::Result<()> {
        let Some(left) = account.load(Relaxed).checked_sub(amount) else {
            self.is_overdrawn.store(true, Relaxed);
            return Err(TemplateError::RangeIterLimit);
        };
        account.store(left, Relaxed);
        Ok(())
    }
}

/// Text that is paid for as it is written.
pub(super) struct Output<'a> {
    pub text: String,
    pub budget: &'a Budget,
}

impl fmt::Write for Output<'_> {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        // A mapping is written in many small pieces, each of which takes time.
        self.budget.spend_steps(1).map_err(|_| fmt::Error)?;
        self.budget.spend_bytes(piece.len()).map_err(|_| fmt::Error)?;
        self.text.push_str(piece);
        Ok(())
    }
}

fn count(value: &Value) -> usize {
    match value {
        Value::List(items) => items.iter().map(count).sum::<usize>() + 1,
        Value::Map(entries) => entries.values().map(count).sum::<usize>() + 1,
        _ => 1,
    }
}
