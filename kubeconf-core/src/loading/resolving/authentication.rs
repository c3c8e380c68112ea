//! Which of a user's credentials goes into the Authorization header.

use std::path::{Path, PathBuf};

use super::applying_overrides::Layered;
use super::selection::Selected;
use super::validate::{KeyedFaults, breaks_header, unreadable};
use crate::loading::explaining::trace::{Cause, Outcome, Source};
use crate::loading::{Authentication, Environment, Oidc};
use crate::model::{User, redact};
use crate::{Fault, FaultCode, Result, Secret, text};

impl Layered {
    /// Drops every credential that a stronger one keeps from being used.
    ///
    /// The order is: a login in the URL, a token or username, an auth provider, a plugin.
    /// A client certificate is sent beside any of them, but keeps a plugin from running.
    pub(super) fn drop_unused_credentials(&mut self, has_url_login: bool) {
        let (user, trace) = (&mut self.user, &mut self.trace);
        if !user.has_certificate() {
            let cause = Cause { key: "user", rule: "there is no client certificate" };
            trace.discard("client-key", &mut user.client_key, cause);
            trace.discard("client-key-data", &mut user.client_key_data, cause);
        }
        if user.username.is_empty() {
            trace.discard(
                "password",
                &mut user.password,
                Cause { key: "user", rule: "there is no username" },
            );
        }
        if has_url_login {
            let cause = Cause { key: "server", rule: "the login in the URL is sent instead" };
            trace.discard("token", &mut user.token, cause);
            trace.discard("tokenFile", &mut user.token_file, cause);
            trace.discard("username", &mut user.username, cause);
            trace.discard("password", &mut user.password, cause);
        }
        let header = if has_url_login { Some("server") } else { user.header_key() };
        let rule = "it is used only when there is no other credential";
        if let Some(key) = header {
            trace.discard("auth-provider", &mut user.auth_provider, Cause { key, rule });
        }
        if let Some(key) = header.or(user.certificate_key()) {
            trace.discard("exec", &mut user.exec, Cause { key, rule });
        }
    }

    /// The token, username or auth provider that is left.
    pub(crate) fn authentication(
        &mut self,
        mut token_file: Option<PathBuf>,
        selected: &Selected<'_, User>,
        is_trusted: bool,
        environment: &dyn Environment,
    ) -> Result<Option<Authentication>, Fault> {
        let (user, trace) = (&mut self.user, &mut self.trace);
        if let Some(file) = &token_file {
            match read_token(file, environment) {
                Ok(token) => {
                    user.token = token;
                    trace.record("token", trace.source("tokenFile").clone());
                }
                Err(fault) if user.token.is_empty() => {
                    let fault = unreadable("tokenFile", &user.token_file, fault);
                    return Err(selected.place("tokenFile", fault, trace));
                }
                // Joined to its folder, a pasted token could no longer be told from a path.
                Err(_) if redact::token_file(&user.token_file) != user.token_file => {
                    token_file = None
                }
                // The written token stands in until the file can be read.
                Err(_) => {}
            }
        }
        check_token(&user.token).map_err(|fault| selected.place("token", fault, trace))?;
        Ok(if !user.token.is_empty() {
            Some(Authentication::Token { token: std::mem::take(&mut user.token), file: token_file })
        } else if !user.username.is_empty() {
            Some(Authentication::Basic {
                username: user.username.clone(),
                password: user.password.clone(),
            })
        } else if let Some(provider) = user.auth_provider.take() {
            let refreshes = cfg!(feature = "client") && is_trusted && environment.runs_plugins();
            let file = selected.entry.and_then(|user| user.origin.file()).filter(|_| refreshes);
            let entry = file.map(|file| (environment.absolute(file), selected.name.clone()));
            let oidc = Oidc::new(provider, entry);
            oidc.token(environment.now())
                .map_err(|fault| selected.place("auth-provider", fault, trace))?;
            trace.record("token", trace.source("auth-provider").clone());
            Some(Authentication::Oidc(oidc))
        } else {
            None
        })
    }
}

impl User {
    /// The credentials that would be used over https, and the key of each other one with the reason.
    pub(crate) fn in_use(&self, has_url_login: bool) -> (Self, Vec<(&'static str, Cause)>) {
        let mut layered = Layered::default();
        layered.apply_user(self, |_| Source::Default);
        layered.drop_unused_credentials(has_url_login);
        let unused =
            layered.trace.assignments.iter().filter_map(|assignment| match assignment.outcome {
                Outcome::Dropped(cause) => Some((assignment.key, cause)),
                _ => None,
            });
        (layered.user, unused.collect())
    }

    /// The key of each credential that has no effect, with a fault that says which one wins.
    pub(crate) fn ignored_credentials(&self) -> KeyedFaults {
        let (used, unused) = self.in_use(false);
        let unused = unused.into_iter().map(|(key, Cause { key: winner, rule })| match winner {
            "user" => (key, format!("{key} is ignored: {rule}")),
            _ => (key, format!("{key} is ignored: {rule}, and the user has {winner}")),
        });
        // Both are sent, and an API server tries the certificate first.
        let header = used.header_key().or(used.auth_provider.as_ref().map(|_| "auth-provider"));
        let outranked = header.filter(|_| used.has_certificate()).map(|key| {
            let rule = "the user has a client certificate too, and the certificate wins";
            (key, format!("{key} is ignored by a server that accepts both: {rule}"))
        });
        let remedy = "keep only the credentials that you mean to use";
        let fault = |(key, message)| (key, Fault::invalid(message).remedy(remedy));
        unused.chain(outranked).map(fault).collect()
    }

    /// The key of the token or username that fills the Authorization header.
    pub(super) fn header_key(&self) -> Option<&'static str> {
        first_set([
            ("tokenFile", self.token_file.is_empty()),
            ("token", self.token.is_empty()),
            ("username", self.username.is_empty()),
        ])
    }

    pub(super) fn certificate_key(&self) -> Option<&'static str> {
        first_set([
            ("client-certificate", self.client_certificate.is_empty()),
            ("client-certificate-data", self.client_certificate_data.is_empty()),
        ])
    }
}

/// The first key whose field is not empty.
fn first_set<const N: usize>(keys: [(&'static str, bool); N]) -> Option<&'static str> {
    keys.into_iter().find(|(_, is_empty)| !is_empty).map(|(key, _)| key)
}

/// Fails if a token that is written in a kubeconfig cannot be sent.
pub(crate) fn check_token(token: &Secret) -> Result<(), Fault> {
    if breaks_header(token.expose()) {
        return Err(Fault::invalid("the token has a line break or control character")
            .remedy("write it on one line; after `|`, write `|-` instead"));
    }
    Ok(())
}

/// The token in `file`, without the white space around it.
pub(crate) fn read_token(file: &Path, environment: &dyn Environment) -> Result<Secret, Fault> {
    let contents = environment.read(file).map_err(|error| error.into_first())?;
    let unusable = |cause: &str| {
        Fault::new(
            FaultCode::UnusableCredential,
            format!("the token file {} {cause}", file.display()),
        )
        .remedy("put the token in it, alone")
    };
    match text::decode(&contents).map_err(|_| unusable("is not text"))?.trim() {
        "" => Err(unusable("is empty")),
        token if breaks_header(token) => Err(unusable("has more than one line")),
        token => Ok(token.into()),
    }
}
