//! The PKI secrets engine of Vault and OpenBao.

use std::path::Path;
use std::time::Duration;

use http::{HeaderValue, StatusCode};
use serde_json::{Value, json};

use super::accept::Accept;
use super::batch::{self, Batch};
use super::endpoint::Endpoint;
use super::files::read;
use crate::model::redact::REDACTED;
use crate::pki::remote::{Vault, VaultLogin};
use crate::pki::{Certificate, Chain, Request, answers};
use crate::transport::failure::{Failure, Stage};
use crate::transport::reply::Reply;
use crate::transport::retry::is_transient;
use crate::{Fault, FaultCode, Result, Secret, text};

const MESSAGE: &str = "/errors/0";

pub(super) async fn sign(
    settings: &Vault,
    timeout: Option<Duration>,
    requests: &[Request],
    accept: Accept<'_>,
) -> Result<Vec<Result<Chain>>> {
    let batch = Batch::new(format!("Vault at {}", settings.url));
    let mut endpoint =
        Endpoint::new(settings.uri()?, settings.server_ca.as_deref(), None, timeout)?;
    // A Vault Agent or Proxy can be set to refuse requests without this.
    endpoint.headers.insert("x-vault-request", HeaderValue::from_static("true"));
    if let Some(namespace) = &settings.namespace {
        endpoint.headers.insert("x-vault-namespace", header(namespace)?);
    }
    let token = log_in(&settings.login, &endpoint, &batch).await?;
    endpoint.headers.insert("x-vault-token", header(token.expose())?);

    let action = if settings.verbatim { "sign-verbatim" } else { "sign" };
    let path = format!("{}/{action}/{}", settings.mount.trim_matches('/'), settings.role);
    let url_path = format!("/v1/{path}");
    let sign = async |request: &Request| {
        let body = body(request, settings.verbatim);
        let attempt = || async {
            chain(&masked(endpoint.post(&url_path, &body).await?, &[&token]), &path, &accept.cas)
        };
        let chain = batch.call(attempt).await?;
        let subject = chain.leaf().subject();
        if !settings.verbatim
            && subject.user == request.subject().user
            && subject != request.subject()
        {
            // It names no user, so that all who lack the same groups are reported together.
            let cause = format!(
                "{path} gave the groups {:?}, which are the role's, in place of {:?}",
                subject.groups,
                request.subject().groups
            );
            let remedy =
                "set `verbatim: true`, or make the role's `organization` just these groups";
            return Err(batch.error(Failure::new(Stage::Request, cause).remedy(remedy)));
        }
        accept.chain(request, &chain)
    };
    Ok(batch::each(requests, &sign).await)
}

async fn log_in(login: &VaultLogin, endpoint: &Endpoint, batch: &Batch) -> Result<Secret> {
    let (mount, role_id, secret_id) = match login {
        VaultLogin::TokenFile(path) => return secret(path),
        VaultLogin::AppRole { mount, role_id_file, secret_id_file } => {
            (mount.trim_matches('/'), secret(role_id_file)?, secret(secret_id_file)?)
        }
    };
    let path = format!("/v1/auth/{mount}/login");
    let body = json!({"role_id": role_id.expose(), "secret_id": secret_id.expose()});
    let attempt = || async {
        let reply = masked(endpoint.post(&path, &body).await?, &[&secret_id, &role_id]);
        let auth = reply.json()["auth"].take();
        if let Some(token) = auth["client_token"].as_str().filter(|token| !token.is_empty()) {
            return Ok(Secret::from(token));
        } else if auth["mfa_requirement"].is_object() {
            let failure = Failure::new(Stage::Authentication, "the login asks for a second factor");
            return Err(failure.remedy("exempt this AppRole from MFA, or use `token_file`"));
        }
        Err(unavailable(&reply).unwrap_or_else(|| {
            Failure::new(Stage::Authentication, describe(&reply)).remedy(format!(
                "check the role ID and the secret ID, and that AppRole is enabled at auth/{mount}"
            ))
        }))
    };
    batch.call(attempt).await
}

fn body(request: &Request, verbatim: bool) -> Value {
    let (csr, ttl) = (request.pem(), format!("{}s", request.lifetime().as_secs()));
    // Otherwise the user's name would have to pass for a host's.
    let mut body = json!({"csr": csr, "ttl": ttl, "exclude_cn_from_sans": true});
    if verbatim {
        // With no extended key usage, the certificate would be good for a server too.
        body["key_usage"] = json!(["DigitalSignature"]);
        body["ext_key_usage"] = json!(["ClientAuth"]);
    } else {
        body["common_name"] = json!(request.subject().user);
    }
    body
}

/// The certificate in the answer from `path`, with its intermediates.
fn chain(reply: &Reply, path: &str, known: &[Certificate]) -> Result<Chain, Failure> {
    if reply.status.is_success()
        && let Some(chain) = answers::vault_chain(&reply.json(), known)
    {
        return Ok(chain);
    }
    let failure = |stage| Failure::new(stage, describe(reply));
    Err(unavailable(reply).unwrap_or_else(|| match reply.status {
        StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED => failure(Stage::Authentication).remedy(
            format!("check that the token is valid, and that its policy may update {path}"),
        ),
        // Its own words have the time in them, so no two failures would be reported together.
        StatusCode::BAD_REQUEST if describe(reply).contains("beyond the expiration") => {
            Failure::new(Stage::Request, "its CA expires before the certificate would").remedy(
                "renew Vault's CA, shorten `lifetime`, or set `leaf_not_after_behavior=truncate` \
                 on its issuer",
            )
        }
        StatusCode::BAD_REQUEST => failure(Stage::Request).remedy(
            "check the role: it must exist, and allow this name and a P-256 key (`key_type=ec`)",
        ),
        _ => failure(Stage::Request).remedy("check `url`, `mount` and `namespace`"),
    }))
}

/// The failure of a server that cannot serve any request as it is.
fn unavailable(reply: &Reply) -> Option<Failure> {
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

/// Some releases and proxies quote the credential that they refuse.
fn masked(mut reply: Reply, secrets: &[&Secret]) -> Reply {
    if let Some(message) = reply.json().pointer(MESSAGE).and_then(Value::as_str) {
        let mask = |message: String, secret: &&Secret| message.replace(secret.expose(), REDACTED);
        let message = secrets.iter().fold(message.into(), mask);
        reply.body = json!({"errors": [message]}).to_string().into();
    }
    reply
}

/// Vault lists its errors on several lines.
fn describe(reply: &Reply) -> String {
    Vec::from_iter(reply.describe(MESSAGE).split_whitespace()).join(" ")
}

fn secret(path: &Path) -> Result<Secret> {
    read(path, |bytes| match text::decode(&bytes)?.trim() {
        word if !word.is_empty() && word.bytes().all(|it| it.is_ascii_graphic()) => Ok(word.into()),
        _ => Err(Fault::new(FaultCode::Malformed, "the file is empty, or is not one word")
            .remedy("put Vault's token or ID in it, alone")
            .into()),
    })
}

fn header(text: &str) -> Result<HeaderValue, Fault> {
    let value = HeaderValue::from_str(text);
    let mut value =
        value.map_err(|_| Fault::invalid("Vault's token or namespace has a control character"))?;
    value.set_sensitive(true);
    Ok(value)
}
