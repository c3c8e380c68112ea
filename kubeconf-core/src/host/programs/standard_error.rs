//! A program's standard error, passed on to ours as it comes, with its end kept for a fault.

use std::io::{self, PipeReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crate::host::cancel::POLL;
use crate::host::system;
use crate::model::redact;

const KEPT_BYTES: usize = 1 << 16;
/// One read empties the largest pipe.
const PIECE_BYTES: usize = 1 << 20;
/// Only a standard error that nobody reads takes longer.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Messages {
    has_ended: Arc<AtomicBool>,
    said: Receiver<Vec<u8>>,
}

impl Messages {
    pub fn of(command: &mut Command) -> io::Result<Self> {
        let (pipe, writer) = io::pipe()?;
        let (sender, said) = mpsc::channel();
        let has_ended = Arc::<AtomicBool>::default();
        let told = has_ended.clone();
        std::thread::Builder::new().spawn(move || sender.send(pass_on(pipe, &told)))?;
        command.stderr(writer);
        Ok(Self { has_ended, said })
    }

    /// The end of what the program of `command` said, once it has ended.
    pub fn end(self, command: &mut Command) -> Vec<u8> {
        // This closes our own copy of the pipe's other end.
        command.stderr(Stdio::null());
        self.has_ended.store(true, SeqCst);
        self.said.recv_timeout(PATIENCE).unwrap_or_default()
    }
}

/// The pipe's own end may never come, since the program may have started a browser or an agent.
fn pass_on(mut pipe: PipeReader, has_ended: &AtomicBool) -> Vec<u8> {
    let (mut kept, mut buffer) = (Vec::<u8>::new(), vec![0; PIECE_BYTES]);
    // After the program's end, one round reads what is left, and one finds the pipe closed.
    let mut last_rounds = 2;
    while last_rounds > 0 {
        let is_late = has_ended.load(SeqCst);
        last_rounds -= u8::from(is_late);
        if !system::has_input(&pipe, if is_late { Duration::ZERO } else { POLL }) {
            continue;
        }
        let said = match pipe.read(&mut buffer) {
            Ok(0) | Err(_) => return kept,
            Ok(length) => &buffer[..length],
        };
        let _ = io::stderr().write_all(said);
        kept.extend(said);
        if kept.len() > KEPT_BYTES {
            // The rest of a word that was cut in two could not be told for a secret.
            let cut = kept.len() - KEPT_BYTES;
            let word = kept[cut..].iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
            kept.drain(..cut + word);
        }
    }
    system::abandon(pipe);
    kept
}

/// The last lines of what a program `said`, without its secret `arguments`, the secrets among our
/// own variables, the `known` ones, or whatever looks like one.
pub(crate) fn last_words<'a>(
    said: &[u8],
    arguments: &[String],
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    let mut secrets = Vec::from_iter(known.into_iter().map(String::from));
    secrets.extend(redact::secret_arguments(arguments));
    for (name, value) in std::env::vars_os() {
        if redact::is_secret_variable(&name.to_string_lossy()) {
            secrets.push(value.to_string_lossy().into());
        }
    }
    redact::last_words(said, secrets.iter().map(String::as_str))
}
