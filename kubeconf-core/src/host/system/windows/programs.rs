//! Finding a program, and ending it when this process ends, however it does.

use std::ffi::OsString;
use std::io::{self, PipeReader};
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;

use super::environment::variable;

/// Go's rule: a name with an extension is tried as it is, and then any name with each of `PATHEXT`.
pub(crate) fn find_program(program: &Path, folders: Vec<PathBuf>) -> Option<PathBuf> {
    let listed = variable("PATHEXT").unwrap_or(".com;.exe;.bat;.cmd".into());
    let listed = listed.to_string_lossy().to_lowercase();
    let listed = listed.split(';').filter(|extension| !extension.is_empty());
    let listed = listed.map(|extension| format!(".{}", extension.trim_start_matches('.')));
    let endings: Vec<_> =
        program.extension().map(|_| String::new()).into_iter().chain(listed).collect();
    let places = match program.components().count() {
        1 => folders.iter().map(|folder| folder.join(program)).collect(),
        _ => vec![std::path::absolute(program).ok()?],
    };
    let files = places.iter().flat_map(|place| {
        endings.iter().map(|ending| OsString::from_iter([place.as_os_str(), ending.as_ref()]))
    });
    // An alias of a Store app can be run, but not followed.
    files.map(PathBuf::from).find(|file| file.symlink_metadata().is_ok_and(|found| !found.is_dir()))
}

/// An unnamed pipe cannot be waited for, so it is asked. One that is closed fails to answer.
pub(crate) fn has_input(pipe: &PipeReader, patience: Duration) -> bool {
    let (started, handle) = (Instant::now(), pipe.as_raw_handle());
    loop {
        let mut waiting: u32 = 0;
        // SAFETY: the handle is open, and with no buffer only the count is written.
        let answered =
            unsafe { PeekNamedPipe(handle, null_mut(), 0, null_mut(), &mut waiting, null_mut()) };
        if answered == 0 || waiting > 0 {
            return true;
        } else if started.elapsed() >= patience {
            return false;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// A write to a closed pipe fails here, and kills nobody.
pub(crate) fn abandon(_pipe: PipeReader) {}

/// A job object, whose processes the system ends when our handle to it closes.
pub(crate) struct Watchdog(Option<OwnedHandle>);

impl Watchdog {
    pub fn spawn(command: &mut Command, is_interactive: bool) -> io::Result<(Child, Self)> {
        // SAFETY: the call takes no attributes and no name, and the handle is ours alone.
        let job = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null())) };
        let watchdog = Self(job.try_into().ok());
        // A login's children stay outside the job, since one may be the user's browser.
        let children = match is_interactive {
            true => JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK,
            false => JOB_OBJECT_LIMIT_BREAKAWAY_OK,
        };
        watchdog.limit(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | children);
        let child = command.spawn()?;
        if let Some(job) = &watchdog.0 {
            // SAFETY: both handles are open.
            unsafe { AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()) };
        }
        Ok((child, watchdog))
    }

    pub fn stop_children(&self) {
        if let Some(job) = &self.0 {
            // SAFETY: the handle is open.
            unsafe { TerminateJobObject(job.as_raw_handle(), 1) };
        }
    }

    fn limit(&self, flags: u32) {
        let Some(job) = &self.0 else { return };
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the handle is open, and the structure is the one that the class names.
        unsafe {
            SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size)
        };
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.limit(JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK);
    }
}
