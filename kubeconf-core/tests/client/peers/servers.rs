//! A server that answers as a test says, for what a real one does not show, and a proxy.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::oneshot;
use tokio_rustls::TlsAcceptor;

use super::Pair;

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}
type Connection = BufReader<Box<dyn Stream>>;

/// Serves connections on another thread, until the sender is dropped.
fn listen<F: Future<Output = io::Result<()>> + Send>(
    host: &str,
    tls: Option<&Pair>,
    serve: impl Fn(Connection) -> F + Send + Sync + 'static,
) -> io::Result<(SocketAddr, oneshot::Sender<()>)> {
    let address: SocketAddr = format!("{host}:0").parse().unwrap();
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.bind(address)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = {
        let _in_runtime = runtime.enter();
        socket.listen(1024)?
    };
    let address = listener.local_addr()?;
    let tls = tls.map(|pair| TlsAcceptor::from(Arc::new(server_config(pair))));
    let serve = Arc::new(serve);
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (tls, serve) = (tls.clone(), serve.clone());
            tokio::spawn(async move {
                let stream: Box<dyn Stream> = match tls {
                    Some(tls) => Box::new(tls.accept(stream).await?),
                    None => Box::new(stream),
                };
                serve(BufReader::new(stream)).await
            });
        }
    });
    let (running, ended) = oneshot::channel();
    std::thread::spawn(move || runtime.block_on(ended));
    Ok((address, running))
}

#[allow(deprecated, reason = "it is the provider that the client is built with")]
pub fn server_config(pair: &Pair) -> rustls::ServerConfig {
    let chain = CertificateDer::pem_file_iter(&pair.cert).unwrap().map(Result::unwrap).collect();
    let provider = rustls::crypto::ring::default_provider().into();
    let config = rustls::ServerConfig::builder_with_provider(provider);
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let key = PrivateKeyDer::from_pem_file(&pair.key).unwrap();
    config.with_single_cert(chain, key).unwrap()
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
    pub time: Instant,
}

async fn receive(connection: &mut Connection) -> io::Result<Request> {
    let mut lines = (&mut *connection).lines();
    let first = lines.next_line().await?.ok_or(io::ErrorKind::UnexpectedEof)?;
    let mut headers = BTreeMap::new();
    while let Some((name, value)) = lines.next_line().await?.unwrap_or_default().split_once(": ") {
        headers.insert(name.to_lowercase(), value.to_owned());
    }
    let mut body =
        vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    connection.read_exact(&mut body).await?;
    let [method, path] = [0, 1].map(|at| first.split(' ').nth(at).unwrap_or_default().into());
    Ok(Request { method, path, headers, body, time: Instant::now() })
}

/// The bytes of an answer.
#[derive(Clone)]
pub struct Answer(pub Vec<u8>);

impl Answer {
    pub const SILENCE: Self = Self(Vec::new());

    pub fn new(status: u16, body: impl ToString) -> Self {
        Self::bytes(status, body.to_string().as_bytes())
    }

    pub fn bytes(status: u16, body: &[u8]) -> Self {
        let head = format!("HTTP/1.1 {status} -\r\nContent-Length: {}\r\n\r\n", body.len());
        Self([head.as_bytes(), body].concat())
    }

    /// The server closes the connection in place of an answer.
    pub fn hang_up() -> Self {
        Self(vec![0])
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        let second_line = self.0.iter().position(|byte| *byte == b'\n').unwrap() + 1;
        self.0.splice(second_line..second_line, format!("{name}: {value}\r\n").bytes());
        self
    }
}

pub struct Scripted {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _running: oneshot::Sender<()>,
}

impl Scripted {
    pub fn start(
        tls: Option<&Pair>,
        answer: impl FnMut(&Request) -> Answer + Send + 'static,
    ) -> Self {
        Self::start_on("127.0.0.1", tls, answer).unwrap()
    }

    /// It answers 200 to everything.
    pub fn ok(tls: Option<&Pair>) -> Self {
        Self::start(tls, |_| Answer::new(200, "{}"))
    }

    pub fn start_on(
        host: &str,
        tls: Option<&Pair>,
        answer: impl FnMut(&Request) -> Answer + Send + 'static,
    ) -> io::Result<Self> {
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let shared = (requests.clone(), Arc::new(Mutex::new(answer)));
        let (address, _running) = listen(host, tls, move |mut connection| {
            let (requests, answer) = shared.clone();
            async move {
                loop {
                    let request = receive(&mut connection).await?;
                    requests.lock().unwrap().push(request.clone());
                    let Answer(text) = answer.lock().unwrap()(&request);
                    if text == Answer::hang_up().0 {
                        return Ok(());
                    }
                    connection.write_all(&text).await?;
                    connection.flush().await?;
                }
            }
        })?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        Ok(Self { url: format!("{scheme}://{address}"), requests, _running })
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

/// An HTTP CONNECT and SOCKS5 proxy that leads to one loopback port, whatever it is asked for.
pub struct Proxy {
    pub address: SocketAddr,
    pub asked_for: Arc<Mutex<Vec<String>>>,
    /// The bytes that have come from the server.
    pub received: Arc<AtomicUsize>,
    _running: oneshot::Sender<()>,
}

impl Proxy {
    pub fn start(port: u16, login: &'static str, tls: Option<&Pair>) -> Self {
        let asked_for = Arc::<Mutex<Vec<_>>>::default();
        let received = Arc::<AtomicUsize>::default();
        let shared = (asked_for.clone(), received.clone());
        let serve = move |mut client: Connection| {
            let (log, received) = shared.clone();
            async move {
                let asked = match client.fill_buf().await? {
                    [5, ..] => socks(&mut client, login).await?,
                    _ => connect(&mut client, login).await?,
                };
                let Some(asked) = asked else { return client.shutdown().await };
                log.lock().unwrap().push(asked);
                client.flush().await?;
                let server = TcpStream::connect(("127.0.0.1", port)).await?;
                server.set_nodelay(true)?;
                let (mut answers, mut to_server) = server.into_split();
                let (mut requests, mut to_client) = tokio::io::split(client);
                tokio::spawn(async move { tokio::io::copy(&mut requests, &mut to_server).await });
                let mut piece = vec![0; 1 << 16];
                while let length @ 1.. = answers.read(&mut piece).await? {
                    received.fetch_add(length, Relaxed);
                    to_client.write_all(&piece[..length]).await?;
                    to_client.flush().await?;
                }
                to_client.shutdown().await
            }
        };
        let (address, _running) = listen("127.0.0.1", tls, serve).unwrap();
        Self { address, asked_for, received, _running }
    }
}

/// The address that the client asks for, if it has the login.
async fn connect(client: &mut Connection, login: &str) -> io::Result<Option<String>> {
    let Request { path, headers, .. } = receive(client).await?;
    let wanted = format!("Basic {}", BASE64_STANDARD.encode(login));
    let is_known = headers.get("proxy-authorization") == Some(&wanted);
    let status = if is_known { 200 } else { 407 };
    client.write_all(format!("HTTP/1.1 {status} -\r\n\r\n").as_bytes()).await?;
    Ok(is_known.then_some(path))
}

async fn socks(client: &mut Connection, login: &str) -> io::Result<Option<String>> {
    /// A text that follows `skipped` bytes and its length.
    async fn counted(client: &mut Connection, skipped: usize) -> io::Result<String> {
        client.read_exact(&mut vec![0; skipped]).await?;
        let mut text = vec![0; client.read_u8().await?.into()];
        client.read_exact(&mut text).await?;
        Ok(String::from_utf8_lossy(&text).into())
    }
    counted(client, 1).await?;
    client.write_all(&[5, 2]).await?;
    let given = [counted(client, 1).await?, counted(client, 0).await?].join(":");
    client.write_all(&[1, (given != login).into()]).await?;
    if given != login {
        return Ok(None);
    }
    let address = format!("{}:{}", counted(client, 4).await?, client.read_u16().await?);
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    Ok(Some(address))
}
