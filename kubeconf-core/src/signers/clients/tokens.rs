//! The TokenRequest API.

use http::{Method, StatusCode};
use jiff::Timestamp;
use serde_json::json;

use super::SignOptions;
use super::api::{self, Api};
use super::batch::{self, Batch};
use crate::client::transport::failure::{Failure, Stage};
use crate::client::transport::reply::Reply;
use crate::client::transport::runtime;
use crate::host::Cancel;
use crate::signers::answers;
use crate::signers::settings::{Token, TokenApi, TokenRequest};
use crate::{Result, Target};

/// Has a cluster give a token for each of `requests`, several at a time, in order.
///
/// Retries and failures are as for [`sign`](super::sign). With no requests, nothing is read or sent.
pub fn request_tokens(
    settings: &TokenApi,
    requests: &[TokenRequest],
    options: &SignOptions<'_>,
) -> Vec<Result<Token>> {
    if requests.is_empty() {
        return Vec::new();
    }
    let work = async {
        let target = api::load(
            &settings.kubeconfig,
            settings.context.as_deref(),
            settings.server.as_slice(),
        )?;
        let cluster = Cluster::connect(&target, settings).await?;
        let ask = async |request: &TokenRequest| {
            cluster.token(request).await.inspect(|_| options.note_issued())
        };
        Ok(batch::each(requests, &ask).await)
    };
    runtime::run(work, &options.cancel).unwrap_or_else(|error| vec![Err(error); requests.len()])
}

/// Has the cluster of `admin` give one token.
pub(crate) fn request_token_as(
    admin: &Target,
    request: &TokenRequest,
    cancel: &Cancel,
) -> Result<Token> {
    let settings = TokenApi::default();
    runtime::run(async { Cluster::connect(admin, &settings).await?.token(request).await }, cancel)
}

struct Cluster<'a> {
    settings: &'a TokenApi,
    api: Api,
    batch: Batch,
}

impl<'a> Cluster<'a> {
    async fn connect(target: &Target, settings: &'a TokenApi) -> Result<Self> {
        let api = Api::connect(target, settings.timeout).await?;
        Ok(Self { settings, api, batch: Batch::new(format!("the cluster at {}", target.server)) })
    }

    async fn token(&self, request: &TokenRequest) -> Result<Token> {
        let accounts = format!("/api/v1/namespaces/{}/serviceaccounts", request.namespace());
        let path = format!("{accounts}/{}/token", request.name());
        let body = json!({
            "apiVersion": "authentication.k8s.io/v1",
            "kind": "TokenRequest",
            "spec": {
                "audiences": self.settings.audiences,
                // The API's own bounds.
                "expirationSeconds": request.lifetime().as_secs().clamp(600, 1 << 32),
            },
        });
        let ask = || self.api.call(&self.batch, Method::POST, &path, Some(&body));
        let mut reply = ask().await?;
        if reply.status == StatusCode::NOT_FOUND && self.settings.create {
            self.create(&accounts, request).await?;
            reply = ask().await?;
        }
        if !reply.status.is_success() {
            return Err(self.refusal(&reply, "serviceaccounts/token"));
        }
        answers::token(request, &reply.json(), Timestamp::now())
            .map_err(|fault| self.batch.error(Failure::of(Stage::Request, fault)))
    }

    async fn create(&self, accounts: &str, request: &TokenRequest) -> Result<()> {
        let labels = json!({"app.kubernetes.io/managed-by": "kubeconf"});
        let metadata = json!({"name": request.name(), "labels": labels});
        let body = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
        let reply = self.api.call(&self.batch, Method::POST, accounts, Some(&body)).await?;
        // In a conflict, someone else has just created it.
        if reply.status.is_success() || reply.status == StatusCode::CONFLICT {
            return Ok(());
        }
        Err(self.refusal(&reply, "serviceaccounts"))
    }

    fn refusal(&self, reply: &Reply, resource: &str) -> crate::Error {
        let (failure, status) = (reply.refusal(), reply.json());
        self.batch.error(match (reply.status, status["details"]["kind"].as_str()) {
            (StatusCode::NOT_FOUND, Some("namespaces")) => {
                failure.remedy("create the namespace, or set the service's `namespace`")
            }
            (StatusCode::NOT_FOUND, Some("serviceaccounts")) => {
                failure.remedy("create the ServiceAccount, or set `create: true`")
            }
            (StatusCode::FORBIDDEN, _) => failure
                .remedy(format!("let the issuer's account create {resource} in that namespace")),
            _ => failure,
        })
    }
}
