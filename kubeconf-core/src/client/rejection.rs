//! Why a server said 401. It never tells, so this goes by what was presented.

use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use http::{Response, StatusCode, Uri};
use http_body_util::BodyExt;
use hyper::body::Body;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::headers::JSON;
use super::transport::failure::{Failure, Stage};
use super::transport::reply::{Incoming, whole_body};
use crate::host::credentials::Credential;
use crate::pki::Chain;
use crate::text::jwt;
use crate::{FaultCode, Secret, text};

/// An API server's own refusal is far shorter.
const REFUSAL_BYTES: u64 = 1024;

pub(super) fn failure(sent: &Credential, server: &Uri) -> Failure {
    let now = Timestamp::now();
    let (cause, remedy) = explain(sent, server, now);
    let code = if has_expired(sent, now) { FaultCode::Expired } else { FaultCode::Unauthorized };
    Failure::new(Stage::Authentication, cause).remedy(remedy).map(|fault| fault.with_code(code))
}

/// A 401 whose Status has the likely cause as its message. One that says more than
/// "Unauthorized", as from a proxied service, is left alone unless the credential has expired.
///
/// It stays an answer, so that programs which look for the code keep working.
pub(super) async fn with_cause(
    refusal: Response<Incoming>,
    sent: &Credential,
    server: &Uri,
) -> Result<Response<Incoming>, Failure> {
    let failure = failure(sent, server);
    let (mut head, body) = refusal.into_parts();
    if failure.fault.code != FaultCode::Expired {
        if body.size_hint().upper().is_none_or(|size| size > REFUSAL_BYTES) {
            return Ok(Response::from_parts(head, body));
        }
        let said = body.collect().await.map_err(|error| Failure::diagnose(&*error))?.to_bytes();
        if !serde_json::from_slice(&said)
            .is_ok_and(|status: Value| status["message"] == "Unauthorized")
        {
            return Ok(Response::from_parts(head, whole_body(said)));
        }
    }
    let status = status_body(head.status, &failure.at(server).to_string());
    head.headers.remove(CONTENT_ENCODING);
    head.headers.remove(CONTENT_LENGTH);
    head.headers.insert(CONTENT_TYPE, JSON);
    Ok(Response::from_parts(head, status))
}

/// A failure of ours, in the form that an API server gives its own.
pub(super) fn status_body(code: StatusCode, message: &str) -> Incoming {
    let reason = code.canonical_reason().unwrap_or_default().replace(' ', "");
    let status = json!({
        "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
        "message": message, "reason": reason, "code": code.as_u16(),
    });
    whole_body(status.to_string())
}

/// The likely cause, and its remedy.
fn explain(sent: &Credential, server: &Uri, now: Timestamp) -> (String, &'static str) {
    let chain =
        sent.certificate_and_key.as_ref().and_then(|(pem, _)| Chain::parse(pem.expose()).ok());
    let token = sent.token.as_ref().map(Secret::expose);
    let token_expiry = token.and_then(jwt::expiry);
    let token_start = token.and_then(|token| jwt::Claims::of(token)?.time("nbf"));
    if let Some(flaw) = chain.as_ref().and_then(|chain| flaw(chain, now)) {
        flaw
    } else if let Some((cause, remedy)) = token.and_then(text::token_mistake) {
        (format!("your token {cause}"), remedy)
    } else if let Some(start) = token_start.filter(|start| *start > now) {
        (format!("your token is not valid until {start}"), "check the clocks")
    } else if let Some(expiry) = token_expiry.filter(|expiry| *expiry < now) {
        (
            format!("your token expired on {expiry}"),
            "get a new one; if it is new, check this machine's clock",
        )
    } else if let Some(leaf) = chain.as_ref().map(Chain::leaf) {
        let (user, issuer) = (&leaf.subject().user, &leaf.issuer().user);
        (
            format!(
                "the server does not accept your certificate for {user:?}, issued by {issuer:?}"
            ),
            "check that this CA is the cluster's client CA, and that no proxy ends TLS on the way",
        )
    } else if sent.token.is_some() {
        (
            "the server does not accept your token".into(),
            "check that it is for this cluster, and not revoked",
        )
    } else if sent.basic.is_some() {
        (
            "the server does not accept your name and password".into(),
            "Kubernetes takes tokens and certificates",
        )
    } else if server.scheme_str() == Some("http") {
        ("no credentials are sent over plain http".into(), "use https")
    } else {
        ("you sent no credentials".into(), "select a user that has a certificate, token or plugin")
    }
}

/// Whether a server takes a request with this credential as anonymous.
pub(super) fn names_nobody(sent: &Credential) -> bool {
    let is_nameless =
        |pem| Chain::parse(pem).is_ok_and(|chain| chain.leaf().subject().user.is_empty());
    sent.token.is_none()
        && sent.basic.is_none()
        && sent.certificate_and_key.as_ref().is_none_or(|(pem, _)| is_nameless(pem.expose()))
}

fn flaw(chain: &Chain, now: Timestamp) -> Option<(String, &'static str)> {
    let leaf = chain.leaf();
    Some(if let Some((flaw, remedy)) = leaf.date_flaw(now) {
        (format!("your certificate {flaw}"), remedy)
    } else if chain.not_after() < now {
        (format!("your certificate's CA expired on {}", chain.not_after()), "renew both")
    } else if !leaf.allows_client_auth() {
        ("your certificate's usages lack client authentication".into(), "use a client certificate")
    } else if let Some((flaw, remedy)) = leaf.login_flaw() {
        (format!("your certificate {flaw}"), remedy)
    } else {
        return None;
    })
}

/// Whether a certificate or JWT that was sent is past its end.
fn has_expired(sent: &Credential, now: Timestamp) -> bool {
    let chain = sent.certificate_and_key.iter().flat_map(|(pem, _)| Chain::parse(pem.expose()));
    let token = sent.token.iter().filter_map(|token| jwt::expiry(token.expose()));
    chain.map(|chain| chain.not_after()).chain(token).any(|end| end < now)
}
