//! Requests that share HTTP/2 connections.
//!
//! hyper-util's pool opens a connection for each of the first requests, and later queues those
//! past the server's limit of streams, where a watch would wait for ever. Like Go's, this one
//! opens one connection at a time, and another when those are full.

use std::error::Error as _;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{self, Arc, OnceLock, Weak};
use std::task::Poll;
use std::time::{Duration, Instant};

use http::{Request, Response, Uri};
use http_body_util::BodyExt;
use hyper::body::Body as _;
use hyper::client::conn::http2::{self, Builder, SendRequest};
use hyper_util::client::legacy::connect::Connection as _;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube_client::client::Body;
use tokio::sync::{Mutex, oneshot};
use tower::{BoxError, ServiceExt};

use super::failure::{Failure, Stage};
use super::observed::Observed;
use super::reply::Incoming;
use super::route::{Connector, Secured};
use super::{proxy, retry};
use crate::loading::Environment;

// Go's sizes. The connection's window is so large that a stream that nobody reads stalls no other.
const CONNECTION_WINDOW: u32 = 1 << 30;
const STREAM_WINDOW: u32 = 4 << 20;
const HEADER_BYTES: u32 = 10 << 20;
/// How often a request is sent again that the server did not begin.
const RESENDS: usize = 7;

/// When a silent connection is pinged, and how long the answer may take.
#[derive(Clone, Copy)]
pub(crate) struct Pings {
    after: Option<Duration>,
    timeout: Duration,
}

impl Pings {
    /// By client-go's variables and defaults. `None` if HTTP/2 is switched off.
    pub fn of(environment: &dyn Environment) -> Option<Self> {
        let variable = |name| environment.text_variable(name).filter(|text| !text.is_empty());
        let seconds = |name, default: u32| {
            let seconds = variable(name).and_then(|text| text.parse().ok()).unwrap_or(default);
            (seconds > 0).then(|| Duration::from_secs(seconds.into()))
        };
        variable("DISABLE_HTTP2").is_none().then(|| Self {
            after: seconds("HTTP2_READ_IDLE_TIMEOUT_SECONDS", 30),
            timeout: seconds("HTTP2_PING_TIMEOUT_SECONDS", 15).unwrap_or(Duration::from_secs(15)),
        })
    }
}

pub(super) enum Sent {
    Answered(Response<Incoming>),
    /// The server speaks only HTTP/1.1. The first request to learn that has a connection to it.
    Declined {
        request: Box<Request<Body>>,
        spare: Option<Box<Secured>>,
    },
}

/// Where the next request can go.
enum Room {
    Shared(Arc<Connection>),
    Opened(Arc<Connection>),
    Declined { spare: Option<Box<Secured>> },
}

pub(super) struct Connections {
    connector: Connector<Secured>,
    pings: Pings,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    open: Vec<Arc<Connection>>,
    /// Ends when the newest connection has been told its limit of streams, or has closed.
    greeting: Option<oneshot::Receiver<()>>,
    /// The last failure to connect, which all who were waiting at that time share.
    failure: Option<(Instant, Failure)>,
    is_declined: bool,
}

/// Each stream holds a reference, so their number is the number of streams.
struct Connection {
    sender: SendRequest<Body>,
    /// A task owns and polls this. It is shared because only it knows the server's limit.
    driver: Weak<sync::Mutex<http2::Connection<Observed, Body, TokioExecutor>>>,
    broken_by: Arc<OnceLock<Failure>>,
}

impl Connections {
    pub fn new(connector: Connector<Secured>, pings: Pings) -> Self {
        Self { connector, pings, state: Mutex::default() }
    }

    pub async fn send(&self, request: Request<Body>) -> Result<Sent, Failure> {
        let (mut head, mut body) = request.into_parts();
        head.uri = proxy::without_login(&head.uri).unwrap_or(head.uri);
        let (mut resends, mut refused_streams) = (0..RESENDS, 0);
        loop {
            let room = Box::pin(self.find_room(&head.uri)).await;
            let room = room.map_err(|failure| Failure { is_unsent: true, ..failure })?;
            let (connection, is_first) = match room {
                Room::Shared(connection) => (connection, false),
                Room::Opened(connection) => (connection, true),
                Room::Declined { spare } => {
                    let request = Box::new(Request::from_parts(head, body));
                    return Ok(Sent::Declined { request, spare });
                }
            };
            let (copy, has_body) = (body.try_clone(), !body.is_end_stream());
            let request = Request::from_parts(head.clone(), body);
            let mut error = match connection.sender.clone().try_send_request(request).await {
                Ok(response) => {
                    return Ok(Sent::Answered(response.map(|body| connection.hold(body))));
                }
                Err(error) => error,
            };
            let unsent = error.take_message().map(Request::into_body);
            let error = error.into_error();
            let failure = connection.explain(&error);
            // hyper cancels a request only before it sends any of its body.
            let is_untouched =
                unsent.is_some() || (has_body && error.is_canceled()) || is_refusal(&error);
            let is_harmless = is_untouched && failure.stage != Stage::Tls;
            let is_busy = h2_error(&error).is_some_and(h2::Error::is_reset) && is_refusal(&error);
            if (is_harmless && !is_busy) || failure.is_lost {
                self.state.lock().await.open.retain(|open| !Arc::ptr_eq(open, &connection));
            }
            // An API server closes a connection after each 401. Those who were merely behind that
            // request keep their resends, or a crowd would use them up before its turn came.
            let was_behind = !is_first && !is_busy;
            match unsent.or(copy) {
                Some(again) if is_harmless && (was_behind || resends.next().is_some()) => {
                    body = again;
                }
                _ => return Err(failure),
            }
            if is_busy {
                drop(connection);
                tokio::time::sleep(retry::after_refused_stream(refused_streams)).await;
                refused_streams += 1;
            }
        }
    }

    /// Gives later requests new connections. Those under way go on.
    pub fn retire(&self) {
        if let Ok(mut state) = self.state.try_lock() {
            (state.open, state.greeting) = (Vec::new(), None);
        }
    }

    async fn find_room(&self, server: &Uri) -> Result<Room, Failure> {
        let asked = Instant::now();
        let mut state = self.state.lock().await;
        if let Some(greeting) = state.greeting.take() {
            // If this wait is given up, the silent connection must not hold up the next request.
            let _ = greeting.await;
        }
        state.open.retain(|open| !open.sender.is_closed());
        if let Some(connection) = state.open.iter().find(|open| open.has_room()) {
            return Ok(Room::Shared(connection.clone()));
        } else if state.is_declined {
            return Ok(Room::Declined { spare: None });
        } else if let Some((_, failure)) = state.failure.as_ref().filter(|(at, _)| *at > asked) {
            return Err(failure.clone());
        }
        let io = self.connector.clone().oneshot(server.clone()).await;
        let io = io.map(Box::new).map_err(|error| Failure::diagnose(&*error));
        let io =
            io.inspect_err(|failure| state.failure = Some((Instant::now(), failure.clone())))?;
        if !io.connected().is_negotiated_h2() {
            state.is_declined = true;
            return Ok(Room::Declined { spare: Some(io) });
        }
        let (greeted, greeting) = oneshot::channel();
        let connection = Arc::new(Connection::start(io, self.pings, greeted).await?);
        state.greeting = Some(greeting);
        state.open.push(connection.clone());
        Ok(Room::Opened(connection))
    }
}

impl Connection {
    async fn start(
        io: Box<Secured>,
        pings: Pings,
        greeted: oneshot::Sender<()>,
    ) -> Result<Self, Failure> {
        let broken_by = Arc::<OnceLock<_>>::default();
        let io = Observed::new(io, greeted, broken_by.clone());
        let handshake = Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .initial_max_send_streams(1)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .initial_stream_window_size(STREAM_WINDOW)
            .max_header_list_size(HEADER_BYTES)
            .keep_alive_interval(pings.after)
            .keep_alive_timeout(pings.timeout)
            .keep_alive_while_idle(true)
            .handshake(io);
        let (sender, driver) = handshake.await.map_err(|error| {
            broken_by.get().cloned().unwrap_or_else(|| Failure::diagnose(&error))
        })?;
        let running = Arc::new(sync::Mutex::new(driver));
        let driver = Arc::downgrade(&running);
        tokio::spawn(poll_fn(move |context| match running.lock() {
            Ok(mut driver) => Pin::new(&mut *driver).poll(context).map(drop),
            Err(_) => Poll::Ready(()),
        }));
        Ok(Self { sender, driver, broken_by })
    }

    fn has_room(self: &Arc<Self>) -> bool {
        let Some(driver) = self.driver.upgrade() else { return false };
        driver
            .lock()
            .is_ok_and(|driver| Arc::strong_count(self) <= driver.current_max_send_streams())
    }

    /// `body`, which counts as a stream of this connection until it is dropped.
    fn hold(self: Arc<Self>, body: hyper::body::Incoming) -> Incoming {
        body.map_err(move |error| BoxError::from(self.explain(&error))).boxed_unsync()
    }

    fn explain(&self, error: &hyper::Error) -> Failure {
        let failure = match self.broken_by.get() {
            _ if error.is_timeout() => {
                Failure::new(Stage::Connection, "the server has stopped answering pings")
                    .remedy("check the server, and any firewall or VPN on the way")
            }
            Some(failure) => failure.clone(),
            None => Failure::diagnose(error),
        };
        // A reset ends one stream, and leaves the connection sound.
        let is_about_the_stream =
            error.is_user() || h2_error(error).is_some_and(h2::Error::is_reset);
        Failure { is_lost: failure.stage == Stage::Connection && !is_about_the_stream, ..failure }
    }
}

fn h2_error(error: &hyper::Error) -> Option<&h2::Error> {
    error.source()?.downcast_ref()
}

/// Whether the server says that it did not act on the request.
fn is_refusal(error: &hyper::Error) -> bool {
    let Some(error) = h2_error(error) else { return false };
    match error.reason() {
        Some(h2::Reason::NO_ERROR) => error.is_go_away() && error.is_remote(),
        reason => reason == Some(h2::Reason::REFUSED_STREAM),
    }
}
