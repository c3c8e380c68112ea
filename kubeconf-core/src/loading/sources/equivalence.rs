//! When two clusters or two users make the same requests, however they are written.

use std::collections::BTreeMap;
use std::mem::take;

use super::merge::Hidden;
use crate::Kubeconfig;
use crate::loading::PLUGIN_EXTENSION;
use crate::loading::resolving::server::Server;
use crate::model::{Cluster, Context, Entry, Origin, UnknownFields, User};

/// Gives bytes that stand for a PEM, from its entry's origin, its path and its embedded data.
pub(crate) type Identify<'a> = &'a dyn Fn(&Origin, &str, &[u8]) -> Vec<u8>;

/// What a context refers to: a cluster or a user.
pub(crate) trait Referent: Entry + 'static {
    fn all(config: &Kubeconfig) -> &BTreeMap<String, Self>;

    fn hidden(hidden: &Hidden) -> &BTreeMap<String, Vec<Self>>;

    fn name(context: &Context) -> &String;

    /// Without what makes no difference to a request, such as where a certificate is kept.
    fn normalized(self, identify: Identify<'_>) -> Self;
}

impl Referent for Cluster {
    fn all(config: &Kubeconfig) -> &BTreeMap<String, Self> {
        &config.clusters
    }

    fn hidden(hidden: &Hidden) -> &BTreeMap<String, Vec<Self>> {
        &hidden.clusters
    }

    fn name(context: &Context) -> &String {
        &context.cluster
    }

    fn normalized(mut self, identify: Identify<'_>) -> Self {
        let (file, data) =
            (take(&mut self.certificate_authority), &self.certificate_authority_data);
        self.certificate_authority_data = identify(&self.origin, &file, data).into();
        if let Ok(server) = Server::parse(&self.server) {
            self.server = server.identity();
        }
        self.tls_server_name.make_ascii_lowercase();
        self.extensions.retain(|name, _| name == PLUGIN_EXTENSION);
        self
    }
}

impl Referent for User {
    fn all(config: &Kubeconfig) -> &BTreeMap<String, Self> {
        &config.users
    }

    fn hidden(hidden: &Hidden) -> &BTreeMap<String, Vec<Self>> {
        &hidden.users
    }

    fn name(context: &Context) -> &String {
        &context.user
    }

    fn normalized(mut self, identify: Identify<'_>) -> Self {
        let origin = &self.origin;
        let of = |file: &mut String, data: &[u8]| identify(origin, &take(file), data);
        self.client_certificate_data =
            of(&mut self.client_certificate, &self.client_certificate_data).into();
        self.client_key_data = of(&mut self.client_key, self.client_key_data.expose()).into();
        if !self.token_file.is_empty() {
            self.token_file = origin.resolve_path(&self.token_file).display().to_string();
        }
        if let Some(exec) = &mut self.exec {
            if let Some(path) = exec.command_path(origin) {
                exec.command = path.display().to_string();
            }
            exec.install_hint.clear();
            exec.args.get_or_insert_default();
            exec.env.get_or_insert_default();
        }
        self.extensions.clear();
        self.unknown_fields = UnknownFields::default();
        self
    }
}
