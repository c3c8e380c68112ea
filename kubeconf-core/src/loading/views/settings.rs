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

impl Settings {
    pub(crate) fn of(target: &Target) -> Self {
        let (certificate_authority, ca_data) = file_or_data(target.certificate_authority.as_ref());
        let cluster_fields = Cluster {
            server: target.server.clone(),
            tls_server_name: target.tls_server_name.clone().unwrap_or_default(),
            insecure_skip_tls_verify: target.insecure_skip_tls_verify,
            certificate_authority,
            certificate_authority_data: ca_data.into(),
            proxy_url: target.proxy_url.as_ref().map(Secret::expose).unwrap_or_default().into(),
            disable_compression: target.disable_compression,
            ..Cluster::default()
        };
        Self {
            context: target.context.clone(),
            cluster: target.cluster.clone(),
            user: target.user.clone(),
            namespace: target.namespace.clone(),
            cluster_fields,
            user_fields: Self::user_fields(target),
            request_timeout: target.timeout.map(|timeout| format!("{}s", timeout.as_secs_f64())),
        }
    }

    fn user_fields(target: &Target) -> User {
        let pair = target.client_certificate.as_ref();
        let (client_certificate, certificate_data) =
            file_or_data(pair.map(|pair| &pair.certificate));
        let (client_key, key_data) = file_or_data(pair.map(|pair| &pair.key));
        let impersonation = target.impersonation.clone().unwrap_or_default();
        let mut user = User {
            client_certificate,
            client_certificate_data: certificate_data.into(),
            client_key,
            client_key_data: key_data.into(),
            token: target.token().cloned().unwrap_or_default(),
            as_user: impersonation.user,
            as_uid: impersonation.uid,
            as_groups: impersonation.groups,
            as_user_extra: impersonation.extra,
            origin: target.damaged_user.clone().unwrap_or_default(),
            ..User::default()
        };
        match target.authentication.clone() {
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
