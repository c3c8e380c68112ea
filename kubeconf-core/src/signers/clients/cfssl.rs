//! cfssl's `authsign`, as served by `cfssl serve` and `multirootca`.

use std::time::Duration;

use data_encoding::HEXLOWER_PERMISSIVE;
use http::{HeaderMap, StatusCode};
use ring::hmac;
use serde_json::{Value, json};

use super::accept::Accept;
use super::batch::{self, Batch};
use super::endpoint::Endpoint;
use super::files::read;
use crate::client::transport::failure::{Failure, Stage};
use crate::client::transport::reply::Reply;
use crate::client::transport::retry::is_transient;
use crate::client::transport::tls::Identity;
use crate::pki::{Certificate, Chain, PrivateKey, Request};
use crate::signers::settings::Cfssl;
use crate::text::{self, base64};
use crate::{Fault, FaultCode, Result};

const MESSAGE: &str = "/errors/0/message";

pub(super) async fn sign(
    settings: &Cfssl,
    timeout: Option<Duration>,
    requests: &[Request],
    mut accept: Accept<'_>,
) -> Result<Vec<Result<Chain>>> {
    let server = Server::new(settings, timeout)?;
    let batch = Batch::new(format!("cfssl at {}", settings.url));
    if accept.cas.is_empty() {
        // `authsign` returns the leaf alone.
        accept.cas = batch.call(|| server.ca(), server.is_up()).await?;
    }
    let sign = async |request: &Request| {
        let pem = batch.call(|| server.sign(request), server.is_up()).await?;
        accept.answer(request, pem.as_bytes())
    };
    Ok(batch::each(requests, &sign).await)
}

struct Server<'a> {
    settings: &'a Cfssl,
    auth_key: hmac::Key,
    endpoint: Endpoint,
}

impl<'a> Server<'a> {
    fn new(settings: &'a Cfssl, timeout: Option<Duration>) -> Result<Self> {
        let auth_key = read(&settings.auth_key_file, |bytes| auth_key(&bytes))?;
        let identity = settings.client_cert.as_deref().map(|path| {
            let chain = read(path, Chain::parse)?;
            let key = settings.client_key.as_deref().unwrap_or(path);
            read(key, |pem| Identity::new(chain, &PrivateKey::parse(pem)?))
        });
        let (server_ca, identity) = (settings.server_ca.as_deref(), identity.transpose()?);
        let endpoint = Endpoint::new(settings.uri()?, server_ca, identity.as_ref(), timeout)?;
        Ok(Self { settings, auth_key, endpoint })
    }

    /// The signing CA's certificate, unless the server keeps it to itself.
    async fn ca(&self) -> Result<Vec<Certificate>, Failure> {
        let reply = self.post("info", self.selection()).await?;
        if matches!(reply.status, StatusCode::NOT_FOUND | StatusCode::FORBIDDEN) {
            return Ok(Vec::new());
        }
        Certificate::parse_all(certificate(&reply)?).map_err(|error| {
            Failure::new(
                Stage::Request,
                format!("its CA is unreadable: {}", error.faults()[0].message),
            )
        })
    }

    async fn is_up(&self) -> bool {
        batch::shows_life(self.post("info", self.selection()).await)
    }

    async fn sign(&self, request: &Request) -> Result<String, Failure> {
        let mut message = self.selection();
        message["certificate_request"] = request.pem().into();
        let message = message.to_string();
        let token = base64::encode(hmac::sign(&self.auth_key, message.as_bytes()));
        let body = json!({"request": base64::encode(message), "token": token});
        certificate(&self.post("authsign", body).await?)
    }

    fn selection(&self) -> Value {
        let Cfssl { label, profile, .. } = self.settings;
        json!({"label": label, "profile": profile})
    }

    async fn post(&self, name: &str, body: Value) -> Result<Reply, Failure> {
        self.endpoint.post(&format!("/api/v1/cfssl/{name}"), &body, HeaderMap::new()).await
    }
}

fn certificate(reply: &Reply) -> Result<String, Failure> {
    let body = reply.json();
    if let (true, Some(pem)) = (reply.status.is_success(), body["result"]["certificate"].as_str()) {
        return Ok(pem.into());
    }
    let failure = |stage| Failure::new(stage, reply.describe(MESSAGE));
    Err(match body.pointer(MESSAGE).and_then(Value::as_str) {
        Some("invalid token") => failure(Stage::Authentication).remedy("check the auth key"),
        _ if is_transient(reply.status) => reply.busy(reply.describe(MESSAGE)),
        Some(_) => failure(Stage::Request).remedy("check the label, the profile and its policy"),
        None => {
            failure(Stage::Request).remedy("check that this is a cfssl server with an auth key")
        }
    })
}

fn auth_key(bytes: &[u8]) -> Result<hmac::Key> {
    match HEXLOWER_PERMISSIVE.decode(text::decode(bytes)?.trim().as_bytes()) {
        Ok(key) if !key.is_empty() => Ok(hmac::Key::new(hmac::HMAC_SHA256, &key)),
        _ => Err(Fault::new(
            FaultCode::Malformed,
            "the auth key is not an even number of hex digits",
        )
        .remedy("put the `key` of the server's `auth_keys` entry in the file, alone")
        .into()),
    }
}
