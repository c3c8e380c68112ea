//! Whom the server takes us for.

use std::collections::BTreeMap;
use std::time::Duration;

use http::{Method, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::client::rejection;
use crate::client::renewal::Sender;
use crate::client::session::Session;
use crate::client::transport::failure::{Failure, Stage};
use crate::client::transport::reply::Reply;
use crate::{Result, Target};

const TIMEOUT: Duration = Duration::from_secs(30);
/// The user of a request that the server could not attribute to anyone.
pub(super) const ANONYMOUS: &str = "system:anonymous";

/// An identity as the server sees it, after any impersonation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UserInfo {
    /// The user's name.
    pub username: String,
    /// Its UID, or empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub uid: String,
    /// Its Kubernetes groups.
    #[serde(default)]
    pub groups: Vec<String>,
    /// Its other attributes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub extra: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
struct Review {
    status: ReviewStatus,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReviewStatus {
    user_info: UserInfo,
}

pub(in crate::client) async fn ask(target: &Target) -> Result<UserInfo> {
    let session = Session::new(target)?;
    let failed = |failure: Failure| failure.at(&session.server);
    let sender = session.sender().await.map_err(|error| failed(error.into()))?;
    let timeout = target.timeout.unwrap_or(TIMEOUT);
    Ok(review(&session, &sender, timeout).await.map_err(failed)?)
}

/// Asks for a SelfSubjectReview.
pub(super) async fn review(
    session: &Session,
    sender: &Sender,
    timeout: Duration,
) -> Result<UserInfo, Failure> {
    // Kubernetes 1.27 has only the beta.
    for version in ["authentication.k8s.io/v1", "authentication.k8s.io/v1beta1"] {
        let path = format!("/apis/{version}/selfsubjectreviews");
        let review = json!({"apiVersion": version, "kind": "SelfSubjectReview"});
        let reply = session
            .call_with_retries(sender, (Method::POST, &path), Some(&review), timeout)
            .await?;
        if is_refused_as_anonymous(&reply) {
            return Err(rejection::failure(&sender.credential, &session.server));
        } else if reply.status != StatusCode::NOT_FOUND {
            let review = serde_json::from_slice::<Review>(&reply.body);
            return review.map(|review| review.status.user_info).map_err(|_| reply.refusal());
        }
    }
    let failure = Failure::new(Stage::Request, "the server has no SelfSubjectReview API");
    Err(failure.remedy("check that it is Kubernetes 1.27 or later"))
}

/// A server that asks for no client certificate, or never gets it, answers 403 in place of 401.
fn is_refused_as_anonymous(reply: &Reply) -> bool {
    reply.status == StatusCode::FORBIDDEN
        && reply.describe("/message").contains(&format!("User {ANONYMOUS:?}"))
}
