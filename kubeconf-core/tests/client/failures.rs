//! Each way of failing has its code.

use std::error::Error as _;
use std::io;
use std::time::Duration;

use kubeconf_core::FaultCode::*;
use kubeconf_core::LoadingRules;
use kubeconf_core::client::{RateLimit, Wait, blocking, kube_client};
use rcgen::{CertificateParams, CustomExtension, ExtendedKeyUsagePurpose, IsCa};
use rustix::process::{Pid, test_kill_process};
use serde_json::json;

use crate::peers::{Answer, ApiServer, Ca, Scratch, Scripted, free_port, with};
use crate::{assert_fault, client, send};

#[tokio::test]
async fn whoami_and_wait_tell_how_far_they_got() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let stranger = Ca::new(scratch.path(), "stranger");
    let closed = json!({"server": format!("http://127.0.0.1:{}", free_port())});
    let other_ca = with(api.cluster(), json!({"certificate-authority": stranger.files.cert}));
    let once = Wait::default().timeout(Duration::ZERO);
    for (cluster, user, code, cause) in [
        (closed, json!({}), ConnectionFailed, "connection failed: refused"),
        (other_ca, json!({}), TlsFailed, "not from a CA that you trust"),
        (api.cluster(), json!({"token": "hunter2"}), Unauthorized, "your token"),
        (api.cluster(), stranger.client("ci").user(), Unauthorized, "issued by \"stranger\""),
        (api.cluster(), api.ca.expired_client("late").user(), Expired, "expired on 2001"),
        (api.cluster(), scratch.plugin("exit 7"), PluginFailed, "exit status: 7"),
    ] {
        let target = scratch.target(cluster, user);
        assert_fault(target.wait(&once, |_| {}).await, code, cause);
        let error = assert_fault(target.whoami().await, code, cause);
        match code {
            ConnectionFailed => {
                let source = error.source().unwrap().downcast_ref::<io::Error>();
                assert_eq!(source.unwrap().kind(), io::ErrorKind::ConnectionRefused);
            }
            // rustls's error would print as a Rust value.
            TlsFailed => assert!(error.source().is_none()),
            _ => {}
        }
    }
}

#[tokio::test]
async fn a_401_through_the_client_has_the_cause_that_whoami_gives() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    // Its claims are {"exp":1000000000}.
    let old_token = json!({"token": "hunter2.eyJleHAiOjEwMDAwMDAwMDB9.x"});
    for (user, code, cause) in [
        (api.ca.expired_client("overdue").user(), Expired, "your certificate expired on 2001"),
        (old_token, Expired, "your token expired on 2001"),
        (json!({"token": "hunter2"}), Unauthorized, "does not accept your token"),
    ] {
        let target = scratch.target(api.cluster(), user);
        let error = assert_fault(target.whoami().await, code, cause);
        let refusal = target.client().unwrap().list_core_api_versions().await;
        let Err(kube_client::Error::Api(status)) = refusal else { panic!("{refusal:?}") };
        assert_eq!((status.code, &*status.reason), (401, "Unauthorized"));
        assert_eq!(status.message, error.to_string());
    }

    let service = Scripted::start(None, |_| Answer::new(401, json!({"message": "its own"})));
    let client = scratch.target(json!({"server": service.url}), json!({})).client().unwrap();
    assert_eq!(send(&client, "/", None).await.unwrap(), (401, json!({"message": "its own"})));
}

#[tokio::test]
async fn wait_outlasts_a_plugins_failure() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    scratch.answer(json!({"token": crate::peers::TOKEN}));
    let target = scratch.target(api.cluster(), scratch.plugin("mkdir failed && exit 7"));
    let mut heard = Vec::new();
    target.wait(&Wait::default(), |fault| heard.push(fault.code)).await.unwrap();
    assert_eq!((heard, scratch.runs().len()), (vec![PluginFailed], 2));
}

#[tokio::test]
async fn a_server_that_is_silent_unhealthy_or_not_kubernetes() {
    let scratch = Scratch::new();
    let target = |server: &Scripted| scratch.target(json!({"server": server.url}), json!({}));
    let silent = Scripted::start(None, |_| Answer::SILENCE);
    let mut impatient = target(&silent);
    impatient.timeout = Some(Duration::from_millis(100));
    assert_fault(impatient.whoami().await, TimedOut, "no answer within");

    let unhealthy = Scripted::start(None, |_| Answer::new(500, "[+]ping ok\n[-]etcd failed"));
    let once = Wait::default().timeout(Duration::ZERO);
    assert_fault(target(&unhealthy).wait(&once, |_| {}).await, NotReady, "checks fail: etcd");

    let web = Scripted::start(None, |_| Answer::new(200, "<html>"));
    assert_fault(target(&web).whoami().await, RequestRefused, "that of an API server");
}

#[tokio::test]
async fn unusable_settings_are_named_when_the_client_is_made() {
    let scratch = Scratch::new();
    let ca = Ca::new(scratch.path(), "ca");
    let (mine, other) = (ca.client("mine"), ca.client("other"));
    let server = Scripted::ok(Some(&ca.server("server")));
    let cluster = |ca| json!({"server": server.url, "certificate-authority": ca});
    let key = |file| with(mine.user(), json!({"client-key": file}));
    for (ca, user, code, cause) in [
        ("ca.crt", key(&other.key), UnusableCredential, "other.key: the client key does not"),
        ("ca.crt", key(&other.cert), InvalidPem, "other.crt: the data holds no PEM private key"),
        ("ca.key", json!({}), InvalidPem, "ca.key: the data holds no PEM certificate"),
    ] {
        for through_config in [false, true] {
            let target = scratch.target(cluster(ca), user.clone());
            assert_fault(client(&target, through_config), code, cause);
        }
    }
    scratch.write("token", "sound");
    let target = scratch.target(cluster("ca.crt"), json!({"tokenFile": "token"}));
    for qps in [0.0, -1.0, f64::NAN] {
        assert_fault(target.client_with(RateLimit::new(qps, 1)), InvalidValue, "qps");
    }
    // No header can carry this token.
    scratch.answer(json!({"token": "hunter2\nx"}));
    let target = scratch.target(cluster("ca.crt"), scratch.plugin(""));
    assert_fault(target.client_config(), PluginFailed, "token");
    let config = scratch.config(cluster("ca.crt"), json!({"token": "hunter2\nx"}));
    let resolved = LoadingRules::File(config).load().unwrap().resolve(&Default::default());
    assert_fault(resolved.and_then(|target| target.client()), InvalidValue, "token");
}

#[tokio::test]
async fn kube_clients_config_gets_no_ca_that_kubectl_would_refuse() {
    type Change = fn(&mut CertificateParams);
    let unknown_extension: Change = |params| {
        let mut unknown = CustomExtension::from_oid_content(&[1, 3, 6, 1, 4, 1, 32473], vec![5, 0]);
        unknown.set_criticality(true);
        params.custom_extensions.push(unknown);
    };
    let flaws: [(Change, _); 4] = [
        (|params| params.not_after = rcgen::date_time_ymd(2001, 1, 1), "expired on 2001"),
        (|params| params.is_ca = IsCa::ExplicitNoCa, "may not sign certificates"),
        (
            |params| params.extended_key_usages.push(ExtendedKeyUsagePurpose::ClientAuth),
            "not for servers",
        ),
        (unknown_extension, "critical extension"),
    ];
    let scratch = Scratch::new();
    let [sound, _] = Ca::new(scratch.path(), "other").files.read();
    for (change, cause) in flaws {
        let ca = Ca::custom(scratch.path(), "ca", None, change);
        let server = Scripted::ok(Some(&ca.server("server")));
        let cluster = json!({"server": server.url, "certificate-authority": "ca.crt"});
        let target = scratch.target(cluster, json!({}));
        assert_fault(target.client_config(), TlsFailed, cause);

        scratch.write("ca.crt", ca.files.read()[0].clone() + &sound);
        assert!(client(&target, true).unwrap().apiserver_version().await.is_err());
        assert!(server.requests().is_empty());
    }
}

/// It is async to show that a blocking call works inside a runtime too.
#[tokio::test]
async fn a_cancelled_wait_leaves_no_plugin() {
    let (scratch, server) = (Scratch::new(), Scripted::ok(None));
    let cluster =
        json!({"server": server.url.replace("http", "https"), "insecure-skip-tls-verify": true});
    let target = scratch.target(cluster, scratch.plugin("touch started; exec sleep 600"));
    let started = scratch.path().join("started");
    let waited = blocking::wait(&target, &Wait::default().cancel(move || started.exists()), |_| {});
    assert_fault(waited, Cancelled, "");
    let plugin = Pid::from_raw(scratch.runs()[0]).unwrap();
    assert!(crate::peers::eventually(|| test_kill_process(plugin).is_err()));
}
