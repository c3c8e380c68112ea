//! Finding a program, and ending it when this process ends, however it does.
//!
//! A library may not handle signals, and nobody can handle SIGKILL. So a small shell waits on a
//! pipe that only this process can write to, and stops the plugin when that closes.

use std::fs::File;
use std::io::{self, PipeReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

/// The second between the signals lets a plugin put the terminal back as it was.
const SCRIPT: &str = "trap '' TERM; read plugin; read _; kill $plugin 0; sleep 1; kill -KILL 0";

/// The executable file that a path, or a name in one of `folders`, means.
pub(crate) fn find_program(program: &Path, folders: Vec<PathBuf>) -> Option<PathBuf> {
    let folders = std::env::join_paths(folders).ok().filter(|folders| !folders.is_empty());
    which::which_in(program, folders, std::env::current_dir().unwrap_or_default()).ok()
}

/// Whether a read of `pipe` would return at once, after waiting at most `patience` for that.
pub(crate) fn has_input(pipe: &PipeReader, patience: Duration) -> bool {
    let patience = Timespec::try_from(patience).unwrap_or_default();
    poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&patience)).is_ok_and(|ready| ready > 0)
}

/// Lets go of a pipe that another process still holds, such as an agent that a plugin has started.
///
/// Its next message would kill it if nobody read the pipe. So `cat` does, and ends when it does.
pub(crate) fn abandon(pipe: PipeReader) {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "exec 3<&0; cat <&3 &"]).env_clear().process_group(0);
    let _ = shell.stdin(pipe).stdout(Stdio::null()).stderr(Stdio::null()).status();
}

/// Stops a program if this process ends first. Dropping it stops nothing.
pub(crate) struct Watchdog {
    /// The leader of a new process group, all of which it stops. Some containers have no shell.
    shell: Option<Child>,
    /// The program's process group, unless that is ours.
    group: Option<Pid>,
}

impl Watchdog {
    pub fn spawn(command: &mut Command, is_interactive: bool) -> io::Result<(Child, Self)> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).env_clear().process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut watchdog = Self { shell: shell.spawn().ok(), group: None };
        let leader = watchdog.shell.as_ref().map(Pid::from_child);
        // In a group of its own, a program can be stopped with its children. But it could then not
        // ask for a code on /dev/tty, and Ctrl-C would not reach it.
        let has_own_group = !is_interactive && File::open("/dev/tty").is_err();
        if has_own_group {
            command.process_group(Pid::as_raw(leader));
        }
        let child = command.spawn()?;
        watchdog.group = has_own_group.then(|| leader.unwrap_or(Pid::from_child(&child)));
        // The program may be outside the shell's group.
        if let Some(mut pipe) = watchdog.shell.as_ref().and_then(|shell| shell.stdin.as_ref()) {
            let _ = pipe.write_all(format!("{}\n", child.id()).as_bytes());
        }
        Ok((child, watchdog))
    }

    /// Kills what the program has started, unless a terminal is theirs to answer to.
    pub fn stop_children(&self) {
        if let Some(group) = self.group {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some(shell) = &mut self.shell {
            let _ = shell.kill();
            let _ = shell.wait();
        }
    }
}
