//! A plugin's entry as a login, apart from what its user has added: the cache, and more variables.

use std::collections::BTreeMap;
use std::path::{PathBuf, is_separator};

use super::identity::copy_credentials;
use crate::model::{Exec, Origin, User};

/// The plugin itself, without the cache's wrapper.
fn unwrapped(exec: &Exec) -> Exec {
    exec.wrapped().unwrap_or_else(|| exec.clone())
}

/// The plugin's program and arguments, however its path is written in the file of `origin`.
pub(super) fn command_line(exec: &Exec, origin: &Origin) -> (PathBuf, Vec<String>) {
    let Exec { command, args, .. } = unwrapped(exec);
    let program = if command.contains(is_separator) {
        path_clean::clean(origin.resolve_path(&command))
    } else {
        command.into()
    };
    (program, args.unwrap_or_default())
}

pub(super) fn variables(exec: &Exec) -> BTreeMap<&str, &str> {
    let variables = exec.env.iter().flatten();
    variables.map(|variable| (variable.name.as_str(), variable.value.expose())).collect()
}

/// Gives `to` the credentials of `from`. If both run one program, `to` keeps its cache and the
/// variables that `from` does not set, since losing one such as `AWS_PROFILE` changes the account.
pub(crate) fn copy_login(from: &User, to: &mut User, origin: &Origin) {
    let own = to.exec.take();
    copy_credentials(from, to);
    if let (Some(own), Some(new)) = (own, &mut to.exec)
        && command_line(&own, origin).0 == command_line(new, origin).0
    {
        *new = with_additions(new, &own);
    }
}

fn with_additions(new: &Exec, own: &Exec) -> Exec {
    let mut exec = new.clone();
    if let Some((wrapper, _)) = own.split_wrapper() {
        exec = unwrapped(new);
        // As an argument, a relative path would no longer start at the kubeconfig.
        exec.command = unwrapped(own).command;
        exec.wrap(wrapper);
    } else if new.wrapped().is_none() {
        exec.command.clone_from(&own.command);
    }
    let (had, given) = (variables(own), variables(new));
    let is_given_anew =
        |name: &str| given.get(name).is_some_and(|value| had.get(name) != Some(value));
    exec.env.clone_from(&own.env);
    if let Some(env) = &mut exec.env {
        env.retain(|variable| !is_given_anew(&variable.name));
    }
    for variable in new.env.iter().flatten().filter(|variable| is_given_anew(&variable.name)) {
        exec.env.get_or_insert_default().push(variable.clone());
    }
    exec
}
