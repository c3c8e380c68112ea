//! One line on a terminal that says how far a run has got.
//!
//! indicatif would link the maths library, which every command would then have to load.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use kubeconf_core::host::fleet::{Progress, Stage};

/// A run that is over sooner shows nothing, and the line changes no more often.
const PAUSE: Duration = Duration::from_millis(200);

/// Dropping it clears the line.
pub struct Line(Option<Mutex<Drawn>>);

struct Drawn {
    at: Instant,
    width: usize,
}

impl Line {
    pub fn new() -> Self {
        Self(io::stderr().is_terminal().then(|| Drawn { at: Instant::now(), width: 0 }.into()))
    }

    pub fn show(&self, Progress { stage, done, total, .. }: Progress) {
        let Some(Ok(mut drawn)) = self.0.as_ref().map(Mutex::try_lock) else { return };
        if drawn.at.elapsed() > PAUSE {
            drawn.replace(&match stage {
                Stage::Waiting => "waiting for another run".into(),
                Stage::Signing => format!("signing {done}/{total}"),
                Stage::Writing => format!("writing {done}/{total}"),
            });
        }
    }
}

impl Drawn {
    fn replace(&mut self, text: &str) {
        let _ = io::stderr().write_all(format!("\r{text:0$}\r", self.width).as_bytes());
        *self = Self { at: Instant::now(), width: text.len() };
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        if let Some(Ok(drawn)) = self.0.as_mut().map(Mutex::get_mut)
            && drawn.width > 0
        {
            drawn.replace("");
        }
    }
}
