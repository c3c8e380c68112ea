//! Wrapping a user's plugin in `kubeconf credential`, and taking it out again.

use std::path::{Path, is_separator};

use crate::edit::UserFields;
use crate::model::wrapper::Wrapper;
use crate::model::{Exec, Origin, User};
use crate::{Fault, Result};

impl UserFields {
    /// Runs `set_plugin` on the plugin itself, so that new arguments do not replace the wrapper's.
    pub(super) fn around_plugin(
        &self,
        user: &mut User,
        origin: &Origin,
        set_plugin: impl FnOnce(&mut User) -> Result<()>,
    ) -> Result<()> {
        let before = user.exec.as_ref().and_then(Exec::split_wrapper);
        let before = before.filter(|_| self.exec_command.is_none());
        set_plugin(user)?;
        let Some(exec) = &mut user.exec else {
            return match self.cache_plugin {
                Some(true) => Err(Fault::invalid("the user has no plugin to cache")
                    .under(["exec"])
                    .remedy("check the user's name, or give `exec_command`")
                    .into()),
                _ => Ok(()),
            };
        };
        if let Some((wrapper, plugin)) = before.filter(|_| exec.wrapped().is_none()) {
            exec.command = plugin.command;
            exec.wrap(wrapper);
        }
        match (self.cache_plugin, exec.wrapped()) {
            (Some(true), None) => wrap(exec, self.cache_program.as_deref(), origin)?,
            (Some(true), Some(_)) => {
                exec.command = self.cache_program.as_ref().unwrap_or(&exec.command).clone()
            }
            (Some(false), Some(plugin)) => {
                *exec = Exec { command: from_argument(plugin.command, origin), ..plugin }
            }
            _ => {}
        }
        Ok(())
    }
}

fn wrap(exec: &mut Exec, wrapper: Option<&str>, origin: &Origin) -> Result<(), Fault> {
    let has_own_path = exec.env.iter().flatten().any(|variable| variable.name == "PATH");
    if has_own_path && !exec.command.contains(is_separator) {
        let message = "the plugin's env sets PATH, in which the cache could find another program";
        let fault = Fault::invalid(message).under(["exec", "command"]);
        return Err(fault.remedy("write the plugin's full path as its command"));
    }
    // kubectl starts a command's path at the kubeconfig's folder, but not an argument's.
    if let Some(path) = exec.command_path(origin).filter(|path| *path != *exec.command) {
        let inside = origin
            .file()
            .and_then(Path::parent)
            .and_then(|folder| Some(folder.join(".").join(path.strip_prefix(folder).ok()?)));
        exec.command = inside.unwrap_or(path).to_string_lossy().into();
    }
    exec.wrap(Wrapper { program: wrapper.unwrap_or(Exec::WRAPPER).into(), flags: Vec::new() });
    Ok(())
}

/// The `.` that [`wrap`] leaves after the folder shows that the path was relative.
fn from_argument(command: String, origin: &Origin) -> String {
    let folder = origin.file().and_then(Path::parent).and_then(Path::to_str);
    let rest = folder.and_then(|folder| command.strip_prefix(folder)?.strip_prefix(is_separator));
    match rest.and_then(|rest| rest.strip_prefix('.')?.strip_prefix(is_separator)) {
        Some(rest) => format!("./{rest}"),
        None => command,
    }
}
