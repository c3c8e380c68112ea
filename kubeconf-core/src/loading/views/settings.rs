//! A target as one flat object, under the kubeconfig's keys.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::Secret;
use crate::loading::{Authentication, Pem, Target};
use crate::model::{Cluster, Redact, User, redact};

/// What `kubeconf resolve` prints. It serializes with its secrets, until it is [redacted](Redact).
#[derive(Clone, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) context: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<String>,
    pub(crate) namespace: String,
    #[serde(flatten)]
    pub(crate) cluster_fields: Cluster,
    #[serde(flatten)]
    pub(crate) user_fields: User,
    #[serde(skip_serializing_if = "Option::is_none")]
    request_timeout: Option<String>,
}

impl Target {
    /// The effective settings, under their kubeconfig keys.
    pub fn settings(&self) -> Settings {
        let (certificate_authority, ca_data) = file_or_data(self.certificate_authority.as_ref());
        let cluster_fields = Cluster {
            server: self.server.clone(),
            tls_server_name: self.tls_server_name.clone().unwrap_or_default(),
            insecure_skip_tls_verify: self.insecure_skip_tls_verify,
            certificate_authority,
            certificate_authority_data: ca_data.into(),
            proxy_url: self.proxy_url.as_ref().map(Secret::expose).unwrap_or_default().into(),
            disable_compression: self.disable_compression,
            ..Cluster::default()
        };
        Settings {
            context: self.context.clone(),
            cluster: self.cluster.clone(),
            user: self.user.clone(),
            namespace: self.namespace.clone(),
            cluster_fields,
            user_fields: self.user_fields(),
            request_timeout: self.timeout.map(|timeout| format!("{}s", timeout.as_secs_f64())),
        }
    }

    fn user_fields(&self) -> User {
        let pair = self.client_certificate.as_ref();
        let (client_certificate, certificate_data) =
            file_or_data(pair.map(|pair| &pair.certificate));
        let (client_key, key_data) = file_or_data(pair.map(|pair| &pair.key));
        let impersonation = self.impersonation.clone().unwrap_or_default();
        let mut user = User {
            client_certificate,
            client_certificate_data: certificate_data.into(),
            client_key,
            client_key_data: key_data.into(),
            token: self.token().cloned().unwrap_or_default(),
            as_user: impersonation.user,
            as_uid: impersonation.uid,
            as_groups: impersonation.groups,
            as_user_extra: impersonation.extra,
            origin: self.damaged_user.clone().unwrap_or_default(),
            ..User::default()
        };
        match self.authentication.clone() {
            Some(Authentication::Token { file, .. }) => {
                user.token_file = file.as_deref().map(text).unwrap_or_default()
            }
            Some(Authentication::Basic { username, password }) => {
                (user.username, user.password) = (username, password)
            }
            Some(Authentication::Oidc(oidc)) => user.auth_provider = Some(oidc.provider),
            Some(Authentication::Plugin(plugin)) => {
                user.exec.insert(plugin.exec.clone()).command = text(plugin.program());
            }
            None => {}
        }
        user
    }
}

impl Redact for Settings {
    fn redact(&mut self) {
        for name in [&mut self.context, &mut self.cluster, &mut self.user].into_iter().flatten() {
            *name = redact::text(name).into();
        }
        self.namespace = redact::word(&self.namespace).into();
        self.cluster_fields.redact();
        let User { username, password, .. } = &mut self.user_fields;
        // It may have come from the server's URL.
        *username = redact::login_name(username, password.expose()).into();
        self.user_fields.redact();
    }
}

redact::debug_redacted!(Settings);

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Target").field(&self.settings()).finish()
    }
}

fn file_or_data(pem: Option<&Pem>) -> (String, &[u8]) {
    match pem {
        Some(Pem::File(file)) => (text(file), &[]),
        Some(Pem::Data(data)) => (String::new(), data.expose()),
        None => (String::new(), &[]),
    }
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
