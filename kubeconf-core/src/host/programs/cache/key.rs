//! What a plugin's reply may depend on, as one digest.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use ring::digest::{Context, Digest, SHA256};
use serde_json::Value;

use super::logins;
use crate::loading::EXEC_INFO;
use crate::model::wrapper::Caching;
use crate::{Fault, FaultCode, Result};

/// The variables that a shell, or a hook in it, changes from one command to the next.
const OF_THE_SHELL: &str = "_ CMD_DURATION COLUMNS DIRENV_WATCHES HISTCMD LINENO LINES OLDPWD \
    PS1 PWD RANDOM SECONDS SHLVL __MISE_SESSION __MISE_WATCH";
/// How the variables of tools for the prompt and the history start.
const OF_HOOKS: [&str; 6] = ["ATUIN_", "MCFLY_", "P9K_", "_P9K_", "POSH_", "STARSHIP_"];

/// Reading more than this for each call would cost what the cache saves.
const MOST_FILES: usize = 2000;
const MOST_BYTES: u64 = 32 << 20;

pub(super) struct Key {
    /// The program, its arguments, its variables and its working directory.
    call: Digest,
    /// Each watched file or folder, with what it holds.
    watched: Vec<(PathBuf, Digest)>,
}

impl Key {
    /// The key of what `command` would print now. Its program's path is absolute.
    pub fn of(command: &Command, caching: &Caching) -> Result<Self, Fault> {
        // It may have been meant to start at the kubeconfig, which kubectl does not tell a plugin of.
        let is_astray =
            |path: &&Path| path.is_relative() && !path.starts_with("~") && !path.exists();
        if let Some(path) = caching.watched.iter().map(Path::new).find(is_astray) {
            let fault = Fault::invalid("the working directory has no such file to watch").at(path);
            return Err(fault.remedy("give its full path, or start that with ~"));
        }
        let mut variables = BTreeMap::from_iter(std::env::vars_os());
        for (name, value) in command.get_envs() {
            variables.insert(name.into(), value.unwrap_or_default().into());
        }
        let watched = logins::paths(command, &variables, &caching.watched);
        let call = call(command, variables, &caching.ignored);
        Self::reading(call.map_err(|error| Fault::io("find", Path::new("."), &error))?, watched)
    }

    /// The key of the same call, with the files as they are now.
    pub fn again(&self) -> Result<Self, Fault> {
        Self::reading(self.call, self.watched.iter().map(|(path, _)| path.clone()).collect())
    }

    fn reading(call: Digest, paths: Vec<PathBuf>) -> Result<Self, Fault> {
        let mut budget = Budget { files: MOST_FILES, bytes: MOST_BYTES };
        let mut watched = Vec::new();
        for path in paths {
            let digest = budget.digest(&path).ok_or_else(|| {
                let limit = format!("{MOST_FILES} files or {} MiB", MOST_BYTES >> 20);
                Fault::new(FaultCode::LimitExceeded, format!("more than {limit} are to be watched"))
                    .at(&*path)
            })?;
            watched.push((path, digest));
        }
        Ok(Self { call, watched })
    }

    /// The numbers of the watched paths that differ.
    pub fn changes_since(&self, before: &Self) -> Vec<usize> {
        let differs = |at: &usize| self.watched[*at].1.as_ref() != before.watched[*at].1.as_ref();
        (0..self.watched.len()).filter(differs).collect()
    }

    /// The name of its file in the cache.
    pub fn name(&self) -> String {
        let mut whole = Context::new(&SHA256);
        whole.update(self.call.as_ref());
        for (path, digest) in &self.watched {
            add(&mut whole, path);
            whole.update(digest.as_ref());
        }
        crate::text::hex(whole.finish().as_ref())
    }
}

pub(super) fn is_key(name: &OsStr) -> bool {
    name.len() == 2 * SHA256.output_len()
        && name.as_encoded_bytes().iter().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// The length comes first, so that no two lists of parts give the same bytes.
fn add(digest: &mut Context, part: impl AsRef<OsStr>) {
    let bytes = part.as_ref().as_encoded_bytes();
    digest.update(&(bytes.len() as u64).to_le_bytes());
    digest.update(bytes);
}

fn call(
    command: &Command,
    mut variables: BTreeMap<OsString, OsString>,
    ignored: &[String],
) -> io::Result<Digest> {
    // Terraform changes two for each start of a provider, and they serve only to talk to it.
    if variables.contains_key(OsStr::new("TF_PLUGIN_MAGIC_COOKIE")) {
        variables.remove(OsStr::new("PLUGIN_CLIENT_CERT"));
        variables.remove(OsStr::new("PLUGIN_PROTOCOL_VERSIONS"));
    }
    for name in OF_THE_SHELL.split(' ').chain(ignored.iter().map(String::as_str)) {
        variables.remove(OsStr::new(name));
    }
    variables.retain(|name, _| {
        !OF_HOOKS.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
    });
    // The cluster counts, but not whether the caller has a terminal, or how it spells JSON.
    if let Some(request) = variables.get_mut(OsStr::new(EXEC_INFO))
        && let Ok(mut json) = serde_json::from_slice::<Value>(request.as_encoded_bytes())
    {
        json.get_mut("spec").and_then(Value::as_object_mut).map(|spec| spec.remove("interactive"));
        *request = json.to_string().into();
    }

    let mut digest = Context::new(&SHA256);
    // Any argument or variable may be a relative path, and tools look for settings from here upwards.
    add(&mut digest, std::env::current_dir()?);
    add(&mut digest, command.get_program());
    // A script may have been edited to choose another account. A program is too large to read.
    let program = fs::metadata(command.get_program()).ok();
    let version = program.map(|metadata| (metadata.len(), metadata.modified().ok()));
    add(&mut digest, format!("{version:?} {ignored:?} {}", command.get_args().len()));
    for argument in command.get_args() {
        add(&mut digest, argument);
    }
    for (name, value) in variables {
        add(&mut digest, name);
        add(&mut digest, value);
    }
    Ok(digest.finish())
}

/// What may still be read. It also ends a loop of symlinks.
struct Budget {
    files: usize,
    bytes: u64,
}

impl Budget {
    /// The digest of a file, or of all that is in a folder; `None` once the budget is spent. Times
    /// do not count, since plugins write their files again without changing them.
    ///
    /// A name such as `*.yaml` stands for those of its folder that end so.
    fn digest(&mut self, path: &Path) -> Option<Digest> {
        let ending = path.file_name().and_then(|name| name.to_str()?.strip_prefix('*'));
        let start = ending.and(path.parent()).unwrap_or(path);
        let mut digest = Context::new(&SHA256);
        let mut pending = vec![(start.to_owned(), ending.unwrap_or_default())];
        while let Some((path, ending)) = pending.pop() {
            self.files = self.files.checked_sub(1)?;
            let Ok(metadata) = fs::metadata(&path) else { continue };
            if metadata.is_dir() {
                let inside =
                    fs::read_dir(&path).into_iter().flatten().flatten().map(|file| file.path());
                let counts = |path: &PathBuf| path.to_string_lossy().ends_with(ending);
                let mut inside = Vec::from_iter(inside.filter(counts).take(MOST_FILES));
                inside.sort();
                pending.extend(inside.into_iter().map(|path| (path, "")));
            } else if metadata.is_file() {
                self.bytes = self.bytes.checked_sub(metadata.len())?;
                let Ok(contents) = crate::host::read(&path) else { continue };
                add(&mut digest, &path);
                digest.update(&(contents.len() as u64).to_le_bytes());
                digest.update(&contents);
            }
        }
        Some(digest.finish())
    }
}
