//! Setting some fields of an entry, and clearing those that kubectl then clears.
//!
//! `None` leaves a field alone, and an empty value clears it. A relative path starts at the
//! kubeconfig's folder; an absolute one under that folder is written as relative.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::edit::section::{has_backsteps, keep_a_path, shorten, without_backsteps};
use crate::loading::check_token;
use crate::model::values::{not_a_path, without_line_end};
use crate::model::{
    AuthProvider, Cluster, Context, Data, ExecVariable, InteractiveMode, Origin, SecretData, User,
};
use crate::{Fault, Result, Secret};

/// The flags of `set-context`. `None` leaves a field alone, and an empty value clears it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ContextFields {
    /// The name of a cluster.
    pub cluster: Option<String>,
    /// The name of a user.
    pub user: Option<String>,
    /// The namespace.
    pub namespace: Option<String>,
}

/// The flags of `set-cluster`. `None` leaves a field alone, and an empty value clears it.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct ClusterFields {
    /// The API server's URL. It clears `tls-server-name` and `insecure-skip-tls-verify`.
    pub server: Option<String>,
    /// The name to expect in the server's certificate.
    pub tls_server_name: Option<String>,
    /// Whether to accept any server certificate. True clears the CA.
    pub insecure_skip_tls_verify: Option<bool>,
    /// The path of the CA. It clears the embedded CA and `insecure-skip-tls-verify`.
    pub certificate_authority: Option<String>,
    /// The CA to embed. It clears the CA's path and `insecure-skip-tls-verify`.
    pub certificate_authority_data: Option<Data>,
    /// The proxy's URL.
    pub proxy_url: Option<String>,
}

/// The flags of `set-credentials`. `None` leaves a field alone, and an empty value clears it.
///
/// As in kubectl, the provider's and the plugin's details count only if the user has one.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct UserFields {
    /// The path of the certificate. It clears the embedded one.
    pub client_certificate: Option<String>,
    /// The certificate to embed. It clears the path.
    pub client_certificate_data: Option<Data>,
    /// The path of the key. It clears the embedded one.
    pub client_key: Option<String>,
    /// The key to embed. It clears the path.
    pub client_key_data: Option<SecretData>,
    /// A bearer token. It clears the username and password.
    pub token: Option<Secret>,
    /// The name for basic authentication. It clears the token.
    pub username: Option<String>,
    /// The password for basic authentication. It clears the token.
    pub password: Option<Secret>,
    /// The auth provider's name. Another name than before clears its settings.
    pub auth_provider: Option<String>,
    /// Settings of the auth provider; `None` removes one.
    pub auth_provider_args: BTreeMap<String, Option<Secret>>,
    /// The plugin's command. It clears the arguments.
    pub exec_command: Option<String>,
    /// The plugin's protocol.
    pub exec_api_version: Option<String>,
    /// All of the plugin's arguments.
    pub exec_args: Option<Vec<String>>,
    /// Variables of the plugin; `None` removes one.
    pub exec_env: BTreeMap<String, Option<Secret>>,
    /// Whether the plugin may use the terminal.
    pub exec_interactive_mode: Option<InteractiveMode>,
    /// Whether the plugin is told about the cluster.
    pub exec_provide_cluster_info: Option<bool>,
    /// Whether the plugin is wrapped in `kubeconf credential`, which caches its replies.
    pub cache_plugin: Option<bool>,
    /// The full path of the `kubeconf` command for that wrapper. Without it, [`Edit::run`](crate::edit::Edit)
    /// looks in `PATH`, and an edit of a document writes the bare name.
    pub cache_program: Option<String>,
}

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
        let ignored = [
            (describes_plugin && user.exec.is_none(), "a plugin without a command", "exec_command"),
            (
                describes_provider && user.auth_provider.is_none(),
                "a provider without a name",
                "auth_provider",
            ),
        ];
        ignored
            .into_iter()
            .filter(|it| it.0)
            .map(|(_, what, key)| format!("the settings of {what} are ignored; give `{key}`"))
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
