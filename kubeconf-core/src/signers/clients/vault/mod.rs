//! The PKI secrets engine of Vault and OpenBao.

mod login;
mod lookup;
mod server;

use std::time::Duration;

use http::StatusCode;
use serde_json::{Value, json};

use self::login::Login;
use self::server::{Server, describe, unavailable};
use super::accept::Accept;
use super::batch::{self, Batch};
use crate::Result;
use crate::client::transport::failure::{Failure, Stage};
use crate::client::transport::reply::Reply;
use crate::pki::{Certificate, Chain, Request};
use crate::signers::answers;
use crate::signers::settings::Vault;
pub(crate) use lookup::look_up_tokens;

pub(super) async fn sign(
    settings: &Vault,
    timeout: Option<Duration>,
    requests: &[Request],
    accept: Accept<'_>,
) -> Result<Vec<Result<Chain>>> {
    let batch = Batch::new(format!("Vault at {}", settings.url));
    let server = Server::new(settings, timeout)?;
    let login = Login::new(&settings.login, &server, &batch).await?;

    let action = if settings.verbatim { "sign-verbatim" } else { "sign" };
    let path = format!("{}/{action}/{}", settings.mount.trim_matches('/'), settings.role);
    let url_path = format!("/v1/{path}");
    let sign = async |request: &Request| {
        let body = body(request, settings.verbatim);
        let attempt = || async {
            let token = login.token().await?;
            chain(&server.post_as(&token, &url_path, &body).await?, &path, &accept.cas)
        };
        let chain = batch.call(attempt, server.is_up()).await?;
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
        // A policy can deny one name, and that answer is the same as for a bad token.
        StatusCode::FORBIDDEN | StatusCode::UNAUTHORIZED => {
            failure(Stage::Request).remedy(format!(
                "check that the token is valid, and that its policy may update {path} for this user"
            ))
        }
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
