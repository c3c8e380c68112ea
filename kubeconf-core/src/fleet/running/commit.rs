//! Carries out a run's steps: every new file is written and synced beside its target before any is renamed.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write as _};

use super::folder::{Output, TEMPORARY};
use super::progress::{Listener, Stage};
use crate::Result;
use crate::fleet::applying::{Run, Step};
use crate::fleet::output_folder::access::Access;
use crate::fleet::output_folder::layout::{STATE, STATE_MODE};
use crate::fleet::output_folder::state::State;
use crate::fleet::parallel::in_parallel;
use crate::fleet::planning::Write;
use crate::host::system::{Folder, Opening};
use crate::host::{signals, system};

/// A sync for each file costs many times the writing, so a batch is synced once. But that also waits
/// for other programs' data, so up to this many files are synced one by one.
const WORTH_ONE_SYNC: usize = 16;

enum Source<'a> {
    State(&'a State),
    File(&'a Write<'a>),
}

impl Source<'_> {
    fn file(&self) -> &str {
        match self {
            Self::State(_) => STATE,
            Self::File(write) => write.file,
        }
    }
}

/// Gives what a write puts on disk.
type Render<'a> = &'a (dyn Fn(&Write<'_>) -> (Vec<u8>, Access) + Sync);

pub(super) fn commit(run: &Run<'_>, output: &mut Output, listener: Listener<'_>) -> Result<()> {
    take_steps(&run.steps(), &|write| run.output(write), output, listener)
}

/// Replaces the state file alone.
pub(super) fn record(state: State, output: &mut Output, listener: Listener<'_>) -> Result<()> {
    let nothing = |_: &Write<'_>| unreachable!("no step writes a file");
    take_steps(&[Step::Record(state)], &nothing, output, listener)
}

fn take_steps(
    steps: &[Step<'_>],
    render: Render<'_>,
    output: &mut Output,
    listener: Listener<'_>,
) -> Result<()> {
    listener.cancel.check()?;
    let _signals = signals::defer();
    // What a killed run left may hold keys.
    sweep(output)?;
    let sources = steps.iter().flat_map(|step| match step {
        Step::Record(state) => vec![Source::State(state)],
        Step::Write(writes) => writes.iter().map(Source::File).collect(),
        Step::Delete(_) => vec![],
    });
    let sources: Vec<_> = sources.enumerate().collect();
    for (_, source) in &sources {
        output.make_folder_for(source.file())?;
    }
    let outcome =
        stage(render, &sources, output, listener).and_then(|()| put_in_place(steps, output));
    if outcome.is_err() {
        let _ = sweep(output);
    }
    outcome
}

fn stage(
    render: Render<'_>,
    sources: &[(usize, Source<'_>)],
    output: &Output,
    listener: Listener<'_>,
) -> Result<()> {
    let counter = listener.start(Stage::Writing, sources.len());
    let is_batch = sources.len() > WORTH_ONE_SYNC;
    let staged = in_parallel(sources, |(number, source)| {
        listener.cancel.check()?;
        let (contents, access) = match source {
            Source::State(state) => {
                (state.to_bytes(), Access { owner: None, group: None, mode: STATE_MODE })
            }
            Source::File(write) => render(write),
        };
        let write = || {
            let opening = if is_public(access) { Opening::CreatePublic } else { Opening::Create };
            let mut file = output.locate(source.file())?.0.file(&temporary(*number), opening)?;
            // The file has its owner and mode before it has any content.
            give_access(&file, access)?;
            file.write_all(&contents)?;
            if is_batch { Folder::add_to_batch(&file) } else { system::sync(&file) }
        };
        counter.advance();
        write().map_err(|error| output.failure("write", source.file(), error))
    });
    staged.into_iter().collect::<Result<(), _>>()?;
    if is_batch {
        sync_file_systems(output).map_err(|error| output.failure("sync", "", error))?;
    }
    Ok(())
}

fn is_public(access: Access) -> bool {
    access.mode & 0o004 != 0
}

/// Some mounts refuse every change of mode. A secret must then have the right readers already.
fn give_access(file: &File, access: Access) -> io::Result<()> {
    let Access { owner, group, mode } = access;
    system::set_access(file, Access { owner, group, mode: None::<u32> })?;
    system::set_access(file, Access { owner: None, group: None, mode }).or_else(|error| {
        let found = system::access_of(&file.metadata()?).mode;
        if !system::is_refusal(&error) {
            Err(error)
        } else if is_public(access) || (found ^ mode) & 0o066 == 0 {
            Ok(())
        } else {
            let cause =
                format!("its file system gives it the mode {found:04o}, and refuses {mode:04o}");
            Err(io::Error::other(cause))
        }
    })
}

fn sync_file_systems(output: &Output) -> io::Result<()> {
    let mut synced = HashSet::new();
    for folder in output.folders() {
        if synced.insert(folder.device()?) {
            folder.finish_batch()?;
        }
    }
    Ok(())
}

fn put_in_place(steps: &[Step<'_>], output: &Output) -> Result<()> {
    let mut numbers = 0..;
    let mut rename = |file: &str| {
        let from = temporary(numbers.next().unwrap_or_default());
        let renamed = output.locate(file).and_then(|(folder, name)| folder.rename(&from, name));
        renamed.map_err(|error| output.failure("replace", file, error))
    };
    let delete = |file: &&str| {
        let deleted =
            output.locate(file).and_then(|(folder, name)| folder.remove_file(name.as_ref()));
        deleted.map_err(|error| output.failure("delete", file, error))
    };
    for step in steps {
        match step {
            Step::Record(_) => rename(STATE),
            Step::Write(writes) => writes.iter().try_for_each(|write| rename(write.file)),
            Step::Delete(files) => files.iter().try_for_each(delete),
        }?;
        output
            .folders()
            .try_for_each(Folder::sync)
            .map_err(|error| output.failure("sync", "", error))?;
    }
    Ok(())
}

fn temporary(number: usize) -> String {
    format!("{TEMPORARY}{number}")
}

/// Removes every temporary file and folder. The lock makes sure that none is another run's.
fn sweep(output: &Output) -> Result<()> {
    let sweep = |folder: &Folder| {
        folder.names(TEMPORARY)?.iter().try_for_each(|name| {
            folder.remove_file(name).or_else(|error| folder.remove_folder(name).map_err(|_| error))
        })
    };
    Ok(output.folders().try_for_each(sweep).map_err(|error| output.failure("clear", "", error))?)
}
