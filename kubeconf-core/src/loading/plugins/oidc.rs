//! The oidc auth provider, without the network: which id-token is good, and what an issuer answers.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use jiff::{SignedDuration, Timestamp};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::shared_run::Runs;
use crate::loading::resolving::validate::breaks_header;
use crate::model::{AuthProvider, redact};
use crate::text::{jwt, small_json};
use crate::{Fault, FaultCode, Secret};

/// As in kubectl, a token is refreshed this long before it expires, since clocks differ.
const MARGIN: SignedDuration = SignedDuration::from_secs(10);
/// An issuer's answer has a handful.
const MOST_FIELDS: usize = 100;

/// An `oidc` auth provider, and where its new tokens are saved.
#[derive(Clone)]
pub struct Oidc {
    pub(crate) provider: AuthProvider,
    /// The trusted file that defines the user, and the user's name in it.
    pub(crate) entry: Option<(PathBuf, String)>,
    pub(crate) runs: Runs,
    /// A refresh token that is spent, and the answer to it, until that has been saved.
    pub(crate) unsaved: Arc<Mutex<Option<(Secret, Tokens)>>>,
    /// Whose login this is. With only a refresh token, the first id-token tells.
    pub(crate) subject: Arc<OnceLock<String>>,
}

impl Oidc {
    pub(crate) fn new(provider: AuthProvider, entry: Option<(PathBuf, String)>) -> Self {
        Self {
            provider,
            entry,
            runs: Runs::default(),
            unsaved: Arc::default(),
            subject: Arc::default(),
        }
    }

    /// The provider, as it was written when the target was resolved.
    pub fn provider(&self) -> &AuthProvider {
        &self.provider
    }

    /// Whether `other` is a login of the same person, with the same issuer and client.
    pub(crate) fn is_same_login(&self, other: &AuthProvider) -> bool {
        let is_same = |key: &&str| self.provider.setting(key) == other.setting(key);
        self.provider.name == other.name
            && ["idp-issuer-url", "client-id"].iter().all(is_same)
            && self.keeps_subject(other.setting("id-token"))
    }

    /// Whether `id_token` names no other subject than the first, which is remembered.
    pub(crate) fn keeps_subject(&self, id_token: Option<&Secret>) -> bool {
        subject(id_token).is_none_or(|new| {
            let first = || subject(self.provider.setting("id-token")).unwrap_or(new.clone());
            *self.subject.get_or_init(first) == new
        })
    }

    /// The stored id-token, or `None` if the file has to be asked for a newer one.
    pub(crate) fn token(&self, now: Timestamp) -> Result<Option<&Secret>, Fault> {
        if self.entry.is_some() && self.provider.needs_refresh(now) {
            return Ok(None);
        }
        self.provider.id_token(now).map(Some).map_err(|fault| {
            match self.provider.needs_refresh(now) {
            true => fault.remedy("it is refreshed only with the `client` feature, and in a trusted file that `load` \
                 has read, where the new tokens can be saved"),
            false => fault,
        }
        })
    }
}

impl fmt::Debug for Oidc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.provider.fmt(f)
    }
}

impl AuthProvider {
    /// The stored id-token, if it is valid.
    pub(crate) fn id_token(&self, now: Timestamp) -> Result<&Secret, Fault> {
        let token = self.setting("id-token");
        let (code, cause) = match token.map(|token| (token, expiry(token))) {
            Some((token, Some(expiry))) if expiry > now => return Ok(token),
            Some((_, Some(expiry))) => (FaultCode::Expired, format!("expired on {expiry}")),
            Some((_, None)) => {
                (FaultCode::UnusableCredential, "is not a JWT with an expiry".into())
            }
            None => (FaultCode::UnusableCredential, "is missing".into()),
        };
        let remedy = match self.needs_refresh(now) {
            true => "the next request refreshes it",
            false => "log in again, or use an exec login plugin such as kubelogin",
        };
        Err(Fault::new(code, format!("the oidc auth-provider's id-token {cause}")).remedy(remedy))
    }

    /// When the id-token is to be replaced.
    pub(crate) fn refresh_time(&self) -> Option<Timestamp> {
        let margin = self.setting("refresh-token").map_or(SignedDuration::ZERO, |_| MARGIN);
        Some(expiry(self.setting("id-token")?)?.checked_sub(margin).unwrap_or(Timestamp::MIN))
    }

    /// Whether there is a refresh token, and the id-token is missing or at its end.
    pub(crate) fn needs_refresh(&self, now: Timestamp) -> bool {
        self.setting("refresh-token").is_some()
            && (self.setting("id-token").is_none()
                || self.refresh_time().is_some_and(|time| time <= now))
    }
}

fn subject(token: Option<&Secret>) -> Option<String> {
    Some(jwt::Claims::of(token?.expose())?.text("sub")?.to_owned())
}

fn expiry(token: &Secret) -> Option<Timestamp> {
    jwt::expiry(token.expose()).filter(|_| !breaks_header(token.expose()))
}

/// What an issuer answered to a refresh token.
#[derive(Clone, Debug)]
pub struct Tokens {
    /// The new id-token, if there is one that can be sent.
    pub id_token: Option<Secret>,
    /// The refresh token for next time, if the issuer rotates them.
    pub refresh_token: Option<Secret>,
    /// The issuer's reason for refusing, with secrets masked.
    pub error: Option<String>,
}

impl Tokens {
    /// Reads JSON or, as some issuers answer, a form. `sent` are the secrets of the request.
    pub fn parse(body: &[u8], sent: &[&str]) -> Self {
        let fields = small_json(body).filter(Value::is_object).unwrap_or_else(|| {
            let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
            let form = String::from_utf8_lossy(body).trim().replace('+', " ");
            let pairs = form.split('&').filter_map(|pair| pair.split_once('='));
            pairs.take(MOST_FIELDS).map(|(name, value)| (decode(name), decode(value))).collect()
        });
        let text = |name: &str| fields.get(name)?.as_str().filter(|text| !text.is_empty());
        let error = text("error").map(|code| match text("error_description") {
            Some(description) => format!("{code} ({description})"),
            None => code.into(),
        });
        Self {
            id_token: text("id_token").map(Secret::from).filter(|token| expiry(token).is_some()),
            refresh_token: text("refresh_token").map(Secret::from),
            error: error.map(|error| redact::last_words(error.as_bytes(), sent.iter().copied())),
        }
    }
}
