//! How many of a cluster's nodes are ready.

use std::collections::HashMap;
use std::time::Duration;

use http::Request;
use http_body_util::BodyExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use tokio::time::{Instant, timeout, timeout_at};

use super::probe::Probe;
use crate::client::transport::failure::{Failure, Stage};
use crate::client::transport::reply::MOST_BYTES;

const PAGE: usize = 250;
/// The server ends a watch after this long, and the next check sees whether it is still sound.
const WATCH_SECONDS: u32 = 60;
/// How often a watch tells the count.
const TELLING: Duration = Duration::from_millis(250);

pub(super) struct Nodes {
    wanted: usize,
    ready: usize,
    /// Whether each is ready, by its name.
    all: HashMap<String, bool>,
    version: String,
}

impl Nodes {
    /// Lists nodes until `wanted` of them are ready, or there are no more.
    pub async fn list(probe: &Probe<'_>, wanted: u32) -> Result<Self, Failure> {
        let mut nodes =
            Self { wanted: wanted as usize, ready: 0, all: HashMap::new(), version: String::new() };
        let mut page = Some(String::new());
        while let Some(token) = page.filter(|_| !nodes.suffice()) {
            let token = utf8_percent_encode(&token, NON_ALPHANUMERIC);
            let reply = probe.get(&format!("/api/v1/nodes?limit={PAGE}&continue={token}")).await?;
            let list: List = serde_json::from_slice(&reply.body)
                .map_err(|_| Failure { stage: Stage::Readiness, ..reply.refusal() })?;
            list.items.into_iter().for_each(|node| nodes.note(node, true));
            nodes.version = list.metadata.resource_version;
            page = Some(list.metadata.r#continue).filter(|token| !token.is_empty());
        }
        Ok(nodes)
    }

    pub fn suffice(&self) -> bool {
        self.ready >= self.wanted
    }

    /// How many requests a list of them takes.
    pub fn pages(&self) -> u32 {
        self.all.len().div_ceil(PAGE).max(1) as u32
    }

    pub fn shortfall(&self) -> Failure {
        let (ready, total, wanted) = (self.ready, self.all.len(), self.wanted);
        let cause = format!("{ready} of {total} nodes are ready, and {wanted} must be");
        Failure::new(Stage::Readiness, cause)
    }

    /// Follows their changes until they suffice. `None` if the watch is refused or ends first.
    pub async fn watch(&mut self, probe: &Probe<'_>, mut tell: impl FnMut(Failure)) -> Option<()> {
        let version = utf8_percent_encode(&self.version, NON_ALPHANUMERIC);
        let query = format!("watch=true&resourceVersion={version}&timeoutSeconds={WATCH_SECONDS}");
        let request =
            Request::get(format!("/api/v1/nodes?{query}")).body(Vec::new().into()).ok()?;
        let response = timeout(probe.timeout, probe.session.send(probe.sender, request)).await;
        let mut body =
            response.ok()?.ok().filter(|answer| answer.status().is_success())?.into_body();
        let (mut line, mut next_telling) = (Vec::new(), Instant::now() + TELLING);
        while !self.suffice() {
            if let Ok(frame) = timeout_at(next_telling, body.frame()).await {
                let data = frame?.ok()?.into_data().ok()?;
                for piece in data.split_inclusive(|byte| *byte == b'\n') {
                    line.extend(piece);
                    if line.ends_with(b"\n") {
                        self.apply(serde_json::from_slice(&std::mem::take(&mut line)).ok()?)?;
                    } else if line.len() > MOST_BYTES {
                        return None;
                    }
                }
            }
            if Instant::now() >= next_telling && !self.suffice() {
                tell(self.shortfall());
                next_telling = Instant::now() + TELLING;
            }
        }
        Some(())
    }

    fn apply(&mut self, event: Event) -> Option<()> {
        match &*event.r#type {
            "ADDED" | "MODIFIED" => self.note(event.object, true),
            "DELETED" => self.note(event.object, false),
            _ => return None,
        }
        Some(())
    }

    fn note(&mut self, Node { metadata, status }: Node, exists: bool) {
        self.ready -= usize::from(self.all.remove(&metadata.name) == Some(true));
        if exists {
            let mut conditions = status.conditions.iter();
            let is_ready = conditions
                .any(|condition| condition.r#type == "Ready" && condition.status == "True");
            self.ready += usize::from(is_ready);
            self.all.insert(metadata.name, is_ready);
        }
    }
}

#[derive(Deserialize)]
struct List {
    #[serde(default)]
    metadata: Metadata,
    items: Vec<Node>,
}

#[derive(Deserialize)]
struct Event {
    r#type: String,
    object: Node,
}

#[derive(Deserialize)]
struct Node {
    metadata: Metadata,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    resource_version: String,
    r#continue: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Vec<Condition>,
}

#[derive(Deserialize)]
struct Condition {
    r#type: String,
    status: String,
}
