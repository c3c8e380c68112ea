//! Running another program to its end, within a time limit and with nothing left behind.

use std::io::{self, PipeReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::host::cancel::POLL;
use crate::host::system::{Obstacle, Watchdog};
use crate::host::{Cancel, system, waiting};
use crate::{Error, Fault, Result, limits};

/// How long after a program's end its output may still come, as through a `tee`. The pipe itself may
/// never close: the program's children hold it, and so does the child of a fork by another thread.
const LATE_OUTPUT: Duration = Duration::from_secs(1);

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
        let started = io::pipe().and_then(|(pipe, writer)| {
            Ok((pipe, Watchdog::spawn(command.stdout(writer), self.is_interactive)?))
        });
        // This closes our own copy of the pipe's other end.
        command.stdout(Stdio::null());
        let (pipe, (mut child, watchdog)) = started
            .map_err(|error| (self.explain)(Mishap::NotStarted(with_cause(error, command))))?;
        let output = self.collect(&mut child, pipe);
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

    /// Reads the program's output, and waits for its end.
    fn collect(&self, child: &mut Child, mut pipe: PipeReader) -> Result<Ended> {
        let started = Instant::now();
        let go_on = || {
            self.cancel.check()?;
            match self.timeout.is_some_and(|timeout| started.elapsed() >= timeout) {
                true => Err((self.explain)(Mishap::TooSlow).into()),
                false => Ok(()),
            }
        };

        let (mut output, mut buffer) = (Vec::new(), vec![0; 1 << 16]);
        let mut last_sign_of_life = Instant::now();
        loop {
            if system::has_input(&pipe, POLL) {
                let Ok(length @ 1..) = pipe.read(&mut buffer) else { break };
                output.extend(&buffer[..length]);
                last_sign_of_life = Instant::now();
            } else if matches!(child.try_wait(), Ok(None)) {
                last_sign_of_life = Instant::now();
            } else if last_sign_of_life.elapsed() >= LATE_OUTPUT {
                system::abandon(pipe);
                break;
            }
            if output.len() > limits::INPUT_BYTES {
                return Err(Error::from(limits::too_large()).in_file(Path::new(self.output_name)));
            }
            go_on()?;
        }
        let failure = waiting::retry(self.cancel, |_| match child.try_wait() {
            Ok(None) => go_on().map(|()| None),
            status => Ok(Some(status.ok().flatten().filter(|status| !status.success()))),
        })?;
        Ok(Ended { failure, output })
    }
}

/// The system blames a script for the faults of its first line, which leaves its user guessing.
fn with_cause(error: io::Error, command: &Command) -> io::Error {
    if command.get_current_dir().is_some_and(|folder| !folder.is_dir()) {
        return error;
    }
    let program = Path::new(command.get_program());
    let mut start = Vec::new();
    let _ = system::open(program).and_then(|file| file.take(256).read_to_end(&mut start));
    let line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let is_missing = error.kind() == io::ErrorKind::NotFound;
    let cause = match line.starts_with(b"#!") {
        true if is_missing && line.ends_with(b"\r") => "its #! line has a Windows line ending",
        true if is_missing => "the interpreter in its #! line is not installed",
        false if is_missing && !start.is_empty() => "it is built for another system's C library",
        false if system::obstacle(&error) == Some(Obstacle::NoProgram) => {
            "it is a script without a #! line, or is built for another system or processor"
        }
        _ => return error,
    };
    io::Error::new(error.kind(), cause)
}

/// The executable file that a name or path means. As in Go, a relative folder in `PATH` does not count.
pub(crate) fn find_program(program: &Path) -> Option<PathBuf> {
    let listed = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&listed).filter(|folder| folder.is_absolute());
    system::find_program(program, folders.collect())
}
