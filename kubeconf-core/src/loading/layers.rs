//! Laying one cluster or user over another, field by field.

use super::Overrides;
use super::trace::{Cause, Source, Trace};
use crate::model::{Cluster, User, is_unset};

/// A cluster and a user being built up, and the record of how.
#[derive(Default)]
pub(super) struct Layered {
    pub(super) cluster: Cluster,
    pub(super) user: User,
    pub(super) trace: Trace,
}

/// Lays the named fields of `$upper` over those of `$self.$part`.
macro_rules! lay {
    ($self:ident.$part:ident, $upper:ident, $source:ident: $($field:ident $key:literal),*) => {
        $($self.trace.lay($key, &mut $self.$part.$field, &$upper.$field, || $source($key));)*
    };
}

impl Layered {
    pub(super) fn lay_cluster(&mut self, upper: &Cluster, source: impl Fn(&'static str) -> Source) {
        lay!(self.cluster, upper, source:
            server "server",
            tls_server_name "tls-server-name",
            insecure_skip_tls_verify "insecure-skip-tls-verify",
            certificate_authority "certificate-authority",
            certificate_authority_data "certificate-authority-data",
            proxy_url "proxy-url",
            disable_compression "disable-compression"
        );
        self.cluster.extensions.extend(upper.extensions.clone());
    }

    pub(super) fn lay_user(&mut self, upper: &User, source: impl Fn(&'static str) -> Source) {
        lay!(self.user, upper, source:
            client_certificate "client-certificate",
            client_certificate_data "client-certificate-data",
            client_key "client-key",
            client_key_data "client-key-data",
            token "token",
            token_file "tokenFile",
            as_user "as",
            as_uid "as-uid",
            as_groups "as-groups",
            username "username",
            password "password",
            auth_provider "auth-provider",
            exec "exec"
        );
        if !upper.as_user_extra.is_empty() {
            self.user.as_user_extra.extend(upper.as_user_extra.clone());
            self.trace.record("as-user-extra", source("as-user-extra"));
        }
    }

    /// Unlike a file's entry, an override also clears the fields that it would clash with.
    pub(super) fn lay_overrides(&mut self, overrides: &Overrides) {
        let Overrides { cluster_fields: cluster, user_fields: user, .. } = overrides;
        macro_rules! displace {
            ($rule:literal, $part:ident: $winner:ident $key:literal => $($loser:ident $lost:literal),*) => {$(
                if !is_unset(&$part.$winner) && is_unset(&$part.$loser) {
                    self.trace.void($lost, &mut self.$part.$loser, Cause { key: $key, rule: $rule });
                }
            )*};
        }
        displace!("it named another server", cluster: server "server" => tls_server_name "tls-server-name");
        displace!("an override replaces all trust settings", cluster:
            insecure_skip_tls_verify "insecure-skip-tls-verify" =>
            certificate_authority "certificate-authority", certificate_authority_data "certificate-authority-data");
        displace!("an override replaces all trust settings", cluster:
            certificate_authority "certificate-authority" =>
            insecure_skip_tls_verify "insecure-skip-tls-verify", certificate_authority_data "certificate-authority-data");
        displace!("an override replaces all trust settings", cluster:
            certificate_authority_data "certificate-authority-data" =>
            insecure_skip_tls_verify "insecure-skip-tls-verify", certificate_authority "certificate-authority");
        displace!("an override replaces both forms", user:
            client_certificate "client-certificate" => client_certificate_data "client-certificate-data");
        displace!("an override replaces both forms", user:
            client_certificate_data "client-certificate-data" => client_certificate "client-certificate");
        displace!("an override replaces both forms", user: client_key "client-key" => client_key_data "client-key-data");
        displace!("an override replaces both forms", user: client_key_data "client-key-data" => client_key "client-key");
        // In kubectl the file's tokenFile would win.
        displace!("an override replaces both forms", user: token "token" => token_file "tokenFile");
        self.lay_cluster(cluster, |key| overrides.source(key));
        self.lay_user(user, |key| overrides.source(key));
    }

    /// Drops the TLS settings and credentials, which plain http has no use for.
    pub(super) fn drop_for_http(&mut self) {
        let cause = Cause { key: "server", rule: "it is not used over plain http" };
        macro_rules! void {
            ($part:ident: $($field:ident $key:literal),*) => {
                $(self.trace.void($key, &mut self.$part.$field, cause);)*
            };
        }
        void!(cluster:
            tls_server_name "tls-server-name",
            insecure_skip_tls_verify "insecure-skip-tls-verify",
            certificate_authority "certificate-authority",
            certificate_authority_data "certificate-authority-data"
        );
        // Go's default transport serves such requests, and it always offers compression.
        if self.cluster.proxy_url.is_empty() {
            void!(cluster: disable_compression "disable-compression");
        }
        void!(user:
            client_certificate "client-certificate",
            client_certificate_data "client-certificate-data",
            client_key "client-key",
            client_key_data "client-key-data",
            token "token",
            token_file "tokenFile",
            username "username",
            password "password",
            auth_provider "auth-provider",
            exec "exec"
        );
    }
}

impl Cluster {
    pub(crate) fn has_certificate_authority(&self) -> bool {
        !self.certificate_authority.is_empty() || !self.certificate_authority_data.is_empty()
    }

    pub(crate) fn has_tls_settings(&self) -> bool {
        self.has_certificate_authority()
            || self.insecure_skip_tls_verify
            || !self.tls_server_name.is_empty()
    }
}

impl User {
    pub(crate) fn has_certificate(&self) -> bool {
        !self.client_certificate.is_empty() || !self.client_certificate_data.is_empty()
    }

    pub(crate) fn has_credentials(&self) -> bool {
        self.has_certificate()
            || !(self.token.is_empty() && self.token_file.is_empty() && self.username.is_empty())
            || self.auth_provider.is_some()
            || self.exec.is_some()
    }
}
