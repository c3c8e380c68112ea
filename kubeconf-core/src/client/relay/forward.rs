//! Handing another library's request to the Rust client, and its answer back.

use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT_ENCODING, CONNECTION, TRANSFER_ENCODING, UPGRADE};
use http::{HeaderMap, Request, StatusCode, Version};
use http_body_util::BodyExt;
use hyper::body::{Bytes, Incoming};
use hyper::upgrade::{self, OnUpgrade};
use hyper_util::rt::TokioIo;
use tokio::io::{self, AsyncRead, AsyncWrite, Join};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};

use crate::client::service::{Answer, Relayed, Service, Unanswered};
use crate::client::timeouts::Timeouts;
use crate::{Error, Fault, FaultCode, Result};

const TIMEOUTS: &str = "kubeconf-timeouts";
/// These describe the way to us, and not the way on.
const FIRST_HOP: [&str; 9] = [
    TIMEOUTS,
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
];

pub(super) type Socket = Join<OwnedReadHalf, OwnedWriteHalf>;

/// `stream`, whose other end sees it dropped even while the child of a fork has a copy.
pub(super) fn socket(stream: TcpStream) -> Socket {
    let (reading, writing) = stream.into_split();
    io::join(reading, writing)
}

pub(super) async fn send(
    service: Arc<Service>,
    mut request: Request<Bytes>,
) -> Result<Answer, Unanswered> {
    let headers = request.headers_mut();
    let relayed = Relayed {
        timeouts: timeouts(headers),
        can_repeat: !headers.contains_key(TRANSFER_ENCODING),
    };
    for name in FIRST_HOP {
        headers.remove(name);
    }
    if !headers.contains_key(UPGRADE) {
        headers.remove(CONNECTION);
    }
    // Libraries ask for compression by habit. The target decides, and we unpack the answer.
    if headers.get(ACCEPT_ENCODING).is_some_and(|encodings| encodings != "identity") {
        headers.remove(ACCEPT_ENCODING);
    }
    *request.version_mut() = Version::HTTP_11;
    request.extensions_mut().insert(relayed);
    service.serve(request.map(Into::into)).await
}

/// Like [`send`], for a request that came by HTTP/1.1 and is answered the same way.
pub(super) async fn send_http(
    service: Arc<Service>,
    mut request: Request<Incoming>,
) -> Result<Answer, Unanswered> {
    let caller = upgrade::on(&mut request);
    let (head, body) = request.into_parts();
    let body = body.collect().await.map_err(|error| {
        Error::from(Fault::new(FaultCode::Io, format!("cannot read the request's body: {error}")))
    })?;
    let mut answer = send(service, Request::from_parts(head, body.to_bytes())).await?;
    *answer.version_mut() = Version::HTTP_11;
    if answer.status() == StatusCode::SWITCHING_PROTOCOLS {
        let server = upgrade::on(&mut answer);
        tokio::spawn(async {
            if let Ok(caller) = caller.await {
                tunnel(TokioIo::new(caller), server).await;
            }
        });
    } else {
        answer.headers_mut().remove(CONNECTION);
    }
    Ok(answer)
}

/// Copies bytes both ways after a 101, until both sides have finished or one breaks.
pub(super) async fn tunnel(mut caller: impl AsyncRead + AsyncWrite + Unpin, server: OnUpgrade) {
    if let Ok(server) = server.await {
        let _ = io::copy_bidirectional(&mut caller, &mut TokioIo::new(server)).await;
    }
}

fn timeouts(headers: &HeaderMap) -> Timeouts {
    let text = headers.get(TIMEOUTS).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let mut fields = text.split(',');
    let mut next = || {
        let limit = Duration::try_from_secs_f64(fields.next()?.parse().ok()?).ok()?;
        (!limit.is_zero()).then_some(limit)
    };
    Timeouts { connect: next(), silence: next(), total: next() }
}
