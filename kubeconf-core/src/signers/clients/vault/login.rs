//! The token for each request to Vault. An AppRole logs in again when its token is used up.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::sync::Mutex;

use super::server::{Server, describe, unavailable};
use crate::client::transport::failure::{Failure, Stage};
use crate::signers::clients::batch::Batch;
use crate::signers::clients::files::read;
use crate::signers::settings::VaultLogin;
use crate::{Fault, FaultCode, Result, Secret, text};

pub(super) enum Login<'a> {
    Token(Secret),
    AppRole { role: AppRole<'a>, lease: Mutex<Lease> },
}

impl<'a> Login<'a> {
    pub async fn new(
        settings: &'a VaultLogin,
        server: &'a Server,
        batch: &'a Batch,
    ) -> Result<Self> {
        match settings {
            VaultLogin::TokenFile(path) => Ok(Self::Token(secret(path)?)),
            VaultLogin::AppRole { mount, role_id_file, secret_id_file } => {
                let role = AppRole {
                    server,
                    batch,
                    mount: mount.trim_matches('/'),
                    role_id: secret(role_id_file)?,
                    secret_id: secret(secret_id_file)?,
                };
                let lease = Mutex::new(role.log_in().await?);
                Ok(Self::AppRole { role, lease })
            }
        }
    }

    /// A token for one request.
    ///
    /// Its uses are counted here. Waiting for a refusal would not do, since a spent token gets the
    /// same answer as a denied name, and each needless login spends a use of the secret ID.
    pub async fn token(&self) -> Result<Secret> {
        let (role, mut lease) = match self {
            Self::Token(token) => return Ok(token.clone()),
            Self::AppRole { role, lease } => (role, lease.lock().await),
        };
        if lease.is_spent() {
            *lease = role.log_in().await?;
        }
        lease.uses_left = lease.uses_left.map(|uses| uses.saturating_sub(1));
        Ok(lease.token.clone())
    }
}

/// A token, and the limits that Vault stated for it.
pub(super) struct Lease {
    token: Secret,
    uses_left: Option<u64>,
    started: Instant,
    length: Option<Duration>,
}

impl Lease {
    /// The last third is left for the requests that are under way.
    fn is_spent(&self) -> bool {
        let is_old = self.length.is_some_and(|length| self.started.elapsed() > length / 3 * 2);
        is_old || self.uses_left == Some(0)
    }
}

pub(super) struct AppRole<'a> {
    server: &'a Server,
    batch: &'a Batch,
    mount: &'a str,
    role_id: Secret,
    secret_id: Secret,
}

impl AppRole<'_> {
    /// A failure ends the batch, as a few more would have Vault lock the role out.
    async fn log_in(&self) -> Result<Lease> {
        let outcome = self.batch.call(|| self.attempt(), self.server.is_up()).await;
        outcome.map_err(|error| self.batch.give_up(error))
    }

    async fn attempt(&self) -> Result<Lease, Failure> {
        let Self { mount, role_id, secret_id, .. } = self;
        let path = format!("/v1/auth/{mount}/login");
        let body = json!({"role_id": role_id.expose(), "secret_id": secret_id.expose()});
        let started = Instant::now();
        let reply = self.server.post(&path, &body, &[secret_id, role_id]).await?;
        let auth = reply.json()["auth"].take();
        if let Some(token) = auth["client_token"].as_str().filter(|token| !token.is_empty()) {
            // Vault writes 0 for no limit.
            let limit = |field: &str| auth[field].as_u64().filter(|number| *number > 0);
            let length = limit("lease_duration").map(Duration::from_secs);
            return Ok(Lease {
                token: token.into(),
                uses_left: limit("num_uses"),
                started,
                length,
            });
        }
        if auth["mfa_requirement"].is_object() {
            let failure = Failure::new(Stage::Authentication, "the login asks for a second factor");
            return Err(failure.remedy("exempt this AppRole from MFA, or use `token_file`"));
        }
        Err(unavailable(&reply).unwrap_or_else(|| {
            Failure::new(Stage::Authentication, describe(&reply)).remedy(format!(
                "check the role ID and the secret ID, and that AppRole is enabled at auth/{mount}"
            ))
        }))
    }
}

pub(super) fn secret(path: &Path) -> Result<Secret> {
    read(path, |bytes| match text::decode(&bytes)?.trim() {
        word if !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Ok(word.into())
        }
        _ => Err(Fault::new(FaultCode::Malformed, "the file is empty, or is not one word")
            .remedy("put Vault's token or ID in it, alone")
            .into()),
    })
}
