//! Building the effective cluster and user from defaults, entries and overrides, field by field.

use crate::Fault;
use crate::loading::Overrides;
use crate::loading::explaining::trace::{Cause, Source, Trace};
use crate::model::{Cluster, User, is_unset};
use crate::text::Url;

/// The cluster and user as far as they are built, and where each of their settings came from.
#[derive(Default)]
pub(super) struct Layered {
    pub(crate) cluster: Cluster,
    pub(crate) user: User,
    pub(crate) trace: Trace,
}

/// Copies the named fields of `$upper` to `$self.$part`, where they are set.
macro_rules! apply {
    ($self:ident.$part:ident, $upper:ident, $source:ident: $($field:ident $key:literal),*) => {
        $($self.trace.set($key, &mut $self.$part.$field, &$upper.$field, || $source($key));)*
    };
}

/// Empties the named fields of `$self.$part`, and records the `$cause`. With `unless`, a field
/// that is given again stays, so that it counts as shadowed and not as dropped.
macro_rules! discard {
    ($self:ident.$part:ident unless $given:ident, $cause:ident: $($field:ident $key:literal),*) => {
        $(if is_unset(&$given.$field) {
            $self.trace.discard($key, &mut $self.$part.$field, $cause);
        })*
    };
    ($self:ident.$part:ident, $cause:ident: $($field:ident $key:literal),*) => {
        $($self.trace.discard($key, &mut $self.$part.$field, $cause);)*
    };
}

impl Layered {
    pub(super) fn apply_cluster(
        &mut self,
        upper: &Cluster,
        source: impl Fn(&'static str) -> Source,
    ) {
        apply!(self.cluster, upper, source:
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

    pub(super) fn apply_user(&mut self, upper: &User, source: impl Fn(&'static str) -> Source) {
        apply!(self.user, upper, source:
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
    pub(super) fn apply_overrides(&mut self, overrides: &Overrides) {
        let Overrides { cluster_fields: cluster, user_fields: user, .. } = overrides;
        if !cluster.server.is_empty() {
            let cause = Cause { key: "server", rule: "it named another server" };
            discard!(self.cluster unless cluster, cause: tls_server_name "tls-server-name");
        }
        self.drop_replaced_trust(cluster);
        self.drop_other_forms(user);
        self.drop_replaced_credentials(overrides);
        // In kubectl, the new user would get the groups of the one that the file impersonates.
        let (old, new) = (&self.user.as_user, &user.as_user);
        if !old.is_empty() && !new.is_empty() && old != new {
            let cause = Cause { key: "as", rule: "it describes another user" };
            discard!(self.user, cause: as_uid "as-uid", as_groups "as-groups", as_user_extra "as-user-extra");
        }
        self.apply_cluster(cluster, |key| overrides.source(key));
        self.apply_user(user, |key| overrides.source(key));
        if overrides.asks_to_verify && self.cluster.insecure_skip_tls_verify {
            let key = "insecure-skip-tls-verify";
            let rule =
                "false does not undo the kubeconfig's true, but a certificate authority does";
            self.trace.record_dropped(key, overrides.source(key), Cause { key, rule });
        }
    }

    /// An override of one way to trust a server drops the other two.
    fn drop_replaced_trust(&mut self, given: &Cluster) {
        let key = if given.insecure_skip_tls_verify {
            "insecure-skip-tls-verify"
        } else if !given.certificate_authority.is_empty() {
            "certificate-authority"
        } else if !given.certificate_authority_data.is_empty() {
            "certificate-authority-data"
        } else {
            return;
        };
        let cause = Cause { key, rule: "an override replaces all trust settings" };
        discard!(self.cluster unless given, cause:
            insecure_skip_tls_verify "insecure-skip-tls-verify",
            certificate_authority "certificate-authority",
            certificate_authority_data "certificate-authority-data"
        );
    }

    /// A certificate or key that is given as a file drops the embedded one, and the other way round.
    fn drop_other_forms(&mut self, given: &User) {
        let rule = "an override replaces both forms";
        if let Some(key) = given.certificate_key() {
            let cause = Cause { key, rule };
            discard!(self.user unless given, cause:
                client_certificate "client-certificate", client_certificate_data "client-certificate-data"
            );
        }
        if !given.client_key.is_empty() || !given.client_key_data.is_empty() {
            let key = if given.client_key.is_empty() { "client-key-data" } else { "client-key" };
            let cause = Cause { key, rule };
            discard!(self.user unless given, cause: client_key "client-key", client_key_data "client-key-data");
        }
    }

    /// A fault for an overriding key or password that lacks its other half. kubectl ignores it, and
    /// acts as the kubeconfig's user.
    pub(super) fn lone_halves(&self) -> Vec<Fault> {
        let halves = [
            ("client-key", "client certificate", self.user.has_certificate()),
            ("client-key-data", "client certificate", self.user.has_certificate()),
            ("password", "username", !self.user.username.is_empty()),
        ];
        let mut faults = Vec::new();
        for (key, other, has_other) in halves {
            let source = self.trace.source(key);
            if source.is_override() && !has_other {
                let fault = Fault::invalid(format!("{source} is given, but there is no {other}"));
                faults.push(fault.remedy("give that too, or leave it out"));
            }
        }
        faults
    }

    /// If `overrides` have a credential, drops all that are there so far.
    ///
    /// kubectl sends them along, and a server then takes a certificate in place of the token that
    /// was asked for. A key or password without its other half is no credential.
    fn drop_replaced_credentials(&mut self, overrides: &Overrides) {
        let given = &overrides.user_fields;
        let url_login = Url::split(&overrides.cluster_fields.server).login.map(|_| "server");
        let plugin = given.exec.as_ref().map(|_| "exec");
        let Some(key) = url_login.or(given.header_key()).or(given.certificate_key()).or(plugin)
        else {
            return;
        };
        let cause = Cause { key, rule: "an override replaces all credentials" };
        // A renewed certificate may go on using the file's key.
        if !given.has_certificate() {
            discard!(self.user unless given, cause:
                client_certificate "client-certificate", client_certificate_data "client-certificate-data",
                client_key "client-key", client_key_data "client-key-data"
            );
        }
        if given.username.is_empty() || given.username != self.user.username {
            discard!(self.user unless given, cause: username "username", password "password");
        }
        discard!(self.user unless given, cause:
            token "token", token_file "tokenFile", auth_provider "auth-provider", exec "exec"
        );
        let server = Url::split(&self.cluster.server);
        if server.login.is_some() && overrides.cluster_fields.server.is_empty() {
            self.cluster.server = Url { login: None, ..server }.to_string();
            self.trace.record_dropped("login", self.trace.source("server").clone(), cause);
        }
    }

    /// Drops the TLS settings and credentials, which plain http has no use for.
    pub(super) fn drop_for_http(&mut self) {
        let cause = Cause { key: "server", rule: "it is not used over plain http" };
        discard!(self.cluster, cause:
            tls_server_name "tls-server-name",
            insecure_skip_tls_verify "insecure-skip-tls-verify",
            certificate_authority "certificate-authority",
            certificate_authority_data "certificate-authority-data"
        );
        // Go's default transport serves such requests, and it always offers compression.
        if self.cluster.proxy_url.is_empty() {
            discard!(self.cluster, cause: disable_compression "disable-compression");
        }
        discard!(self.user, cause:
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
