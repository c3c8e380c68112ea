//! The client and the remote signers, against servers that the tests start on loopback.
//!
//! A test is skipped if a program that it needs is missing, and fails for that under `CI`.
#![cfg(all(feature = "client", feature = "pki"))]

/// The value of an `Option`, or else the end of a test that lacks a peer.
macro_rules! require {
    ($peer:expr) => {
        match $peer {
            Some(peer) => peer,
            None => return,
        }
    };
}

mod builder;
mod busy_signer;
mod cfssl;
mod cluster;
mod csr_api;
mod failures;
mod following;
mod peers;
mod protocols;
mod renewal;
mod requests;
mod signing;

use std::fmt::Debug;

use kubeconf_core::client::kube_client::{self, Client};
use kubeconf_core::{Error, FaultCode, Result, Target};
use serde_json::{Value, json};

#[track_caller]
fn assert_fault<T>(result: Result<T>, code: FaultCode, cause: &str) -> Error {
    let error = result.err().unwrap_or_else(|| panic!("there was no fault {code}"));
    assert_eq!(error.code(), code, "{error}");
    assert!(error.to_string().contains(cause), "{error}");
    assert!(!format!("{error} {error:?}").contains("hunter2"), "{error:?}");
    error
}

/// The fault with which a whole batch failed.
#[track_caller]
fn assert_all_fail<T: Debug>(results: Vec<Result<T>>, code: FaultCode, cause: &str) {
    assert!(!results.is_empty());
    results.into_iter().for_each(|result| drop(assert_fault(result, code, cause)));
}

/// Our own client, or the one that kube-client builds from our settings.
fn client(target: &Target, through_config: bool) -> Result<Client> {
    if through_config { Ok(target.client_config()?.try_into().unwrap()) } else { target.client() }
}

/// A POST if there is a body, and else a GET. Gives the status and the body of the answer.
async fn send(client: &Client, path: &str, body: Option<Value>) -> Result<(u16, Value)> {
    let request = match body {
        Some(body) => http::Request::post(path).body(body.to_string().into_bytes().into()),
        None => http::Request::get(path).body(Vec::new().into()),
    };
    let response = client.send(request.unwrap()).await.map_err(our_error)?;
    let status = response.status().as_u16();
    let body = response.into_body().collect_bytes().await.map_err(our_error)?;
    Ok((status, serde_json::from_slice(&body).unwrap_or_default()))
}

async fn status(client: &Client, path: &str) -> u16 {
    send(client, path, None).await.unwrap().0
}

fn our_error(error: kube_client::Error) -> Error {
    let kube_client::Error::Service(error) = error else { panic!("{error:?}") };
    *error.downcast().unwrap()
}

/// The server's view of the user, or the status with which it refuses.
async fn review(client: &Client) -> Result<Value> {
    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
    let path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
    Ok(match send(client, path, Some(review)).await? {
        (201, body) => body["status"]["userInfo"].clone(),
        (status, _) => json!({"username": status}),
    })
}

async fn who(client: &Client) -> Value {
    review(client).await.unwrap()["username"].clone()
}
