//! The client against a real API server.

use std::fs;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::TryStreamExt;
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kubeconf_core::FaultCode;
use kubeconf_core::client::RateLimit;
use kubeconf_core::client::kube_client::api::{ObjectMeta, WatchEvent, WatchParams};
use kubeconf_core::client::kube_client::{Api, Client, Config, Discovery, ResourceExt};
use serde_json::json;
use tokio::io::AsyncReadExt;

use crate::peers::{ApiServer, Proxy, SERVER_NAME, Scratch, find, run, with};
use crate::{assert_fault, client, review, who};

#[tokio::test]
async fn typed_apis_watches_and_discovery() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let target = scratch.target(api.cluster(), api.admin.user());
    let clients =
        [target.client(), client(&target, true), target.client_with(RateLimit::new(1.0, 5))];
    for (number, client) in clients.into_iter().map(Result::unwrap).enumerate() {
        let name = format!("typed-{number}");
        let maps = Api::<ConfigMap>::default_namespaced(client.clone());
        let only = WatchParams::default().disable_bookmarks();
        let only = only.fields(&format!("metadata.name={name}"));
        let mut events = Box::pin(maps.watch(&only, "0").await.unwrap());
        let metadata = ObjectMeta { name: Some(name.clone()), ..Default::default() };
        let map = ConfigMap { metadata, ..Default::default() };
        maps.create(&Default::default(), &map).await.unwrap();
        let Some(WatchEvent::Added(seen)) = events.try_next().await.unwrap() else { panic!() };
        assert_eq!((seen.namespace(), seen.name_any()), (Some("default".into()), name));

        let partial = Api::<Namespace>::all(client.clone()).get_metadata("kube-system").await;
        assert_eq!(partial.unwrap().types.unwrap().kind, "PartialObjectMetadata");
        let discovery = Discovery::new(client).run().await.unwrap();
        assert!(["", "apps", "batch"].iter().all(|group| discovery.has_group(group)));
    }
}

#[tokio::test]
async fn each_format_of_key_in_wrapped_base64() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let program = require!(find("openssl"));
    let openssl = |arguments: &str| run(&program, scratch.path(), arguments);
    fs::copy(&api.ca.files.cert, scratch.path().join("ca.crt")).unwrap();
    fs::copy(&api.ca.files.key, scratch.path().join("ca.key")).unwrap();
    let wrapped = |pem: &str| {
        let text = BASE64_STANDARD.encode(pem.replace('\n', "\r\n"));
        text.as_bytes().chunks(76).map(String::from_utf8_lossy).collect::<Vec<_>>().join("\n")
    };
    for (name, command) in [
        ("pkcs1", "genrsa -traditional 2048"),
        ("pkcs8-rsa", "genrsa 2048"),
        ("sec1-with-parameters", "ecparam -name prime256v1 -genkey"),
        ("no-public-half", "ec -in key.pem -no_public"),
        ("sec1-p384", "ecparam -name secp384r1 -genkey -noout"),
        ("p521", "ecparam -name secp521r1 -genkey"),
        ("p521-no-public-half", "ec -in key.pem -no_public"),
        ("ed25519", "genpkey -algorithm ed25519"),
    ] {
        let key = openssl(command);
        scratch.write("key.pem", &key);
        for through_config in [false, !name.starts_with("p521")] {
            // Old recipes make version 1 certificates, which kube-client refuses.
            let version = if through_config { "" } else { "-x509v1 -config /dev/null" };
            let signing = "req -new -x509 -key key.pem -CA ca.crt -CAkey ca.key";
            let cert = openssl(&format!("{signing} -subj /CN={name} {version}"));
            scratch.write("cert.pem", &cert);
            assert_ne!(openssl("x509 -text -in cert.pem").contains("Version: 1"), through_config);
            let both = wrapped(&(key.clone() + &cert));
            let user = json!({"client-certificate-data": wrapped(&cert), "client-key-data": both});
            let client = client(&scratch.target(api.cluster(), user), through_config);
            assert_eq!(who(&client.unwrap()).await, name);
        }
    }
}

#[tokio::test]
async fn impersonation_is_kubectls() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let extra = json!({"example.org/a b%": ["one", "twö"]});
    let role = json!({"as": "zoë", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": extra});
    let target = scratch.target(api.cluster(), with(api.admin.user(), role));
    let theirs = api.kubectl_whoami(&scratch);
    assert_eq!(theirs["extra"], extra);
    assert_eq!(json!(target.whoami().await.unwrap()), theirs);
    for through_config in [false, true] {
        assert_eq!(review(&client(&target, through_config).unwrap()).await.unwrap(), theirs);
    }
}

/// Only the proxy is told the server's name, so nothing looks it up.
pub fn behind_proxy(api: &ApiServer, url: String) -> serde_json::Value {
    with(api.cluster(), json!({"server": format!("https://{SERVER_NAME}"), "proxy-url": url}))
}

#[tokio::test]
async fn proxies_with_a_login() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    for scheme in ["http", "https", "socks5"] {
        let tls = (scheme == "https").then(|| api.ca.server("proxy"));
        let proxy = Proxy::start(api.port, "me:p@ss/w", tls.as_ref());
        let client = |password| {
            let url = format!("{scheme}://me:{password}@{}", proxy.address);
            scratch.target(behind_proxy(api, url), api.admin.user()).client().unwrap()
        };
        assert_eq!(who(&client("p@ss%2Fw")).await, "admin");
        let cause = format!("the proxy {}", proxy.address);
        assert_fault(review(&client("hunter2")).await, FaultCode::ConnectionFailed, &cause);
        assert_eq!(*proxy.asked_for.lock().unwrap(), [format!("{SERVER_NAME}:443")]);
    }
}

#[tokio::test]
async fn kube_clients_config_has_a_proxys_password_only_on_request() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let proxy = Proxy::start(api.port, "me:hunter2", None);
    let cluster = behind_proxy(api, format!("http://me:hunter2@{}", proxy.address));
    let ours = scratch.target(cluster, api.admin.user()).client_config().unwrap();
    let shown = format!("{ours:?} {:?} {:?}", *ours, Config::from(ours.clone()));
    assert!(!shown.contains("hunter2") && shown.contains(&proxy.address.to_string()));
    for client in [Client::try_from(ours.clone()), ours.with_proxy_login().try_into()] {
        assert_eq!(who(&client.unwrap()).await, "admin");
    }
}

#[tokio::test]
async fn another_user_in_kube_clients_config_gets_nothing_of_the_files() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let root =
        json!({"as": "root", "as-groups": ["system:masters"], "as-user-extra": {"a/b": ["c"]}});
    let mut config =
        scratch.target(api.cluster(), with(api.admin.user(), root)).client_config().unwrap();
    assert!(config.headers.is_empty());
    let seen = review(&config.clone().try_into().unwrap()).await.unwrap();
    assert_eq!(
        (&seen["groups"][0], &seen["extra"]["a/b"][0]),
        (&json!("system:masters"), &json!("c"))
    );
    config.auth_info.impersonate = Some("viewer".into());
    let seen = review(&config.try_into().unwrap()).await.unwrap();
    assert_eq!(seen, json!({"username": "viewer", "groups": ["system:authenticated"]}));
}

/// Exec and port-forward need a kubelet, but a watch takes the same WebSocket handshake.
#[tokio::test]
async fn a_connection_can_be_upgraded() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let mut target = scratch.target(api.cluster(), api.admin.user());
    for timeout in [None, Some(Duration::from_secs(60))] {
        target.timeout = timeout;
        let request = http::Request::get("/api/v1/namespaces?watch=1&resourceVersion=0")
            .header("Connection", "Upgrade")
            .header("Upgrade", "websocket")
            .header("Origin", "http://localhost")
            .header("Sec-WebSocket-Version", "13")
            .header("Sec-WebSocket-Key", "AAAAAAAAAAAAAAAAAAAAAA==");
        let client = target.client().unwrap();
        assert_eq!(who(&client).await, "admin");
        let response = client.send(request.body(Vec::new().into()).unwrap()).await.unwrap();
        let mut stream = TokioIo::new(hyper::upgrade::on(response).await.unwrap());
        let mut start = [0; 32];
        stream.read_exact(&mut start).await.unwrap();
        assert!(String::from_utf8_lossy(&start).contains(r#"{"type":"ADDED""#));
    }
}
