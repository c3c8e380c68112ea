//! What a program chooses about its client, and what it sees of it.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};

use k8s_openapi::api::core::v1::ConfigMap;
use kubeconf_core::FaultCode;
use kubeconf_core::client::kube_client::{Api, Client, ResourceExt};
use kubeconf_core::client::{ClientOptions, Wait, blocking};
use serde_json::json;
use tower::util::MapRequestLayer;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::peers::{Answer, ApiServer, Scratch, Scripted};
use crate::{assert_fault, status};

async fn field_manager(client: Client) -> String {
    let map = json!({"metadata": {"generateName": "managed-"}, "data": {"a": "b"}});
    let map: ConfigMap = serde_json::from_value(map).unwrap();
    let made = Api::default_namespaced(client).create(&Default::default(), &map).await.unwrap();
    made.managed_fields()[0].manager.clone().unwrap()
}

#[tokio::test]
async fn the_field_manager_is_the_program_unless_it_names_another() {
    let (api, scratch) = (require!(ApiServer::get()), Scratch::new());
    let target = scratch.target(api.cluster(), api.admin.user());
    let program = std::env::current_exe().unwrap();
    assert_eq!(*field_manager(target.client().unwrap()).await, *program.file_name().unwrap());

    let named = |name| target.client_builder(&ClientOptions::default().user_agent(name));
    assert_eq!(field_manager(named("shop/1.4").unwrap().build()).await, "shop");
    assert_fault(named("a\nb"), FaultCode::InvalidValue, "the User-Agent has a line break");
}

#[tokio::test]
async fn our_own_requests_bear_our_name() {
    let server = Scripted::ok(None);
    let target = Scratch::new().target(json!({"server": server.url}), json!({}));
    target.wait(&Wait::default(), |_| {}).await.unwrap();
    assert!(server.requests()[0].headers["user-agent"].starts_with("kubeconf/"));
}

#[tokio::test]
async fn a_layer_sees_a_call_once_however_often_it_is_sent() {
    let mut answers = [Answer::new(429, "").header("Retry-After", "0")].into_iter();
    let server = Scripted::start(None, move |_| answers.next().unwrap_or(Answer::new(200, "")));
    let target = Scratch::new().target(json!({"server": server.url}), json!({}));
    let mut calls = 0;
    let numbering = MapRequestLayer::new(move |mut request: http::Request<_>| {
        calls += 1;
        request.headers_mut().insert("call", calls.into());
        request
    });
    let builder = target.client_builder(&ClientOptions::default()).unwrap();
    let client = builder.with_layer(&numbering).build();
    assert_eq!([status(&client, "/a").await, status(&client, "/b").await], [200; 2]);
    let numbers = server.requests().into_iter().map(|request| request.headers["call"].clone());
    assert_eq!(numbers.collect::<Vec<_>>(), ["1", "1", "2"]);
}

/// Writes down the fields of kube-client's spans for requests.
#[derive(Clone, Default)]
struct Spans(Arc<Mutex<String>>);

impl Subscriber for Spans {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        (metadata.target(), metadata.name()) == ("kube_client::client::builder", "HTTP")
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let id = Id::from_u64(1);
        self.record(&id, &Record::new(span.values()));
        id
    }

    fn record(&self, _: &Id, values: &Record<'_>) {
        values.record(&mut |field: &Field, value: &dyn Debug| {
            write!(self.0.lock().unwrap(), "{field}={value:?} ").unwrap();
        });
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[tokio::test]
async fn a_request_has_the_span_that_kube_client_gives_it() {
    let server = Scripted::start(None, |_| Answer::new(404, ""));
    let target = Scratch::new().target(json!({"server": server.url}), json!({}));
    let spans = Spans::default();
    // With one subscriber alone, tracing would let another test's thread switch a span off for all.
    let _second = tracing::Dispatch::new(Spans::default());
    let _listening = tracing::subscriber::set_default(spans.clone());
    let mut seen = Vec::new();
    for through_config in [false, true] {
        let client = crate::client(&target, through_config).unwrap();
        Api::<ConfigMap>::default_namespaced(client).get("shop").await.unwrap_err();
        seen.push(std::mem::take(&mut *spans.0.lock().unwrap()));
    }
    assert!(seen[0].contains("http.status_code=404"), "{seen:?}");
    assert_eq!(seen[0], seen[1]);
}

#[tokio::test]
async fn each_kind_of_wait_can_be_cancelled() {
    let server = Scripted::start(None, |_| Answer::SILENCE);
    let target = Scratch::new().target(json!({"server": server.url}), json!({}));
    let waited = target.wait(&Wait::default().cancel(|| true), |_| {}).await;
    assert_fault(waited, FaultCode::Cancelled, "");
    assert_fault(blocking::Whoami::new(&target).cancel(|| true).run(), FaultCode::Cancelled, "");
}
