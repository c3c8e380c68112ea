//! A socket pair between a library and the Rust client, and what its bytes cannot say.

use std::io;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use http::{Request, StatusCode, Uri, response};
use http_body_util::BodyExt;
use hyper::body::Bytes;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::net::TcpStream;
use tower::BoxError;

use super::forward::{self, Socket};
use crate::client::service::{Service, Unanswered};
use crate::client::session::Beneath;
use crate::client::transport::failure::Failure;
use crate::client::transport::reply::Incoming;
use crate::client::transport::runtime::Task;
use crate::host::system;
use crate::{Error, Fault, FaultCode, Result};

/// Pieces of a body that are at hand together are written together, up to this size.
const WRITE_BYTES: usize = 64 << 10;

/// Dropping a line cancels its request, and stops a plugin that runs for it. A stream that has
/// been upgraded goes on until its socket closes.
pub struct Line {
    /// The system's number for the library's end. The library must close it.
    pub socket: u64,
    outcome: Arc<Outcome>,
    task: Task,
}

#[derive(Default)]
struct Outcome {
    head: OnceLock<response::Parts>,
    /// It is set before the socket closes.
    failure: OnceLock<Unanswered>,
}

impl Line {
    /// The status and headers of the answer to [`Relay::send`](super::Relay::send), once the
    /// socket has given a byte or ended.
    pub fn head(&self) -> Result<&response::Parts> {
        self.outcome.head.get().ok_or_else(|| {
            let cancelled = || Fault::new(FaultCode::Cancelled, "the request was cancelled").into();
            self.error().cloned().unwrap_or_else(cancelled)
        })
    }

    /// The failure that ended the socket, if one did.
    pub fn error(&self) -> Option<&Error> {
        self.outcome.failure.get().map(|failure| &failure.error)
    }

    /// Whether that failure came before the request could reach the server.
    pub fn is_unsent(&self) -> bool {
        self.outcome.failure.get().is_some_and(|failure| failure.is_unsent)
    }

    /// Does what dropping does. Whoever waits on the socket then finds its end.
    pub fn close(&self) {
        self.task.stop();
    }

    pub(super) fn for_request(service: Arc<Service>, request: Request<Bytes>) -> Result<Self> {
        Self::open(move |socket, outcome| answer(service, request, socket, outcome))
    }

    pub(super) fn for_http(service: Arc<Service>, root: Beneath) -> Result<Self> {
        Self::open(move |socket, outcome| serve(service, root, socket, outcome))
    }

    fn open<Work: Future<Output = ()> + Send>(
        work: impl FnOnce(Socket, Arc<Outcome>) -> Work + Send + 'static,
    ) -> Result<Self> {
        let (ours, theirs) = system::socket_pair().map_err(no_socket)?;
        ours.set_nonblocking(true).map_err(no_socket)?;
        let outcome = Arc::<Outcome>::default();
        let shared = outcome.clone();
        let task = Task::start(async move {
            match TcpStream::from_std(ours) {
                Ok(stream) => work(forward::socket(stream), shared).await,
                Err(error) => drop(shared.fail(Error::from(no_socket(error)).into())),
            }
        })?;
        Ok(Self { socket: system::give_away(theirs), outcome, task })
    }
}

impl Outcome {
    fn fail(&self, failure: Unanswered) -> Error {
        self.failure.get_or_init(|| failure).error.clone()
    }

    /// `body`, which records why it breaks.
    fn follow(self: Arc<Self>, body: Incoming, server: Uri) -> Incoming {
        let record = move |error: BoxError| {
            let error = match error.downcast::<Error>() {
                Ok(error) => *error,
                Err(error) => Failure::diagnose(&*error).at(&server).into(),
            };
            BoxError::from(self.fail(Unanswered { error, is_unsent: false }))
        };
        body.map_err(record).boxed_unsync()
    }
}

async fn answer(
    service: Arc<Service>,
    request: Request<Bytes>,
    mut socket: Socket,
    outcome: Arc<Outcome>,
) {
    let server = service.server().clone();
    let mut answer = match forward::send(service, request).await {
        Ok(answer) => answer,
        Err(failure) => return drop(outcome.fail(failure)),
    };
    let is_upgrade = answer.status() == StatusCode::SWITCHING_PROTOCOLS;
    let upgraded = upgrade::on(&mut answer);
    let (head, body) = answer.into_parts();
    let _ = outcome.head.set(head);
    // A write fails only when the library has gone.
    if write_body(outcome.follow(body, server), &mut socket).await.is_ok() && is_upgrade {
        tokio::spawn(forward::tunnel(socket, upgraded));
    }
}

/// Writes the byte that announces the head, and then `body` for as long as it lasts.
async fn write_body(mut body: Incoming, socket: &mut Socket) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(WRITE_BYTES, socket);
    writer.write_u8(0).await?;
    loop {
        let frame = match body.frame().now_or_never() {
            Some(frame) => frame,
            None => {
                writer.flush().await?;
                body.frame().await
            }
        };
        let Some(Ok(frame)) = frame else { return writer.flush().await };
        writer.write_all(&frame.into_data().unwrap_or_default()).await?;
    }
}

async fn serve(service: Arc<Service>, root: Beneath, socket: Socket, outcome: Arc<Outcome>) {
    let respond = service_fn(move |mut request: Request<_>| {
        request.extensions_mut().insert(root.clone());
        let (service, outcome) = (service.clone(), outcome.clone());
        async move {
            let server = service.server().clone();
            match forward::send_http(service, request).await {
                Ok(answer) => Ok(answer.map(|body| outcome.follow(body, server))),
                Err(failure) => Err(outcome.fail(failure)),
            }
        }
    });
    let mut http = http1::Builder::new();
    http.title_case_headers(true);
    let _ = http.serve_connection(TokioIo::new(socket), respond).with_upgrades().await;
}

fn no_socket(error: io::Error) -> Fault {
    Fault::new(FaultCode::Io, format!("cannot open a socket: {error}")).caused_by(error)
}
