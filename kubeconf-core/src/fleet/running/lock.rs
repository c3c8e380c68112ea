//! Runs on one output folder take turns.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::folder::Output;
use super::progress::{Listener, Stage};
use crate::fleet::output_folder::layout::STATE;
use crate::host::signals::Deferral;
use crate::host::system::Opening;
use crate::host::waiting::{is_taken, retry};
use crate::host::{signals, system};
use crate::{Fault, FaultCode, Result};

/// A file of its own, which others cannot open: anyone who could lock it could hold up renewals.
const LOCK: &str = ".kubeconf-lock";
/// Where files cannot be locked, as on some NFS mounts, the run that creates this has the folder.
const CLAIM: &str = ".kubeconf-running";
const PATIENCE: Duration = Duration::from_mins(10);

pub(super) struct Lock {
    file: File,
    _claim: Option<Claim>,
}

/// The file [`CLAIM`], which is removed by the process that made it.
struct Claim {
    path: PathBuf,
    process: u32,
    _signals: Option<Deferral>,
}

impl Lock {
    /// Waits for other runs, unless none has used this folder.
    pub fn if_used(
        output: &mut Output,
        exclusive: bool,
        listener: Listener<'_>,
    ) -> Result<Option<Self>> {
        match output.open_file(LOCK, if exclusive { Opening::Update } else { Opening::Read }) {
            Ok(file) => Self::wait_for(file, output, exclusive, listener).map(Some),
            // A reader who may not take the lock just sees the folder as it is.
            Err(error) if !exclusive || error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(output.failure("open", LOCK, error).into()),
        }
    }

    /// Makes the folder and its lock, and takes that. Says whether another run may have got there first.
    pub fn first(output: &mut Output, listener: Listener<'_>) -> Result<(Self, bool)> {
        output.make()?;
        let file = match output.open_file(LOCK, Opening::Create) {
            Ok(file) => match system::make_private(&file) {
                Err(error) if !system::is_refusal(&error) => Err(error),
                _ => Ok(file),
            },
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                output.open_file(LOCK, Opening::Update)
            }
            failed => failed,
        };
        let file = file.map_err(|error| output.failure("create", LOCK, error))?;
        let lock = Self::wait_for(file, output, true, listener)?;
        Ok((lock, output.open_file(STATE, Opening::Read).is_ok()))
    }

    fn wait_for(
        file: File,
        output: &mut Output,
        exclusive: bool,
        listener: Listener<'_>,
    ) -> Result<Self> {
        let mut claim = None;
        retry(listener.cancel, |waited| {
            let attempt = if exclusive { file.try_lock() } else { file.try_lock_shared() };
            let remedy = match is_taken(attempt) {
                Ok(true) => return Ok(Some(())),
                Ok(false) => "wait for it, or stop it".into(),
                Err(error) if !system::lacks_locks(&error) => {
                    return Err(output.failure("lock", LOCK, error).into());
                }
                Err(_) if !exclusive => return Ok(Some(())),
                Err(_) => {
                    claim = Claim::attempt(output)?;
                    if claim.is_some() {
                        return Ok(Some(()));
                    }
                    format!("if none is running, a crash has left {CLAIM}: delete it")
                }
            };
            if waited > PATIENCE {
                let message = "another run has held this folder for ten minutes";
                let fault = Fault::new(FaultCode::Locked, message).at(&*output.path);
                return Err(fault.remedy(remedy).into());
            }
            listener.start(Stage::Waiting, 1);
            Ok(None)
        })?;
        let lock = Self { file, _claim: claim };
        // The run that we waited for may have made subfolders.
        output.open_folders().map(|()| lock)
    }
}

impl Drop for Lock {
    /// Closing would not be enough if the caller has forked meanwhile.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

impl Claim {
    /// `None` while another run has it.
    fn attempt(output: &Output) -> Result<Option<Self>, Fault> {
        let _signals = signals::defer();
        match output.open_file(CLAIM, Opening::Create) {
            Ok(_) => Ok(Some(Self {
                path: output.path.join(CLAIM),
                process: std::process::id(),
                _signals,
            })),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(None),
            Err(error) => Err(output.failure("create", CLAIM, error)),
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            let _ = fs::remove_file(&self.path);
        }
    }
}
