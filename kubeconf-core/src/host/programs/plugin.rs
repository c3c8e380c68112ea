//! Running a credential plugin.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::cache::{self, Found};
use super::child::{Ended, Mishap, Supervision, find_program};
use super::standard_error;
use super::standard_error::Messages;
use crate::host::Cancel;
use crate::loading::{EXEC_INFO, Environment, Plugin, PluginPolicy, Reply, Target};
use crate::model::{Exec, InteractiveMode, redact};
use crate::{Error, Fault, FaultCode, Result, text};

pub(crate) fn run(plugin: &Plugin, target: &Target, cancel: &Cancel) -> Result<Reply> {
    if !target.environment().runs_plugins() {
        let fault =
            plugin.fault("may not run: the target was not resolved in the real environment");
        return Err(fault.remedy("load the kubeconfig with `load`").into());
    }
    let (plugin, caching) = plugin.unwrapped(target.environment());
    let mut command = prepare(&plugin, target.environment())?;
    let interactive = is_interactive(&plugin)?;
    command.env(EXEC_INFO, plugin.request(target, interactive)?);
    command.stdin(if interactive { Stdio::inherit() } else { Stdio::null() });
    let in_time = |waited| match plugin.timeout.is_some_and(|limit| !interactive && waited >= limit)
    {
        true => Err(plugin
            .fault("is still running in another process")
            .remedy("finish the login that it waits for, or raise the plugin timeout")
            .into()),
        false => Ok(()),
    };
    let look_up = || cache::look_up(&command, &caching, None, cancel, in_time);
    let (reply, output, file) = match plugin.is_cached.then(look_up).transpose()? {
        Some(Found::Reply(output, file)) => (plugin.parse_reply(&output)?, output, Some(file)),
        Some(Found::Turn(turn)) => {
            let (reply, output) = ask(&plugin, &mut command, interactive, cancel)?;
            let file = turn.finish(&output, reply.expiry);
            (reply, output, Some(file))
        }
        Some(Found::Nothing(_)) | None => {
            let (reply, output) = ask(&plugin, &mut command, interactive, cancel)?;
            (reply, output, None)
        }
    };
    Ok(Reply { kept: file.map(|file| (file, output.into())), ..reply })
}

/// The command of a plugin that is no wrapper, if the policy allows it.
pub(super) fn prepare(plugin: &Plugin, environment: &dyn Environment) -> Result<Command> {
    let program = find_program(plugin.program());
    check_allowed(plugin, &plugin.policy(environment)?, program.as_deref())?;
    // Run what the policy was checked against, whatever PATH the entry's own `env` sets.
    let program = program.ok_or_else(|| plugin.place(not_found(plugin)))?;
    let mut command = Command::new(program);
    command.args(plugin.exec.args.iter().flatten());
    command.envs(
        plugin.exec.env.iter().flatten().map(|variable| (&variable.name, variable.value.expose())),
    );
    Ok(command)
}

/// Why there is no program, where a shell would find one or the user can see one.
fn not_found(plugin: &Plugin) -> Fault {
    let fault = plugin.exec.not_installed(plugin.file.as_deref());
    let listed = std::env::var_os("PATH").unwrap_or_default();
    let has_it =
        |folder: &PathBuf| plugin.file.is_none() && folder.join(plugin.program()).is_file();
    let sets_path = plugin.exec.env.iter().flatten().any(|variable| variable.name == "PATH");
    match std::env::split_paths(&listed).find(has_it) {
        Some(folder) if folder.is_absolute() => {
            fault.remedy(format!("the one in {} is not executable", folder.display()))
        }
        Some(folder) => fault.remedy(format!(
            "it is in {folder:?}, but a relative folder in PATH does not count; write its path"
        )),
        None if sets_path && plugin.file.is_none() => {
            fault.remedy("the PATH in its own env does not count for finding it; write its path")
        }
        None => fault,
    }
}

pub(super) fn supervise(
    plugin: &Plugin,
    command: &mut Command,
    is_interactive: bool,
    cancel: &Cancel,
) -> Result<Ended> {
    let supervision = Supervision {
        output_name: "the plugin's output",
        is_interactive,
        timeout: plugin.timeout.filter(|_| !is_interactive),
        cancel,
        explain: &|mishap| explain(plugin, mishap),
    };
    supervision.run(command)
}

/// The plugin's reply, and the output that it was read from.
fn ask(
    plugin: &Plugin,
    command: &mut Command,
    interactive: bool,
    cancel: &Cancel,
) -> Result<(Reply, Vec<u8>)> {
    let messages = (!interactive).then(|| Messages::of(command)).transpose();
    let messages = messages.map_err(|error| explain(plugin, Mishap::NotStarted(error)))?;
    let ended = supervise(plugin, command, interactive, cancel);
    let said = messages.map(|messages| messages.end(command)).unwrap_or_default();
    let quoting = |error: Error, output| quote(error.into_first(), &said, &plugin.exec, output);
    let ended = ended.map_err(|error| quoting(error, &[]))?;
    let reply = judge(plugin, &ended).map_err(|error| quoting(error, &ended.output))?;
    Ok((reply, ended.output))
}

fn judge(plugin: &Plugin, ended: &Ended) -> Result<Reply> {
    let Some(status) = ended.failure else { return Ok(plugin.parse_reply(&ended.output)?) };
    // kubectl is found even where the plugin of its own that it is to run is missing.
    let remedy = match redact::prose(&plugin.exec.install_hint).trim() {
        hint if !hint.is_empty() && plugin.program().ends_with("kubectl") => {
            format!("see its own messages. If it does not know the command: {hint}")
        }
        _ => "see its own messages, or run it by hand".into(),
    };
    Err(plugin.fault(format_args!("failed ({status})")).remedy(remedy).into())
}

/// Adds the end of what the plugin `said`, without any secret that it was given or has printed.
fn quote(mut fault: Fault, said: &[u8], exec: &Exec, output: &[u8]) -> Fault {
    let variables = exec.env.iter().flatten().map(|variable| variable.value.expose());
    let reply = text::small_json(output).unwrap_or_default();
    let known = variables.chain(reply["status"]["token"].as_str());
    let said = standard_error::last_words(said, exec.args.as_deref().unwrap_or_default(), known);
    if !said.is_empty() && fault.code != FaultCode::Cancelled {
        fault.message = format!("{}, and said: {said}", fault.message);
    }
    fault
}

/// Fails if the policy denies anything that another program would run for this entry.
pub(crate) fn check_policy(plugin: &Plugin, environment: &dyn Environment) -> Result<()> {
    let (policy, mut plugin) = (plugin.policy(environment)?, plugin.clone());
    while let Some(inner) = plugin.wrapped(environment) {
        // A path could lead to any program of the wrapper's name.
        let wrapper = find_program(plugin.program());
        if plugin.file.is_some() && plugin.file != find_program(Exec::WRAPPER.as_ref()) {
            check_allowed(&plugin, &policy, wrapper.as_deref())?;
        }
        plugin = inner;
    }
    check_allowed(&plugin, &policy, find_program(plugin.program()).as_deref())
}

fn check_allowed(plugin: &Plugin, policy: &PluginPolicy, found: Option<&Path>) -> Result<()> {
    let allowed = match policy {
        PluginPolicy::AllowAll => return Ok(()),
        PluginPolicy::DenyAll => {
            return Err(plugin
                .fault("may not run: the plugin policy denies all")
                .remedy("change the policy")
                .into());
        }
        PluginPolicy::Allowlist(allowed) => allowed,
    };
    if allowed.is_empty()
        || allowed.iter().any(|entry| path_clean::clean(entry).as_os_str() != entry.as_os_str())
    {
        let fault = Fault::invalid(
            "the plugin allowlist is empty, or has an entry that is not a clean path",
        );
        return Err(fault
            .remedy("list names, or paths without `.`, `..` or doubled slashes")
            .into());
    }
    if allowed.iter().any(|entry| {
        entry == plugin.program() || (found.is_some() && find_program(entry).as_deref() == found)
    }) {
        return Ok(());
    }
    Err(plugin
        .fault("may not run: it is not on the plugin allowlist")
        .remedy("add it, if you trust it")
        .into())
}

fn is_interactive(plugin: &Plugin) -> Result<bool, Fault> {
    match (&plugin.exec.interactive_mode, io::stdin().is_terminal()) {
        (Some(InteractiveMode::Never), _) => Ok(false),
        (Some(InteractiveMode::Always), false) => Err(plugin
            .fault("has interactiveMode Always, but standard input is not a terminal")
            .remedy("run this from a terminal")),
        (_, has_terminal) => Ok(has_terminal),
    }
}

fn explain(plugin: &Plugin, mishap: Mishap) -> Fault {
    match mishap {
        Mishap::NotStarted(error) => {
            plugin.fault(format_args!("could not be started: {error}")).remedy("run it by hand")
        }
        Mishap::TooSlow => plugin
            .fault(format_args!(
                "did not finish within {:?}, and was stopped",
                plugin.timeout.unwrap_or_default()
            ))
            .remedy(
                "if it waits for a login, run it once from a terminal; or raise the plugin timeout",
            ),
    }
}
