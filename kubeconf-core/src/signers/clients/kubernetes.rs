//! The CertificateSigningRequest API.
//!
//! Every request is filed before any is waited for, so that a person can approve them together.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use http::{Method, StatusCode};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::accept::Accept;
use super::api::{self, Api};
use super::batch::{self, Batch};
use crate::client::transport::failure::{Failure, Stage};
use crate::client::transport::reply::Reply;
use crate::client::transport::retry::RETRIES;
use crate::pki::{Chain, Request};
use crate::signers::settings::{CsrApi, Signer};
use crate::text::base64;
use crate::{Result, Target};

const REQUESTS: &str = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
const SIGNER_NAME: &str = "kubernetes.io/kube-apiserver-client";
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) async fn sign(
    settings: &CsrApi,
    Signer { timeout, servers, .. }: &Signer,
    requests: &[Request],
    accept: Accept<'_>,
) -> Result<Vec<Result<Chain>>> {
    let target = api::load(&settings.kubeconfig, settings.context.as_deref(), servers)?;
    sign_as(&target, settings, *timeout, requests, accept).await
}

pub(super) async fn sign_as(
    target: &Target,
    settings: &CsrApi,
    timeout: Option<Duration>,
    requests: &[Request],
    accept: Accept<'_>,
) -> Result<Vec<Result<Chain>>> {
    let signing = Signing {
        settings,
        api: Api::connect(target, timeout).await?,
        patience: timeout.unwrap_or(PATIENCE),
        has_filed: AtomicBool::new(false),
        last_progress: Mutex::new(Instant::now()),
    };
    // Each phase gives up by itself, so what was filed before an outage is still collected and removed.
    let [filing, collecting, removing] =
        [(); 3].map(|()| Batch::new(format!("the signer at {}", target.server)));
    let file = async |request: &Request| signing.file(&filing, request).await;
    let filed: Vec<_> = batch::each(requests, &file).await.into_iter().zip(requests).collect();
    signing.note_progress();
    let collect = async |(filed, request): &(Result<()>, &Request)| {
        let pem = match filed {
            Ok(()) => signing.certificate(&collecting, request).await,
            Err(error) => Err(error.clone()),
        };
        // The key may not outlive this run, so nobody should approve the request later.
        // If this fails, the cluster removes it within a day.
        if signing.has_filed.load(Relaxed) {
            let _ = signing.api.call(&removing, Method::DELETE, &path(request), None).await;
        }
        accept.answer(request, &pem?)
    };
    Ok(batch::each(&filed, &collect).await)
}

struct Signing<'a> {
    settings: &'a CsrApi,
    api: Api,
    patience: Duration,
    /// Whether the cluster has taken any request.
    has_filed: AtomicBool,
    /// A busy signer is waited for as long as it keeps signing.
    last_progress: Mutex<Instant>,
}

impl Signing<'_> {
    /// Creates and perhaps approves the request.
    async fn file(&self, batch: &Batch, request: &Request) -> Result<()> {
        let ours = json!({
            "apiVersion": "certificates.k8s.io/v1",
            "kind": "CertificateSigningRequest",
            "metadata": {"name": name(request), "labels": {"app.kubernetes.io/managed-by": "kubeconf"}},
            "spec": {
                "request": base64::encode(request.pem()),
                "signerName": self.signer_name(),
                // The API's own bounds.
                "expirationSeconds": request.lifetime().as_secs().clamp(600, i32::MAX as u64),
                "usages": ["digital signature", "client auth"],
            },
        });
        let refusal = |cause| batch.error(Failure::new(Stage::Request, cause).remedy("try again"));
        let mut reply = self.api.call(batch, Method::POST, REQUESTS, Some(&ours)).await?;
        // A conflict means that an earlier attempt got through, or that the request has changed
        // since it was read. Either way it is read again, as `kubectl certificate approve` does.
        for _ in 0..=RETRIES {
            if reply.status == StatusCode::CONFLICT {
                reply = self.api.call(batch, Method::GET, &path(request), None).await?;
            }
            let mut object = object(batch, &reply)?;
            self.has_filed.store(true, Relaxed);
            // Only our own is approved, whoever else may have filed one under its name.
            let is_ours = |field: &str| object["spec"][field] == ours["spec"][field];
            if !["request", "signerName", "usages"].into_iter().all(is_ours) {
                return Err(refusal(format!(
                    "the cluster has another request named {}",
                    name(request)
                )));
            }
            let status = &mut object["status"];
            let is_decided = ["Approved", "Denied", "Failed"]
                .iter()
                .any(|kind| condition(status, kind).is_some());
            if is_decided || !self.settings.approve {
                return Ok(());
            }
            let mut conditions = status["conditions"].as_array().cloned().unwrap_or_default();
            conditions
                .push(json!({"type": "Approved", "status": "True", "reason": "KubeconfApprove"}));
            status["conditions"] = conditions.into();
            let approval = format!("{}/approval", path(request));
            reply = self.api.call(batch, Method::PUT, &approval, Some(&object)).await?;
            if reply.status != StatusCode::CONFLICT {
                return self::object(batch, &reply).map(drop);
            }
        }
        Err(refusal(format!("{} was changed by someone else before each approval", name(request))))
    }

    async fn certificate(&self, batch: &Batch, request: &Request) -> Result<Vec<u8>> {
        let (path, patience) = (path(request), self.patience);
        let mut pause = Duration::from_millis(20);
        let mut is_approved = self.settings.approve;
        let failure = loop {
            let reply = self.api.call(batch, Method::GET, &path, None).await?;
            let status = object(batch, &reply)?["status"].take();
            let failure = |what| Failure::new(Stage::Request, what);
            if let Some(refusal) = condition(&status, "Denied").or(condition(&status, "Failed")) {
                let why = refusal["message"].as_str().or(refusal["reason"].as_str());
                let why = reply.quote(why.unwrap_or("no reason given"));
                break failure(format!("{} was refused: {why}", name(request)));
            } else if let Some(certificate) = status["certificate"].as_str() {
                self.note_progress();
                return Ok(base64::decode(certificate).unwrap_or_default());
            } else if !is_approved && condition(&status, "Approved").is_some() {
                // Signing starts only now, so it gets the whole timeout.
                is_approved = true;
                self.note_progress();
            } else if self.progress().elapsed() < patience {
                sleep(pause).await;
                pause = (pause * 2).min(Duration::from_millis(500));
            } else if is_approved {
                break failure(format!(
                    "the request was approved, but not signed within {patience:?}"
                ))
                .remedy(format!(
                    "check that a controller signs for {}; some managed clusters, such as \
                         EKS, never do, and need a `service_account` issuer",
                    self.signer_name()
                ));
            } else {
                break failure(format!("the request was not approved within {patience:?}")).remedy(
                    "set `approve`, or run `kubectl certificate approve` while this waits",
                );
            }
        };
        Err(batch.error(failure))
    }

    fn signer_name(&self) -> &str {
        self.settings.signer_name.as_deref().unwrap_or(SIGNER_NAME)
    }

    fn progress(&self) -> std::sync::MutexGuard<'_, Instant> {
        self.last_progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note_progress(&self) {
        *self.progress() = Instant::now();
    }
}

fn object(batch: &Batch, reply: &Reply) -> Result<Value> {
    let object = reply.json();
    let is_sound = reply.status.is_success() && object["status"].is_object();
    if is_sound { Ok(object) } else { Err(batch.error(reply.refusal())) }
}

fn condition<'a>(status: &'a Value, kind: &str) -> Option<&'a Value> {
    status["conditions"].as_array()?.iter().find(|condition| condition["type"] == kind)
}

fn path(request: &Request) -> String {
    format!("{REQUESTS}/{}", name(request))
}

/// Tells an approver whom the request is for. The digest makes it unique, and the same on a retry.
fn name(request: &Request) -> String {
    let user = request.subject().user.chars().take(100);
    let user: String = user
        .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' })
        .collect();
    let digest = digest(&SHA256, request.pem().as_bytes());
    format!("kubeconf-{user}-{}", crate::text::hex(&digest.as_ref()[..6]))
}
