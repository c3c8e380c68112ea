//! Requests to Vault, and what its answers have in common.

use std::time::Duration;

use http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde_json::Value;

use crate::client::transport::failure::Failure;
use crate::client::transport::reply::Reply;
use crate::client::transport::retry::is_transient;
use crate::signers::clients::batch;
use crate::signers::clients::endpoint::Endpoint;
use crate::signers::settings::Vault;
use crate::{Fault, Result, Secret};

const MESSAGE: &str = "/errors/0";

pub(super) struct Server {
    endpoint: Endpoint,
}

impl Server {
    pub fn new(settings: &Vault, timeout: Option<Duration>) -> Result<Self> {
        let mut endpoint =
            Endpoint::new(settings.uri()?, settings.server_ca.as_deref(), None, timeout)?;
        // A Vault Agent or Proxy can be set to refuse requests without this.
        endpoint.headers.insert("x-vault-request", HeaderValue::from_static("true"));
        if let Some(namespace) = &settings.namespace {
            endpoint.headers.insert("x-vault-namespace", header(namespace)?);
        }
        Ok(Self { endpoint })
    }

    /// Sends `body`, which holds `secrets`, with no token.
    pub async fn post(
        &self,
        path: &str,
        body: &Value,
        secrets: &[&Secret],
    ) -> Result<Reply, Failure> {
        let sent = secrets.iter().copied().cloned().collect();
        Ok(Reply { sent, ..self.endpoint.post(path, body, HeaderMap::new()).await? })
    }

    pub async fn post_as(
        &self,
        token: &Secret,
        path: &str,
        body: &Value,
    ) -> Result<Reply, Failure> {
        self.send_as(token, Method::POST, path, body.to_string().into_bytes()).await
    }

    pub async fn get_as(&self, token: &Secret, path: &str) -> Result<Reply, Failure> {
        self.send_as(token, Method::GET, path, Vec::new()).await
    }

    async fn send_as(
        &self,
        token: &Secret,
        method: Method,
        path: &str,
        body: Vec<u8>,
    ) -> Result<Reply, Failure> {
        let mut headers = HeaderMap::new();
        headers.insert("x-vault-token", header(token.expose())?);
        let reply = self.endpoint.send(method, path, body, headers).await?;
        Ok(Reply { sent: vec![token.clone()], ..reply })
    }

    /// This needs no token, so it spends none of a token's uses.
    pub async fn is_up(&self) -> bool {
        let path = "/v1/sys/health?standbyok=true&perfstandbyok=true";
        batch::shows_life(self.endpoint.get(path).await)
    }
}

/// The failure of a server that cannot serve any request as it is.
pub(super) fn unavailable(reply: &Reply) -> Option<Failure> {
    let failure = || reply.busy(describe(reply));
    match reply.status {
        // The token goes to no address but the one that was written down.
        status if status.is_redirection() => {
            Some(failure().remedy("set `url` to the active node, as redirects are not followed"))
        }
        StatusCode::SERVICE_UNAVAILABLE => Some(failure().remedy("check that Vault is unsealed")),
        // A replica answers 412 until it has caught up.
        status => (is_transient(status) || status == StatusCode::PRECONDITION_FAILED).then(failure),
    }
}

pub(super) fn describe(reply: &Reply) -> String {
    reply.describe(MESSAGE)
}

fn header(text: &str) -> Result<HeaderValue> {
    let value = HeaderValue::from_str(text);
    let mut value =
        value.map_err(|_| Fault::invalid("Vault's token or namespace has a control character"))?;
    value.set_sensitive(true);
    Ok(value)
}
