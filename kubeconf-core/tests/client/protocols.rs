//! HTTP/2 and gzip.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use futures_util::TryStreamExt;
use futures_util::future::join_all;
use http::{Request, Version};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kubeconf_core::FaultCode;
use kubeconf_core::client::kube_client::api::{ObjectMeta, WatchParams};
use kubeconf_core::client::kube_client::{Api, Client};
use serde_json::json;
use tokio_rustls::TlsAcceptor;

use crate::cluster::behind_proxy;
use crate::peers::{Answer, ApiServer, Ca, Proxy, Scratch, Scripted, server_config, with};
use crate::{assert_fault, send, status, who};

/// A client of the real server, and a proxy that sees its connections.
fn observed(api: &ApiServer, user: serde_json::Value, compresses: bool) -> (Client, Proxy) {
    let proxy = Proxy::start(api.port, "me:me", None);
    let cluster = behind_proxy(api, format!("http://me:me@{}", proxy.address));
    let cluster = with(cluster, json!({"disable-compression": !compresses}));
    (Scratch::new().target(cluster, user).client().unwrap(), proxy)
}

fn connections(proxy: &Proxy) -> usize {
    proxy.asked_for.lock().unwrap().len()
}

/// Opens `count` watches at once, and gives them when each has had an event.
async fn watches(client: &Client, count: usize) -> impl Sized {
    let only = WatchParams::default().fields("metadata.name=kube-system");
    let namespaces = Api::<Namespace>::all(client.clone());
    let watch = async |_| {
        let mut events = Box::pin(namespaces.watch(&only, "0").await.unwrap());
        events.try_next().await.unwrap().unwrap();
        events
    };
    join_all((0..count).map(watch)).await
}

#[tokio::test]
async fn watches_share_a_connection_until_it_is_full() {
    let api = require!(ApiServer::get());
    let (client, proxy) = observed(api, api.admin.user(), true);
    let first = watches(&client, 50).await;
    let response = client.send(Request::get("/version").body(Vec::new().into()).unwrap()).await;
    assert_eq!((response.unwrap().version(), connections(&proxy)), (Version::HTTP_2, 1));

    // The server allows 100 streams on each.
    let more = watches(&client, 200).await;
    assert_eq!((who(&client).await, connections(&proxy)), (json!("admin"), 3));
    drop((first, more));
    let _again = watches(&client, 250).await;
    assert_eq!(connections(&proxy), 3);
}

/// The server ends a connection with GOAWAY once it has answered a stranger.
#[tokio::test]
async fn a_request_that_the_server_did_not_begin_is_sent_again() {
    let api = require!(ApiServer::get());
    let (client, proxy) = observed(api, json!({"token": "stale"}), true);
    for _ in 0..3 {
        assert_eq!(join_all((0..200).map(|_| who(&client))).await, [401; 200]);
    }
    assert!(connections(&proxy) > 1);
}

/// The connection's tasks end with the runtime of the request that opened it.
#[tokio::test]
async fn a_client_outlasts_a_runtime_that_borrowed_it() {
    let api = require!(ApiServer::get());
    let (client, _proxy) = observed(api, api.admin.user(), true);
    let borrowed = client.clone();
    let elsewhere = tokio::task::spawn_blocking(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.unwrap().block_on(who(&borrowed))
    });
    assert_eq!([elsewhere.await.unwrap(), who(&client).await], ["admin"; 2]);
}

#[tokio::test]
async fn a_renewed_certificate_gets_a_new_connection_and_watches_go_on() {
    let api = require!(ApiServer::get());
    let masters = |params: &mut rcgen::CertificateParams| {
        params.distinguished_name.push(rcgen::DnType::OrganizationName, "system:masters");
    };
    let [files, renewed] = ["watcher", "successor"].map(|name| api.ca.custom_client(name, masters));
    let (client, proxy) = observed(api, files.user(), true);
    let maps = Api::<ConfigMap>::default_namespaced(client.clone());
    let only = WatchParams::default().disable_bookmarks().fields("metadata.name=after-renewal");
    let mut events = Box::pin(maps.watch(&only, "0").await.unwrap());
    std::fs::rename(renewed.cert, files.cert).unwrap();
    std::fs::rename(renewed.key, files.key).unwrap();
    assert_eq!((who(&client).await, connections(&proxy)), (json!("successor"), 2));
    let metadata = ObjectMeta { name: Some("after-renewal".into()), ..Default::default() };
    maps.create(&Default::default(), &ConfigMap { metadata, ..Default::default() }).await.unwrap();
    assert!(events.try_next().await.unwrap().is_some());
}

#[tokio::test]
async fn a_server_of_http_1_costs_no_spare_connection() {
    let scratch = Scratch::new();
    let ca = Ca::new(scratch.path(), "ca");
    let server = Scripted::ok(Some(&ca.server("server")));
    let port = server.url.rsplit(':').next().unwrap().parse().unwrap();
    let proxy = Proxy::start(port, "me:me", None);
    let url = format!("http://me:me@{}", proxy.address);
    let cluster =
        json!({"server": server.url, "certificate-authority": "ca.crt", "proxy-url": url});
    let client = scratch.target(cluster, json!({})).client().unwrap();
    assert_eq!((status(&client, "/").await, connections(&proxy)), (200, 1));
}

#[tokio::test]
async fn a_refused_stream_is_sent_again_after_a_growing_pause() {
    let scratch = Scratch::new();
    let mut tls = server_config(&Ca::new(scratch.path(), "ca").server("server"));
    tls.alpn_protocols = vec![b"h2".into()];
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let (arrived, arrivals) = std::sync::mpsc::channel();
    tokio::spawn(async move {
        let (socket, _) = listener.accept().await.unwrap();
        let socket = TlsAcceptor::from(Arc::new(tls)).accept(socket).await.unwrap();
        let mut connection = h2::server::handshake(socket).await.unwrap();
        let mut refusals = 0..3;
        while let Some(Ok((_, mut answer))) = connection.accept().await {
            arrived.send(Instant::now()).unwrap();
            match refusals.next() {
                Some(_) => answer.send_reset(h2::Reason::REFUSED_STREAM),
                None => drop(answer.send_response(http::Response::new(()), true)),
            }
        }
    });
    let cluster = json!({"server": url, "certificate-authority": "ca.crt"});
    let client = scratch.target(cluster, json!({})).client().unwrap();
    assert_eq!(send(&client, "/", Some(json!({}))).await.unwrap().0, 200);
    let [_, second, third, fourth] = Vec::from_iter(arrivals.try_iter())[..] else { panic!() };
    assert!((third - second).as_secs() >= 1 && (fourth - third).as_secs() >= 2);
}

#[tokio::test]
async fn a_large_answer_is_compressed_unless_that_is_disabled() {
    let api = require!(ApiServer::get());
    let metadata = ObjectMeta { name: Some("large".into()), ..Default::default() };
    let data = Some([("text".into(), "more of the same ".repeat(50_000))].into());
    let map = ConfigMap { metadata, data, ..Default::default() };
    let maps = |client| Api::<ConfigMap>::default_namespaced(client);
    let (client, _proxy) = observed(api, api.admin.user(), true);
    maps(client).create(&Default::default(), &map).await.unwrap();
    for compresses in [true, false] {
        let (client, proxy) = observed(api, api.admin.user(), compresses);
        assert!(maps(client).get("large").await.unwrap().data == map.data);
        assert_eq!(proxy.received.load(Relaxed) < 100_000, compresses);
    }
}

fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut output = vec![0; zlib_rs::compress_bound(text.as_ref().len()) + 32];
    let config = zlib_rs::DeflateConfig { window_bits: 31, ..Default::default() };
    zlib_rs::compress_slice(&mut output, text.as_ref(), config).0.to_vec()
}

fn compressing(body: Vec<u8>) -> Scripted {
    Scripted::start(None, move |_| Answer::bytes(200, &body).header("Content-Encoding", "gzip"))
}

#[tokio::test]
async fn gzip_is_unpacked_whole_or_is_an_error() {
    let scratch = Scratch::new();
    let get = async |body| {
        let server = compressing(body);
        let client = scratch.target(json!({"server": server.url}), json!({})).client().unwrap();
        let request = Request::get("/").body(Vec::new()).unwrap();
        client.request_text(request).await.map_err(|error| error.to_string())
    };
    assert_eq!(get([gzip("one "), gzip(""), gzip("two")].concat()).await.unwrap(), "one two");
    assert_eq!(get(Vec::new()).await.unwrap(), "");
    let whole = gzip("text");
    assert!(get(whole[..whole.len() - 1].into()).await.unwrap_err().contains("cut short"));
    let mut wrong_sum = whole.clone();
    wrong_sum[whole.len() - 5] ^= 1;
    for body in [wrong_sum, b"plain".into()] {
        assert!(get(body).await.unwrap_err().contains("damaged"));
    }
}

#[tokio::test]
async fn gzip_is_not_asked_for_where_go_does_not() {
    let (scratch, server) = (Scratch::new(), compressing(gzip("{}")));
    let client = scratch.target(json!({"server": server.url}), json!({})).client().unwrap();
    assert_eq!(send(&client, "/", None).await.unwrap(), (200, json!({})));
    for request in [
        Request::get("/").header("Accept-Encoding", "br, gzip"),
        Request::get("/").header("Range", "bytes=0-"),
        Request::head("/"),
    ] {
        let response = client.send(request.body(Vec::new().into()).unwrap()).await.unwrap();
        assert_eq!(response.headers()["content-encoding"], "gzip");
    }
    let asked =
        server.requests().into_iter().map(|mut request| request.headers.remove("accept-encoding"));
    assert_eq!(Vec::from_iter(asked), [Some("gzip".into()), Some("br, gzip".into()), None, None]);
}

#[tokio::test]
async fn whoami_stops_unpacking_at_its_limit() {
    let (scratch, server) = (Scratch::new(), compressing(gzip(vec![b' '; 1 << 20]).repeat(10_000)));
    let target = scratch.target(json!({"server": server.url}), json!({}));
    assert_fault(target.whoami().await, FaultCode::RequestRefused, "larger than 16 MiB");
}
