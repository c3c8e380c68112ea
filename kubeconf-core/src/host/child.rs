//! Running another program to its end, within a time limit and with nothing left behind.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::read::read_bounded;
use super::system::{self, Watchdog};
use super::{Cancel, waiting};
use crate::{Fault, Result};

/// Why a program gave no result.
pub(crate) enum Mishap {
    NotStarted(io::Error),
    TooSlow,
}

/// How a program ended.
pub(crate) struct Ended {
    /// Its exit status, if that is known to be a failure. In a process that ignores SIGCHLD, or
    /// reaps every child itself, the status is lost and only the output can tell.
    pub failure: Option<ExitStatus>,
    pub output: Vec<u8>,
}

/// How a program is supervised.
pub(crate) struct Supervision<'a> {
    /// What an error calls its standard output.
    pub output_name: &'a str,
    /// Whether it reads from our terminal.
    pub is_interactive: bool,
    pub timeout: Option<Duration>,
    pub cancel: &'a Cancel,
    pub explain: &'a dyn Fn(Mishap) -> Fault,
}

impl Supervision<'_> {
    /// Runs `command` to its end.
    pub fn run(&self, command: &mut Command) -> Result<Ended> {
        let started = Watchdog::spawn(command.stdout(Stdio::piped()), self.is_interactive);
        let (mut child, watchdog) =
            started.map_err(|error| (self.explain)(Mishap::NotStarted(error)))?;
        let output = self.collect(&mut child);
        if output.is_err() {
            watchdog.stop_children();
            // Once a program is reaped, its number may be another's.
            if matches!(child.try_wait(), Ok(None)) {
                let _ = child.kill();
                let _ = child.wait();
            }
        }
        output
    }

    /// Waits for the program to close its output and end.
    fn collect(&self, child: &mut Child) -> Result<Ended> {
        let started = Instant::now();
        let go_on = || {
            self.cancel.check()?;
            match self.timeout.is_some_and(|timeout| started.elapsed() >= timeout) {
                true => Err((self.explain)(Mishap::TooSlow).into()),
                false => Ok(()),
            }
        };

        // The program's children may hold the pipe open after it is killed.
        let stdout = child.stdout.take().expect("stdout is piped");
        let name = PathBuf::from(self.output_name);
        let output = waiting::in_background(move || read_bounded(stdout, 0, &name), go_on)?;
        let failure = waiting::retry(self.cancel, |_| match child.try_wait() {
            Ok(None) => go_on().map(|()| None),
            status => Ok(Some(status.ok().flatten().filter(|status| !status.success()))),
        })?;
        Ok(Ended { failure, output })
    }
}

/// The executable file that a name or path means. As in Go, a relative folder in `PATH` does not count.
pub(crate) fn find_program(program: &Path) -> Option<PathBuf> {
    let listed = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&listed).filter(|folder| folder.is_absolute());
    system::find_program(program, folders.collect())
}
