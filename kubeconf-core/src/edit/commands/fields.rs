//! Setting some fields of an entry, and clearing those that kubectl then clears.
//!
//! `None` leaves a field alone, and an empty value clears it. A relative path starts at the
//! kubeconfig's folder; an absolute one under that folder is written as relative.

use std::path::Path;

use super::flags::{ClusterFields, ContextFields, UserFields};
use crate::edit::section::{has_backsteps, keep_a_path, shorten, without_backsteps};
use crate::loading::check_token;
use crate::model::values::{not_a_path, without_line_end};
use crate::model::{
    AuthProvider, Cluster, Context, Data, ExecVariable, InteractiveMode, Origin, User,
};
use crate::{Fault, Result, Secret};

/// Fields that can be set in an entry of the file of `origin`.
pub(crate) trait Fields<T> {
    fn set_in(&self, entry: &mut T, origin: &Origin) -> Result<()>;
}

impl Fields<Context> for ContextFields {
    fn set_in(&self, context: &mut Context, _: &Origin) -> Result<()> {
        set(&mut context.cluster, &self.cluster);
        set(&mut context.user, &self.user);
        set(&mut context.namespace, &self.namespace);
        Ok(())
    }
}

impl Fields<Cluster> for ClusterFields {
    fn set_in(&self, cluster: &mut Cluster, origin: &Origin) -> Result<()> {
        let trusts =
            is_given(&self.certificate_authority) || is_given(&self.certificate_authority_data);
        let is_insecure = is_given(&self.insecure_skip_tls_verify);
        if trusts && is_insecure {
            return Err(both("a certificate authority", "insecure-skip-tls-verify")
                .under(["insecure-skip-tls-verify"])
                .into());
        }
        if set(&mut cluster.server, &self.server) {
            cluster.tls_server_name.clear();
            cluster.insecure_skip_tls_verify = false;
        }
        set(&mut cluster.tls_server_name, &self.tls_server_name);
        set(&mut cluster.proxy_url, &self.proxy_url);
        set(&mut cluster.insecure_skip_tls_verify, &self.insecure_skip_tls_verify);
        cluster.insecure_skip_tls_verify &= !trusts;
        if is_insecure {
            cluster.certificate_authority.clear();
            cluster.certificate_authority_data = Data::default();
        }
        let file = (&mut cluster.certificate_authority, &mut cluster.certificate_authority_data);
        let new = (&self.certificate_authority, &self.certificate_authority_data);
        set_file("certificate-authority", file, new, origin)
    }
}

impl Fields<User> for UserFields {
    fn set_in(&self, user: &mut User, origin: &Origin) -> Result<()> {
        match (is_given(&self.token), is_given(&self.username) || is_given(&self.password)) {
            (true, true) => {
                return Err(both("a token", "a username or password").under(["token"]).into());
            }
            (true, false) => (user.username, user.password) = Default::default(),
            (false, true) => user.token = Secret::default(),
            (false, false) => {}
        }
        let token = self.token.as_ref().map(without_line_end);
        token.iter().try_for_each(check_token).map_err(|fault| fault.under(["token"]))?;
        set(&mut user.token, &token);
        set(&mut user.username, &self.username);
        set(&mut user.password, &self.password.as_ref().map(without_line_end));
        let certificate = (&mut user.client_certificate, &mut user.client_certificate_data);
        let new = (&self.client_certificate, &self.client_certificate_data);
        set_file("client-certificate", certificate, new, origin)?;
        let key = (&mut user.client_key, &mut user.client_key_data);
        set_file("client-key", key, (&self.client_key, &self.client_key_data), origin)?;
        self.set_provider(user);
        self.around_plugin(user, origin, |user| self.set_plugin(user, origin))
    }
}

impl UserFields {
    /// A warning for each detail of a plugin or provider that `user` does not have.
    pub(super) fn ignored_in(&self, user: &User) -> impl Iterator<Item = String> {
        let describes_plugin = self.exec_api_version.is_some()
            || self.exec_args.is_some()
            || self.exec_env.values().any(Option::is_some)
            || self.exec_interactive_mode.is_some()
            || self.exec_provide_cluster_info.is_some();
        let describes_provider = self.auth_provider_args.values().any(Option::is_some);
        let mut warnings = Vec::new();
        if describes_plugin && user.exec.is_none() {
            warnings.push(
                "the settings of a plugin without a command are ignored; give `exec_command`",
            );
        }
        if describes_provider && user.auth_provider.is_none() {
            warnings.push(
                "the settings of a provider without a name are ignored; give `auth_provider`",
            );
        }
        warnings.into_iter().map(String::from)
    }

    fn set_provider(&self, user: &mut User) {
        if let Some(name) = &self.auth_provider
            && user.auth_provider.as_ref().is_none_or(|provider| provider.name != *name)
        {
            user.auth_provider =
                Some(AuthProvider { name: name.clone(), ..AuthProvider::default() });
        }
        let Some(provider) = &mut user.auth_provider else { return };
        let config = provider.config.get_or_insert_default();
        for (key, value) in &self.auth_provider_args {
            config.remove(key);
            config.extend(value.clone().map(|value| (key.clone(), value)));
        }
    }

    fn set_plugin(&self, user: &mut User, origin: &Origin) -> Result<()> {
        let mode = self.exec_interactive_mode.clone();
        if mode.as_ref().is_some_and(|mode| !mode.is_known()) {
            let fault = Fault::invalid("that is not an interactive mode of plugins")
                .under(["exec", "interactiveMode"]);
            return Err(fault.remedy(format!("give one of {}", InteractiveMode::NAMES)).into());
        }
        if let Some(command) = &self.exec_command {
            let exec = user.exec.get_or_insert_default();
            exec.args = None;
            let path = Path::new(command);
            if path.is_relative() && !has_backsteps(path) {
                exec.command = command.clone();
            } else if exec.command_path(origin).is_none_or(|old| old != path) {
                exec.command = shorten(&without_backsteps(&origin.resolve_path(command)), origin);
                keep_a_path(&mut exec.command);
            }
        }
        let Some(exec) = &mut user.exec else { return Ok(()) };
        set(&mut exec.api_version, &self.exec_api_version);
        exec.interactive_mode = mode.or(exec.interactive_mode.take());
        set(&mut exec.provide_cluster_info, &self.exec_provide_cluster_info);
        exec.args = self.exec_args.clone().or(exec.args.take());
        for (name, value) in &self.exec_env {
            let env = exec.env.get_or_insert_default();
            match (value.clone(), env.iter_mut().find(|variable| variable.name == *name)) {
                (None, _) => env.retain(|variable| variable.name != *name),
                (Some(value), Some(variable)) => variable.value = value,
                (Some(value), None) => env.push(ExecVariable::new(name, value)),
            }
        }
        exec.fill_defaults();
        Ok(())
    }
}

fn set<T: Clone>(field: &mut T, value: &Option<T>) -> bool {
    value.as_ref().map(|value| field.clone_from(value)).is_some()
}

fn is_given<T: Default + PartialEq>(value: &Option<T>) -> bool {
    value.as_ref().is_some_and(|value| *value != T::default())
}

/// A file is named or embedded, never both.
fn set_file<T: Clone + Default + PartialEq>(
    key: &str,
    (path, data): (&mut String, &mut T),
    (new_path, new_data): (&Option<String>, &Option<T>),
    origin: &Origin,
) -> Result<()> {
    if let Some(fault) = not_a_path(key, new_path.as_deref().unwrap_or_default()) {
        return Err(fault.under([key]).into());
    }
    match (is_given(new_path), is_given(new_data)) {
        (true, true) => return Err(both("a file's path", "its data").under([key]).into()),
        (true, false) => *data = T::default(),
        (false, true) => path.clear(),
        (false, false) => {}
    }
    set(data, new_data);
    if let Some(new) = new_path
        && (path.is_empty() || origin.resolve_path(path) != *new)
    {
        *path = shorten(&without_backsteps(Path::new(new)), origin);
    }
    Ok(())
}

fn both(one: &str, other: &str) -> Fault {
    Fault::invalid(format!("cannot set both {one} and {other}")).remedy("give one of the two")
}
