//! What the client puts on the wire.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use kubeconf_core::client::kube_client::Client;
use kubeconf_core::client::{RateLimit, Wait};
use kubeconf_core::openshift::ConnectionOverrides;
use kubeconf_core::{FaultCode, Target};
use serde_json::json;

use crate::peers::{Answer, Ca, Pair, Scratch, Scripted, find, free_port, run};
use crate::{assert_fault, send, status};

const PODS: &str = "/api/v1/pods";

/// A folder with `ca.crt`, and a server's certificate from that CA.
fn with_ca() -> (Scratch, Pair) {
    let scratch = Scratch::new();
    let serving = Ca::new(scratch.path(), "ca").server("server");
    (scratch, serving)
}

fn target(scratch: &Scratch, url: &str) -> Target {
    let cluster = json!({"server": url, "certificate-authority": "ca.crt"});
    scratch.target(cluster, json!({"token": "hunter2", "as": "someone"}))
}

fn client(scratch: &Scratch, server: &Scripted) -> Client {
    target(scratch, &server.url).client().unwrap()
}

#[tokio::test]
async fn path_prefix_and_timeout() {
    let (scratch, tls) = with_ca();
    let server = Scripted::ok(Some(&tls));
    let mut target = target(&scratch, &format!("{}/k8s/clusters/c-1/", server.url));
    target.timeout = Some(Duration::from_secs(90));
    let client = target.client().unwrap();
    status(&client, "/api/v1/pods?limit=1").await;
    status(&client, "https://elsewhere.invalid/version").await;
    let requests = server.requests();
    assert_eq!(requests[0].path, "/k8s/clusters/c-1/api/v1/pods?limit=1&timeout=90s");
    assert_eq!(requests[1].path, "/k8s/clusters/c-1/version?timeout=90s");
    assert_eq!(requests[0].headers["authorization"], "Bearer hunter2");
}

#[tokio::test]
async fn the_timeout_covers_the_whole_answer() {
    let (scratch, tls) = with_ca();
    for answer in [Answer::SILENCE, Answer("HTTP/1.1 200 -\r\nContent-Length: 99\r\n\r\n{".into())]
    {
        let server = Scripted::start(Some(&tls), move |_| answer.clone());
        let mut target = target(&scratch, &server.url);
        target.timeout = Some(Duration::from_millis(500));
        let sent = send(&target.client().unwrap(), PODS, None).await;
        assert_fault(sent, FaultCode::TimedOut, "no answer within 500");
    }
}

#[tokio::test]
async fn ipv6_if_the_machine_has_it() {
    let (scratch, tls) = with_ca();
    let server = require!(Scripted::start_on("[::1]", Some(&tls), |_| Answer::new(200, "")).ok());
    assert_eq!(status(&client(&scratch, &server), PODS).await, 200);
}

#[tokio::test]
async fn plain_http_gets_no_credentials() {
    let ((scratch, _), server) = (with_ca(), Scripted::ok(None));
    status(&client(&scratch, &server), PODS).await;
    let headers = &server.requests()[0].headers;
    assert_eq!((headers.get("authorization"), &*headers["impersonate-user"]), (None, "someone"));
}

#[tokio::test]
async fn a_proxy_is_handed_plain_http_requests_as_kubectl_hands_them() {
    let (kubectl, scratch, proxy) = (require!(find("kubectl")), Scratch::new(), Scripted::ok(None));
    let server = format!("http://127.0.0.1:{}", free_port());
    let cluster = json!({"server": server, "proxy-url": proxy.url.replace("//", "//me:p%40ss@")});
    let client = scratch.target(cluster, json!({})).client().unwrap();
    run(&kubectl, scratch.path(), "--kubeconfig=config get --raw /api/v1/pods");
    assert_eq!(status(&client, PODS).await, 200);
    let requests = proxy.requests();
    let [theirs, ours] = [&requests[0], &requests[1]].map(|request| {
        [
            &request.method,
            &request.path,
            &request.headers["host"],
            &request.headers["proxy-authorization"],
        ]
    });
    assert_eq!(ours, theirs);
}

#[tokio::test]
async fn redirects_are_followed_within_the_server_only() {
    let (scratch, tls) = with_ca();
    let other = Scripted::ok(Some(&tls));
    let elsewhere = other.url.clone();
    let server = Scripted::start(Some(&tls), move |request| {
        let location = match &*request.path {
            "/in" => "/full",
            "/full" => &format!("https://{}/end", request.headers["host"]),
            "/out" => &elsewhere,
            "/sly" => &elsewhere["https:".len()..],
            "/loop" => "/loop",
            _ => return Answer::new(200, ""),
        };
        Answer::new(307, "").header("Location", location)
    });
    let client = client(&scratch, &server);
    assert_eq!(send(&client, "/in", Some(json!({"a": 1}))).await.unwrap().0, 200);
    let last = server.requests().pop().unwrap();
    assert_eq!((&*last.path, &*last.body), ("/end", &br#"{"a":1}"#[..]));
    for path in ["/out", "/sly", "/loop"] {
        assert_eq!(status(&client, path).await, 307);
    }
    assert!(other.requests().is_empty());
}

#[tokio::test]
async fn only_an_answer_with_retry_after_is_retried() {
    let (scratch, tls) = with_ca();
    let again = |status| Answer::new(status, "").header("Retry-After", "0");
    let mut first = [again(429), Answer::new(503, "")].into_iter();
    let server = Scripted::start(Some(&tls), move |_| first.next().unwrap_or(again(503)));
    let client = client(&scratch, &server);
    assert_eq!((status(&client, PODS).await, server.requests().len()), (503, 2));
    assert_eq!((status(&client, PODS).await, server.requests().len()), (503, 2 + 11));
}

#[tokio::test]
async fn every_call_comes_back_when_it_is_asked_to() {
    let (scratch, tls) = with_ca();
    let mut is_busy = false;
    let server = Scripted::start(Some(&tls), move |_| {
        is_busy = !is_busy;
        match is_busy {
            true => Answer::new(429, "").header("Retry-After", "0"),
            false => Answer::new(200, json!({"status": {"userInfo": {"username": "me"}}})),
        }
    });
    let target = target(&scratch, &server.url);
    assert_eq!(target.whoami().await.unwrap().username, "me");
    target.wait(&Wait::default().timeout(Duration::ZERO), |_| {}).await.unwrap();
    assert_eq!(send(&target.client().unwrap(), PODS, Some(json!({}))).await.unwrap().0, 200);
    assert_eq!(server.requests().len(), 6);
}

#[tokio::test]
async fn no_pause_outlasts_the_timeout() {
    let (scratch, tls) = with_ca();
    let server =
        Scripted::start(Some(&tls), |_| Answer::new(429, "").header("Retry-After", "9999"));
    let mut target = target(&scratch, &server.url);
    assert_fault(target.whoami().await, FaultCode::NotReady, "429");
    target.timeout = Some(Duration::from_secs(600));
    assert_eq!(status(&target.client().unwrap(), PODS).await, 429);
}

#[tokio::test]
async fn only_a_get_is_retried_after_a_lost_connection() {
    let (scratch, tls) = with_ca();
    let mut answers = [Answer::hang_up(), Answer::hang_up(), Answer::new(200, "")].into_iter();
    let server = Scripted::start(Some(&tls), move |_| answers.next().unwrap());
    let client = client(&scratch, &server);
    assert_fault(send(&client, PODS, Some(json!({}))).await, FaultCode::ConnectionFailed, "");
    assert_eq!((status(&client, PODS).await, server.requests().len()), (200, 3));
}

#[tokio::test]
async fn a_lost_upgrade_is_not_sent_again() {
    let (scratch, tls) = with_ca();
    let server = Scripted::start(Some(&tls), |_| Answer::hang_up());
    let exec = http::Request::get("/api/v1/namespaces/web/pods/shop/exec?command=true");
    let exec = exec.header("Connection", "Upgrade").header("Upgrade", "websocket");
    let outcome = client(&scratch, &server).send(exec.body(Vec::new().into()).unwrap()).await;
    assert_fault(outcome.map(drop).map_err(crate::our_error), FaultCode::ConnectionFailed, "");
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn the_rate_limit_holds() {
    let (scratch, _) = with_ca();
    let by_default = RateLimit::from(&ConnectionOverrides::default());
    assert_eq!(by_default, RateLimit::new(150.0, 300));
    for (limit, count) in [(RateLimit::new(20.0, 5), 35), (by_default, 400)] {
        let (server, started) = (Scripted::ok(None), Instant::now());
        let client = target(&scratch, &server.url).client_with(limit).unwrap();
        // A few at a time, since each open connection takes two of this process's descriptors.
        for _ in 0..count / 5 {
            assert_eq!(join_all((0..5).map(|_| status(&client, PODS))).await, [200; 5]);
        }
        for (request, sent) in server.requests().iter().zip(1..) {
            let allowed =
                f64::from(limit.burst) + limit.qps * (request.time - started).as_secs_f64();
            assert!(f64::from(sent) <= allowed);
        }
    }
}

/// At this rate, a request that had to wait would take a day.
#[tokio::test]
async fn bursts_discovery_and_watches_do_not_wait() {
    let ((scratch, _), server) = (with_ca(), Scripted::ok(None));
    let client = target(&scratch, &server.url).client_with(RateLimit::new(1e-5, 3)).unwrap();
    for (path, count) in [(PODS, 3), ("/apis/apps/v1", 100), ("/api/v1/pods?watch=true", 5)] {
        for _ in 0..count {
            assert_eq!(status(&client, path).await, 200);
        }
    }
}

#[tokio::test]
async fn protobuf_is_neither_asked_for_nor_claimed() {
    let ((scratch, _), server) = (with_ca(), Scripted::ok(None));
    let protobuf = "application/vnd.kubernetes.protobuf";
    let block = json!({"acceptContentTypes": protobuf, "contentType": protobuf}).to_string();
    let overrides = ConnectionOverrides::parse(block).unwrap();
    let client = target(&scratch, &server.url).client_with(&overrides).unwrap();
    send(&client, PODS, Some(json!({}))).await.unwrap();
    let headers = &server.requests()[0].headers;
    assert_eq!(headers["accept"], "application/json, */*");
    assert_eq!(headers["content-type"], "application/json");
}
