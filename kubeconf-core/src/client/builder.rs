//! The renewing client as a tower service, with a program's own options and kube-client's spans.

use std::env::{self, consts};
use std::path::PathBuf;
use std::sync::Arc;

use http::header::USER_AGENT;
use http::{Request, Response, Uri};
use http_body_util::combinators::UnsyncBoxBody;
use hyper::body::Bytes;
use kube_client::client::Body;
use tower::BoxError;
use tower::util::BoxCloneSyncService;
use tracing::field::Empty;
use tracing::{Instrument, Span};

use super::service::{Answer, Service};
use super::transport::OWN_USER_AGENT;
use super::{RateLimit, headers};
use crate::{Fault, Result, Target};

/// Where kube-client's own spans come from, so that a program's filters hold for ours.
const KUBE: &str = "kube_client::client::builder";

/// What the layers of [`Target::client_builder`] wrap.
pub type ClientService =
    BoxCloneSyncService<Request<Body>, Response<UnsyncBoxBody<Bytes, BoxError>>, BoxError>;

/// What a program can choose about its client. See [`Target::client_builder`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ClientOptions {
    /// The server takes what is before its first `/` as the field manager of a write that names
    /// none. By default that is the program's name, as in client-go.
    pub user_agent: Option<String>,
    /// All clones of the client share it. By default there is none.
    pub rate_limit: Option<RateLimit>,
}

impl ClientOptions {
    /// Sets [`user_agent`](#structfield.user_agent).
    #[must_use]
    pub fn user_agent(self, user_agent: impl Into<String>) -> Self {
        Self { user_agent: Some(user_agent.into()), ..self }
    }

    /// Sets [`rate_limit`](#structfield.rate_limit).
    #[must_use]
    pub fn rate_limit(self, limit: impl Into<RateLimit>) -> Self {
        Self { rate_limit: Some(limit.into()), ..self }
    }
}

pub(super) fn service(target: &Target, options: &ClientOptions) -> Result<ClientService> {
    tokio::runtime::Handle::try_current().map_err(|_| {
        Fault::invalid("a client needs a Tokio runtime").remedy("create it in async code")
    })?;
    let user_agent = options.user_agent.clone().unwrap_or_else(default_user_agent);
    let user_agent = headers::value("the User-Agent", &user_agent)?;
    let service = Service::new(target, options.rate_limit)?;
    Ok(ClientService::new(tower::service_fn(move |mut request: Request<Body>| {
        request.headers_mut().entry(USER_AGENT).or_insert(user_agent.clone());
        let span = span(&request, service.server());
        serve(service.clone(), request, span.clone()).instrument(span)
    })))
}

/// client-go too says `v0.0.0` for a version that it does not know.
fn default_user_agent() -> String {
    let program = PathBuf::from(env::args_os().next().unwrap_or_default());
    let name = program.file_name().map_or("unknown".into(), |name| name.to_string_lossy());
    let name = name.replace(char::is_control, "");
    format!("{name}/v0.0.0 ({}/{}) {OWN_USER_AGENT}", consts::OS, consts::ARCH)
}

fn span(request: &Request<Body>, server: &Uri) -> Span {
    tracing::debug_span!(
        target: KUBE,
        "HTTP",
        http.method = %request.method(),
        http.url = %format_args!("{}{}", server.to_string().trim_end_matches('/'), request.uri()),
        http.status_code = Empty,
        // kube-client puts the name of the call there, such as "list".
        otel.name = request.extensions().get::<&str>().unwrap_or(&"HTTP"),
        otel.kind = "client",
        otel.status_code = Empty,
    )
}

async fn serve(
    service: Arc<Service>,
    request: Request<Body>,
    span: Span,
) -> Result<Answer, BoxError> {
    tracing::debug!(target: KUBE, "requesting");
    let answer = service.serve(request).await.map_err(|unanswered| {
        span.record("otel.status_code", "ERROR");
        tracing::error!(target: KUBE, "failed with error {}", unanswered.error);
        unanswered.error
    })?;
    let status = answer.status();
    span.record("http.status_code", status.as_u16());
    if status.is_client_error() || status.is_server_error() {
        span.record("otel.status_code", "ERROR");
    }
    if status.is_server_error() {
        tracing::error!(target: KUBE, "failed with status {status}");
    }
    Ok(answer)
}
