//! A program that reads a request from standard input and prints the certificate.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::accept::Accept;
use super::batch;
use crate::host::Cancel;
use crate::host::programs::child::{Ended, Mishap, Supervision, find_program};
use crate::host::programs::standard_error;
use crate::model::redact;
use crate::pki::{Chain, Request};
use crate::signers::settings::Command;
use crate::{Error, Fault, FaultCode, Result};

/// A cloud's command takes seconds to start, and its CA more to answer.
const TIMEOUT: Duration = Duration::from_secs(30);
/// Fewer than to a server, since each run may take a core and much memory.
const AT_ONCE: usize = 4;
/// How much of the end of standard error is read.
const COMPLAINT_BYTES: u64 = 1 << 16;

pub(super) async fn sign(
    settings: &Command,
    timeout: Option<Duration>,
    requests: &[Request],
    accept: Accept<'_>,
) -> Result<Vec<Result<Chain>>> {
    let program = find_program(&settings.program).ok_or_else(|| {
        fault(settings, "was not found, or is not executable")
            .remedy("give its full path, and put its arguments in `args`")
    })?;
    // The programs that are running are stopped when this future is dropped.
    let alive = Arc::new(());
    let (finished, hung) = (AtomicUsize::new(0), OnceLock::<Error>::new());
    let sign = async |request: &Request| {
        if let Some(error) = hung.get() {
            return Err(error.clone());
        }
        let alive = Arc::downgrade(&alive);
        let cancel = Cancel::when(move || alive.strong_count() == 0);
        let finished_before = finished.load(Relaxed);
        let work = {
            let (settings, program, request) = (settings.clone(), program.clone(), request.clone());
            move || run(&settings, &program, &request, timeout.unwrap_or(TIMEOUT), &cancel)
        };
        let outcome = tokio::task::spawn_blocking(work).await;
        match outcome.map_err(|error| fault(settings, format!("could not be run: {error}")))? {
            Err(error) if error.code() == FaultCode::TimedOut => {
                let error = Error::from(error.into_first().with_code(FaultCode::NotIssued));
                // If nothing else finished meanwhile, the rest would only wait as long.
                if finished.load(Relaxed) == finished_before {
                    hung.get_or_init(|| error.clone());
                }
                Err(error)
            }
            output => {
                finished.fetch_add(1, Relaxed);
                accept.answer(request, &output?)
            }
        }
    };
    Ok(batch::at_most(AT_ONCE, requests, &sign).await)
}

/// What `program` prints for `request`.
fn run(
    settings: &Command,
    program: &Path,
    request: &Request,
    timeout: Duration,
    cancel: &Cancel,
) -> Result<Vec<u8>> {
    let explain = |mishap| match mishap {
        Mishap::NotStarted(error) => {
            fault(settings, format!("could not be started: {error}")).remedy("run it by hand")
        }
        Mishap::TooSlow => {
            fault(settings, format!("did not finish within {timeout:?}, and was stopped"))
                .remedy("check that it asks for no password, or raise `timeout`")
                .with_code(FaultCode::TimedOut)
        }
    };
    let mut command = std::process::Command::new(program);
    command.args(&settings.args);
    command.envs(settings.env.iter().map(|(name, value)| (name, value.expose())));
    command.env("KUBECONF_USER", &request.subject().user);
    command.env("KUBECONF_GROUPS", request.subject().groups.join("\n"));
    command.env("KUBECONF_LIFETIME", request.lifetime().as_secs().to_string());
    if let Some(folder) = &settings.folder {
        command.current_dir(folder);
    }
    let stderr = attach_files(&mut command, request.pem()).map_err(|error| {
        fault(settings, format!("could not be given a temporary file: {error}"))
            .remedy("set TMPDIR to a folder that can be written")
    })?;
    let supervision = Supervision {
        output_name: "the signing command's output",
        is_interactive: false,
        timeout: Some(timeout),
        cancel,
        explain: &explain,
    };
    let Ended { failure, output } = supervision.run(&mut command)?;
    let flaw = match failure {
        Some(status) => format!("failed ({status})"),
        None if output.trim_ascii().is_empty() => "printed no certificate".into(),
        None => return Ok(output),
    };
    let complaint = complaint(settings, stderr).unwrap_or_default();
    let flaw = if complaint.is_empty() { flaw } else { format!("{flaw}: {complaint}") };
    let remedy = "run it by hand with a request on standard input; it must print the certificate";
    Err(fault(settings, flaw).remedy(remedy).into())
}

/// Gives `command` its input, and returns its standard error. Unlike a pipe, a file never fills up.
fn attach_files(command: &mut std::process::Command, input: &str) -> io::Result<File> {
    let (mut stdin, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    command.stdin(stdin).stderr(stderr.try_clone()?);
    Ok(stderr)
}

/// The last lines of standard error, without any secret.
fn complaint(settings: &Command, mut stderr: File) -> io::Result<String> {
    stderr.seek(SeekFrom::Start(stderr.metadata()?.len().saturating_sub(COMPLAINT_BYTES)))?;
    let mut bytes = Vec::new();
    stderr.take(COMPLAINT_BYTES).read_to_end(&mut bytes)?;
    let variables = settings.env.values().map(|value| value.expose());
    Ok(standard_error::last_words(&bytes, &settings.args, variables))
}

fn fault(settings: &Command, flaw: impl AsRef<str>) -> Fault {
    // Arguments that were written into the command may be secret.
    let program = settings.program.to_string_lossy();
    let program = if settings.program.exists() {
        program
    } else {
        redact::word(&program).into_owned().into()
    };
    Fault::new(FaultCode::NotIssued, format!("the command {program:?} {}", flaw.as_ref()))
}
