//! Runs on one output folder take turns.

use std::fs::File;
use std::io;
use std::time::Duration;

use super::folder::Output;
use super::progress::{Listener, Stage};
use crate::fleet::layout::STATE;
use crate::machine::system::{self, Opening};
use crate::machine::waiting::{is_taken, retry};
use crate::{Fault, FaultCode, Result};

/// A file of its own, which others cannot open: anyone who could lock it could hold up renewals.
const LOCK: &str = ".kubeconf-lock";
const PATIENCE: Duration = Duration::from_mins(10);

pub(super) struct Lock(File);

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
            Ok(file) => system::make_private(&file).map(|()| file),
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
        retry(listener.cancel(), |waited| {
            let attempt = if exclusive { file.try_lock() } else { file.try_lock_shared() };
            if is_taken(attempt).map_err(|error| output.failure("lock", LOCK, error))? {
                return Ok(Some(()));
            } else if waited > PATIENCE {
                let message = "another run has held this folder for ten minutes";
                let fault = Fault::new(FaultCode::Locked, message).at(&*output.path);
                return Err(fault.remedy("wait for it, or stop it").into());
            }
            listener.start(Stage::Waiting, 1);
            Ok(None)
        })?;
        let lock = Self(file);
        // The run that we waited for may have made subfolders.
        output.open_folders().map(|()| lock)
    }
}

impl Drop for Lock {
    /// Closing would not be enough if the caller has forked meanwhile.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
