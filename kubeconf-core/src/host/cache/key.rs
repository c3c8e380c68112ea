//! What a plugin's reply may depend on, as one digest.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Component, Path};
use std::process::Command;

use ring::digest::{Context, SHA256};
use serde_json::Value;

use crate::loading::EXEC_INFO;

/// The variables that a shell changes by itself.
const OF_THE_SHELL: [&str; 9] =
    ["_", "COLUMNS", "LINENO", "LINES", "OLDPWD", "PWD", "RANDOM", "SECONDS", "SHLVL"];
/// What tools put before the name of a file that is to be read.
const FILE_MARKS: [&str; 3] = ["file://", "fileb://", "@"];

/// The key of what `command` prints. Its program's path is absolute.
pub(super) fn of(command: &Command) -> io::Result<String> {
    let variables = variables(command);
    let folder = uses_working_directory(command, &variables).then(std::env::current_dir);
    Ok(digest(command, &variables, &folder.transpose()?.unwrap_or_default()))
}

/// The key, if the working directory now counts. A run may create the path that shows this.
pub(super) fn in_working_directory(command: &Command) -> Option<io::Result<String>> {
    let variables = variables(command);
    uses_working_directory(command, &variables)
        .then(|| Ok(digest(command, &variables, &std::env::current_dir()?)))
}

fn digest(command: &Command, variables: &BTreeMap<OsString, OsString>, folder: &Path) -> String {
    let count = OsString::from(command.get_args().len().to_string());
    let parts = [folder.as_os_str(), command.get_program(), &count].into_iter();
    let variables = variables.iter().flat_map(|(name, value)| [&**name, value]);
    let mut digest = Context::new(&SHA256);
    for part in parts.chain(command.get_args()).chain(variables) {
        digest.update(&(part.len() as u64).to_le_bytes());
        digest.update(part.as_encoded_bytes());
    }
    crate::text::hex(digest.finish().as_ref())
}

pub(super) fn is_key(name: &OsStr) -> bool {
    name.len() == 2 * SHA256.output_len()
        && name.as_encoded_bytes().iter().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
}

fn variables(command: &Command) -> BTreeMap<OsString, OsString> {
    let mut variables = BTreeMap::from_iter(std::env::vars_os());
    for name in OF_THE_SHELL {
        variables.remove(OsStr::new(name));
    }
    // Terraform changes these for each start of a provider, and they serve only to talk to it.
    if variables.contains_key(OsStr::new("TF_PLUGIN_MAGIC_COOKIE")) {
        variables.remove(OsStr::new("PLUGIN_CLIENT_CERT"));
        variables.remove(OsStr::new("PLUGIN_PROTOCOL_VERSIONS"));
    }
    let own =
        command.get_envs().map(|(name, value)| (name.into(), value.unwrap_or_default().into()));
    variables.extend(own);
    // The cluster counts, but not whether the caller has a terminal, or how it spells JSON.
    if let Some(request) = variables.get_mut(OsStr::new(EXEC_INFO))
        && let Ok(mut json) = serde_json::from_slice::<Value>(request.as_encoded_bytes())
    {
        json.get_mut("spec").and_then(Value::as_object_mut).map(|spec| spec.remove("interactive"));
        *request = json.to_string().into();
    }
    variables
}

/// Whether an argument or variable is a relative path, or an argument may be a script with one.
fn uses_working_directory(command: &Command, variables: &BTreeMap<OsString, OsString>) -> bool {
    let in_argument = |argument: &OsStr| {
        let argument = argument.to_string_lossy();
        let values = argument.match_indices('=').map(|(at, _)| &argument[at + 1..]);
        let after_letter = argument.strip_prefix('-').filter(|it| !it.starts_with('-'));
        let values = values.chain(after_letter.and_then(|it| it.get(1..)));
        let mut paths = values.chain([&*argument]).chain(argument.split(['=', ',']));
        argument.contains(char::is_whitespace) || paths.any(|it| is_relative(it.as_ref()))
    };
    let in_variable =
        |(name, value): (&OsString, &OsString)| match name.as_encoded_bytes().ends_with(b"PATH")
            || name == "KUBECONFIG"
        {
            true => std::env::split_paths(value).any(|path| is_relative(&path)),
            false => is_relative(value.as_ref()),
        };
    command.get_args().any(in_argument) || variables.iter().any(in_variable)
}

/// A bare word counts only if something in the working directory has that name.
fn is_relative(path: &Path) -> bool {
    let marked = FILE_MARKS.iter().find_map(|mark| path.to_str()?.strip_prefix(mark));
    marked.is_some_and(|it| Path::new(it).is_relative())
        || match path.components().next() {
            Some(Component::CurDir | Component::ParentDir) => true,
            Some(Component::Normal(_)) => path.symlink_metadata().is_ok(),
            _ => false,
        }
}
